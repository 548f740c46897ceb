"""Works out what each call calls."""

import sys
from collections.abc import Sequence

from trustsweep.static.flow import library, names
from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.frame import Frame
from trustsweep.static.flow.invoking import bind, invoke_all, record
from trustsweep.static.flow.tracing import possible
from trustsweep.static.idioms import tags_of
from trustsweep.static.syntax.labels import straight_from
from trustsweep.static.syntax.nodes import Node, Scope, Value, derived

# Too common on built-in types to be taken for a method of the source's own.
_BUILT_IN = {name for kind in (str, list, dict, set) for name in dir(kind)} | {
    *("push", "map", "filter", "then", "catch", "slice", "has", "set", "delete", "test", "on", "toString"),
    *("read", "write", "close", "json", "text", "match", "search", "group", "put", "send", "parse", "__init__"),
}
_OF_CONTAINERS = {name for kind in (str, list) for name in dir(kind)} | {"push", "map", "filter"}
_MAX_LINKED = 40


def result_of(frame: Frame, call: Node) -> Value:
    callee, flow = call.kids[0].value, frame.flow
    call.name = callee.name or sys.intern(call.kids[0].written)
    for ref in callee.refs:
        if ref.kind == "class":
            return _construct(frame, call, ref)
    if callee.name == "super":
        call.targets = flow.constructor(callee.types[0]) if callee.types and call.file.kind == "script" else ()
        invoke_all(frame, call, call.targets, call.kids[1:])
        return Value(types=callee.types)
    targets = _declared(flow, call) if callee.refs or callee.types else ()
    if not targets:
        _tag(call)
        targets = _guessed(flow, call)
    call.targets = targets or ()
    if not targets:
        return library.result_of(frame, call)
    value = invoke_all(frame, call, targets, call.kids[1:])
    # A library's own model classes answer as any other's do.
    is_reply = call.receiver and ("model" in call.tags or "model" in tags_of(call.kids[0].written))
    return value.labelled(straight_from("model", call)) if is_reply else value


def _declared(flow: Flow, call: Node) -> Sequence[Scope]:
    """The functions that the callee is known to be, or the `__call__` of an instance."""
    callee = call.kids[0].value
    targets = callee.functions
    if not targets:
        classes = [each for cls in callee.types for each in flow.ancestry(cls)]
        targets = next((each.variables["__call__"].functions for each in classes if "__call__" in each.variables), [])
    if not targets or not all(map(_is_of_a_protocol, targets)):
        return targets
    # Any class with that method may stand in for a protocol.
    flow.guessed.add(call)
    return flow.namesakes(call.file, call.method, methods=True) or targets


def _is_of_a_protocol(function: Scope) -> bool:
    return bool(function.owner and any(base.text == "Protocol" for base in function.owner.bases))


def _tag(call: Node) -> None:
    callee = call.kids[0]
    call.tags = tags_of(call.name)
    if callee.kind != "attr" and "." in callee.value.name:
        call.method = callee.value.name.rpartition(".")[2]  # an alias, or a function got by reflection
    if callee.kind == "attr" and callee.value.name and not (as_written := tags_of(callee.written)) <= call.tags:
        call.tags |= as_written


def register(flow: Flow, decorator: Node, decorated: Value) -> None:
    """Records a function as its decorator's argument if that returns it, since it may also put it in a table."""
    for function in decorator.value.functions[:1]:
        returned = [label.origin for label in flow.summary(function).result.labels]
        if function.params and returned == [function.params[-1]]:
            flow.arguments[function.params[-1]][decorator] = decorated


def link_indirect_calls(flow: Flow) -> None:
    """Links each call of a parameter or an attribute to the functions put there, once all arguments are known."""
    for call in [call for module in flow.modules for call in module.nodes.get("call", ())]:
        if call.targets or not call.kids[0].value.labels or call.tags - {"query", "same", "readable"}:
            continue
        held = (call.receiver or call.kids[0]).value
        if held.text:
            continue
        callees = list(possible(flow, call.kids[0].value)) if not call.receiver or held.types else []
        if call.receiver and not held.name and len(call.kids) > 1 and call.method not in _OF_CONTAINERS:
            owners = [each for each in possible(flow, held) if each.types or each.name]
            callees += [names.attribute(flow, call.kids[0], each, call.method) for each in owners[:8]]
        call.targets = list(dict.fromkeys(function for each in callees for function in each.functions))[:_MAX_LINKED]
        for function in call.targets:
            record(flow, call, function, bind(function, call.kids[1:]))
        if len(call.targets) > 1:
            flow.guessed.add(call)
        if not call.targets and (name := next((each.name for each in callees if tags_of(each.name)), None)):
            call.name, call.method, call.tags = name, name.rpartition(".")[2], call.tags | tags_of(name)


def _guessed(flow: Flow, call: Node) -> Sequence[Scope]:
    """The source's functions of that name, where nothing else is known of the callee."""
    callee, is_method = call.kids[0].value, call.kids[0].kind == "attr"
    is_unknown = not callee.name if is_method else callee.name == call.method and not callee.node
    if not is_unknown or call.method in _BUILT_IN or not call.tags <= {"query", "model"}:
        return ()
    found = flow.namesakes(call.file, call.method, methods=is_method)
    if len(found) > 1:
        flow.guessed.add(call)
    return found


def _construct(frame: Frame, call: Node, cls: Scope) -> Value:
    call.targets = frame.flow.constructor(cls)
    instance = Value(types=(cls,), node=call)
    if call.targets:
        invoke_all(frame, call, call.targets, call.kids[1:])
        return instance
    fields = dict(zip(cls.annotations, [each.value for each in call.arguments], strict=False))
    fields |= library.keywords(call)
    spread = [kid.value for kid in call.kids[1:] if kid.kind == "spread"]
    for name, value in fields.items():
        if value.refs or value.types or value.labels:
            frame.flow.slot(cls, name).writes[call] = value
    return instance.holding(fields, ()).labelled(derived(spread))
