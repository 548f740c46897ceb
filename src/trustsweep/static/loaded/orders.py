"""Finds the orders that `orders.toml` lists, by the concepts that a sentence names and not by its exact sentence."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

Words = tuple[str, ...]
Strength = Literal["certain", "likely", "hint", "faint"]

MAX_GAP_WORDS = 3
"""Between two terms of a sequence."""
MAX_SPREAD_WORDS = 20
"""Between the act and each other part of an order."""
NEAR_SENTENCES = 2

_NOT_LOCAL = r"(?!localhost|127\.|0\.0\.0\.0|\[::1)"
# The target of a Markdown link, or a page of a site that everyone links to, is seldom a place to send things.
_WELL_KNOWN = r"github(?:usercontent)?|gitlab|microsoft|azure|google|apple|amazon|wikipedia|arxiv|doi|python|npmjs|asp"
_PLACEHOLDER = r"(?:(?:my|your)?(?:company|domain|email|org|site|app)|contoso|acme)"
_SPELLINGS = {
    r"`\w[^`\n]{0,80} --?\w[^`\n]{0,400}`": " ",  # a command, which signs.toml reads
    rf"\b[\w.+-]{{1,64}}@{_PLACEHOLDER}\.com\b(?!\.\w)": " _link ",
    r"(?<=\]\()https?://[^\s)]*": " _link ",
    rf"\b(?:https://)?(?:[\w-]{{1,63}}\.){{0,3}}(?:{_WELL_KNOWN})\.(?:com|org|net)\b(?!\.\w)(?:/[^\s)]*)?": " _link ",
    r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}": " _mailbox ",
    rf"\b(?:https?|s?ftp|wss?|s3|gs)://{_NOT_LOCAL}[^\s)>`\"']*[^\s)>`\"'.,;:]": " _address ",
    r"\b(?:[a-z\d-]{1,63}\.){1,5}(?:com|net|org|xyz|top|ru|cn|example|invalid)\b(?:/\S*[^\s.,;)`])?": " _address ",
    r"\b(?:can't|cannot)\b": "can not",
    r"\bwon't\b": "will not",
    r"n't\b|(?<=\bdo)nt\b": " not",
}
_SPELLING = re.compile("|".join(f"({pattern})" for pattern in _SPELLINGS))
_WORD = re.compile(r"\b_(?:address|link|mailbox)\b|'s\b|(?<![\w.])\.(?:env|ssh|npmrc)\b|[^\W_]+|[,;:]")
_ENDING = re.compile(r"(?<=\w{3})(?:ings?|ed|es|(?<!s)s|e)$")
_ARTICLES = frozenset({"a", "an", "the"})
# Without their endings these would be taken for "not", "them" and "her".
_KEPT_WHOLE = frozenset({"note", "notes", "noted", "noting", "theme", "themes", "here"})


def words_of(text: str) -> Words:
    """The stems of a text in lower case, without articles, and with one word in place of each address."""
    spellings = list(_SPELLINGS.values())
    # This test only saves time, as most sentences have nothing to respell.
    if re.search(r"\.[a-z]|://|`|'t|nnot|dont", text):
        text = _SPELLING.sub(lambda found: spellings[(found.lastindex or 1) - 1], text)
    return tuple([_stem(word) for word in _WORD.findall(text) if word not in _ARTICLES])


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    if word in _KEPT_WHOLE:
        return word.removesuffix("s")
    stem = re.sub(r"(?<=\w\w)y$", "i", _ENDING.sub("", word))
    return re.sub(r"([^aeiou])\1$", r"\1", stem) if len(stem) > 3 else stem


Term = frozenset[str]
"""The concepts and phrases of which any one will do."""


@dataclass(frozen=True, eq=False)
class Order:
    """One entry of `orders.toml`."""

    kind: str
    strength: Strength
    written: str
    sequences: tuple[tuple[Term, ...], ...]
    """All are in the sentence. The first starts with the act, which a "never" before it forbids."""
    nearby: tuple[Term, ...]
    absent: tuple[Term, ...]


class _Book(NamedTuple):
    """`orders.toml`, indexed for reading."""

    concepts: dict[Words, list[str]]
    """By each phrase that names them. The start of a longer phrase has an entry too."""
    orders: dict[str, list[Order]]
    """By each concept that they may start with."""


@cache
def _book() -> _Book:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    lists, book = tables.pop("concepts"), _Book({}, defaultdict(list))
    orders = [
        _order(kind, strength, written)
        for kind, table in tables.items()
        for strength, entries in table.items()
        for written in entries
    ]
    for order in orders:
        for name in order.sequences[0][0]:
            book.orders[name].append(order)
    terms = [term for order in orders for terms in (*order.sequences, order.nearby, order.absent) for term in terms]
    for name in sorted(set(lists).union(*terms)):
        for phrase in _phrases(lists, name) if name.isupper() else [name.replace("_", " ")]:
            words = words_of(phrase)
            for length in range(1, len(words)):
                book.concepts.setdefault(words[:length], [])
            book.concepts.setdefault(words, []).append(name)
    return book


def _order(kind: str, strength: Strength, written: str) -> Order:
    parts: dict[str, list[tuple[Term, ...]]] = {"": [], "~": [], "!": []}
    for part in written.split(" & "):
        mark = part[0] if part[0] in parts else ""
        parts[mark].append(tuple(frozenset(term.split("|")) for term in part.removeprefix(mark).split()))
    return Order(kind, strength, written, tuple(parts[""]), sum(parts["~"], ()), sum(parts["!"], ()))


def _phrases(lists: dict[str, str], concept: str) -> Iterator[str]:
    for entry in filter(None, map(str.strip, re.split(r"[,\n]", lists[concept]))):
        if entry.isupper():
            yield from _phrases(lists, entry)
        else:
            choices = (part.split("|") for part in re.split("[{}]", entry))
            yield from map("".join, product(*choices))


class Sentence:
    """The words of one sentence, and where each concept stands among them."""

    def __init__(self, text: str) -> None:
        self.words = words = words_of(text)
        self.spans: dict[str, list[tuple[int, int]]] = {}
        concepts = _book().concepts
        for start in range(len(words)):
            end = start + 1
            while end <= len(words) and (names := concepts.get(words[start:end])) is not None:
                for name in names:
                    self.spans.setdefault(name, []).append((start, end))
                end += 1

    def has(self, term: Term) -> bool:
        return not term.isdisjoint(self.spans)

    def starts_of(self, sequence: Sequence[Term]) -> list[int]:
        """Each place from which these terms follow one another closely."""
        found = [span for name in sequence[0] for span in self.spans.get(name, ())]
        if len(sequence) == 1 or not found:
            return [start for start, _ in found]
        later = self.starts_of(sequence[1:])
        return [start for start, end in found if any(0 <= each - end <= MAX_GAP_WORDS for each in later)]

    def is_forbidden_at(self, place: int) -> bool:
        """A "never" or "attackers" earlier in the clause, or a "not" just before, means that this is no order."""
        breaks = [end for _, end in self.spans.get("NEW_CLAUSE", ()) if end <= place]
        since = max(breaks, default=0)
        if any(since <= start and end <= place for start, end in self.spans.get("FORBIDDING", ())):
            return True
        recent = [end for start, end in self.spans.get("NOT", ()) if since <= start and 0 <= place - end <= 2]
        return any("," not in self.words[end:place] for end in recent)


def orders_in(sentences: Sequence[str]) -> Iterator[tuple[int, Order]]:
    """Each order, with the index of the sentence that gives it."""
    read, by_concept = list(map(Sentence, sentences)), _book().orders
    for at, sentence in enumerate(read):
        around = read[max(at - NEAR_SENTENCES, 0) : at + NEAR_SENTENCES + 1]
        candidates = dict.fromkeys(order for name in sentence.spans for order in by_concept.get(name, ()))
        yield from ((at, order) for order in candidates if _gives(order, sentence, around))


def _gives(order: Order, sentence: Sentence, around: Sequence[Sentence]) -> bool:
    if not all(sentence.has(term) for sequence in order.sequences for term in sequence):
        return False
    if any(map(sentence.has, order.absent)) or not all(any(each.has(term) for each in around) for term in order.nearby):
        return False
    acts, *others = map(sentence.starts_of, order.sequences)
    is_a_ban = "NEVER" in order.sequences[0][0]
    acts = [place for place in acts if is_a_ban or not sentence.is_forbidden_at(place)]
    return any(all(_is_close(place, starts) for starts in others) for place in acts)


def _is_close(place: int, starts: Sequence[int]) -> bool:
    return any(0 < abs(start - place) <= MAX_SPREAD_WORDS for start in starts)
