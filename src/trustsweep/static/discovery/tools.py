"""The tools that a source offers to a model, however its framework declares them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from trustsweep.model.inventory import Capability
from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.parameters import declared_inputs, unwrapped
from trustsweep.static.flow.tracing import OutsideInput
from trustsweep.static.idioms import IDIOMS, framework_of, matches, mentions, snake, tags_of
from trustsweep.static.syntax.nodes import NOTHING, Node, Place, Scope, Value

_TOOLS = IDIOMS["tools"]
_CALL_TOOL = ("CallToolRequestSchema", "tools/call")
_NOT_FOR_MODELS = ("rest_framework", "django", "slack_bolt")
"""Libraries whose `@action` a person triggers."""
_SHIPPED = {name: capability for capability, names in _TOOLS["shipped"].items() for name in names}
_LOADED: dict[str, Capability] = {"terminal": "shell", "python_repl": "code", "requests_all": "network"}


@dataclass(eq=False)
class DeclaredTool:
    name: str
    place: Place
    function: Scope | None = None
    """The one that receives its arguments."""
    body: Node | None = None
    """That function, or its own branch of a dispatcher."""
    declaration: Node | None = None
    """The decorator, call or dict that holds its options."""
    description: Value = NOTHING
    shipped_with: Capability | None = None
    """For a framework's own tool, what its arguments reach."""
    needs_approval: bool = False
    is_listed_for_approval: bool = False
    """All that shows its approval is its name, in a list that code which asks a person looks at."""
    is_wrapped: bool = False
    """It is handed to something that enforces a tool policy."""
    parameters: list[str] = field(default_factory=list)

    @property
    def skill(self) -> str:
        """The class that declares it, or else its file."""
        scope = self.function
        while scope and scope.kind != "class":
            scope = scope.parent
        return scope.name if scope else PurePosixPath(self.place.file.path).stem

    @property
    def described_at(self) -> Place:
        option = self.declaration.option("description") if self.declaration else None
        return option or self.description.node or self.place


def find(code: Code) -> list[DeclaredTool]:
    # The fullest declaration of a function comes first, and is the one kept.
    by_body: dict[object, DeclaredTool] = {}
    for finder in (_decorated, _declared, _classes, _from_schemas, _dispatched, _listed, _shipped, _configured):
        for tool in finder(code):
            by_body.setdefault(tool.body or (tool.place, tool.name), tool)
    branching = {tool.function for tool in by_body.values() if tool.body and tool.body.kind == "branch"}
    tools = [tool for tool in by_body.values() if not (tool.body and tool.body.defines in branching)]
    with_code = {(tool.name, tool.place.file.project) for tool in tools if tool.body}
    tools = [tool for tool in tools if tool.body or (tool.name, tool.place.file.project) not in with_code]
    return sorted(tools, key=lambda tool: (tool.place.file.path, tool.place.line))


def inputs(code: Code, tools: list[DeclaredTool]) -> dict[Node, OutsideInput]:
    found: dict[Node, OutsideInput] = {}
    for function in _dispatchers(code):
        found |= declared_inputs(code.flow, function, "tool")
    for tool in tools:
        schema = _schema(tool.declaration) if tool.declaration else []
        own = declared_inputs(code.flow, tool.function, "tool", schema) if tool.function else {}
        is_branch = tool.body is not None and tool.body.kind == "branch"
        names = [] if is_branch else [param.text.lstrip("*") for param in own if not param.text.startswith("$")]
        tool.parameters = [pair.text for pair in schema] or names
        found |= own
    return found


def _schema(declaration: Node) -> list[Node]:
    """A pair for each parameter, from JSON Schema or Zod."""
    given = [kid.value for kid in declaration.kids[1:] if kid.kind != "pair" and "description" not in kid.value.fields]
    schema = declaration.setting(*_TOOLS["schema_options"])
    schema = schema if schema.node else next((each for each in given if each.fields), NOTHING)
    written = schema.fields.get("properties", schema).node
    return written.options() if written and written.kind in ("dict", "call") else []


def _of_function(function: Scope, declaration: Node | None = None, name: str | None = None) -> DeclaredTool:
    options = declaration if declaration and declaration.kind in ("call", "dict") else None
    given = options.arguments if options and options.kind == "call" else []
    # As in `tool("name", "What it does")` or `tool("What it does")`.
    texts = [each.value for each in given if each.kind != "const" and each.value.text and not each.value.refs]
    described = [options.setting("description", "description_override") if options else NOTHING, *texts[1:2]]
    described += [each for each in texts[:1] if " " in (each.text or "")]
    described += [function.node.kids[0].value] if function.doc else []
    named = options.setting("name", "name_override", "id").constant if options else None
    name = named or (texts[0].constant if texts else None) or name or function.name
    place = options if options and options.holds(function.node) else function.node
    description = next((each for each in described if each.text), NOTHING)
    return DeclaredTool(name, place, function, function.node, options, description)


def _decorated(code: Code) -> Iterator[DeclaredTool]:
    for function in code.scopes("function"):
        for decorator in function.decorators:
            is_tool = matches("tools.decorator", decorator.method) and decorator.method != "call_tool"
            if is_tool and not (decorator.name or decorator.value.name).startswith(_NOT_FOR_MODELS):
                yield _of_function(function, decorator)


def _declared(code: Code) -> Iterator[DeclaredTool]:
    """Tools written as `Tool(func=f)`, `server.tool("name", f)`, `mcp.tool()(f)` or `{description, execute}`."""
    for node in code.nodes("call", "dict"):
        if not (declaration := _declaration(node)):
            continue
        given = [node.option(*_TOOLS["function_options"]), *(node.arguments if node.kind == "call" else ())]
        if function := next((unwrapped(each)[0] for each in given if each and each.value.functions), None):
            is_anonymous = function.name in ("", *_TOOLS["function_options"])
            yield _of_function(function, declaration, _holder_name(node) if is_anonymous else None)


def _declaration(node: Node) -> Node | None:
    """The call or dict that holds the tool's options, if this one makes a tool of a function."""
    if node.kind == "call":
        return next((each for each in (node.kids[0], node) if each.kind == "call" and _declares(each)), None)
    keys = node.value.fields.keys()
    has_schema = not keys.isdisjoint(("description", "name")) and not keys.isdisjoint(_TOOLS["schema_options"])
    if not (has_schema or keys >= {"name", "description", "execute"}):
        return None
    return None if node.parent and node.parent.kind == "call" and _declares(node.parent) else node


def _declares(call: Node) -> bool:
    return "declares_tool" in call.tags or (bool(call.kids[0].value.refs) and "declares_tool" in tags_of(call.method))


def _holder_name(node: Node) -> str:
    """The variable, key or factory that holds a tool with no name of its own."""
    holders = (each.text for each in node.ancestors() if each.kind in ("assign", "pair", "function"))
    return next((name for name in holders if name and name != "default"), PurePosixPath(node.file.path).stem)


def _classes(code: Code) -> Iterator[DeclaredTool]:
    for cls in code.scopes("class"):
        bases = [base.text for each in code.flow.ancestry(cls) for base in each.bases]
        if not any(matches("tools.class", name) for name in bases or [cls.name]):
            continue
        methods = {name: value.functions[0] for name, value in cls.variables.items() if value.functions}
        run = next((methods[name] for name in _TOOLS["run_methods"] if name in methods), None)
        if run and not any(each.text == "abstractmethod" for each in run.decorators):
            if _only_passes_on(code, cls, run):
                continue
            name, description = (_attribute(code, cls, key) for key in ("name", "description"))
            documented = cls.node.kids[0].value if cls.doc else NOTHING
            yield DeclaredTool(
                name.text or cls.name, run.node, run, run.node, None, description if description.text else documented
            )
        elif not run and any(map(_is_a_toolkit, cls.bases)):
            public = (each for name, each in methods.items() if not name.startswith(("_", "get_tools", "constructor")))
            yield from (_of_function(each) for each in public if not each.decorators and each.doc)


def _only_passes_on(code: Code, cls: Scope, run: Scope) -> bool:
    """Whether each instance is given a name and a function, so that the class itself is no one tool."""
    calls = [call for call in code.calls_in(run.node) if call.receiver and call.receiver.text in ("self", "this")]
    held = [call for call in calls if call.method in _TOOLS["function_options"] and call.method not in cls.variables]
    made = {call.option(*_TOOLS["function_options"]) is not None for call in code.calls_of(cls.name)}
    return bool(held) and made == {True} and not _attribute(code, cls, "name").constant


def _is_a_toolkit(base: Node) -> bool:
    return bool(framework_of(base.value.name)) or matches("tools.toolkit", base.text)


def _attribute(code: Code, cls: Scope, name: str) -> Value:
    writes = code.flow.slot(cls, name).writes
    return cls.variables.get(name) or next((value for node, value in writes.items() if cls.node.holds(node)), NOTHING)


def _from_schemas(code: Code) -> Iterator[DeclaredTool]:
    """Raw function calling and low-level MCP: a schema, and elsewhere the code that answers to its name."""
    candidates = [node for node in code.nodes("dict") if "name" in node.value.fields]
    schemas = list(
        filter(_is_a_schema, (*candidates, *code.calls("declares_tool"), *code.calls_of("FunctionDeclaration")))
    )
    answers = _answers_by_name(code) if schemas else {}
    for schema in schemas:
        name, description = schema.setting("name").constant or "", schema.setting("description")
        bodies = answers.get((schema.file.project, name), [])
        body = next((each for each in bodies if each.file is schema.file), None) or next(iter(bodies), None)
        body = body or _run_method_beside(schema)
        function = (body.defines or body.scope) if body else None
        yield DeclaredTool(name, body or schema, function, body, schema, description)


def _run_method_beside(schema: Node) -> Node | None:
    """The method that runs a plug-in, where another method of its class returns this schema."""
    methods = schema.scope.owner.variables if schema.scope.owner else {}
    runs = [function for name in _TOOLS["run_methods"] if name in methods for function in methods[name].functions]
    return runs[0].node if runs and mentions("tools.folders", schema.file.path) else None


def _is_a_schema(node: Node) -> bool:
    """Whether it describes a tool, and not a reply's format, without giving its function."""
    schema = node.option(*_TOOLS["schema_options"])
    if not schema or not node.setting("name").constant or node.setting(*_TOOLS["function_options"]).functions:
        return False
    is_a_format = node.parent is not None and node.parent.text in ("json_schema", "format")
    return not is_a_format and bool(node.option("description") or "properties" in schema.value.fields)


def _answers_by_name(code: Code) -> dict[tuple[str, str], list[Node]]:
    """By project and name, the functions and branches that may be a tool's code, the likeliest first."""
    found = defaultdict(list)
    for pair in code.nodes("pair"):
        for function in pair.value.functions[:1]:
            found[pair.file.project, pair.text].append(function.node)
    handlers = set(_dispatchers(code))
    branches = [(name, branch) for branch in code.nodes("branch") if (name := _case_name(branch))]
    for name, branch in branches:
        if branch.scope in handlers:
            found[branch.file.project, name].append(branch)
    for function in code.scopes("function"):
        found[function.file.project, function.name].append(function.node)
    # Code that logs or counts calls branches on the same names, but does less.
    for name, branch in sorted(branches, key=lambda each: not any(call.targets for call in code.calls_in(each[1]))):
        found[branch.file.project, name].append(branch)
    return found


def _case_name(branch: Node) -> str | None:
    test = branch.kids[0]
    is_case = test.kind == "op" and test.text == "==" and matches("tools.case_subject", test.kids[0].text)
    return test.kids[-1].value.constant if is_case else None


def _dispatchers(code: Code) -> Iterator[Scope]:
    """Functions that answer every call of an MCP server's tools."""
    yield from (each for each in code.scopes("function") if any(d.method == "call_tool" for d in each.decorators))
    for call in code.calls_of("setRequestHandler"):
        if any(kid.text in _CALL_TOOL for kid in call.kids):
            yield from unwrapped(call.kids[-1])


def _dispatched(code: Code) -> Iterator[DeclaredTool]:
    for function in _dispatchers(code):
        for node in function.node.walk():
            name = _case_name(node) if node.kind == "branch" else None
            if name and not any(each.kind == "branch" and _case_name(each) for each in node.ancestors()):
                yield DeclaredTool(name, node, function, node)


def _listed(code: Code) -> Iterator[DeclaredTool]:
    """Plain functions in `tools=[...]`, or in a list that is given to a call that takes tools."""
    holders = [node for node in code.nodes("pair", "assign") if node.value.items or node.value.fields]
    lists = [node.value for node in holders if matches("tools.lists", snake(node.text[-60:]))]
    takers = [call for call in code.nodes("call") if "takes_tools" in call.tags or is_wrapper(call)]
    lists += [each.value for call in takers for each in call.arguments]
    for listed in lists:
        for value in (*listed.items, *listed.fields.values()):
            yield from (_of_function(function) for function in value.functions if function.name)


def _shipped(code: Code) -> Iterator[DeclaredTool]:
    for call in code.nodes("call"):
        if call.method in _SHIPPED and call.kids[0].value.node and not call.kids[0].value.refs:
            if not call.option("root_dir", "base_dir", "file_path", "directory"):
                yield DeclaredTool(call.method, call, declaration=call, shipped_with=_SHIPPED[call.method])
        elif len(call.method) > 8 and matches("exposure.web_tool", call.method) and _is_listed(call):
            yield DeclaredTool(call.method, call, declaration=call, description=Value(text="Searches the web."))
        elif call.method == "load_tools":
            for item in call.argument("tool_names").items:
                if item.node and (reaches := _LOADED.get(item.constant or "")):
                    yield DeclaredTool(item.constant or "", item.node, declaration=call, shipped_with=reaches)
    for node in code.nodes("name"):
        if node.value.name in _SHIPPED and node.parent and node.parent.kind == "list" and "." in node.value.name:
            yield DeclaredTool(node.text, node, shipped_with=_SHIPPED[node.value.name])


def _is_listed(call: Node) -> bool:
    """Whether it makes a library's object, in a list or for a variable."""
    return not call.kids[0].value.refs and call.parent is not None and call.parent.kind in ("list", "assign")


def _configured(code: Code) -> Iterator[DeclaredTool]:
    for entry in code.configs:
        listed = entry.data.get("tools")
        is_mcp = any("mcp" in str(part).lower() or part == "servers" for part in (entry.file.name, *entry.key))
        for at, item in enumerate(listed if isinstance(listed, list) else ()):
            item = item.get("function", item) if isinstance(item, dict) else item
            if isinstance(item, dict) and isinstance(item.get("name"), str):
                description = Value(text=str(item.get("description", "")))
                yield DeclaredTool(item["name"], entry.place("tools", at, "description"), description=description)
            elif isinstance(item, str) and is_mcp and item != "*":
                yield DeclaredTool(item, entry.place("tools", at))


@lru_cache(maxsize=20_000)
def _names_a_wrapper(name: str) -> bool:
    return matches("tools.wrapper", name[-120:])


def is_wrapper(node: Node) -> bool:
    """Whether a call or a decorator puts its tools behind a policy or a person."""
    callee = node.kids[0] if node.kind == "call" else node
    return mentions("tools.wrapper_hint", callee.text) and (
        _names_a_wrapper(callee.value.name) or _names_a_wrapper(callee.written)
    )
