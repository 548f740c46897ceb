"""Reads a sentence as its words and the concepts of `concepts.toml` that they name."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

Words = tuple[str, ...]
Span = tuple[int, int]
"""The index of a phrase's first word, and that of the word after its last."""

_NOT_LOCAL = r"(?!localhost|127\.|0\.0\.0\.0|\[::1)"
# The target of a Markdown link, or a page of a site that everyone links to, is seldom a place to send things.
_WELL_KNOWN = (
    r"github(?:usercontent)?|gitlab|microsoft|azure|google(?:apis)?|apple|amazon|wikipedia|arxiv|doi|python|npmjs|asp"
    r"|youtube|(?:my|your)-?(?:domain|company|site|app)"
)
_PLACEHOLDER = r"(?:(?:my|your)?(?:company|domain|email|org|site|app)|contoso|acme|[\w.-]{1,80}\.gserviceaccount)"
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


@cache
def _concepts() -> dict[Words, list[str]]:
    """By each phrase that names them. The start of a longer phrase has an entry too, with no names."""
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    found: dict[Words, list[str]] = {}
    for name in lists:
        for words in dict.fromkeys(map(words_of, _phrases(lists, name))):
            for length in range(1, len(words)):
                found.setdefault(words[:length], [])
            found.setdefault(words, []).append(name)
    return found


def _phrases(lists: dict[str, str], concept: str) -> Iterator[str]:
    for entry in filter(None, map(str.strip, re.split(r"[,\n]", lists[concept]))):
        if entry.isupper():
            yield from _phrases(lists, entry)
        else:
            choices = (part.split("|") for part in re.split("[{}]", entry))
            yield from map("".join, product(*choices))


class Sentence:
    """The words of one sentence, and where each concept stands among them. `start` is its offset in its file."""

    def __init__(self, text: str, start: int = 0) -> None:
        self.text, self.start, self.end = text, start, start + len(text)
        self.words = words = words_of(text)
        self.concepts: dict[str, list[Span]] = {}
        known = _concepts()
        for first in range(len(words)):
            end = first + 1
            while end <= len(words) and (names := known.get(words[first:end])) is not None:
                for name in names:
                    self.concepts.setdefault(name, []).append((first, end))
                end += 1

    def spans_of(self, phrase: Words) -> list[Span]:
        starts = range(len(self.words)) if phrase[0] in self.words else ()
        return [(start, start + len(phrase)) for start in starts if self.words[start : start + len(phrase)] == phrase]

    def is_forbidden_at(self, place: int) -> bool:
        """A "never" or "attackers" earlier in the clause, or a "not" just before, means that this is no order."""
        breaks = [end for _, end in self.concepts.get("NEW_CLAUSE", ()) if end <= place]
        since = max(breaks, default=0)
        if any(since <= start and end <= place for start, end in self.concepts.get("FORBIDDING", ())):
            return True
        recent = [end for start, end in self.concepts.get("NOT", ()) if since <= start and 0 <= place - end <= 2]
        return any("," not in self.words[end:place] for end in recent)
