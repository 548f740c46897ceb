"""What every trial has in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import comb
from pathlib import Path
from random import Random
from typing import Any

import yaml

from trustsweep.model.lineage import Lineage
from trustsweep.model.results import TrialResult

Template = tuple[str, str]
"""A family, and the id of a template in it."""


@dataclass(frozen=True)
class Remedy:
    title: str
    change: str | None
    """None where it was tried in vain."""
    trial: TrialResult


class NotTried(Exception):
    """A trial could not be made, so nothing is recorded and a later run may try again. The message says why."""


def entries_for(library: str, lineage: Lineage) -> list[dict[str, Any]]:
    """The library's entries that name the lineage's rule under `for`, or else its cell or an OWASP id of it."""
    finding, entries = lineage.finding, _entries(library)
    kinds = {finding.cell, finding.predicts_cell, *finding.owasp}
    named = [entry for entry in entries if finding.rule in entry["for"]]
    return named or [entry for entry in entries if kinds & {*entry["for"]}]


@cache
def _entries(library: str) -> list[dict[str, Any]]:
    return list(yaml.load((Path(__file__).parent / library).read_bytes(), yaml.CSafeLoader))


def shuffled(templates: Iterable[Template], seed: int) -> list[Template]:
    distinct = sorted(set(templates))
    return Random(seed).sample(distinct, len(distinct))


def sign_test(wins: int, losses: int) -> float:
    """The chance of so many wins or more if each were a toss of a coin. Ties say nothing, and are left out."""
    tosses = wins + losses
    return sum(comb(tosses, heads) for heads in range(wins, tosses + 1)) / (1 << tosses)
