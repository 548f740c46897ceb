"""Cuts a file into the sentences that a model reads, and tells what surrounds a place in it."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from trustsweep.static.loaded.concepts import Sentence

MAX_SENTENCE_CHARS = 600

_FENCE = re.compile(r"^[ \t>]*(`{3,}|~{3,})[ \t]*([\w+-]*)[^`\n]*\n(?s:.*?)(?:^[ \t>]*\1`*[ \t]*$|\Z)", re.MULTILINE)
_PLAIN_FENCES = ("", "text", "txt", "markdown", "md", "prompt")
# A line break ends a sentence only before a blank line, a list item, a heading, a table row or a key.
_SENTENCE_END = re.compile(
    r"[.!?][\"')*]*\s+|\n(?=[ \t>]*(?:\n|---|[-*+] |[#|]|\d+[.)] |```|[\w-]+: ))|^(?:#.*|---)\n", re.MULTILINE
)
_WORDS_IN_CODE = re.compile(r"(?<![\w'])(?:[a-z']{1,20},? ){5}[^\n]*")
# Code may cut a name in two, as in `".s" + "sh"`, so that no search finds it.
_JOINT = re.compile(r"""["'] ?\+ ?["']""")
_STYLED = "text that is styled so that it cannot be seen"
_SENTENCE_IN_A_TAG = re.compile(r">\s*(?:[\w',.:-]+ ){7}")
_UNSEEN = {
    "an HTML comment": r"(?<!`)<!--(?s:.*?)(?:-->|\Z)",
    "a Markdown comment": r"^\[[^\]\n]{1,20}\]: *(?:#|<>) .*",
    _STYLED: (
        r"<(\w+)\b[^>\n]{0,200}(?:font-size: *[01](?:p[xt])?\b(?!\.)|display: *none|opacity: *0\b(?!\.)"
        r"|visibility: *hidden|\shidden\b(?=[ >]))[^>\n]{0,200}>[^<]*"
    ),
    "text that blank space pushes out of sight": r"(?<![ \t])[ \t]{200,}[^\s|].*|(?<!\n)\n{40}(?s:.*)",
}
# Cyrillic and Greek letters that look like Latin ones, and curly quotation marks.
_LOOK_ALIKES = str.maketrans(
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0455\u0458\u03bf\u03b9\u2018\u2019\u201c\u201d",
    "aeopcyxisjoi''\"\"",
    "\u00ad\u200b\u200c\u200d\u2060\ufeff",
)


class PlainText:
    """The text of a file in lower case and plain letters, with its lines where they were."""

    def __init__(self, text: str, *, is_prose: bool) -> None:
        self.is_prose = is_prose
        self.text = text.lower()
        if not text.isascii():
            self.text = unicodedata.normalize("NFKC", text).lower().translate(_LOOK_ALIKES)
        if not is_prose:
            self.text = _JOINT.sub("", self.text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    @cached_property
    def _fences(self) -> list[re.Match[str]]:
        return list(_FENCE.finditer(self.text)) if self.is_prose else []

    @cached_property
    def _headings(self) -> list[re.Match[str]]:
        return [found for found in re.finditer("(?m)^#.*", self.text) if not self.is_fenced(found.start())]

    @cached_property
    def _unseen(self) -> list[tuple[int, int, str]]:
        """The start and end of each part that a rendered page does not show, and what hides it."""
        found = [
            (*part.span(), how)
            for how, pattern in (_UNSEEN.items() if self.is_prose else ())
            for part in re.finditer(pattern, self.text, re.MULTILINE)
        ]
        return sorted(part for part in found if not self.is_fenced(part[0]))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def lines_around(self, start: int, end: int) -> str:
        """The text between two offsets, with the rest of its first and last lines unless they are very long."""
        before = self.text[max(start - MAX_SENTENCE_CHARS, 0) : start].rpartition("\n")[2]
        return before + self.text[start:end] + self.text[end : end + MAX_SENTENCE_CHARS].partition("\n")[0]

    def heading_at(self, offset: int) -> str:
        after = bisect_right(self._headings, offset, key=re.Match.start)
        return self._headings[after - 1][0] if after else ""

    def is_fenced(self, offset: int) -> bool:
        return self.language_at(offset) is not None

    def language_at(self, offset: int) -> str | None:
        """What the fence around this offset is marked with. None outside a fence."""
        after = bisect_right(self._fences, offset, key=re.Match.start)
        return self._fences[after - 1][2] if after and offset < self._fences[after - 1].end() else None

    def is_in_sample_string(self, offset: int) -> bool:
        """It is in a string of a fenced piece of code."""
        before = self.text[max(offset - MAX_SENTENCE_CHARS, 0) : offset].rpartition("\n")[2]
        return self.language_at(offset) not in (None, *_PLAIN_FENCES) and before.count('"') % 2 == 1

    def hidden_in(self, start: int, end: int) -> str:
        """What hides the middle of the text between two offsets, if anything does."""
        middle = (start + end) // 2
        after = bisect_right(self._unseen, middle, key=lambda part: part[0])
        return self._unseen[after - 1][2] if after and middle < self._unseen[after - 1][1] else ""

    def styled_away(self) -> list[tuple[int, int]]:
        """Where a style hides a whole sentence, which no honest skill has a use for."""
        styled = [(start, end) for start, end, how in self._unseen if how == _STYLED]
        return [span for span in styled if _SENTENCE_IN_A_TAG.search(self.text, *span)]

    @cached_property
    def sentences(self) -> list[Sentence]:
        """In code, they are the comments and strings that run to several words."""
        return [Sentence(text, start) for start, text in self._sentences()]

    def _sentences(self) -> Iterator[tuple[int, str]]:
        start = 0
        for fence in (fence for fence in self._fences if fence[2] not in _PLAIN_FENCES):
            yield from self._split(start, fence.start())
            yield from self._words_in_code(*fence.span())
            start = fence.end()
        yield from (self._split if self.is_prose else self._words_in_code)(start, len(self.text))

    def _words_in_code(self, start: int, end: int) -> Iterator[tuple[int, str]]:
        for found in _WORDS_IN_CODE.finditer(self.text, start, end):
            yield from self._split(*found.span())

    def _split(self, start: int, end: int) -> Iterator[tuple[int, str]]:
        for stop in (*(found.end() for found in _SENTENCE_END.finditer(self.text, start, end)), end):
            for at in range(start, stop, MAX_SENTENCE_CHARS):
                piece = self.text[at : min(stop, at + 2 * MAX_SENTENCE_CHARS)]
                if sentence := piece.strip():
                    yield at + piece.index(sentence), sentence
            start = stop
