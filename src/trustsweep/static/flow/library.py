"""What a call returns whose code is not in the source: a built-in function, a method of a string, or a library's."""

import sys

from msgspec import Struct

from trustsweep.static.flow import checks, facts, names, strings
from trustsweep.static.flow import harms as marks
from trustsweep.static.flow.frame import Frame
from trustsweep.static.flow.harms import INJECTIONS
from trustsweep.static.flow.invoking import OPAQUE, called_back
from trustsweep.static.idioms import matches, tags_of
from trustsweep.static.syntax.labels import remembered, straight_from
from trustsweep.static.syntax.nodes import NOTHING, Node, Scope, Value, derived, either, join, list_of

_SOURCES = {
    **{kind: kind for kind in ("model", "retrieved", "stored", "console", "request", "context")},
    **dict.fromkeys(["http", "browse"], "retrieved"),
}
"""The kind of source that a call with each tag is."""
_PATH = frozenset({"path"})


class _Call(Struct):
    """The values that a call is made with."""

    node: Node
    receiver: Value
    positional: list[Value]
    first: Value
    """Its first positional argument."""
    callback: Scope | None
    """The first function that it is given."""
    name: str
    """What its result is in a library."""


def result_of(frame: Frame, node: Node) -> Value:
    owner, positional, callback = node.receiver, [], None
    for kid in node.kids[1:]:
        if kid.kind != "pair":
            positional.append(kid.value)
        if kid.value.refs and not callback:
            callback = next(iter(kid.value.functions), None)
    name = sys.intern(f"{node.name}()") if node.kids[0].value.name else ""
    call = _Call(node, owner.value if owner else NOTHING, positional, (*positional, NOTHING)[0], callback, name)
    return (
        _of_built_in(frame, call)
        or (_by_tag(frame, call) if node.tags else None)
        or (_of_string(call) or _of_container(frame, call, owner) if owner else None)
        or _computed(frame, call)
    )


def environment(node: Node, key: Value) -> Value:
    """The value of an environment variable. A key that is not constant is marked, since a model may choose it."""
    return names.variable(node, key.constant) if key.constant else Value(straight_from("variable", node))


def keywords(call: Node) -> dict[str, Value]:
    return {kid.text: kid.value for kid in call.kids[1:] if kid.kind == "pair"}


def _of_built_in(frame: Frame, call: _Call) -> Value | None:
    node, positional, first = call.node, call.positional, call.first
    match node.name:
        case "getattr" if len(positional) > 1:
            return join([names.by_reflection(frame.flow, node, first, positional[1]), *positional[2:]])
        case "Map":
            return Value(node=node).holding({"": join(pair.items[-1] for pair in first.items if pair.items)}, ())
        case "enumerate":
            return list_of(list_of(NOTHING, first.element()))
        case "map" if len(positional) == 2 and (cleaned := _cleaned_by(tags_of(first.name))):
            return list_of(Value(derived(positional[1:], cleaned)))
        case "float" if (first.constant or "").lower() in ("inf", "infinity"):
            return Value(text=names.INFINITE, node=node)
    return None


def _by_tag(frame: Frame, call: _Call) -> Value | None:
    node, tags, first = call.node, call.node.tags, call.first
    if "imports" in tags and first.constant:
        return names.imported(frame.flow, node, first.constant)
    if "environment" in tags:
        return either(environment(node, first), join(kid.value for kid in node.kids[2:])).unfixed()
    if not tags.isdisjoint(_SOURCES):
        return Value(straight_from(next(kind for tag, kind in _SOURCES.items() if tag in tags), node), call.name)
    is_sql = "sql" in tags or ("query" in tags and matches("flow.select", (first.text or "")[:100]))
    if is_sql and node.method != "prepare":
        return Value(straight_from("stored", node), call.name)
    if "file" in tags or "path_method" in tags:
        return Value(derived([first, call.receiver], OPAQUE) | straight_from("file", node), call.name)
    if "makes_harmless" in tags or "log" in tags:
        return Value(name=call.name)
    if call.callback and ("each" in tags or "defers" in tags):
        return called_back(frame, node, call.callback, call.receiver)
    return None


def _of_string(call: _Call) -> Value | None:
    node, receiver, positional, first = call.node, call.receiver, call.positional, call.first
    is_script = node.scope.file.kind == "script"
    match node.method:
        case "format":
            spread = [kid.value.fields for kid in node.kids if kid.kind == "spread"]
            named = {name: each for fields in spread for name, each in fields.items()}
            return strings.formatted(node, receiver, positional, named | keywords(node))
        case "join" if receiver.name in ("os.path", "path", "posixpath"):
            whole = strings.path(node, positional)
            return whole.cleaned(frozenset({marks.RESOLVED})) if is_script else whole
        case "join" if not node.tags:
            return strings.joined(node, first, receiver) if is_script else strings.joined(node, receiver, first)
        case "replace" | "replaceAll" if len(positional) > 1:
            is_regex = is_script and first.node is not None and first.node.kind == "const"
            is_once = is_script and node.method == "replace" and "g" not in (first.text or "").rpartition("/")[2]
            return strings.replaced(receiver, NOTHING if is_once else first, positional[1], is_regex=is_regex)
        case "sub" if len(positional) > 1:
            regex, new, text, *_ = positional if receiver.name == "re" and positional[2:] else [receiver, *positional]
            return strings.replaced(text, regex, new, is_regex=True).cleaned(OPAQUE)
        case "split" | "rsplit" if first.constant in ("/", "."):
            return Value(derived([receiver]), strings.SEGMENTS)
        case "split" if receiver.name not in ("os.path", "re"):
            return strings.split(first if receiver.name == "shlex" else receiver)
        case "slice" | "substring":  # its bounds choose no text
            return Value(derived([receiver], frozenset({"secret", "size"})))
        case "splitext":
            stem = Value(derived([first]))
            return list_of(stem, stem.cleaned(_PATH))
    return None


def _of_container(frame: Frame, call: _Call, owner: Node) -> Value | None:
    node, receiver, positional, first = call.node, call.receiver, call.positional, call.first
    match node.method:
        case "pop" if receiver.name == strings.SEGMENTS:
            return receiver.element().cleaned(_PATH)
        case "parse" | "parseAsync" | "safeParse" if receiver.name.startswith("zod"):
            pairs = receiver.node.options() if receiver.node else []
            fields = {pair.text: first.member(pair.text).cleaned(checks.by_schema(pair)) for pair in pairs}
            parsed = first.holding({**first.fields, **fields}, ())
            return NOTHING.holding({"data": parsed}, ()) if node.method == "safeParse" else parsed
        case "get" | "pop" if positional and not receiver.name.endswith(")"):
            key = first.constant
            is_known = key and (key in receiver.fields or "" not in receiver.fields)
            return join([receiver.member(key or "") if is_known else receiver.element(), *positional[1:]]).unfixed()
        case "items" | "entries" if (table := first if positional else receiver).fields and "" not in table.fields:
            return list_of(list_of(Value(derived([Value(table.labels)])), table.element()))
        case "set" if len(positional) == 2 and "" in receiver.fields:
            frame.change(owner, receiver.holding({"": either(receiver.fields[""], positional[1])}, ()))
            return NOTHING
        case "all" if receiver.name == "Promise":
            return first
        case "gather" if receiver.name == "asyncio" and all(each.kind != "spread" for each in node.arguments):
            return list_of(*positional)
        case "keys":
            return Value(derived([Value(receiver.labels)], OPAQUE))
    if "adds" in node.tags and (not receiver.name or receiver.items):
        frame.change(owner, _with_added(call))
        return NOTHING
    return None


def _with_added(call: _Call) -> Value:
    node, receiver, first = call.node, call.receiver, call.first
    if node.method == "update":
        return either(receiver, first.holding({**first.fields, **keywords(node)}, ()))
    items = list(receiver.items)
    for each in node.arguments[1:] if node.method == "insert" else node.arguments:
        is_many = node.method == "extend" or each.kind == "spread"
        items += (each.value.items or [each.value.element()]) if is_many else [strings.after(items, each.value)]
    return receiver.holding(receiver.fields, items)


def _computed(frame: Frame, call: _Call) -> Value:
    """Any other call returns what it was given, or something computed from that."""
    node, tags = call.node, call.node.tags
    if "same" in tags:
        return _same(call)
    if node.method in ("URL", "urljoin") and len(call.positional) == 2:
        relative, base = call.positional if node.method == "URL" else call.positional[::-1]
        # An address that starts with a value may be absolute, and then the base counts for nothing.
        is_relative = matches("flow.relative_address", relative.text or "")
        return Value(derived([base]) | derived([relative], frozenset({"url"} if is_relative else ())), call.name)
    if "confines" in tags:
        frame.checks = facts.both(frame.checks, checks.by_returning(node))
    safe = _safe_after(tags, node.method, node.name == "ast.walk")
    if "extracts" in tags:
        safe |= checks.by_extraction(node)
    labels = derived([call.receiver, *[kid.value for kid in node.kids[1:]]], safe)
    if "parse" in tags:
        labels |= straight_from("parsed", node)
    if "renders_markdown" in tags and not call.first.is_fixed:
        labels |= straight_from("markdown", node)
    text = call.first.text if node.method in ("compile", "RegExp", "Path", "URL", "from_template") else None
    # A wrapper such as `Tool(func=f)` or `withAuth(f)` still stands for its function.
    return Value(labels, call.name, text, node=node, refs=(call.callback,) if call.callback else ())


def _same(call: _Call) -> Value:
    is_of_a_module = call.receiver.node and call.receiver.node.kind == "import"
    wraps_its_argument = call.positional and call.node.method in ("resolve", "freeze", "from")
    if call.node.receiver and not (is_of_a_module or wraps_its_argument):
        return call.receiver
    return call.first if call.positional else Value(name=call.name).holding(keywords(call.node), ())


@remembered(2**10)
def _safe_after(tags: frozenset[str], method: str, walks_syntax: bool) -> frozenset[str]:
    """The harms that such a call rules out, and the marks that it leaves."""
    safe = set(_cleaned_by(tags))
    safe |= {marks.RESOLVED} if "resolves" in tags else {marks.RELATIVE} if "relativises" in tags else set()
    safe |= {marks.SYNTAX} if walks_syntax else set()
    safe |= INJECTIONS - {"url"} | {marks.HOST} if method == "ip_address" else set()
    safe |= INJECTIONS if "makes_number" in tags else set()
    safe |= set() if "readable" in tags else OPAQUE
    safe |= {"size"} if method == "len" else set()
    return frozenset(safe)


def _cleaned_by(tags: frozenset[str]) -> frozenset[str]:
    harms = {tag.removeprefix("cleans_") for tag in tags if tag.startswith("cleans_")}
    return frozenset(harms | {"argument"} if "shell" in harms else harms)
