"""String building: what the result reads, and what its place in it makes of each part."""

import re
import string
from collections.abc import Sequence

from msgspec.structs import replace

from trustsweep.static.flow import harms
from trustsweep.static.flow.harms import ENDS_OPTIONS, MID_NAME, ROOTED, WORD
from trustsweep.static.idioms import IDIOMS, matches
from trustsweep.static.syntax.labels import Label
from trustsweep.static.syntax.nodes import HOLE, NOTHING, Node, Value, derived, join

SEGMENTS = "segments"
"""The name of a string that was split at the separators of a path, which its last part lacks."""

_ESCAPES_THE_MATCH = ("\\$&", r"\\\g<0>")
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
    safe = {"url"} if _PAST_THE_HOST.match(text) else set()
    if text.strip(HOLE):
        safe |= {"argument", "shape"}  # it no longer starts the string, so it cannot be an option
    if text.endswith(("_", "-")):
        safe.add(MID_NAME)
    return frozenset(safe | {ROOTED} if text else safe)


def path(node: Node, parts: Sequence[Value]) -> Value:
    """The parts joined as a path. In Python, a part that is absolute throws away those before it."""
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


def replaced(text: Value, old: Value, new: Value, *, is_regex: bool) -> Value:
    """The result of a replacement, which may drop or escape the characters that a harm needs."""
    source = harms.source_of(old.text or "") if is_regex else old.constant or ""
    safe = frozenset(IDIOMS["flow"]["escapes"].get(f"{source} {new.constant}", ()))
    if is_regex and harms.is_one_class(source):
        safe = _safe_without(source, new.constant or "")
    elif source in ("/", r"\/") and new.is_fixed and "/" not in (new.text or ""):
        safe |= {"path"}
    elif source == "\n" or (is_regex and r"\n" in source):
        safe |= {"header"}
    if matches("flow.mask", (new.text or "")[:40]):
        safe |= {"secret"}
    return Value(derived([text.cleaned(safe), new]), text=text.text, node=text.node)


def _safe_without(characters: str, replacement: str) -> frozenset[str]:
    """The harms ruled out where a class of characters is replaced. A block-list rules out few."""
    dropped = harms.admitted_by(characters)
    if replacement in _ESCAPES_THE_MATCH:
        return frozenset({"sql"} if dropped >= set("'\"\\") else ())
    safe = harms.ruled_out_by_alphabet(set(string.printable) - dropped | set(replacement))
    return safe if characters.startswith(("[^", r"\W")) else safe & {"path", "html", "header"}


def split(value: Value) -> Value:
    """The words of a string, each of which can be an option again."""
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
    """The word as the next of a program's arguments. It is safe as an option's value, or after `--`."""
    if not words or not word.labels:
        return word
    is_data = matches("sinks.takes_a_value", (words[-1].constant or "")[:40])
    is_data |= any(each.text in ENDS_OPTIONS for each in words)
    return word.cleaned(frozenset({"argument"})) if is_data else word
