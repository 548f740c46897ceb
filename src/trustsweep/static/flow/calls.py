"""What a call returns, and what it passes to whom."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from trustsweep.static.flow import checks, facts, names, strings
from trustsweep.static.flow import harms as marks
from trustsweep.static.flow.engine import Checks, Flow
from trustsweep.static.flow.frame import Frame
from trustsweep.static.flow.harms import CONFINING, INJECTIONS
from trustsweep.static.flow.tracing import possible
from trustsweep.static.idioms import matches, tags_of
from trustsweep.static.syntax.labels import NO_LABELS, Label, Labels, remembered, straight_from
from trustsweep.static.syntax.nodes import (
    NOTHING,
    Node,
    Scope,
    Value,
    derived,
    either,
    join,
)

# Too common on built-in types to be taken for a method of the source's own.
_BUILT_IN = {name for kind in (str, list, dict, set) for name in dir(kind)} | {
    *("push", "map", "filter", "then", "catch", "slice", "has", "set", "delete", "test", "on", "toString"),
    *("read", "write", "close", "json", "text", "match", "search", "group", "put", "send", "parse", "__init__"),
}
_OF_CONTAINERS = {name for kind in (str, list) for name in dir(kind)} | {"push", "map", "filter"}
_MAX_LINKED = 40
_OF_THE_WHOLE = {"size", "argument", "words", marks.LISTED_SYNTAX, marks.NO_INTERNALS}
_SOURCE_TAGS = ("model", "retrieved", "stored", "console", "request", "context")
_OPAQUE, _PATH = frozenset({"secret"}), frozenset({"path"})


def result_of(frame: Frame, call: Node) -> Value:
    callee, flow = call.kids[0].value, frame.flow
    call.name = callee.name or call.kids[0].written
    if classes := [ref for ref in callee.refs if ref.kind == "class"]:
        return _construct(frame, call, classes[0])
    if callee.name == "super":
        call.targets = flow.constructor(callee.types[0]) if callee.types and call.file.kind == "script" else []
        _invoke_all(frame, call, call.targets, call.kids[1:])
        return Value(types=callee.types)
    targets = callee.functions or _call_methods(flow, callee)
    if targets and all(each.owner and any(base.text == "Protocol" for base in each.owner.bases) for each in targets):
        # Any class with that method may stand in for a protocol.
        targets = flow.namesakes(call.file, call.method, methods=True) or targets
        flow.guessed.add(call)
    if not targets:
        if "." in callee.name and not call.receiver:
            call.method = callee.name.rpartition(".")[2]  # an alias, or a function got by reflection
        call.tags = tags_of(call.name) | tags_of(call.kids[0].written) if call.receiver else tags_of(call.name)
        targets = _guessed(frame, call, callee)
        if len(targets) > 1:
            flow.guessed.add(call)
    call.targets = targets
    value = _invoke_all(frame, call, targets, call.kids[1:]) if targets else _of_library(frame, call)
    # A library's own model classes answer as any other's do.
    is_reply = targets and call.receiver and "model" in call.tags | tags_of(call.kids[0].written)
    return value.labelled(straight_from("model", call)) if is_reply else value


def _call_methods(flow: Flow, instance: Value) -> list[Scope]:
    classes = [each for cls in instance.types for each in flow.ancestry(cls)]
    return next((each.variables["__call__"].functions for each in classes if "__call__" in each.variables), [])


def register(flow: Flow, decorator: Node, decorated: Value) -> None:
    """A decorator that hands its function back may have put it in a table, from which it is called."""
    for function in decorator.value.functions[:1]:
        returned = [label.origin for label in flow.summary(function).result.labels]
        if function.params and returned == [function.params[-1]]:
            flow.arguments[function.params[-1]][decorator] = decorated


def link_indirect_calls(flow: Flow) -> None:
    """Once all arguments are known: a call of a parameter or an attribute is a call of what was put there."""
    for call in [call for module in flow.modules for call in module.nodes.get("call", ())]:
        held = (call.receiver or call.kids[0]).value
        if call.targets or call.tags - {"query", "same", "readable"} or not call.kids[0].value.labels or held.text:
            continue
        callees = list(possible(flow, call.kids[0].value)) if not call.receiver or held.types else []
        if call.receiver and not held.name and len(call.kids) > 1 and call.method not in _OF_CONTAINERS:
            owners = [each for each in possible(flow, held) if each.types or each.name]
            callees += [names.attribute(flow, call.kids[0], each, call.method) for each in owners[:8]]
        call.targets = list(dict.fromkeys(function for each in callees for function in each.functions))[:_MAX_LINKED]
        for function in call.targets:
            _record(flow, call, function, _bind(function, call.kids[1:]))
        if len(call.targets) > 1:
            flow.guessed.add(call)
        if not call.targets and (name := next((each.name for each in callees if tags_of(each.name)), None)):
            call.name, call.method, call.tags = name, name.rpartition(".")[2], call.tags | tags_of(name)


def _guessed(frame: Frame, call: Node, callee: Value) -> list[Scope]:
    if call.tags - {"query", "model"} or call.method in _BUILT_IN:
        return []
    if call.receiver:
        return [] if callee.name else frame.flow.namesakes(call.file, call.method, methods=True)
    is_unbound = callee.name == call.method and not callee.node
    return frame.flow.namesakes(call.file, call.method, methods=False) if is_unbound else []


def _construct(frame: Frame, call: Node, cls: Scope) -> Value:
    call.targets = frame.flow.constructor(cls)
    instance = Value(types=(cls,), node=call)
    if call.targets:
        _invoke_all(frame, call, call.targets, call.kids[1:])
        return instance
    fields = dict(zip(cls.annotations, [each.value for each in call.arguments], strict=False))
    fields |= {kid.text: kid.value for kid in call.kids[1:] if kid.kind == "pair"}
    spread = [kid.value for kid in call.kids[1:] if kid.kind == "spread"]
    for name, value in fields.items():
        if value.refs or value.types or value.labels:
            frame.flow.slot(cls, name).writes[call] = value
    return instance.holding(fields, ()).labelled(derived(spread))


def _invoke_all(frame: Frame, call: Node, targets: Sequence[Scope], given: Sequence[Node]) -> Value:
    return join([_invoke(frame, call, target, _bind(target, given), len(targets) == 1) for target in targets])


def _bind(function: Scope, given: Iterable[Node]) -> dict[Node, Value]:
    params = [param for param in function.params if param.text not in ("self", "cls")]
    by_name = {param.text: param for param in params}
    bound: dict[Node, Value] = {}
    position = 0
    for node in given:
        if node.kind == "spread":
            for param in params[position:]:
                whole = param.text.startswith("*")
                part = node.value.element() if node.value.items else node.value.member(param.text)
                bound.setdefault(param, node.value if whole else part)
        elif node.kind == "pair":
            if named := by_name.get(node.text):
                bound[named] = node.value
            elif params and params[-1].text.startswith("**"):
                rest = bound.get(params[-1], NOTHING)
                bound[params[-1]] = rest.holding({**rest.fields, node.text: node.value}, ())
        elif position < len(params) and params[position].text.startswith("*"):
            rest = bound.get(params[position], NOTHING)
            bound[params[position]] = rest.holding({}, [*rest.items, strings.after(rest.items, node.value)])
        elif position < len(params):
            bound[params[position]] = node.value
            position += 1
    return bound


def _record(flow: Flow, call: Node, function: Scope, bound: dict[Node, Value]) -> None:
    flow.callers[function][call] = None
    for param, value in bound.items():
        flow.arguments[param][call] = value


def _invoke(frame: Frame, call: Node, function: Scope, bound: dict[Node, Value], is_sure: bool) -> Value:
    _record(frame.flow, call, function, bound)
    summary = frame.flow.summary(function)
    if not summary.is_done:
        return Value(derived(bound.values(), _OPAQUE))
    if is_sure:
        frame.checks = facts.both(frame.checks, _for_the_caller(frame, call, bound, summary.checks or {}))
        for outcome, held in summary.checks_if.items():
            if held:
                frame.proven_if[call, outcome] = _for_the_caller(frame, call, bound, held)

    passed: dict[Label, Iterable[Label]] = {}

    def swapped(labels: Labels) -> Labels:
        for label in labels.difference(passed):
            origin = label.origin
            if label.kind == "parameter" and isinstance(origin, Node) and origin.scope is function:
                passed[label] = _after(bound.get(origin, NOTHING).at(label.path).all_labels, label.safe)
            else:
                passed[label] = (label,)
        return NO_LABELS.union(*map(passed.__getitem__, labels))

    result = summary.result
    own = [label for label in result.all_labels if label.kind == "parameter"]
    if (
        len(result.labels) == len(own) == 1
        and own[0].origin in bound
        and not (own[0].path or result.text or result.inner)
    ):
        # It hands back what it was given, with all that is known of that.
        given = next(value for param, value in bound.items() if param is own[0].origin)
        return given.cleaned(own[0].safe) if given.name or not result.name else replace(given, name=result.name)
    return result.relabelled(swapped) if own else result


@remembered()
def _after(given: Labels, shown: frozenset[str]) -> tuple[Label, ...]:
    """The labels of an argument, once its function has shown this of it."""
    return tuple([label.cleaned(marks.settled(shown, label.safe)) for label in given])


def _for_the_caller(frame: Frame, call: Node, bound: dict[Node, Value], held: Checks) -> Checks:
    """What a function has shown of its parameters, in terms of this call's arguments."""
    found: Checks = {}
    for (origin, path), harms in held.items():
        if isinstance(origin, Node) and origin in bound and not (path and path[-1].startswith("=")):
            value = bound[origin].at(path)
            written = next((kid for kid in call.kids[1:] if kid.value is value), None)
            # A list or a pattern was held against this value alone, and not against what it was cut from.
            wider = harms & (CONFINING | _OF_THE_WHOLE) if "shell" not in harms else frozenset[str]()
            found = facts.both(found, facts.of_source([value], wider))
            found = facts.both(
                found, checks.of_node(frame, written, harms) if written else facts.of_value(value, harms)
            )
    return found


def environment(node: Node, key: Value) -> Value:
    """A key that is not constant may be the model's choice, which a rule works out later."""
    return names.variable(node, key.constant) if key.constant else Value(straight_from("variable", node))


def _of_library(frame: Frame, call: Node) -> Value:
    tags, name = call.tags, f"{call.name}()" if call.kids[0].value.name else ""
    receiver = call.receiver.value if call.receiver else NOTHING
    positional = [each.value for each in call.arguments]
    given = [kid.value for kid in call.kids[1:]]
    first = positional[0] if positional else NOTHING
    callbacks = [function for value in given for function in value.functions]
    if call.name == "getattr" and len(positional) > 1:
        return join([names.by_reflection(frame.flow, call, first, positional[1]), *positional[2:]])
    if call.name == "Map":
        return Value(node=call).holding({"": join(pair.items[-1] for pair in first.items if pair.items)}, ())
    if call.name == "enumerate":
        return NOTHING.holding({}, [NOTHING.holding({}, [NOTHING, first.element()])])
    if call.name == "map" and len(positional) == 2 and (cleaned := _cleaned_by(tags_of(first.name))):
        return NOTHING.holding({}, [Value(derived(positional[1:], cleaned))])
    if "imports" in tags and first.constant:
        return names.imported(frame.flow, call, first.constant)
    if call.name == "float" and (first.constant or "").lower() in ("inf", "infinity"):
        return Value(text=names.INFINITE, node=call)
    if "environment" in tags:
        return either(environment(call, first), join(given[1:])).unfixed()
    if kind := next((kind for kind in _SOURCE_TAGS if kind in tags), None):
        return Value(straight_from(kind, call), name)
    if "http" in tags or "browse" in tags:
        return Value(straight_from("retrieved", call), name)
    is_sql = "sql" in tags or ("query" in tags and matches("flow.select", (first.text or "")[:100]))
    if is_sql and call.method != "prepare":
        return Value(straight_from("stored", call), name)
    if "file" in tags or "path_method" in tags:
        return Value(derived([first, receiver], _OPAQUE) | straight_from("file", call), name)
    if "makes_harmless" in tags or "log" in tags:
        return Value(name=name)
    if callbacks and ("each" in tags or "defers" in tags):
        return _called_back(frame, call, callbacks[0], receiver)
    if call.receiver and (found := _of_method(frame, call, call.receiver, positional)):
        return found
    if "same" in tags:
        is_method = (
            bool(call.receiver)
            and not (receiver.node and receiver.node.kind == "import")
            and not (positional and call.method in ("resolve", "freeze", "from"))
        )
        return receiver if is_method else first if positional else Value(name=name).holding(_keywords(call), ())
    if call.method in ("URL", "urljoin") and len(positional) == 2:
        relative, base = positional if call.method == "URL" else positional[::-1]
        # An address that starts with a value may be absolute, and then the base counts for nothing.
        is_relative = matches("flow.relative_address", relative.text or "")
        return Value(derived([base]) | derived([relative], frozenset({"url"} if is_relative else ())), name)
    if "confines" in tags:
        frame.checks = facts.both(frame.checks, checks.by_returning(call))
    safe = set(_cleaned_by(tags))
    safe |= {marks.RESOLVED} if "resolves" in tags else {marks.RELATIVE} if "relativises" in tags else set()
    safe |= {marks.SYNTAX} if call.name == "ast.walk" else set()
    safe |= INJECTIONS - {"url"} | {marks.HOST} if call.method == "ip_address" else set()
    safe |= INJECTIONS if "makes_number" in tags else set()
    safe |= set() if "readable" in tags else _OPAQUE
    safe |= {"size"} if call.method == "len" else set()
    safe |= checks.by_extraction(call) if "extracts" in tags else set()
    labels = derived([receiver, *given], frozenset(safe))
    labels |= straight_from("parsed", call) if "parse" in tags else set()
    # A wrapper such as `Tool(func=f)` or `withAuth(f)` still stands for its function.
    text = first.text if call.method in ("compile", "RegExp", "Path", "URL", "from_template") else None
    return Value(labels, name, text, node=call, refs=tuple(callbacks[:1]))


def _cleaned_by(tags: frozenset[str]) -> frozenset[str]:
    harms = {tag.removeprefix("cleans_") for tag in tags if tag.startswith("cleans_")}
    return frozenset(harms | {"argument"} if "shell" in harms else harms)


def _keywords(call: Node) -> dict[str, Value]:
    return {kid.text: kid.value for kid in call.kids[1:] if kid.kind == "pair"}


def _called_back(frame: Frame, call: Node, function: Scope, receiver: Value) -> Value:
    call.targets = [function]
    if "defers" in call.tags:
        after = next(at for at, kid in enumerate(call.kids) if function in kid.value.refs) + 1
        packed = [option.kids[0] for option in call.options() if option.text in ("args", "kwargs")]
        given = [each for node in packed for each in node.kids] if call.option("target") else call.kids[after:]
        value = _invoke_all(frame, call, [function], given)
        return Value(refs=(function,)) if call.method == "partial" else value
    passed = receiver if call.method == "then" else receiver.element()
    value = _invoke(frame, call, function, dict.fromkeys(function.params[:1], passed), True)
    if call.method in ("some", "every"):
        _learn_of_each(frame, call, function)
    mapped = NOTHING.holding({}, [value])
    return {"map": mapped, "flatMap": mapped, "then": value, "filter": receiver, "find": passed}.get(
        call.method, NOTHING
    )


def _learn_of_each(frame: Frame, call: Node, test: Scope) -> None:
    """Adds what a callback shows of the variables around it, and of each item, to what it shows of its argument."""
    for outcome, held in frame.flow.summary(test).checks_if.items():
        own = held.get((test.params[0], ())) if test.params else None
        of_items = checks.of_node(frame, call.receiver, own) if own and call.receiver else {}
        frame.proven_if[call, outcome] = facts.both(
            facts.both(frame.proven_if.get((call, outcome), {}), held), of_items
        )


def _of_method(frame: Frame, call: Node, owner: Node, positional: list[Value]) -> Value | None:
    """Methods of strings and containers."""
    receiver, method = owner.value, call.method
    first = positional[0] if positional else NOTHING
    if method == "format":
        spread = {name: each for kid in call.kids if kid.kind == "spread" for name, each in kid.value.fields.items()}
        return strings.formatted(call, receiver, positional, spread | _keywords(call))
    if method == "join" and receiver.name in ("os.path", "path", "posixpath"):
        whole = strings.path(call, positional)
        return whole.cleaned(frozenset({marks.RESOLVED})) if call.file.kind == "script" else whole
    if method == "join" and not call.tags:
        return strings.joined(call, *((first, receiver) if call.file.kind == "script" else (receiver, first)))
    if method in ("replace", "replaceAll") and len(positional) > 1:
        is_regex = call.file.kind == "script" and first.node is not None and first.node.kind == "const"
        is_once = (
            call.file.kind == "script" and method == "replace" and "g" not in (first.text or "").rpartition("/")[2]
        )
        return strings.replaced(receiver, NOTHING if is_once else first, positional[1], is_regex=is_regex)
    if method == "sub" and len(positional) > 1:
        regex, new, text = (
            positional[:3] if receiver.name == "re" and len(positional) > 2 else [receiver, *positional[:2]]
        )
        return strings.replaced(text, regex, new, is_regex=True).cleaned(_OPAQUE)
    if method in ("split", "rsplit") and first.constant in ("/", "."):
        return Value(derived([receiver]), strings.SEGMENTS)
    if method == "split" and receiver.name not in ("os.path", "re"):
        return strings.split(first if receiver.name == "shlex" else receiver)
    if method == "pop" and receiver.name == strings.SEGMENTS:
        return receiver.element().cleaned(_PATH)
    if method == "splitext":
        stem = Value(derived([first]))
        return NOTHING.holding({}, [stem, stem.cleaned(_PATH)])
    if method in ("parse", "parseAsync", "safeParse") and receiver.name.startswith("zod"):
        pairs = receiver.node.options() if receiver.node else []
        fields = {pair.text: first.member(pair.text).cleaned(checks.by_schema(pair)) for pair in pairs}
        parsed = first.holding({**first.fields, **fields}, ())
        return NOTHING.holding({"data": parsed}, ()) if method == "safeParse" else parsed
    if method in ("get", "pop") and positional and not receiver.name.endswith(")"):
        is_known = first.constant and (first.constant in receiver.fields or "" not in receiver.fields)
        known = receiver.member(first.constant or "") if is_known else receiver.element()
        return join([known, *positional[1:]]).unfixed()
    if (
        method in ("items", "entries")
        and (table := first if positional else receiver).fields
        and "" not in table.fields
    ):
        return NOTHING.holding({}, [NOTHING.holding({}, [Value(derived([Value(table.labels)])), table.element()])])
    if method == "set" and len(positional) == 2 and "" in receiver.fields:
        frame.change(owner, receiver.holding({"": either(receiver.fields[""], positional[1])}, ()))
        return NOTHING
    if method == "keys":
        return Value(derived([Value(receiver.labels)], _OPAQUE))
    if "adds" in call.tags and (not receiver.name or receiver.items):
        if method == "update":
            changed = either(receiver, first.holding({**first.fields, **_keywords(call)}, ()))
        else:
            items = list(receiver.items)
            for each in call.arguments[method == "insert" :]:
                is_many = method == "extend" or each.kind == "spread"
                items += (each.value.items or [each.value.element()]) if is_many else [strings.after(items, each.value)]
            changed = receiver.holding(receiver.fields, items)
        frame.change(owner, changed)
        return NOTHING
    return None
