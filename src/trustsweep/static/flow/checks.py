"""What passing a test shows of the values that it looked at. A test is judged by what it rejects, never by its name."""

import string
from collections.abc import Callable

from trustsweep.static.flow import harms as marks
from trustsweep.static.flow.engine import Checks
from trustsweep.static.flow.facts import both, common, of_source, of_value, only
from trustsweep.static.flow.frame import Frame
from trustsweep.static.flow.harms import CONFINING, HARMS, INJECTIONS
from trustsweep.static.flow.names import INFINITE
from trustsweep.static.flow.tracing import possible
from trustsweep.static.idioms import IDIOMS, matches, mentions
from trustsweep.static.syntax.labels import Label
from trustsweep.static.syntax.nodes import HOLE, Node, Value

_CHECKS = IDIOMS["checks"]
_ALPHABETS = {
    **dict.fromkeys(["isalnum", "isalpha", "isidentifier"], string.ascii_letters),
    **dict.fromkeys(["isdigit", "isnumeric", "isdecimal"], string.digits),
}
_NOT_STARTING = {"-": "argument", "..": marks.NO_CLIMB, "/": marks.ROOTED, "169.254": marks.PUBLIC}
"""What a value is shown to be by not starting with each of these."""
_MAX_DEPTH = 4
"""Variables followed from a test to where it was worked out."""


def by_schema(pair: Node) -> frozenset[str]:
    """The harms that Zod rules out for a field. A JSON Schema rules out none, since it is only shown to the model."""
    chain = pair.value.name
    harms = INJECTIONS | {"shape", "role"} if mentions("parameters.narrow_schema", chain) else frozenset[str]()
    for call in pair.walk() if ".regex(" in chain else ():
        harms |= by_pattern(call.argument().text) if call.method == "regex" and call.kind == "call" else set()
    if ".regex(" in chain and not any(node.method == "regex" for node in pair.walk()):
        harms |= INJECTIONS
    return harms | {"size"} if mentions("parameters.bounded_schema", chain) else harms


def by_pattern(regex: str | None, *, from_start: bool = False, to_end: bool = False) -> frozenset[str]:
    """What matching a regular expression rules out. One that cannot be read is believed if it must match whole."""
    if regex is None or HOLE in regex:
        return INJECTIONS if to_end or mentions("checks.anchor", regex or "") else frozenset()
    source = marks.source_of(regex)
    if not to_end and len(ways := marks.alternatives(source)) > 1:
        return frozenset.intersection(*[by_pattern(each, from_start=from_start) for each in ways])
    if not from_start and not source.lstrip("(?i:)").startswith(("^", r"\A")):
        return frozenset()
    if to_end or mentions("checks.anchor", source):
        return marks.ruled_out_by_pattern(source)
    return frozenset({"url"}) if marks.names_a_host(source) else marks.ruled_out_by_pattern(source) & {"argument"}


def proven(frame: Frame, test: Node, outcome: bool, depth: int = 0) -> Checks:
    """What holds where the test has this outcome."""
    match test.kind:
        case "name" | "attr":
            return _by_variable(frame, test, outcome, depth)
        case "assign":
            return proven(frame, test.kids[1], outcome, depth)
        case "call":
            return _by_call(frame, test, outcome, depth)
        case "for":  # a comprehension that keeps the bad items, and is empty
            return proven(frame, test.kids[-1].kids[0].kids[0], False, depth) if _filters(test) and not outcome else {}
        case "op" if test.kids:
            return _by_operator(frame, test, outcome, depth)
    return {}


def by_returning(call: Node) -> Checks:
    """What holds after a library's call that raises on a bad value."""
    if call.method == "rev_parse":
        return of_value(call.argument(), frozenset({"argument"}))
    return _shown(call.receiver or call, marks.INSIDE, marks.ROOTED)


def by_failing(body: Node) -> Checks:
    """What holds in a handler of this block. A host that does not parse as an IP address is no private one."""
    calls = [node for node in body.walk() if node.method == "ip_address"] if "ip_address" in body.file.text else []
    return of_source([call.argument() for call in calls if call.kind == "call"], frozenset({marks.PUBLIC}))


def by_extraction(call: Node) -> frozenset[str]:
    """The harms that no part of a regular expression's match can do, for lack of the characters."""
    regex = call.argument() if call.name.count(".") == 1 or not call.receiver else call.receiver.value
    if not regex.text or HOLE in regex.text:
        return frozenset()
    return marks.ruled_out_by_pattern(regex.text) - {"argument", "url", "shape"}


def _filters(comprehension: Node) -> bool:
    return comprehension.text == "each" and comprehension.kids[-1].kind == "if"


def is_a_setting(test: Node) -> bool:
    """Whether it looks only at what the operator sets: the environment, a global, an attribute or a switch."""
    read = [node.value for node in test.walk() if node.kind in ("name", "attr", "call")]
    return bool(read) and all(label.kind == "slot" or _is_a_switch(label) for value in read for label in value.labels)


def _is_a_switch(label: Label) -> bool:
    """Whether it is a helper's parameter that is true or false by default. A tool's is the model's to set."""
    param = label.origin
    if label.kind != "parameter" or not isinstance(param, Node) or not param.kids or param.scope.decorators:
        return False
    return param.kids[0].text in ("true", "false") and param.scope.name not in IDIOMS["tools"]["run_methods"]


def by_default(frame: Frame, test: Node) -> bool | None:
    """The outcome of a test of a switch that nobody has set."""
    if test.kind == "op" and test.text == "not":
        inner = by_default(frame, test.kids[0])
        return None if inner is None else not inner
    texts = {value.text for value in possible(frame.flow, test.value)} - {None}
    return True if texts == {"true"} else False if texts == {"false"} else None


def of_node(frame: Frame, node: Node, harms: frozenset[str]) -> Checks:
    """The checks that a test of this whole value makes. A test of a loop's variable holds for its collection."""
    while node.kind == "call" and "same" in node.tags and (node.receiver or node.arguments):
        node = node.receiver or node.arguments[0]
    found = of_value(node.value, harms, node.text if node.kind == "name" else "")
    if node.kind == "name" and (collection := frame.iterated.get(node.text)):
        found = both(found, of_value(collection.value, harms, collection.text if collection.kind == "name" else ""))
    if node.kind == "name" and (original := _copied(frame.assigned.get(node.text, node))):
        found = both(found, of_value(original.value, harms, original.text))
    return found


def _copied(node: Node) -> Node | None:
    """The variable that it copies but for case and spaces, as `[each.lower() for each in words]` does."""
    node = node.arguments[0] if node.kind == "call" and "same" in node.tags and node.arguments else node
    if node.kind != "for" or node.kids[1].kind != "name":
        return None
    target, item = node.kids[0], node.kids[-1]
    is_kept = item.kind == "call" and "same" in item.tags and not item.arguments and item.receiver
    return node.kids[1] if is_kept and item.kids[0].written == f"{target.text}.{item.method}" else None


def _shown(node: Node, *facts: str) -> Checks:
    return of_source([node.value], frozenset(facts))


def _by_variable(frame: Frame, test: Node, outcome: bool, depth: int) -> Checks:
    if test.kind == "attr" and test.text in _CHECKS["public_if"]:
        return _shown(test.kids[0], marks.PUBLIC) if outcome == _CHECKS["public_if"][test.text] else {}
    if test.kind == "attr" and test.text in ("length", "size"):
        return proven(frame, test.kids[0], outcome, depth)
    if test.kind == "attr" and test.text in _CHECKS["verdict_fields"]:
        return proven(frame, test.kids[0], outcome == _CHECKS["verdict_fields"][test.text], depth)
    if test.kind == "name" and depth < _MAX_DEPTH and (assigned := frame.assigned.get(test.text)):
        if assigned.kind == "const":
            return frame.when_set.get((test.text, outcome), {})
        if found := proven(frame, assigned, outcome, depth + 1):
            return found
    # An empty value does no harm, so `if path: check(path)` leaves nothing unchecked.
    is_itself = [(label.path or (getattr(label.origin, "text", ""),))[-1] == test.text for label in test.value.labels]
    return of_value(test.value, INJECTIONS | CONFINING) if not outcome and is_itself == [True] else {}


def _by_operator(frame: Frame, test: Node, outcome: bool, depth: int) -> Checks:
    left, right, operator = test.kids[0], test.kids[-1], test.text
    if operator == "not":
        return proven(frame, left, not outcome, depth)
    if operator in ("and", "or"):
        first, second = proven(frame, left, outcome, depth), proven(frame, right, outcome, depth)
        if outcome == (operator == "and"):
            return both(first, second)
        if operator == "and" and left.method == "isinstance" and _is_syntax(left.argument()):
            return only(second, frozenset({marks.NO_INTERNALS}))  # a node of another kind has no attribute
        can_be_waived = second and is_a_setting(left) and by_default(frame, left) is not outcome
        return both(common(first, second), only(second, CONFINING) if can_be_waived else {})
    if operator[:1] in "<>":
        return _by_size(frame, test, outcome, depth)
    is_positive = outcome != (operator in ("not in", "!=", "is not"))
    if operator in ("in", "not in"):
        return _by_membership(frame, left, right, is_positive)
    if operator not in ("is", "is not", "==", "!="):
        return {}
    if right.value.constant in ("none", "false", "true") and right.kind == "const":
        return proven(frame, left, is_positive == (right.text == "true"), depth)
    if is_positive:
        return both(_by_equality(frame, left, right), _by_equality(frame, right, left))
    if right.kind == "const" and right.text in ("169", "254"):  # the octets of a link-local address
        return _shown(left, marks.PUBLIC)
    is_first_character = left.kind == "index" and left.kids[1].text == "0"
    return _shown(left.kids[0], "argument") if is_first_character and right.value.constant == "-" else {}


def _by_size(frame: Frame, test: Node, outcome: bool, depth: int) -> Checks:
    pairs = list(zip(test.kids, test.kids[1:], strict=False))
    if test.kids[-1].text == "0" and test.text == ">":
        return proven(frame, test.kids[0].kids[-1] if test.kids[0].method == "len" else test.kids[0], outcome, depth)
    found: Checks = {}
    for pair in pairs if outcome or len(pairs) == 1 else ():
        smaller, limit = pair if (test.text[0] == "<") == outcome else pair[::-1]
        if not any(value.text == INFINITE for value in possible(frame.flow, limit.value)):
            found = both(found, _shown(smaller, "size"))
    return found


def _is_the_programs_own(frame: Frame, other: Value, tested: Value) -> bool:
    """Whether `other` is beyond the reach of whoever chose the tested value."""
    theirs, shared = ({label.origin for label in each.all_labels if label.kind != "slot"} for each in (tested, other))
    outside = ("request", "model", "retrieved", *(("parameter",) if frame.scope.decorators else ()))
    return not (theirs and theirs <= shared) and not any(label.kind in outside for label in other.labels)


def _by_equality(frame: Frame, tested: Node, other: Node) -> Checks:
    if tested.method == "commonpath" and tested.kind == "call":
        return _shown(tested, marks.INSIDE, marks.ROOTED)
    if tested.method == "commonprefix" and tested.kind == "call":
        return _shown(tested, marks.BARE_PREFIX, marks.ROOTED)
    if tested.kind == "call" and tested.method == "range" and other.value.constant == "unicast":
        return _shown(tested, marks.PUBLIC)
    if tested.kind == "name" and tested.value.labels and other.kind != "name" and _is_last_name(other):
        return of_node(frame, tested, frozenset({"path"}))
    if other.value.constant in ("", ".") and any(marks.RELATIVE in label.safe for label in tested.value.labels):
        return _shown(tested, marks.NO_CLIMB, marks.ROOTED)  # it is the folder itself
    if other.value.is_fixed:
        return of_node(frame, tested, HARMS | CONFINING)
    return _shown(tested, marks.LISTED, marks.INSIDE) if _is_the_programs_own(frame, other.value, tested.value) else {}


def _is_last_name(node: Node) -> bool:
    """Whether it is cut down to a file's own name, as by `basename`."""
    return bool(node.value.labels) and all("path" in label.safe for label in node.value.labels)


def _by_membership(frame: Frame, item: Node, collection: Node, is_in: bool) -> Checks:
    kind = frame.assigned.get(item.text, item) if item.kind == "name" else item
    if is_in and kind.kind == "call" and kind.method == "type" and _is_syntax(kind.argument()):
        return _by_kinds(kind.argument(), collection.value)
    if not is_in and (item.kind, item.text) == ("attr", "attr") and _is_syntax(item.value):
        is_whole = {"__class__", "__globals__", "__subclasses__"} <= {each.text for each in collection.value.items}
        return _shown(item.kids[0], marks.NO_INTERNALS) if is_whole else {}
    if not is_in and _is_a_network(frame, collection):
        return _shown(item, marks.PUBLIC)
    if not is_in:
        return _without(frame, collection, _constants(frame, item))
    if collection.kind == "attr" and collection.text == "parents":
        return _shown(collection, marks.INSIDE, marks.ROOTED)
    if not _is_the_programs_own(frame, collection.value, item.value):
        return {}
    if collection.value.constant and not collection.value.items:  # one of a string's characters
        return of_node(frame, item, marks.ruled_out_by_alphabet(collection.value.constant))
    allows_system = any(each.constant == "system" for each in collection.value.items)
    return of_node(frame, item, HARMS - {"role"} | CONFINING if allows_system else HARMS | CONFINING)


def _is_syntax(value: Value) -> bool:
    return any(marks.SYNTAX in label.safe for label in value.labels)


def _by_kinds(node: Value, kinds: Value) -> Checks:
    """Code whose every node is of a listed kind can reach nothing, unless it may call or read attributes."""
    names = {each.name for each in kinds.items}
    is_closed = names and names.isdisjoint({"ast.Attribute", "ast.Call"})
    return of_source([node], frozenset({"code" if is_closed else marks.LISTED_SYNTAX}))


def _is_a_network(frame: Frame, node: Node) -> bool:
    networks = frame.iterated.get(node.text, node).value
    return any("ip_network" in each.name for each in (networks, *networks.items))


def _constants(frame: Frame, node: Node) -> list[str]:
    """The texts that it is, or that it stands for in turn."""
    collection = frame.iterated.get(node.text) if node.kind == "name" else None
    values = (collection or node).value.items or [node.value]
    return [value.text for value in values if value.text]


def _without(frame: Frame, text: Node, parts: list[str]) -> Checks:
    """A list of forbidden parts stops no injection, but a path needs its dots and slashes."""
    if "\n" in parts:
        return of_node(frame, text, frozenset({"header"}))
    if "/" in parts:
        return of_node(frame, text, frozenset({"path"}))
    return _shown(text, marks.NO_DOTS) if ".." in parts or "../" in parts else {}


def _by_call(frame: Frame, call: Node, outcome: bool, depth: int) -> Checks:
    if call.method in ("any", "all", "some", "every") and call.arguments and not call.kids[0].value.refs:
        return _by_each(frame, call, outcome, depth)
    if call.targets:
        return frame.proven_if.get((call, outcome), {})
    if call.method in ("bool", "Boolean") and call.arguments:
        return proven(frame, call.arguments[0], outcome, depth)
    if call.method == "isinstance" and outcome and len(call.arguments) == 2 and call.arguments[1].value.items:
        return _by_kinds(call.argument(), call.arguments[1].value) if _is_syntax(call.argument()) else {}
    if "is_private" in call.tags:
        return {} if outcome else of_source([each.value for each in call.arguments], frozenset({marks.PUBLIC}))
    judge = _BY_METHOD.get(call.method)
    return judge(frame, call, call.receiver, outcome) if judge and call.receiver else {}


def _by_each(frame: Frame, call: Node, outcome: bool, depth: int) -> Checks:
    loop = call.arguments[0]
    if loop.kind == "for":
        found, collection = proven(frame, loop.kids[-1], outcome, depth), loop.kids[1]
    else:
        found, collection = frame.proven_if.get((call, outcome), {}), call.receiver or loop
    if outcome == (call.method in ("all", "every")):
        return found
    # It holds for one item, which says nothing of the others.
    origins = {label.origin for label in collection.value.all_labels}
    return {key: harms for key, harms in found.items() if key[0] not in origins}


def _by_prefix(frame: Frame, call: Node, text: Node, outcome: bool) -> Checks:
    prefixes = _constants(frame, call.arguments[0]) if call.arguments else []
    if not outcome:
        facts = [fact for start, fact in _NOT_STARTING.items() if any(each.startswith(start) for each in prefixes)]
        if text.kind == "attr" and text.text == "attr" and {"_", "__"} & set(prefixes):
            return _shown(text.kids[0], marks.NO_INTERNALS)
        return _shown(text, *facts)
    if prefixes and all(matches("checks.fixed_host", each) for each in prefixes):
        return of_node(frame, text, frozenset({"url", "argument"}))
    if prefixes and all(each.endswith(("/", "\\")) and "://" not in each for each in prefixes):
        return _shown(text, marks.INSIDE, marks.ROOTED, "argument")
    if any(matches("checks.scheme", each) for each in prefixes):
        return of_node(frame, text, frozenset({"argument"}))
    # Only the prefix of a resolved path, or of an address with its host, comes near to holding.
    is_near = any(marks.RESOLVED in label.safe for label in text.value.labels) or any(
        "://" in each for each in prefixes
    )
    return _shown(text, marks.BARE_PREFIX, marks.ROOTED) if is_near else _shown(text, marks.ROOTED)


def _by_suffix(frame: Frame, call: Node, text: Node, outcome: bool) -> Checks:
    """`.example.com` names a domain's own hosts. Without the dot, anyone can register one that ends alike."""
    suffixes = _constants(frame, call.arguments[0]) if call.arguments and outcome else []
    is_a_domain = suffixes and all(matches("checks.domain_suffix", each) for each in suffixes)
    hosts = Value(frozenset([label for label in text.value.labels if marks.HOST in label.safe]))
    return of_source([hosts], frozenset({"url", *CONFINING - {"path"}})) if is_a_domain else {}


def _by_characters(frame: Frame, call: Node, text: Node, outcome: bool) -> Checks:
    alphabet = _ALPHABETS[call.method]
    while text.kind == "call" and text.method == "replace" and text.receiver:
        alphabet, text = alphabet + (text.argument().constant or string.printable), text.receiver
    return of_node(frame, text, marks.ruled_out_by_alphabet(alphabet)) if outcome else {}


def _by_regex(frame: Frame, call: Node, receiver: Node, outcome: bool) -> Checks:
    operands = call.arguments if receiver.value.name in ("re", "regex") else [receiver, *call.arguments]
    if len(operands) < 2:
        return {}
    regex, text = operands[1::-1] if call.file.kind == "script" and call.method == "match" else operands[:2]
    source = regex.value.text
    if outcome:
        is_python = call.file.kind != "script"
        from_start = is_python and call.method != "search"
        return of_node(frame, text, by_pattern(source, from_start=from_start, to_end=call.method == "fullmatch"))
    source = marks.source_of(source or "")
    if source.startswith(("[^", r"\W")) and marks.is_one_class(source):
        return of_node(frame, text, marks.ruled_out_by_alphabet(set(string.printable) - marks.admitted_by(source)))
    if marks.is_one_class(source) and "\n" in marks.admitted_by(source):
        return of_node(frame, text, frozenset({"header"}))
    if source.startswith(("^-", r"^\s*-")):
        return _shown(text, "argument")
    return _shown(text, marks.PUBLIC) if r"169\.254" in source else {}


def _by_includes(frame: Frame, call: Node, collection: Node, outcome: bool) -> Checks:
    return _by_membership(frame, call.arguments[0], collection, outcome) if call.arguments else {}


def _by_folder(frame: Frame, call: Node, path: Node, outcome: bool) -> Checks:
    return _shown(path, marks.INSIDE, marks.ROOTED) if outcome else {}


def _by_absolute(frame: Frame, call: Node, receiver: Node, outcome: bool) -> Checks:
    return {} if outcome else _shown((*call.arguments, receiver)[0], marks.ROOTED)


def _by_number(frame: Frame, call: Node, receiver: Node, outcome: bool) -> Checks:
    return of_node(frame, call.arguments[0], INJECTIONS) if outcome and call.arguments else {}


_BY_METHOD: dict[str, Callable[[Frame, Node, Node, bool], Checks]] = {
    **dict.fromkeys(["startswith", "startsWith"], _by_prefix),
    **dict.fromkeys(["endswith", "endsWith"], _by_suffix),
    **dict.fromkeys(_ALPHABETS, _by_characters),
    **dict.fromkeys(["match", "fullmatch", "search", "test"], _by_regex),
    **dict.fromkeys(["includes", "has"], _by_includes),
    **dict.fromkeys(["isabs", "is_absolute", "isAbsolute"], _by_absolute),
    **dict.fromkeys(["isInteger", "isSafeInteger", "isFinite"], _by_number),
    "is_relative_to": _by_folder,
}
