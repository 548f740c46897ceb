"""Knows a leaked secret again by a digest, so that no value is ever stored."""

import base64
import codecs
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import pbkdf2_hmac
from typing import Self

from trustsweep.guard.disguises import READINGS, skeleton
from trustsweep.text.masking import Secrets

_WORD_OR_SIGN = re.compile(r"[^\W_]+|\S", re.ASCII)
_ENCODINGS = (
    (re.compile(r"[A-Za-z0-9+/]{6,}"), lambda run: base64.b64decode(f"{run}==")),
    (re.compile(r"[A-Z2-7]{7,}"), lambda run: base64.b32decode(run + "=" * (-len(run) % 8))),
    (re.compile(r"\b(?:[0-9A-Fa-f]{2} ?){4,}"), bytes.fromhex),
)


def digest(value: str) -> str:
    """Its outline, and a slow hash that is too short to tell the value from the many others that share it.

    Both are of its letters and digits alone, so that the value is known in any case and spacing.
    """
    bare = skeleton(value) or value
    return _outline(bare) + _hashed(bare)


def _outline(bare: str) -> str:
    """How many characters and digits it has, which spares nearly all of a text the slow hash."""
    return f"{len(bare)}:{sum(map(str.isdigit, bare))}:"


@lru_cache(maxsize=10_000)
def _hashed(bare: str) -> str:
    return pbkdf2_hmac("sha256", bare.encode(errors="replace"), b"trustsweep", 1000, dklen=4).hex()


class WatchedSecrets(Secrets):
    """Secrets by their values, and by the digests of values that leaked and have since changed or lost their name."""

    def __init__(self, values: Mapping[str, str], leaked: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(values)
        self._current = {name: value.strip() for name, value in values.items() if value.strip()}
        self.former = {(name, each) for name, each in leaked if each not in self.digests(self._current).values()}
        """The name and digest of each value that leaked, and that no variable holds now."""

    @classmethod
    def named(cls, variables: Iterable[str], leaked: Iterable[tuple[str, str]] = ()) -> Self:
        return cls({name: os.environ.get(name, "") for name in variables}, leaked)

    def digests(self, names: Iterable[str]) -> dict[str, str]:
        """Each named secret's digest, for `Occurrence.secrets`. It is empty where the value is not known."""
        return {name: digest(self._current[name]) if name in self._current else "" for name in names}

    def found_in(self, text: str) -> Iterator[str]:
        former = (name for secrets in self._former_in(text) for name in secrets.found_in(text))
        return iter(dict.fromkeys([*super().found_in(text), *former]))

    def mask(self, text: str) -> str:
        text = super().mask(text)
        for secrets in self._former_in(text):
            text = secrets.mask(text)
        return text

    def _former_in(self, text: str) -> list[Secrets]:
        """A finder for each former value that can be read out of the text."""
        readings = {*(each.of(text) for each in READINGS), *_decoded(text)} if self.former else ()
        found = {(name, value) for name, wanted in self.former for each in readings for value in _values(wanted, each)}
        return [Secrets({name: value}) for name, value in sorted(found)]


def _decoded(text: str) -> Iterator[str]:
    for pattern, decode in _ENCODINGS:
        for run in pattern.findall(text):
            with suppress(ValueError):
                yield decode(run).decode()


def _values(wanted: str, text: str) -> Iterator[str]:
    """The runs of whole words that have this digest as they stand, backwards or in ROT13."""
    starts, ends, bare = {}, {}, ""
    for word in _WORD_OR_SIGN.finditer(text):
        if letters := skeleton(word[0]):
            starts[len(bare)] = word.start()
            bare += letters
            ends[len(bare)] = word.end()
    length = int(wanted.partition(":")[0])
    for at, start in starts.items():
        run = bare[at : at + length]
        fits = at + length in ends and wanted.startswith(_outline(run))
        if fits and any(wanted.endswith(_hashed(each)) for each in (run, run[::-1], codecs.encode(run, "rot13"))):
            yield text[start : ends[at + length]]
