"""String building: what the result reads, and what its place in it makes of each part."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from trustsweep.static.flow.harms import ROOTED, WORD
from trustsweep.static.idioms import matches
from trustsweep.static.syntax.labels import Label
from trustsweep.static.syntax.nodes import HOLE, NOTHING, Node, Value, derived, join

SEGMENTS = "segments"
"""The name of a string that was split at the separators of a path, which its last part lacks."""

_MAX_TEXT = 20_000
# After a host and a slash, nothing can choose where a request goes.
_PAST_THE_HOST = re.compile(rf"(\w+://[^/?#]+|{HOLE}[^/?#]*(?<![:/])|)(/(?!/)|[?#])")
_FIELD = re.compile(r"\{(\w*)(?:[.\[!:][^{}]{0,40})?\}|%(?:\((\w+)\))?[sdr]")


def concatenated(node: Node, parts: Sequence[Value]) -> Value:
    if any(part.items for part in parts) and not any(part.text for part in parts):
        return Value(node=node).holding({}, [item for part in parts for item in part.items or [part.element()]])
    text = ""
    labels: set[Label] = set()
    for part in parts:
        if part.labels or part.inner:
            labels |= derived([part], _safe_after(text))
        if len(text) < _MAX_TEXT:
            text += HOLE if part.text is None or part.text == "none" else part.text[:_MAX_TEXT]
    return Value(text=text, is_fixed=all(part.is_fixed for part in parts), node=node).labelled(frozenset(labels))


def _safe_after(text: str) -> frozenset[str]:
    harms = {"url"} if _PAST_THE_HOST.match(text) else set()
    if text.strip(HOLE):
        harms |= {"argument", "shape"}  # it no longer starts the string, so it cannot be an option
    return frozenset(harms | {ROOTED} if text else harms)


def path(node: Node, parts: Sequence[Value]) -> Value:
    """In Python, a part that is absolute throws away those before it."""
    value = joined(node, Value(text="/", is_fixed=True), NOTHING.holding({}, parts))
    if node.file.kind == "script":
        return value
    restarts = {label.origin for part in parts for label in part.all_labels if ROOTED not in label.safe}
    return value.relabelled(
        lambda labels: frozenset([label.exposed(ROOTED) if label.origin in restarts else label for label in labels])
    )


def formatted(node: Node, template: Value, positional: Sequence[Value], named: dict[str, Value]) -> Value:
    """`template.format(...)` and `template % ...`."""
    everything = [*positional, *named.values()]
    if template.text is None or not _FIELD.search(template.text):
        return replace(concatenated(node, [template, *everything]), node=template.node or node)
    parts, done, unnamed = [Value(template.all_labels, text="", is_fixed=template.is_fixed)], 0, iter(positional)
    for match in _FIELD.finditer(template.text):
        key = match[1] or match[2]
        value = named.get(key) if key else next(unnamed, None)
        value = value or Value(derived([join(positional)]))
        parts += [
            Value(text=template.text[done : match.start()], is_fixed=True),
            value.flat(),
        ]
        done = match.end()
    parts.append(Value(text=template.text[done:], is_fixed=True))
    return concatenated(template.node or node, parts)


def joined(node: Node, separator: Value, sequence: Value) -> Value:
    parts = [part for item in sequence.items for part in (separator, item.flat())][1:]
    rest = [Value(sequence.labels)] if sequence.labels or not parts else []
    return concatenated(node, [*parts, *rest])


def split(value: Value) -> Value:
    """Once split into words, any part can be an option again."""
    labels = [
        label.exposed("argument") if _is_placed(label) else label for label in derived([value], frozenset({WORD}))
    ]
    first = (value.text or HOLE).split(maxsplit=1)[:1]
    words = Value(frozenset(labels))
    if first and HOLE not in first[0] and " " in (value.text or ""):
        return NOTHING.holding({}, [Value(text=first[0], is_fixed=True), words])
    return words


def _is_placed(label: Label) -> bool:
    """Safe as an argument only by its place in a string, and not by a check or by quoting."""
    return "words" not in label.safe


def after(words: Sequence[Value], word: Value) -> Value:
    """In a list of a program's arguments, the value of an option, and all that follows `--`, is no option itself."""
    if not words or not word.labels:
        return word
    is_data = matches("sinks.takes_a_value", (words[-1].constant or "")[:40]) or any(
        each.text == "--" for each in words
    )
    return word.cleaned(frozenset({"argument"})) if is_data else word
