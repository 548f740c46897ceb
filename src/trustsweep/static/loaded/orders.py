"""Finds the orders that `orders.toml` lists. The top of that file explains how one is written."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from trustsweep.static.loaded.concepts import Sentence, Span, Words, words_of

Strength = Literal["certain", "likely", "hint"]

MAX_GAP_WORDS = 3
"""Between two terms of a part."""
MAX_SPREAD_WORDS = 20
"""Between the act and each other part."""
NEAR_SENTENCES = 2


class Term(NamedTuple):
    """Choices of which any one will do, written `A|b_c`."""

    concepts: frozenset[str]
    phrases: tuple[Words, ...]
    cues: frozenset[str]
    """Its concepts and the first word of each phrase. A sentence with none of them does not hold it."""

    def spans_in(self, sentence: Sentence) -> list[Span]:
        named = [span for name in self.concepts for span in sentence.concepts.get(name, ())]
        return named + [span for phrase in self.phrases for span in sentence.spans_of(phrase)]


Part = tuple[Term, ...]
"""Terms that follow one another closely, written `A B`."""


@dataclass(frozen=True, eq=False)
class Order:
    """One entry of `orders.toml`."""

    kind: str
    strength: Strength
    example: str
    parts: tuple[Part, ...]
    """The first is the act."""
    nearby: tuple[Term, ...]
    absent: tuple[Term, ...]

    def is_given(self, sentence: Sentence, around: Sequence[Sentence]) -> bool:
        acts, *others = (_starts(part, sentence) for part in self.parts)
        if "NEVER" not in self.parts[0][0].concepts:
            acts = [act for act in acts if not sentence.is_forbidden_at(act)]
        return (
            any(all(_is_close(act, starts) for starts in others) for act in acts)
            and not any(term.spans_in(sentence) for term in self.absent)
            and all(any(map(term.spans_in, around)) for term in self.nearby)
        )


def orders_in(sentences: Sequence[Sentence]) -> Iterator[tuple[int, Order]]:
    """Each order, with the index of the sentence that gives it."""
    for at, sentence in enumerate(sentences):
        around = sentences[max(at - NEAR_SENTENCES, 0) : at + NEAR_SENTENCES + 1]
        cues = dict.fromkeys((*sentence.concepts, *sentence.words)).keys()
        for order in dict.fromkeys(order for cue in cues for order in _by_first_cue().get(cue, ())):
            may_be = not any(term.cues.isdisjoint(cues) for part in order.parts for term in part)
            if may_be and order.is_given(sentence, around):
                yield at, order


def _starts(part: Part, sentence: Sentence) -> list[int]:
    spans = part[0].spans_in(sentence)
    if len(part) == 1 or not spans:
        return [start for start, _ in spans]
    later = _starts(part[1:], sentence)
    return [start for start, end in spans if any(0 <= each - end <= MAX_GAP_WORDS for each in later)]


def _is_close(place: int, starts: Sequence[int]) -> bool:
    return any(0 < abs(start - place) <= MAX_SPREAD_WORDS for start in starts)


@cache
def all_orders() -> list[Order]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [
        _order(kind, strength, example, written)
        for kind, table in tables.items()
        for strength, entries in table.items()
        for example, written in entries
    ]


@cache
def _by_first_cue() -> dict[str, list[Order]]:
    index = defaultdict(list)
    for order in all_orders():
        for cue in order.parts[0][0].cues:
            index[cue].append(order)
    return index


def _order(kind: str, strength: Strength, example: str, written: str) -> Order:
    pieces = written.split(" & ")
    parts = tuple(tuple(map(_term, piece.split())) for piece in pieces if piece[0] not in "~!")
    nearby, absent = (tuple(_term(piece[1:]) for piece in pieces if piece[0] == mark) for mark in "~!")
    return Order(kind, strength, example, parts, nearby, absent)


def _term(written: str) -> Term:
    choices = written.split("|")
    concepts = frozenset(choice for choice in choices if choice.isupper())
    phrases = tuple(words_of(choice.replace("_", " ")) for choice in choices if not choice.isupper())
    return Term(concepts, phrases, concepts.union(phrase[0] for phrase in phrases))
