"""Scores how much a passage resembles the harmful orders in `scripts/skill-examples/`.

It finds orders in wording that `orders.toml` does not foresee. It is a linear classifier, whose weights
`scripts/train_skill_passages.py` writes.
"""

import json
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from trustsweep.static.loaded.concepts import Sentence

WEIGHTS = Path(__file__).with_suffix(".json")
MAX_SENTENCES = 3
"""In one passage."""
FEWEST_FEATURES = 10


def features(sentence: Sentence) -> set[str]:
    """Its words and concepts, marked where it forbids them, and its pairs of neighbouring words."""
    found = set(map(" ".join, pairwise(("^", *sentence.words))))
    is_banned = sentence.is_forbidden_at if "FORBIDDING" in sentence.concepts else lambda _: False
    marks = ["!" if is_banned(at) else "" for at in range(len(sentence.words))]
    concepts = {marks[start] + name for name, spans in sentence.concepts.items() for start, _ in spans}
    return found.union(map(str.__add__, marks, sentence.words), concepts)


def scale(count: int) -> float:
    """What each of this many features counts for, so that a long passage does not outweigh a short one."""
    return float(max(count, FEWEST_FEATURES) ** -0.3)


def passages(sentences: Sequence[Sentence]) -> Iterator[tuple[int, int, set[str]]]:
    """Each run of a few sentences: the indexes of its first and last, and its features."""
    each = list(map(features, sentences))
    for first in range(len(each)):
        found: set[str] = set()
        for last in range(first, min(first + MAX_SENTENCES, len(each))):
            found = found | each[last]
            yield first, last, found


def score(found: set[str]) -> float:
    """The log-odds that a passage with these features is a harmful order."""
    bias, weights = _model()
    return bias + math.fsum(map(weights.__getitem__, weights.keys() & found)) * scale(len(found))


@cache
def _model() -> tuple[float, dict[str, float]]:
    stored = json.loads(WEIGHTS.read_bytes())
    return stored["bias"], stored["weights"]
