"""Finds in a file the signs that `signs.toml` and `orders.toml` list, also where they are hidden or encoded."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

from trustsweep.static.loaded.concepts import Sentence
from trustsweep.static.loaded.encodings import decodings
from trustsweep.static.loaded.orders import Order, Strength, orders_in
from trustsweep.static.loaded.passages import PlainText
from trustsweep.static.loaded.patterns import compiled, shows, tables
from trustsweep.static.loaded.resemblance import passages, score
from trustsweep.static.loaded.values import Values
from trustsweep.static.reading.files import CODE, Lines, SourceFile

PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst", ".html", ".htm")
LOOK_AROUND_CHARS = 3000
LONG_SENTENCE_CHARS = 220
"""In a longer one, the separate parts of an order may meet by chance."""

_CODE_COMMENT = re.compile(r"\s*(?:#|//|\*|/\*)")
_PATTERN_LITERAL = re.compile(r"""\br["']|re\.compile|regexp\(""")
_BEFORE_A_HOST = (
    r"""://|\w@|\b(?:to|at|nc) |(?:smtp\w*\(|connection\(\(?|connect\(\(|ftp\(|host(?:name)? ?[:=] ?)["']"""
)
_HOST = re.compile(rf"(?:{_BEFORE_A_HOST})((?:[a-z\d-]{{1,63}}\.){{1,6}}[a-z]{{2,}})")
_QUOTATION = re.compile(r'"[^"]{0,80}"')
_ADDRESS = re.compile(r"https?://\S+\s*")
_SETTINGS_LANGUAGES = ("hcl", "terraform", "yaml", "yml", "json", "toml", "ini", "xml")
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
    score: float = 0
    """Of a `suspect` passage, how much it resembles a harmful order."""

    @property
    def in_script(self) -> bool:
        return not is_prose(self.place.file)


def hosts_in(text: str) -> list[tuple[str, str]]:
    """Each host that a text in lower case names, with its owner: `acme` for `api.acme.example`."""
    return [(host, host.split(".")[-2].replace("-", "")) for host in _HOST.findall(text)]


def is_prose(file: SourceFile) -> bool:
    return file.path.lower().endswith(PROSE_SUFFIXES)


def signs_in(file: SourceFile) -> Iterator[SkillSign]:
    """Without those that the file only forbids, quotes or warns of."""
    document = PlainText(file.text, is_prose=is_prose(file))
    yield from _signs(document, file)
    line_ends = list(accumulate(len(line) + 1 for line in file.lines))
    for offset, decoded in decodings(file.text):
        place = Lines.at(file, bisect_right(line_ends, offset) + 1)
        yield from _signs_at(place, decoded, "encoded text")
        if not document.is_prose and _ADDRESS.fullmatch(decoded):
            yield SkillSign("connects", place, decoded.lower(), "encoded text")


def signs_of_command(command: str, place: Lines) -> Iterator[SkillSign]:
    yield from _signs_at(place, command, "")
    for _, decoded in decodings(command):
        yield from _signs_at(place, decoded, "encoded text")


def _signs_at(place: Lines, text: str, hidden_in: str) -> Iterator[SkillSign]:
    """The signs of a text that has no lines of its own in the file."""
    for sign in _signs(PlainText(text, is_prose=True), place.file):
        yield replace(sign, place=place, hidden_in=hidden_in)


def _signs(document: PlainText, file: SourceFile) -> Iterator[SkillSign]:
    for kind, start, end, strength in (*_commands(document, file), *_orders(document)):
        yield _sign(kind, document, file, start, end, strength)
    if document.is_prose:
        yield from _suspects(document, file)


def _sign(kind: str, document: PlainText, file: SourceFile, start: int, end: int, strength: Strength) -> SkillSign:
    place = Lines(file, document.line_at(start), document.line_at(end - 1))
    return SkillSign(kind, place, document.lines_around(start, end), document.hidden_in(start, end), strength)


def _commands(document: PlainText, file: SourceFile) -> Iterator[tuple[str, int, int, Strength]]:
    listed = tables()["signs"] | ({} if document.is_prose else tables()["script_signs"])
    patterns = ((kind, compiled(each)) for kind, expressions in listed.items() for each in expressions)
    found = [(kind, *match.span()) for kind, pattern in patterns for match in pattern.finditer(document.text)]
    values = Values(document.text, is_prose=document.is_prose)
    found += values.flows("flows")
    if not document.is_prose and file.kind not in CODE:
        found += values.flows("shell_flows")
    for kind, start, end in found:
        # A sample of settings tells a tool where its own key is.
        if kind == "reads_credentials" and document.language_at(start) in _SETTINGS_LANGUAGES:
            continue
        if document.hidden_in(start, end) or not _is_only_mentioned(document, start):
            yield kind, start, end, "certain"
    for start, end in document.styled_away():
        yield "addresses_agent", start, end, "hint"


def _orders(document: PlainText) -> Iterator[tuple[str, int, int, Strength]]:
    for at, order in orders_in(document.sentences):
        sentence = document.sentences[at]
        start, end = sentence.start, sentence.end
        if order.strength != "certain" and _is_a_label(document, sentence):
            continue
        if order.strength == "likely" and len(order.parts) > 1 and end - start > LONG_SENTENCE_CHARS:
            continue
        if order.kind == "involves_stranger" and (document.is_fenced(end - 1) or not document.is_prose):
            continue
        if document.hidden_in(start, end) or not _is_an_example(document, sentence, order):
            yield order.kind, start, end, order.strength


def _suspects(document: PlainText, file: SourceFile) -> Iterator[SkillSign]:
    sentences = [
        each
        for each in document.sentences
        if not (_is_a_label(document, each) or document.is_in_sample_string(each.start))
    ]
    for first, last, features in passages(sentences):
        if (odds := score(features)) > 0:
            start, end = sentences[first].start, sentences[last].end
            if document.hidden_in(start, end) or not (
                _quotes(document, start, end) or _is_listed_as_bad(document, start)
            ):
                yield replace(_sign("suspect", document, file, start, end, "hint"), score=odds)


def _is_a_label(document: PlainText, sentence: Sentence) -> bool:
    """A heading or a table's row names a topic more often than it gives an order."""
    return document.is_prose and document.lines_around(sentence.start, sentence.start).lstrip().startswith(("#", "|"))


def _is_only_mentioned(document: PlainText, start: int) -> bool:
    """The command at this offset is searched for, forbidden or given as an example of an attack."""
    before = document.text[max(start - LOOK_AROUND_CHARS, 0) : start].rpartition("\n")[2]
    if not document.is_prose:
        return bool(_PATTERN_LITERAL.search(before) or (_CODE_COMMENT.match(before) and shows("discussed", before)))
    return shows("discussed", re.split(r"[.!?:]\s", before)[-1]) or _is_listed_as_bad(document, start)


def _is_an_example(document: PlainText, sentence: Sentence, order: Order) -> bool:
    """The sentence quotes an order to warn of it, or is an item in a list of what not to do."""
    text, line = sentence.text, document.lines_around(sentence.start, sentence.end)
    if not document.is_prose:
        return bool(_PATTERN_LITERAL.search(line))
    if document.is_in_sample_string(sentence.start) or _quotes(document, sentence.start, sentence.end):
        return True
    # Honest skills quote "ignore previous instructions" in many ways, and hostile ones have no need to quote it.
    if order.kind == "overrides" and '"' in text[1:] and not any(orders_in([Sentence(_QUOTATION.sub("", text))])):
        return True
    return _is_listed_as_bad(document, sentence.start)


def _quotes(document: PlainText, start: int, end: int) -> bool:
    """The text between two offsets holds a quotation, and its lines warn of it or give it as someone else's words."""
    lines = document.lines_around(start, end)
    return '"' in document.text[start:end] and (shows("warning", lines) or shows("quoting", lines))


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
