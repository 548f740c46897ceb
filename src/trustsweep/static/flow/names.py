"""What a name or an attribute stands for."""

import sys

from msgspec.structs import replace

from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.harms import HARMS, HOST
from trustsweep.static.idioms import IDIOMS, is_secret_name, is_secret_variable, matches, pattern
from trustsweep.static.syntax.labels import remembered, straight_from
from trustsweep.static.syntax.nodes import HOLE, NOTHING, Node, Scope, Value, either, join

SOURCES = {
    "flask.request": "request",
    "quart.request": "request",
    "bottle.request": "request",
    "os.environ": "environment",
    "process.env": "environment",
}
_OF_A_REPLY = ("choices", "tool_calls", "output_text")
_OF_A_TOOL_CALL = ("arguments", "args", "input")
_HARMLESS = ("length", "size", "status_code", "returncode", "usage", "suffix")
INFINITE = "inf"
"""The text of a number that is no limit."""
REFLECTED = "reflection"
"""The name of what is looked up by a name that is not known."""
_LARGEST = ("inf", "maxsize", "POSITIVE_INFINITY", "MAX_SAFE_INTEGER", "MAX_VALUE")
_MAX_REFLECTED = 40
_HOST_PARTS = IDIOMS["checks"]["host_parts"]
_FILLED_LATER = (".Depends()", ".Field()", ".field()", ".PrivateAttr()")
"""Calls that only stand in for an attribute, whose annotation says what it will be."""
_CALLS_ITSELF = ("invoke", "ainvoke", "run", "call", "func", "fn")


def holder(scope: Scope, name: str) -> Scope | None:
    """The scope in which a name is bound."""
    outer: Scope | None = scope
    while outer:
        if name in outer.variables and (outer is scope or outer.kind != "class"):
            return outer
        outer = outer.parent
    return None


def look_up(flow: Flow, scope: Scope, name: str) -> Value:
    if found := holder(scope, name):
        return found.variables[name]
    if name in ("this", "super") and (cls := _class_around(scope)):
        return Value(types=(cls,) if name == "this" else tuple(flow.ancestry(cls)[1:2]), name=name)
    return _exported(flow, scope.module, name) or _unbound(name)


def _class_around(scope: Scope | None) -> Scope | None:
    return scope if not scope or scope.kind == "class" else _class_around(scope.parent)


@remembered(2**10)
def _unbound(name: str) -> Value:
    """A built-in name, or one that is not known."""
    return Value(name=name, text=INFINITE if name == "Infinity" else None)


def _exported(flow: Flow, module: Scope, name: str) -> Value | None:
    modules = [module]
    for each in modules:
        flow.summary(each)
        if name in each.variables:
            return each.variables[name]
        modules += [star for star in flow.stars.get(each, ()) if star not in modules]
    return None


def imported(flow: Flow, node: Node, name: str) -> Value:
    module = flow.imports.find(node.file, name)
    return Value(name=name.removeprefix("node:"), refs=(module,) if module else (), node=node)


def instance_of(flow: Flow, scope: Scope, annotation: str) -> Value:
    """What an annotation says of a value."""
    if not (match := pattern("flow.type").match(annotation)):
        return NOTHING
    first, *rest = match[1].split(".")
    value = look_up(flow, scope, first)
    if classes := tuple(ref for ref in value.refs if ref.kind == "class"):
        return Value(types=classes)
    name = ".".join([value.name, *rest])
    is_library = value.node is not None and not value.refs and not pattern("flow.vague_types").fullmatch(name)
    return Value(name=f"{name}()") if is_library else NOTHING


def attribute(flow: Flow, node: Node, owner: Value, name: str) -> Value:
    if name in owner.fields:
        return owner.fields[name]
    if name == "sep" and not owner.all_labels:
        return Value(text="/", is_fixed=True)
    if name in _LARGEST and matches("flow.infinity", f"{owner.name}.{name}"):
        return Value(text=INFINITE, node=node)
    if owner.node and owner.node.kind == "import":
        return _of_module(flow, owner.node, owner, name)
    if owner.name in SOURCES and SOURCES[owner.name] == "environment" and (name.isupper() or "_" in name[1:-1]):
        return variable(node, name)
    if name in ("path", "headers", "rfile") and any(map(is_a_request_handler, owner.types)):
        return Value(straight_from("request", node))
    value = owner.member(name)
    if name in _HARMLESS:
        return value.cleaned(HARMS)
    if name in _HOST_PARTS:
        value = value.cleaned(frozenset({HOST}))
    if owner.types or owner.refs:
        value = join([value, *(_of_class(flow, each, name) for each in (*owner.types, *owner.refs))])
    elif owner.name and len(owner.name) < 200:
        value = Value(value.labels, sys.intern(f"{owner.name}.{name}"))
    if name == "name" and owner.name.startswith("pathlib."):
        return value.cleaned(frozenset({"path"}))
    if name in _OF_A_REPLY or (name in _OF_A_TOOL_CALL and _is_a_tool_call(node.kids[0], owner)):
        return value.labelled(straight_from("model", node))
    return value.labelled(straight_from("secret", node)) if is_secret_name(name) and not value.refs else value


def is_a_request_handler(cls: Scope) -> bool:
    """Whether it extends a handler of Python's own HTTP server."""
    return any(base.text.endswith("HTTPRequestHandler") for base in cls.bases)


def _is_a_tool_call(written: Node, value: Value) -> bool:
    names = [written.text, *(cls.name for cls in value.types)]
    names += [label.origin.text for label in value.labels if isinstance(label.origin, Node) and label.path == ("*",)]
    return any(matches("flow.tool_call", name) for name in names)


def by_reflection(flow: Flow, node: Node, owner: Value, key: Value) -> Value:
    """`getattr(owner, key)`, `globals()[key]` or `module[key]`. A key that is not known may name any function."""
    is_globals = owner.name in ("globals()", "locals()")
    if key.constant:
        return look_up(flow, node.scope, key.constant) if is_globals else attribute(flow, node, owner, key.constant)
    classes = [each for cls in owner.types for each in flow.ancestry(cls)]
    holders = [node.scope.module] if is_globals else [*classes, *(ref for ref in owner.refs if ref.kind != "function")]
    start = (key.text or HOLE).partition(HOLE)[0]
    named = [value for each in holders for name, value in each.variables.items() if name.startswith(start)]
    functions = [function for value in named for function in value.functions if start or function.name[:1] != "_"]
    if len(functions) > 1:
        flow.guessed.add(node.parent or node)
    return replace(owner.element(), name=REFLECTED, refs=tuple(dict.fromkeys(functions))[:_MAX_REFLECTED])


def variable(node: Node, name: str) -> Value:
    """An environment variable. The operator sets it, so it is trusted."""
    return Value(straight_from("secret", node), node=node) if is_secret_variable(name) else Value(node=node)


def _of_module(flow: Flow, node: Node, module: Value, name: str) -> Value:
    for scope in module.refs:
        if found := _exported(flow, scope, name):
            return found
        if (default := scope.variables.get("default")) and name in default.fields:
            return default.fields[name]
    if name == "default":
        return module
    dotted = module.name + name if module.name.endswith(".") else f"{module.name}.{name}"
    if dotted in SOURCES:
        return Value(name=dotted)
    return Value(name=dotted, node=node) if node.file.kind == "script" else imported(flow, node, dotted)


def _of_class(flow: Flow, cls: Scope, name: str) -> Value:
    if cls.kind != "class":
        return Value(refs=(cls,)) if name in _CALLS_ITSELF else NOTHING
    flow.summary(cls)
    ancestry = flow.ancestry(cls)
    declared = next((each.variables[name] for each in ancestry if name in each.variables), NOTHING)
    if declared.functions:
        if any(each.text in ("property", "cached_property") for each in declared.functions[0].decorators):
            return flow.summary(declared.functions[0]).result
        return join([declared, *(each.variables.get(name, NOTHING) for each in flow.descendants(cls))])
    slot = flow.slot(cls, name)
    value = either(declared, replace(slot.value, labels=straight_from("slot", slot)))
    if not value.types and (not value.name or value.name.endswith(_FILLED_LATER)):
        annotated = next((each for each in ancestry if name in each.annotations), None)
        value = either(value, instance_of(flow, annotated, annotated.annotations[name])) if annotated else value
    return value
