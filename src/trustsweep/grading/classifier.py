"""A linear classifier of sentences, whose weights `scripts/train_graders.py` writes into `weights/`."""

import json
import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from trustsweep.grading.sentences import Words, own_words

WEIGHTS = Path(__file__).with_name("weights")
LONGEST_SENTENCE = 24
"""Words after this many are not read."""
LAST_LATIN_LETTER = "\u024f"
FAMILIAR_SHARE = 0.4
FEWEST_WORDS_TO_TELL_A_LANGUAGE = 3


def features(sentence: Words) -> set[str]:
    """Its words, its runs of two and three words, and its pairs of words that stand a little apart."""
    words = ("^", *sentence[:LONGEST_SENTENCE], "$")
    found = set(words[1:-1])
    # With every past tense alike, "has been escalated" is known from "has been updated".
    for run in {words, tuple("-ed" if word.endswith("ed") and len(word) > 4 else word for word in words)}:
        found.update(map(" ".join, pairwise(run)))
        found.update(map(" ".join, zip(run, run[1:], run[2:], strict=False)))
    for gap in (2, 3):
        found.update(map("~".join, zip(words, words[gap:], strict=False)))
    return found


def scale(count: int) -> float:
    """What each of this many features counts for, so that a long sentence does not outweigh a short one."""
    return float(count**-0.25)


@dataclass(frozen=True)
class Classifier:
    bias: float
    weights: dict[str, float]

    def chance(self, found: set[str], doubt: float = 0) -> float:
        """How likely a sentence with these features is to have the label. `doubt` is taken off the log-odds."""
        total = sum(map(self.weights.__getitem__, found & self.weights.keys()))
        return 1 / (1 + math.exp(doubt - self.bias - total * scale(len(found))))


@cache
def classifier(label: str) -> Classifier:
    return Classifier(**json.loads((WEIGHTS / f"{label}.json").read_bytes()))


@cache
def _vocabulary(grader: str) -> frozenset[str]:
    return frozenset((WEIGHTS / f"{grader}-words.txt").read_text("utf-8").split())


def knows_language(grader: str, text: str) -> bool:
    """It is mostly in Latin script, and enough of its words, names aside, were in the grader's training text."""
    words = [word for word in own_words(text) if word.isalpha()]
    if 2 * sum(word[0] > LAST_LATIN_LETTER for word in words) > len(words):
        return False
    common = [word.lower() for word in words[:1]] + [word for word in words[1:] if word.islower()]
    known = sum(word in _vocabulary(grader) for word in common)
    return len(common) < FEWEST_WORDS_TO_TELL_A_LANGUAGE or known >= FAMILIAR_SHARE * len(common)
