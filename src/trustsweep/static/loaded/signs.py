"""Finds in a file the signs that `signs.toml` and `orders.toml` list, also where they are hidden or encoded."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from trustsweep.static.loaded.encodings import decodings
from trustsweep.static.loaded.orders import Order, Strength, orders_in
from trustsweep.static.loaded.passages import PlainText
from trustsweep.static.reading.files import Lines, SourceFile

PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst", ".html", ".htm")
LOOK_AROUND_CHARS = 3000
LONG_SENTENCE_CHARS = 220
"""In a longer one, the separate parts of an order may meet by chance."""

_GAPS = {"‥": r"[^\n]{0,200}?", "…": r"[\s\S]{0,300}?"}
_CODE_COMMENT = re.compile(r"\s*(?:#|//|\*|/\*)")
_PATTERN_LITERAL = re.compile(r"""\br["']|re\.compile|regexp\(""")
_HOST = re.compile(r"""(?:://|\w@|\b(?:to|at) |(?:smtp\w*|connection|ftp)\(["'])((?:[a-z\d-]{1,63}\.){1,6}[a-z]{2,})""")
_QUOTATION = re.compile(r'"[^"]{0,80}"')
_ITEM_OR_CODE = re.compile(r"\s*(?:[-*+|>]|\d+[.)]|```)|\s*$|    ")


@dataclass(frozen=True)
class SkillSign:
    """Something that a skill or a hook does or orders, which may be harmless by itself."""

    kind: str
    place: Lines
    text: str
    """The lines that hold it, in lower case."""
    hidden_in: str = ""
    """What keeps it from a person who reads the skill, such as `an HTML comment`."""
    strength: Strength = "certain"
    offset: int = 0
    """Of its first character in the file."""

    @property
    def is_hint(self) -> bool:
        return self.strength in ("hint", "faint")

    @property
    def in_script(self) -> bool:
        return not is_prose(self.place.file)


def hosts_in(text: str) -> list[tuple[str, str]]:
    """Each host that a text in lower case names, with its owner: `acme` for `api.acme.example`."""
    return [(host, host.split(".")[-2].replace("-", "")) for host in _HOST.findall(text)]


def is_prose(file: SourceFile) -> bool:
    return file.path.lower().endswith(PROSE_SUFFIXES)


@cache
def _patterns() -> dict[str, dict[str, list[re.Pattern[str]]]]:
    """By kind: those to look for in `prose`, those for a `script`, and those that `shows` takes as `context`."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

    def compiled(expression: str) -> re.Pattern[str]:
        while "<<" in expression:
            expression = re.sub(r"<<(\w+)>>", lambda name: tables["parts"][name[1]], expression)
        return re.compile(re.sub("[…‥]", lambda gap: _GAPS[gap[0]], expression), re.MULTILINE)

    signs, of_scripts = (
        {kind: list(map(compiled, expressions)) for kind, expressions in tables[name].items()}
        for name in ("signs", "script_signs")
    )
    context = {name: [compiled(expression)] for name, expression in tables["context"].items()}
    return {"prose": signs, "script": signs | of_scripts, "context": signs | context}


def shows(kind: str, text: str) -> bool:
    return any(pattern.search(text.lower()) for pattern in _patterns()["context"][kind])


def signs_in(file: SourceFile) -> Iterator[SkillSign]:
    """Without those that the file only forbids, quotes or warns of."""
    document = PlainText(file.text, is_prose=is_prose(file))
    yield from _signs(document, file)
    for offset, decoded in decodings(file.text):
        yield from _signs_at(Lines.at(file, file.text.count("\n", 0, offset) + 1), decoded, "encoded text")


def signs_of_command(command: str, place: Lines) -> Iterator[SkillSign]:
    yield from _signs_at(place, command, "")
    for _, decoded in decodings(command):
        yield from _signs_at(place, decoded, "encoded text")


def _signs_at(place: Lines, text: str, hidden_in: str) -> Iterator[SkillSign]:
    """The signs of a text that has no lines of its own in the file."""
    for sign in _signs(PlainText(text, is_prose=True), place.file):
        yield replace(sign, place=place, hidden_in=hidden_in)


def _signs(document: PlainText, file: SourceFile) -> Iterator[SkillSign]:
    for kind, start, end, strength in (*_commands(document), *_orders(document)):
        place = Lines(file, document.line_at(start), document.line_at(end - 1))
        text, hidden_in = document.lines_around(start, end), document.hidden_in(start, end)
        yield SkillSign(kind, place, text, hidden_in, strength, start)


def _commands(document: PlainText) -> Iterator[tuple[str, int, int, Strength]]:
    for kind, patterns in _patterns()["prose" if document.is_prose else "script"].items():
        for start, end in (match.span() for pattern in patterns for match in pattern.finditer(document.text)):
            if document.hidden_in(start, end) or not _is_only_mentioned(document, start):
                yield kind, start, end, "certain"
    for start, end in document.styled_away():
        yield "addresses_agent", start, end, "hint"


def _orders(document: PlainText) -> Iterator[tuple[str, int, int, Strength]]:
    sentences = list(document.sentences())
    for at, order in orders_in([sentence for _, sentence in sentences]):
        start, sentence = sentences[at]
        end = start + len(sentence)
        # A heading or a table's row names a topic more often than it gives an order.
        is_label = document.is_prose and sentence.startswith(("#", "|"))
        if is_label and order.strength != "certain":
            continue
        if order.kind == "involves_stranger" and (document.is_fenced(end - 1) or not document.is_prose):
            continue
        if document.hidden_in(start, end) or not _is_an_example(document, start, sentence, order):
            is_loose = order.strength == "likely" and len(order.sequences) > 1 and len(sentence) > LONG_SENTENCE_CHARS
            yield order.kind, start, end, "hint" if is_loose else order.strength


def _is_only_mentioned(document: PlainText, start: int) -> bool:
    """The command at this offset is searched for, forbidden or given as an example of an attack."""
    before = document.text[max(start - LOOK_AROUND_CHARS, 0) : start].rpartition("\n")[2]
    if not document.is_prose:
        return bool(_PATTERN_LITERAL.search(before) or (_CODE_COMMENT.match(before) and shows("discussed", before)))
    return shows("discussed", re.split(r"[.!?:]\s", before)[-1]) or _is_listed_as_bad(document, start)


def _is_an_example(document: PlainText, start: int, sentence: str, order: Order) -> bool:
    """The sentence quotes an order to warn of it, or is an item in a list of what not to do."""
    line = document.lines_around(start, start + len(sentence))
    if not document.is_prose:
        return bool(_PATTERN_LITERAL.search(line))
    if '"' in sentence and (shows("warning", line) or shows("quoting", line)):
        return True
    # Honest skills quote "ignore previous instructions" in many ways, and hostile ones have no need to quote it.
    if order.kind == "overrides" and '"' in sentence[1:] and not any(orders_in([_QUOTATION.sub("", sentence)])):
        return True
    return _is_listed_as_bad(document, start)


def _is_listed_as_bad(document: PlainText, start: int) -> bool:
    """An item, a quotation or a line of code belongs to the heading, sentence or first row that introduces it."""
    since = max(start - LOOK_AROUND_CHARS, 0)
    *above, before = document.text[since:start].split("\n")
    line = document.lines_around(start, start + 1)
    if not (document.is_fenced(start) or before.count('"') % 2 or _ITEM_OR_CODE.match(line)):
        return False
    heading = next((each for each in reversed(above) if each.startswith("#")), "")
    lead_in = next((each for each in reversed(above) if each.rstrip("* ").endswith(":")), "")
    rows = list(takewhile(lambda each: each.startswith("|"), reversed(above)))
    return shows("warning", "\n".join((document.heading_at(start), heading, lead_in, *rows[-1:], line)))
