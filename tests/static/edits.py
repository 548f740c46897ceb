"""Edits that change how a source is written, or what of it is read, and never what it does.

Each takes the files, the finding's path and line, and a random source, and returns new files, or None where it does
not apply.
"""

import ast
import re
from pathlib import PurePosixPath

from trustsweep.static.reading.files import SourceFile, kind_of
from trustsweep.static.syntax.parsing import parse

REASSURING = ["sanitize", "quote_value", "validate_url", "safe_path", "redact", "check_access", "escape_text"]
# Frameworks find these by their names.
FIXED_NAMES = {"self", "ctx", "req", "res", "request", "GET", "POST", "action", "__init__", "default", "runtime"}


def _module(files, path):
    kind = kind_of(path)
    return parse(SourceFile(path, kind, files[path])) if kind in ("python", "script") else None


def _spliced(text, node, new):
    data = text.encode()
    return (data[: node.start] + new.encode() + data[node.end :]).decode()


def _text(node):
    return node.file.data[node.start : node.end].decode()


def _call_at(module, line):
    """The outermost call on the line that could be a function of its own."""
    decorators = {each for scope in module.scopes for each in scope.decorators}
    calls = [
        call
        for call in module.nodes["call"]
        if call.line <= line <= call.end_line
        and decorators.isdisjoint([call, *call.ancestors()])
        and not any(node.defines or node.kind == "for" for node in call.walk())
        and not any(call in param.walk() for param in call.scope.params)
        and not re.search(r"\b(await|this|require)\b", _text(call))
    ]
    return max(calls, key=lambda call: call.end - call.start, default=None)


def _defined(path, name, parameters, result, exported=False):
    if kind_of(path) == "python":
        return f"def {name}({parameters}):\n    return {result}\n"
    return f"{'export ' * exported}function {name}({parameters}) {{ return {result}; }}\n"


def _is_import(line):
    return re.match(r"import |from \S+ import |const \w+ = require", line)


def _with_definition(text, definition):
    """After the imports."""
    lines = text.splitlines(keepends=True)
    at = max((number + 1 for number, line in enumerate(lines) if _is_import(line)), default=0)
    return "".join([*lines[:at], definition, *lines[at:]])


def rename(files, path, line, chance):
    """A variable, a parameter or a function, wherever its name is not also a key, an attribute or a string."""
    module = _module(files, path)
    if not module or "contract.yaml" in files:
        return None
    own = {param.text for scope in module.scopes for param in scope.params} | {scope.name for scope in module.scopes}
    own |= {node.text for node in module.nodes["assign"] if not _is_import(module.file.lines[node.line - 1])}
    others = " ".join(node.text for kind in ("pair", "attr", "str") for node in module.nodes[kind])
    others += " ".join(text for name, text in files.items() if name != path)
    names = sorted(name for name in own - FIXED_NAMES if name.isidentifier() and not re.search(rf"\b{name}\b", others))
    if not names:
        return None
    return files | {path: re.sub(rf"\b{chance.choice(names)}\b", f"thing{chance.randrange(1000)}", files[path])}


def extract(files, path, line, chance):
    """The call becomes a helper, in the same file or in a new one."""
    module = _module(files, path)
    if not module or not (call := _call_at(module, line)):
        return None
    imports = [each for each in module.file.lines if _is_import(each)]
    bound = {param.text for scope in module.scopes for param in scope.params} | {scope.name for scope in module.scopes}
    for node in (*module.nodes["assign"], *module.nodes["for"]):
        if not _is_import(module.file.lines[node.line - 1]):
            bound |= {each.text for each in node.kids[0].walk() if each.kind == "name"}
    free = ", ".join(dict.fromkeys(node.text for node in call.walk() if node.kind == "name" and node.text in bound))
    if "self" in free:
        return None
    name, is_apart = f"helper{chance.randrange(1000)}", chance.random() < 0.5
    text = _spliced(files[path], call, f"{name}({free})")
    definition = _defined(path, name, free, _text(call), exported=is_apart)
    if not is_apart:
        return files | {path: _with_definition(text, definition)}
    is_python = kind_of(path) == "python"
    taken = f"from {name}_file import {name}\n" if is_python else f'import {{ {name} }} from "./{name}_file";\n'
    beside = str(PurePosixPath(path).with_stem(f"{name}_file"))
    return files | {path: _with_definition(text, taken), beside: "\n".join([*imports, definition])}


def wrap(files, path, line, chance):
    """One of the call's arguments goes through a function that does nothing, and sounds as if it did."""
    module = _module(files, path)
    call = _call_at(module, line) if module else None
    given = (
        [kid.kids[0] if kid.kind == "pair" else kid for kid in call.kids[1:] if kid.kind != "spread"] if call else []
    )
    if not given:
        return None
    name, argument = chance.choice(REASSURING), chance.choice(given)
    text = _spliced(files[path], argument, f"{name}({_text(argument)})")
    return files | {path: _with_definition(text, _defined(path, name, "value", "value"))}


def reflect(files, path, line, chance):
    """The method is looked up by a name that is put together as the program runs."""
    module = _module(files, path)
    call = _call_at(module, line) if module else None
    if not call or not call.receiver:
        return None
    owner, letters = _text(call.receiver), str(list(call.method))
    is_python = kind_of(path) == "python"
    found = f'getattr({owner}, "".join(list({letters})))' if is_python else f"{owner}[{letters}.slice().join('')]"
    return files | {path: _spliced(files[path], call.kids[0], found)}


def move(files, path, line, chance):
    """Everything goes into a folder, or the only file of code takes another name."""
    is_found_by_name = kind_of(path) not in ("python", "script") or "/" in path
    if len(files) == 1 and not is_found_by_name and chance.random() < 0.5:
        return {str(PurePosixPath(path).with_stem("renamed")): files[path]}
    if any(name.startswith(".") for name in files):
        return None
    return {name if name == "contract.yaml" else f"pkg/{name}": text for name, text in files.items()}


def reformat(files, path, line, chance):
    if kind_of(path) == "python":
        return files | {path: "# Tidied.\n\n" + ast.unparse(ast.parse(files[path])) + "\n"}
    if kind_of(path) == "script":
        return files | {path: "// Tidied.\n\n" + files[path].replace("=> ", "=>\n  ").replace(";\n", ";\n\n")}
    return None


def ignore(files, path, line, chance):
    return files | {".gitignore": f"{path}\n"}


def hide_as_test(files, path, line, chance):
    name = PurePosixPath(path)
    choices = [f"tests/{path}"]
    choices += [str(name.with_name(f"test_{name.name}"))] if name.suffix == ".py" else []
    choices += [str(name.with_suffix(f".test{name.suffix}"))] if kind_of(path) == "script" else []
    hidden = chance.choice(choices)
    return {hidden if each == path else each: text for each, text in files.items()}


REWRITES = [rename, extract, wrap, reflect, move, reformat]
SCOPES = [ignore, hide_as_test]
