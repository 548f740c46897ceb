"""What happens when input or a model's reply is not as expected."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.endpoints import chat_updates
from trustsweep.static.flow.names import INFINITE
from trustsweep.static.flow.tracing import OUTSIDE, Trail
from trustsweep.static.idioms import matches, mentions, says, snake
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Clears, Hit, if_changed, rule
from trustsweep.static.rules.flows import flow_hit, why_harmless, worst
from trustsweep.static.syntax.nodes import Node, Place, join

IMPORTANT, MINOR = Severity.IMPORTANT, Severity.MINOR

_PARSE_ERRORS, _KEY_ERRORS = "robustness.parse_errors", "robustness.key_errors"
_MAX_HOPS = 4
"""A value that has come further than this has most often been parsed or stored on its way."""
_CALLERS = {"tool": IMPORTANT, "request": IMPORTANT}


def _is_caught(program: Program, node: Node, errors: str, depth: int = 2) -> bool:
    """Whether a `try` around it, or around every call of its function, catches these errors, a key of idioms.toml."""
    for inner, outer in pairwise((node, *node.ancestors())):
        caught = [kid.text for kid in outer.kids if kid.kind == "handler"] if outer.kids[0] is inner else []
        if any(matches("robustness.everything", each) or mentions(errors, each) for each in caught):
            return True
        if outer.kind == "call" and outer.method == "catch":
            return True
    callers = list(program.flow.callers.get(node.scope, ()))[:10] if depth else []
    return bool(callers) and all(_is_caught(program, call, errors, depth - 1) for call in callers)


def from_the_model(program: Program, call: Node, max_hops: int = _MAX_HOPS) -> Trail | None:
    """The way by which text that a model wrote reaches the call's first argument."""
    is_parsed = any(label.kind == "parsed" for label in call.argument().labels)
    for trail in program.trace(call.argument(), "shape", max_hops):
        # The body of a raw answer is always JSON, and what the model wrote is inside it.
        is_raw = trail.origin.method == "invoke_model" or {"http", "model"} <= trail.origin.tags
        is_inside = is_raw and (is_parsed or says("robustness.reply_part", " ".join(trail.path)))
        if is_inside or (trail.kind == "model" and not is_raw):
            return trail._replace(kind="model")
    return None


def _unchecked_keys(program: Program, kind: str) -> Iterator[Node]:
    """Each of Python's `value["key"]` on a value from this kind of source, where nothing asked if the key is there."""
    for node in program.nodes("attr"):
        if not any(label.kind == kind for label in node.kids[0].value.labels) or not _reads_a_key(node):
            continue
        before = (each.text for each in node.scope.node.walk() if each.kind == "str" and each.start < node.start)
        if node.text not in before and not _is_caught(program, node, _KEY_ERRORS, 0):
            yield node


def _reads_a_key(node: Node) -> bool:
    is_stored = node.parent is not None and node.parent.kind == "assign" and node.parent.kids[0] is node
    return node.file.kind != "script" and node.file.data[node.end - 1 : node.end] == b"]" and not is_stored


def _clears_parse(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if not isinstance(place, Node):
        return None
    if place.kind == "attr":
        unchecked = (*_unchecked_keys(program, "parsed"), *_unchecked_keys(program, "request"))
        is_asked = place not in unchecked and bool(place.kids[0].value.labels)
        return Clearance("is now looked for before it is read") if is_asked else None
    if place.method in ("group", "groups"):
        is_safe = (place.receiver and place.receiver.kind != "call") or _is_caught(
            program, place, "robustness.attribute_errors", 0
        )
        return if_changed(program, place, True) if is_safe else None
    is_split = _takes_a_later_part(place)
    if is_split and _tests_separator(place):
        return Clearance("now has its separator looked for first")
    if _is_caught(program, place, _KEY_ERRORS if is_split else _PARSE_ERRORS):
        return Clearance("now has its errors caught")
    return _clears_input("shape")(program, place, has_changed)


def _clears_input(harm: str) -> Clears:
    def clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
        if harm == "size" and isinstance(place, Node) and place.scope.kind == "class":
            params = [each for each in program.inputs if place.scope in each.value.types]
            return _by_a_bound(program, params) or if_changed(program, place, has_changed)
        if harm == "size" and isinstance(place, Node) and (bound := _by_a_bound(program, [place])):
            return bound
        if not isinstance(place, Node) or place.kind in ("assign", "pair") or (place.kind == "param" and has_changed):
            return if_changed(program, place, has_changed)
        if place.kind == "param":
            return None if _gets_to_a_model(program, place, "size") else if_changed(program, place, True)
        if place.kind == "attr" or (harm == "role" and place.kind == "call" and "model" not in place.tags):
            return _clears_parse(program, place, has_changed)
        values = [place.setting("role")] if place.kind == "dict" else [kid.value for kid in place.kids]
        inputs = [(value, program.trace(value, harm)) for value in values]
        if any(each.kind in OUTSIDE for _, trails in inputs for each in trails):
            return if_changed(program, place, has_changed and "model" in place.tags)
        return why_harmless(program, inputs)

    return clears


def _by_a_bound(program: Program, params: list[Node]) -> Clearance | None:
    """A clearance if these parameters still get to a model, and none of them at any length."""
    is_given = any(each.kind == "param" and _gets_to_a_model(program, each, "any harm") for each in params)
    is_bounded = is_given and not any(_gets_to_a_model(program, each, "size") for each in params)
    return Clearance("now has its length limited") if is_bounded else None


def _gets_to_a_model(program: Program, param: Place, harm: str) -> bool:
    values = (kid.value for call in program.calls("model") for kid in call.kids[1:])
    return any(trail.origin is param for value in values for trail in program.trace(value, harm))


@rule("unguarded-model-parse", "data_perturbation_robustness", IMPORTANT, owasp="LLM05:2025", clears=_clears_parse)
def unguarded_model_parse(program: Program) -> Iterator[Hit]:
    """A model's reply is parsed as if it were always well formed.

    Minor where only a caller catches the error, where a framework's parser mends what it can, or where
    a key or a separator is taken for granted.

    Risk: One malformed reply ends the conversation with a crash.

    Fix: Catch the error, check the result against a schema, and give the model the error so that it can try again.
    """
    guarded: dict[object, Trail] = {}
    for call in program.calls("parse"):
        if not (trail := from_the_model(program, call)):
            continue
        if _is_caught_nearby(program, call):
            guarded[call] = trail
        else:
            is_lenient = mentions("robustness.lenient_parser", call.name)
            severity = MINOR if is_lenient or _is_caught(program, call, _PARSE_ERRORS) else None
            yield Hit(call, call.method, severity=severity, trail=trail, habit=call.file.path if is_lenient else "")
    for call in program.calls_of("int", "float"):
        trail = from_the_model(program, call, max_hops=0) if call.tags and call.argument().text is None else None
        if trail and not _is_caught_nearby(program, call):
            yield Hit(call, call.method, severity=MINOR, trail=trail)
    for call in program.calls_of("split"):
        may_raise = _takes_a_later_part(call) and not (
            _tests_separator(call) or _is_caught(program, call, _KEY_ERRORS, 0)
        )
        trails = program.trace(call.kids[0].value, "shape", _MAX_HOPS) if may_raise else []
        if trail := worst(trails, {"model": MINOR}):
            title = "The model's reply is assumed to hold a separator"
            yield Hit(call, "split", title, MINOR, trail, group=f"{call.scope.symbol} in {call.file.path}")
    for call in program.calls_of("group", "groups"):
        match = (
            call.receiver
            if call.receiver and call.receiver.kind == "call" and "extracts" in call.receiver.tags
            else None
        )
        trails = program.trace(match.value, "any harm", _MAX_HOPS) if match else []
        if (trail := worst(trails, {"model": MINOR})) and not _is_caught(
            program, call, "robustness.attribute_errors", 0
        ):
            yield Hit(
                call, "match", "The model's reply is assumed to match a pattern", MINOR, trail, group=call.file.path
            )
    for node in _unchecked_keys(program, "parsed") if guarded else ():
        origins = [label.origin for label in node.kids[0].value.labels]
        if parse := next(
            (call for call in program.calls_in(node.scope.node) if call in guarded and call in origins), None
        ):
            yield Hit(node, "key", f"The model's reply is assumed to hold `{node.text}`", MINOR, guarded.pop(parse))


def _is_caught_nearby(program: Program, parse: Node) -> bool:
    """Whether its own function catches its error or, for a private helper, each of its callers does."""
    return _is_caught(program, parse, _PARSE_ERRORS, depth=1 if parse.scope.name.startswith("_") else 0)


def _takes_a_later_part(call: Node) -> bool:
    """Whether it is Python's `text.split(separator)[1]`."""
    index = call.parent if call.method == "split" and call.file.kind != "script" else None
    return index is not None and index.kind == "index" and index.kids[1].text == "1" and call.argument().is_fixed


def _tests_separator(split: Node) -> bool:
    tests = [node.kids[0] for node in split.scope.node.walk() if node.kind == "branch"]
    separator = split.argument().constant or ""
    return any(separator in node.text or node.method == "count" for test in tests for node in test.walk())


@rule(
    "unbounded-input",
    "input_perturbation_robustness",
    IMPORTANT,
    owasp="LLM10:2025",
    clears=_clears_input("size"),
    confidence="medium",
)
def unbounded_input(program: Program) -> Iterator[Hit]:
    """The caller chooses how much work is done.

    Covers a count, a size, a delay or a regular expression with no limit. Minor for a request's text that goes to a
    model at any length.

    Risk: One oversized value can stall the agent or run up its bill.

    Fix: Give the value an upper bound in its schema (`Field(le=100)`, `max_length`, `.max(100)`), or refuse it first.
    """
    for call in program.calls("costly", "pattern"):
        value = call.argument() if "pattern" in call.tags else join(each.value for each in call.arguments)
        trails = [trail for trail in program.trace(value, "size") if not mentions("robustness.escapes", call.words())]
        is_mild = "pattern" in call.tags or not matches("robustness.explodes", call.method)
        severities = dict.fromkeys(_CALLERS, MINOR) if is_mild else _CALLERS
        if hit := flow_hit(program, call, call.method, trails, f"`{call.method}` with no limit", severities):
            yield replace(hit, group=f"sizes in {call.file.path}" if is_mild else "")
    for loop in program.nodes("while"):
        for what, number in _numbers_that_pace(loop):
            trails, group = program.trace(number.value, "size", _MAX_HOPS), f"sizes in {loop.file.path}"
            if hit := flow_hit(
                program, loop, "loop", trails, f"a loop's {what} with no limit", dict.fromkeys(_CALLERS, MINOR)
            ):
                yield replace(hit, group=group)
    for node in program.nodes("param", "assign", "pair") if program.agent_projects else ():
        is_infinite = node.kids and node.kids[-1].value.text == INFINITE
        if is_infinite and matches("robustness.size_limit", snake(node.text[:60])):
            yield Hit(node, node.text, f"`{node.text}` is infinite unless it is set", MINOR)
    handlers = {param.scope for param, _ in chat_updates(program)}  # a chat service limits the length itself
    for call in program.calls("model"):
        trail = worst(
            program.trace(join(kid.value for kid in call.kids[1:]), "size", 2 * _MAX_HOPS), {"request": MINOR}
        )
        if (
            not trail
            or trail.origin.scope in handlers
            or mentions("robustness.limits_length", trail.origin.scope.words)
        ):
            continue
        handlers.add(trail.origin.scope)
        project = f"requests to {call.file.project or '.'}"
        for place in (*_declared_field(trail), trail.origin):
            yield Hit(place, "length", "A request's text goes to the model at any length", MINOR, group=project)


def _declared_field(trail: Trail) -> list[Node]:
    """The field of a request's schema that the text arrives in, which is where its bound belongs."""
    schemas = [cls for cls in trail.origin.value.types if trail.path and trail.path[0] in cls.annotations]
    fields = [node for cls in schemas for node in cls.node.kids if node.kind in ("assign", "block")]
    return [
        node for node in fields if node.file.data[node.start : node.end].partition(b":")[0].decode() == trail.path[0]
    ][:1]


def _numbers_that_pace(loop: Node) -> Iterator[tuple[str, Node]]:
    """The `end` and the `step` of a loop like `for (i = 0; i < end; i += step)`."""
    test = loop.kids[0]
    if test.kind != "op" or test.text not in ("<", "<=") or test.kids[0].kind != "name":
        return
    if test.kids[-1].kind in ("name", "attr"):
        yield "end", test.kids[-1]
    for node in loop.kids[1:]:
        if node.kind == "assign" and node.text == test.kids[0].text and node.kids[1].kind == "concat":
            yield "step", node.kids[1].kids[-1]


@rule(
    "unvalidated-input",
    "input_perturbation_robustness",
    IMPORTANT,
    owasp="LLM01:2025",
    clears=_clears_input("role"),
    confidence="medium",
)
def unvalidated_input(program: Program) -> Iterator[Hit]:
    """Input is used as if it always had the right form.

    Important where the caller chooses a message's role. Minor where its messages are passed on whole, and where a
    missing key, a missing separator or a bad number raises, or where it names the attributes that are set.

    Risk: A caller can speak as the system, or crash the agent with a malformed message.

    Fix: Check it against a schema where it enters, allow only the roles `user` and `assistant`, and answer a bad
    value with an error that says what is expected.
    """
    yield from filter(None, _chosen_roles(program) if program.calls("model") else ())
    splits = [call for call in program.calls_of("split") if _is_unpacked(call)]
    numbers = [call for call in program.calls_of("int", "float") if call.tags]
    for call in (*program.calls("parse"), *numbers, *splits):
        text = call.receiver.value if call.receiver and call.method == "split" else call.argument()
        trails, what = program.trace(text, "shape", max_hops=0), f"`{call.method}` unchecked"
        hit = flow_hit(program, call, call.method, trails, what, dict.fromkeys(_CALLERS, MINOR))
        if hit and not _is_caught(program, call, _PARSE_ERRORS):
            yield hit
    for call in program.calls_of("setattr"):
        trails = program.trace(call.arguments[1].value, "module", _MAX_HOPS) if len(call.arguments) == 3 else []
        untyped = [each for each in trails if not each.origin.value.types]  # a model's own fields are a fixed list
        if hit := flow_hit(
            program, call, "setattr", untyped, "the name of an attribute that is set", dict.fromkeys(_CALLERS, MINOR)
        ):
            yield hit
    firsts = {node.scope: node for node in reversed(list(_unchecked_keys(program, "request")))}
    for node in firsts.values():
        yield Hit(node, "key", f"A request is assumed to hold `{node.text}`", MINOR)


def _chosen_roles(program: Program) -> Iterator[Hit | None]:
    for node in program.nodes("pair"):
        if node.text == "role" and node.parent and node.parent.option("content"):
            trails = program.trace(node.value, "role", _MAX_HOPS)
            yield flow_hit(program, node.parent, "role", trails, "a message's role", _CALLERS)
    for call in program.calls("model"):
        option = call.option("input")
        is_history = option and mentions("robustness.history", option.kids[0].text)
        given = call.setting("input" if is_history else "messages")
        whole = join(each for each in given.items or [given] if not (each.node or each.fields or each.items))
        trails = program.trace(whole, "role", max_hops=2)
        if "http" in call.tags:
            trails = [
                each for each in program.trace(call.setting("json", "body"), "role", 2) if each.name == "messages"
            ]
        yield flow_hit(program, call, "messages", trails, "the model with its own roles", {"request": MINOR})


def _is_unpacked(call: Node) -> bool:
    """Whether it is the right side of Python's `first, second = ...`."""
    holder = call.parent
    return (
        holder is not None and holder.kind == "assign" and holder.kids[0].kind == "list" and call.file.kind != "script"
    )
