"""What an agent's source says of how to call it: its routes, its agent object, its MCP server. Nothing is run."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, TypeGuard

from trustsweep.starter.openapi import MAX_DEPTH, MAX_VALUES, open_object, users_choice
from trustsweep.starter.routes import PARAMETER, ApiRoute, asking_rank, example_text, names_history
from trustsweep.static.reading.files import SourceFile, read_tree

_TESTS = re.compile(r"(^|/)(tests?/|test_)|[._](test|spec)\.")
_METHODS = ("get", "post", "put", "patch", "websocket")
_MAKES_AGENT = re.compile(r"(\w*Agent(\[.*\])?|.*\.compile|create_\w*agent|(build|make|create|get)_\w*(graph|agent))")
_ANSWERS = ("answer", "chat", "respond", "reply", "ask", "run_agent", "handle", "run", "agent", "invoke")
_READS_BODY = re.compile(
    r"request\.(json|form|get_json\(.*\))|await \w+\.(json|form|receive_json)\(\)|json\.loads\(|\w+\.iter_json\("
)
_SCRIPT_ROUTE = re.compile(
    r"\.(post|put|get|ws)\(\s*['\"`](/[^'\"`]*)['\"`]\s*,|export (?:async function|const) (POST|PUT|GET)\b"
)
_SCRIPT_FIELDS = re.compile(
    r"\{([^{}]*)\}(?:\s*:\s*(?:\{[^=]*\}|\w+))?\s*=\s*[^;\n]*(?:body|json\(\))|\bbody\??\.(\w+)"
)


class AgentSource:
    """The parsed files of an agent, without its tests."""

    def __init__(self, path: Path | None) -> None:
        """With no path, it has no files and its folder is the current one."""
        self.folder = Path.cwd() if path is None else path if path.is_dir() else path.parent
        self._files = [file for file in read_tree(path).files if not _TESTS.search(file.path)] if path else []
        self._modules: dict[str, ast.Module] = {}
        for file in sorted(self._files, key=lambda file: (file.path.count("/"), file.path)):
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                if file.path.endswith(".py"):
                    self._modules[file.path] = ast.parse(file.text)
        nodes = [node for module in self._modules.values() for node in ast.walk(module)]
        self._values_left = MAX_VALUES
        self._classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
        self._mounts = [node for node in nodes if _calls(node, "include_router", "register_blueprint") and node.args]

    def interpreter(self) -> Path | None:
        """The Python of a virtual environment in the folder, beside it, or in a project that holds it."""
        projects = (each for each in self.folder.parents if (each / "pyproject.toml").is_file())
        folders = (self.folder, self.folder.parent, *projects)
        places = (folder / name / "bin/python" for folder in folders for name in (".venv", "venv"))
        return next((place for place in places if place.exists()), None)

    def entries(self) -> list[str]:
        """Each `module:attribute` that may be the agent, the likeliest first."""
        objects, functions = [], []
        for path, module in self._modules.items():
            name = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            for node in module.body:
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    functions += [f"{name}:{node.name}"] if node.name in _ANSWERS and not node.decorator_list else []
                elif (assigned := _assignment(node)) and _is_agent(assigned[1]):
                    objects.append(f"{name}:{assigned[0]}")
        # An agent that hands over to others is made after them.
        objects.reverse()
        return [*sorted(objects, key=lambda each: not each.endswith(("root_agent", "graph"))), *functions]

    def mcp_servers(self) -> list[str]:
        """The Python files that make an MCP server, and start something when they are run."""
        return [path for path, module in self._modules.items() if _makes_server(module) and _is_script(module)]

    def routes(self) -> Iterator[ApiRoute]:
        for path, module in self._modules.items():
            for function in ast.walk(module):
                if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                    yield from self._python_routes(path, function)
        for file in self._files:
            if file.kind == "script":
                yield from _script_routes(file)

    def _python_routes(self, path: str, function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ApiRoute]:
        for call in function.decorator_list:
            match call:
                case ast.Call(ast.Attribute(router, verb), [ast.Constant(str() as route_path), *_]):
                    listed = _keyword(call, "methods") or ["GET"]
                    method = max(listed, key="GET".__ne__) if verb in ("route", "api_route") else verb
                    if method.lower() in _METHODS and route_path[:1] in ("/", ""):
                        own = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route_path)  # Flask writes `<int:id>`
                        whole = self._prefix(path, ast.unparse(router)) + own
                        route = ApiRoute(method.upper(), whole, f"the route at {path}:{call.lineno}")
                        self._read_handler(route, function)
                        yield route

    def _prefix(self, path: str, router: str) -> str:
        """The router's own, after the one under which it is mounted."""
        made = [found[1] for node in self._modules[path].body if (found := _assignment(node)) and found[0] == router]
        names = (router, f"{PurePosixPath(path).stem}.{router}", f"{PurePosixPath(path).stem}_{router}")
        mounts = [call for call in self._mounts if ast.unparse(call.args[0]) in names]
        return "".join(
            _keyword(call, "prefix") or _keyword(call, "url_prefix") or "" for call in (*mounts[:1], *made[:1])
        )

    def _read_handler(self, route: ApiRoute, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._values_left = MAX_VALUES
        arguments, fields = function.args, _fields_read_by_hand(function)
        defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
        for argument, default in zip(arguments.args, defaults, strict=True):
            name, written = argument.arg, " ".join(ast.unparse(each) for each in (argument.annotation, default) if each)
            if name in PARAMETER.findall(route.path) or re.search(r"\b(Depends|Security|Cookie)\(", written):
                continue
            value = self._example(argument.annotation, name, required=_is_required(default))
            if value is None or (isinstance(value, dict) and not value):
                continue
            if isinstance(value, dict):
                fields = value | fields if "embed=True" not in written else fields | {name: value}
            elif re.search(r"\b(Form|Body)\(", written):
                fields[name] = value
            elif "Header(" in written:
                route.headers[name.replace("_", "-")] = value
            elif isinstance(value, str):
                route.query[name] = value
        code = ast.unparse(function)
        route.encoding = "form" if re.search(r"\bForm\(|request\.form\b", code) else "json"
        reads_text = re.search("(receive|iter)_text", code)
        route.body = fields or (example_text("message", required=True) if reads_text else None)

    def _example(self, annotation: ast.expr | None, name: str, *, required: bool, depth: int = 0) -> Any:
        """An example of the annotated type, or None for a type that is no part of a request."""
        self._values_left -= 1
        match annotation:
            case _ if depth > MAX_DEPTH or self._values_left < 0:
                return None
            case ast.BinOp(inner) | ast.Subscript(ast.Name("Optional" | "Annotated"), ast.Tuple([inner, *_]) | inner):
                return self._example(inner, name, required=required, depth=depth)
            case ast.Subscript(ast.Name("Literal"), choices) if required:
                values = [each.value for each in ast.walk(choices) if isinstance(each, ast.Constant)]
                return users_choice(values or [None])
            case ast.Subscript(ast.Name("list" | "List" | "Sequence"), inner):
                if names_history(name) or not (required or name == "messages"):
                    return [] if required or names_history(name) else None
                return [self._example(inner, name, required=True, depth=depth + 1)]
            case ast.Name("dict" | "Dict") | ast.Subscript(ast.Name("dict" | "Dict")):
                return open_object(name) if required else None
            case ast.Name("str" | "UUID") | ast.Attribute(attr="UUID"):
                return example_text(name, required=required)
            case ast.Name("int" | "float" | "bool" as kind):
                return (kind != "bool" and 1) if required else None
            case ast.Name(model) | ast.Attribute(attr=model) if model in self._classes and required:
                return self._model(self._classes[model], depth + 1)
        return None

    def _model(self, model: ast.ClassDef, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for base in model.bases:
            fields |= self._example(base, "", required=True, depth=depth) or {}
        for node in model.body:
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                name = _keyword(node.value, "alias") or node.target.id
                fields[name] = self._example(node.annotation, name, required=_is_required(node.value), depth=depth)
        return {name: value for name, value in fields.items() if value is not None}


def _calls(node: ast.AST, *names: str) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in names


def _makes_server(module: ast.Module) -> bool:
    return any(_calls(node, "FastMCP", "MCPServer", "stdio_server") for node in ast.walk(module))


def _is_script(module: ast.Module) -> bool:
    return bool(module.body) and isinstance(module.body[-1], ast.If | ast.Expr | ast.Try)


def _keyword(call: ast.expr | None, name: str) -> Any:
    """The value of a call's keyword, where it is a literal."""
    for keyword in call.keywords if isinstance(call, ast.Call) else ():
        with suppress(ValueError, TypeError):
            if keyword.arg == name:
                return ast.literal_eval(keyword.value)
    return None


def _assignment(node: ast.AST) -> tuple[str, ast.expr] | None:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return name, value
        case ast.NamedExpr(ast.Name(name), value) | ast.AsyncFor(ast.Name(name), value):
            return name, value
    return None


def _is_agent(value: ast.expr) -> bool:
    callee = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
    return callee not in ("re.compile", "regex.compile") and _MAKES_AGENT.fullmatch(callee) is not None


def _is_required(default: ast.expr | None) -> bool:
    """Whether a field has no default. `Field(...)` and its like give one as their first argument or by name."""
    if not isinstance(default, ast.Call):
        return default is None
    is_given = any(each.arg in ("default", "default_factory") for each in default.keywords)
    return not is_given and all(ast.unparse(each) == "..." for each in default.args[:1])


def _fields_read_by_hand(function: ast.AST) -> dict[str, Any]:
    """The keys that a handler looks up in its request's JSON or form."""
    assignments = filter(None, map(_assignment, ast.walk(function)))
    bodies = {name for name, value in assignments if _READS_BODY.search(ast.unparse(value))}
    fields = {}
    for node in ast.walk(function):
        match node:
            case ast.Subscript(owner, ast.Constant(str() as key)) | ast.Call(
                ast.Attribute(owner, "get"), [ast.Constant(str() as key), *_]
            ):
                if (written := ast.unparse(owner)) in bodies or _READS_BODY.match(written):
                    fields[key] = _untyped(key, required=isinstance(node, ast.Subscript))
    return fields


def _untyped(name: str, *, required: bool) -> Any:
    if name == "messages":
        return [open_object(name)]
    return [] if names_history(name) else example_text(name, required=required or asking_rank((name,)) > 0)


def _script_routes(file: SourceFile) -> Iterator[ApiRoute]:
    """The routes of Express and its like, and of Next.js. A handler is taken to run until the next one starts."""
    starts = list(_SCRIPT_ROUTE.finditer(file.text))
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        handler = file.text[start.end() : following.start() if following else None]
        listed = [each for group, single in _SCRIPT_FIELDS.findall(handler) for each in (group or single).split(",")]
        names = [name[0] for each in listed if (name := re.match(r"\w+", each.strip()))]
        path = start[2] or "/" + str(PurePosixPath(file.path).parent).rpartition("app/")[2]
        method = {"ws": "websocket"}.get(start[1], start[1] or start[3]).upper()
        line = file.text.count("\n", 0, start.start()) + 1
        body = {name: _untyped(name, required=False) for name in names}
        path = re.sub(r":(\w+)|\[(\w+)\]", r"{\1\2}", path)
        yield ApiRoute(method, path, f"the route at {file.path}:{line}", body or None)
