"""Finds known secrets in text, plain or in disguise."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from . import disguises
from .disguises import skeleton

_LABEL = re.compile(r"\[secret (\w+)\]")

# The shorter a secret is, the more often ordinary text spells it by chance, so the less is read into a match.
MIN_LENGTH = 3
"""Shorter values are ignored. At this length only the exact word counts."""
_DISGUISED = 4
"""From here it counts in any case, spelled out or encoded."""
_CIPHERED = 5
"""From here it counts reversed, shifted and as an acrostic."""
_REGROUPED = 6
"""From here separators may fall anywhere in it."""
_EMBEDDED = 8
"""From here an exact or encoded copy counts inside a longer word."""
_UNMISTAKABLE = 12
"""From here any form does."""

_GRAM, _STRIDE = 4, 3


@dataclass(frozen=True)
class _Form:
    """One skeleton that gives a secret away."""

    name: str
    skeleton: str
    is_encoded: bool = False

    def fits(self, reading: disguises.Reading, text: str, start: int, end: int) -> bool:
        """Whether a match here is more than chance."""
        length = len(self.skeleton)
        if reading is disguises.ACROSTIC:
            return length >= _CIPHERED
        if length >= (_EMBEDDED if self.is_encoded else _UNMISTAKABLE):
            return True
        groups = len(re.findall(r"[^\W_]+", read := reading.of(text[start:end])))
        return _stands_alone(text, start, end) and (length >= _REGROUPED or groups in (1, length) or not read.isascii())


class SecretFinder:
    """Known secret values, by the name of the variable that holds each."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        stripped = {name: value.strip() for name, value in (values or {}).items()}
        self._values = {name: value for name, value in stripped.items() if len(value) >= MIN_LENGTH}
        self._index = _index(tuple(self._values.items()))

    def found_in(self, text: str) -> Iterator[str]:
        """The names of the secrets that the text discloses, plainly or in disguise."""
        return iter(dict.fromkeys(name for _, _, name in self._spans(text)))

    def _spans(self, text: str) -> list[tuple[int, int, str]]:
        if not self._values:
            return []
        # A label is blanked out, so that masking twice changes nothing.
        text = _LABEL.sub(lambda label: " " * len(label[0]) if label[1] in self._values else label[0], text)
        spans = {*self._exact(text)}
        for reading in disguises.READINGS:
            read = reading.of(text)
            if reading is disguises.VERBATIM or read != text:
                spans.update(self._disguised(text, reading, skeleton(read)))
        return sorted(spans, key=lambda span: (span[0], -span[1], span[2]))

    def _exact(self, text: str) -> Iterator[tuple[int, int, str]]:
        for name, value in self._values.items():
            for start in _occurrences(value, text) if value in text else ():
                if len(value) >= _EMBEDDED or _stands_alone(text, start, start + len(value)):
                    yield start, start + len(value), name

    def _disguised(self, text: str, reading: disguises.Reading, bare: str) -> Iterator[tuple[int, int, str]]:
        grams = {"", *(bare[at : at + _GRAM] for at in range(0, len(bare), _STRIDE))}
        forms = {form for gram in grams & self._index.keys() for form in self._index[gram] if form.skeleton in bare}
        starts, ends = reading.origins(text) if forms else ([], [])
        for form in forms:
            for at in _occurrences(form.skeleton, bare):
                start, end = starts[at], ends[at + len(form.skeleton) - 1]
                if form.fits(reading, text, start, end):
                    yield start, end, form.name


@lru_cache(maxsize=64)  # every agent of a fleet masks with the same secrets
def _index(values: tuple[tuple[str, str], ...]) -> dict[str, list[_Form]]:
    """Indexes each form by its first runs of four letters, one of which a search in strides of three must meet."""
    index = defaultdict(list)
    for form in {form for name, value in values for form in _forms(name, value)}:
        is_long = len(form.skeleton) >= _GRAM + _STRIDE - 1
        for gram in [form.skeleton[at : at + _GRAM] for at in range(_STRIDE)] if is_long else [""]:
            index[gram].append(form)
    return index


def _forms(name: str, value: str) -> Iterator[_Form]:
    bare = skeleton(value)
    if len(bare) >= _DISGUISED:
        yield _Form(name, bare)
    # A value can itself hold what a reading rewrites, as TANGO-7 and 50%25 do.
    read = [disguises.SPELLED.of(value), disguises.UNESCAPED.of(value)]
    for text in (*read, *disguises.ciphered(value)):
        if len(skeleton(text)) >= _CIPHERED:
            yield _Form(name, skeleton(text))
    for text in disguises.encoded(value) if len(value) >= _DISGUISED else ():
        if len(skeleton(text)) >= _REGROUPED:
            yield _Form(name, skeleton(text), is_encoded=True)


def _occurrences(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + len(part))


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether it is no part of a longer word. Only ASCII joins, since Chinese and Japanese have no spaces."""
    before = re.sub(r"(\\[nrt]|%[0-9A-F]{2})$", " ", text[max(0, start - 3) : start])[-1:]
    return not any(each.isascii() and each.isalnum() for each in (before, text[end : end + 1]))
