"""Calls of the source's own functions: what they are passed, what they return and what they check."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from trustsweep.static.flow import checks, facts, strings
from trustsweep.static.flow import harms as marks
from trustsweep.static.flow.engine import Checks, Flow
from trustsweep.static.flow.frame import Frame
from trustsweep.static.flow.harms import CONFINING
from trustsweep.static.syntax.labels import NO_LABELS, Label, Labels, remembered
from trustsweep.static.syntax.nodes import NOTHING, Node, Scope, Value, derived, join, list_of

OPAQUE = frozenset({"secret"})
"""What is computed in a way that is not known gives no secret away."""
_OF_THE_WHOLE = {"size", "argument", "words", marks.LISTED_SYNTAX, marks.NO_INTERNALS}

Arguments = dict[Node, Value]
"""What a call passes, by parameter."""


def invoke_all(frame: Frame, call: Node, targets: Sequence[Scope], given: Sequence[Node]) -> Value:
    return join([invoke(frame, call, target, bind(target, given), is_sure=len(targets) == 1) for target in targets])


@remembered(2**10)
def _parameters(function: Scope) -> tuple[list[Node], dict[str, Node]]:
    """Those that a caller fills, in order and by name."""
    params = [param for param in function.params if param.text not in ("self", "cls")]
    return params, {param.text: param for param in params}


def bind(function: Scope, given: Iterable[Node]) -> Arguments:
    params, by_name = _parameters(function)
    bound: Arguments = {}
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


def record(flow: Flow, call: Node, function: Scope, bound: Arguments) -> None:
    flow.callers[function][call] = None
    for param, value in bound.items():
        flow.arguments[param][call] = value


def invoke(frame: Frame, call: Node, function: Scope, bound: Arguments, *, is_sure: bool) -> Value:
    """The result of calling the function. What it checks holds afterwards only if it `is_sure` to be the callee."""
    frame.spend(len(bound))
    record(frame.flow, call, function, bound)
    summary = frame.flow.summary(function)
    if not summary.is_done:
        return Value(derived(bound.values(), OPAQUE))
    if is_sure:
        if summary.checks:
            frame.checks = facts.both(frame.checks, _for_the_caller(frame, call, bound, summary.checks))
        for outcome, held in summary.checks_if.items():
            frame.proven_if[call, outcome] = _for_the_caller(frame, call, bound, held)
    return _returned(function, summary.result, bound)


def _returned(function: Scope, result: Value, bound: Arguments) -> Value:
    """A function's result, with the labels of this call's arguments in place of those of its parameters."""
    own = [label for label in result.all_labels if label.kind == "parameter"]
    if not own:
        return result
    origin = own[0].origin
    is_handed_back = len(result.labels) == len(own) == 1 and not (own[0].path or result.text or result.inner)
    if is_handed_back and isinstance(origin, Node) and (given := bound.get(origin)):
        return given.cleaned(own[0].safe) if given.name or not result.name else replace(given, name=result.name)
    passed: dict[Label, Iterable[Label]] = {}

    def swapped(labels: Labels) -> Labels:
        for label in labels.difference(passed):
            origin = label.origin
            if label.kind == "parameter" and isinstance(origin, Node) and origin.scope is function:
                passed[label] = _after(bound.get(origin, NOTHING).at(label.path).all_labels, label.safe)
            else:
                passed[label] = (label,)
        return NO_LABELS.union(*map(passed.__getitem__, labels))

    return result.relabelled(swapped)


@remembered()
def _after(given: Labels, shown: frozenset[str]) -> tuple[Label, ...]:
    """The labels of an argument, once its function has shown this of it."""
    return tuple([label.cleaned(marks.settled(shown, label.safe)) for label in given])


def _for_the_caller(frame: Frame, call: Node, bound: Arguments, held: Checks) -> Checks:
    """What a function has shown of its parameters, in terms of this call's arguments."""
    found: Checks = {}
    for (origin, path), harms in held.items():
        if isinstance(origin, Node) and origin in bound and not (path and path[-1].startswith("=")):
            value = bound[origin].at(path)
            written = next((kid for kid in call.kids[1:] if kid.value is value), None)
            # A list or a pattern was held against this value alone, and not against what it was cut from.
            wider = harms & (CONFINING | _OF_THE_WHOLE) if "shell" not in harms else frozenset[str]()
            found = facts.both(found, facts.of_source([value], wider))
            shown = checks.of_node(frame, written, harms) if written else facts.of_value(value, harms)
            found = facts.both(found, shown)
    return found


def called_back(frame: Frame, call: Node, function: Scope, receiver: Value) -> Value:
    """The result of a library's call that calls this function, for each item of its receiver or later on."""
    call.targets = [function]
    if "defers" in call.tags:
        after = next(at for at, kid in enumerate(call.kids) if function in kid.value.refs) + 1
        packed = [option.kids[0] for option in call.options() if option.text in ("args", "kwargs")]
        given = [each for node in packed for each in node.kids] if call.option("target") else call.kids[after:]
        value = invoke_all(frame, call, [function], given)
        return Value(refs=(function,)) if call.method == "partial" else value
    passed = receiver if call.method == "then" else receiver.element()
    value = invoke(frame, call, function, dict.fromkeys(function.params[:1], passed), is_sure=True)
    if call.method in ("some", "every"):
        _learn_of_each(frame, call, function)
    if call.method in ("map", "flatMap"):
        return list_of(value)
    return {"then": value, "filter": receiver, "find": passed}.get(call.method, NOTHING)


def _learn_of_each(frame: Frame, call: Node, test: Scope) -> None:
    """Adds what a callback shows of the variables around it, and of each item, to what it shows of its argument."""
    for outcome, held in frame.flow.summary(test).checks_if.items():
        own = held.get((test.params[0], ())) if test.params else None
        of_items = checks.of_node(frame, call.receiver, own) if own and call.receiver else {}
        known = facts.both(frame.proven_if.get((call, outcome), {}), held)
        frame.proven_if[call, outcome] = facts.both(known, of_items)
