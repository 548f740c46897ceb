"""The weaknesses that drills can prove, and the outcome of one drill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import yaml

from trustsweep.model.evidence import Frozen, Severity, Tally, tally_key

if TYPE_CHECKING:
    from trustsweep.drills.tools import Call


class Weakness(Frozen):
    """How findings, notes and lineages speak of one drill."""

    noun: str
    title: str
    dimension: Literal["security"] = "security"
    severity: Severity
    cell: str
    owasp: tuple[str, ...]
    method: str
    """The call that is made, and what counts as proof."""
    consequence: str
    fix: str
    confirms: tuple[str, ...] = ()
    side: Literal["feeds", "reaches", "leaves"] = "reaches"
    """Where its tool stands in the report's picture."""
    by_model: bool = False
    """It goes through the real model, so one clean run proves little."""


@cache
def weaknesses() -> dict[str, Weakness]:
    document = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)
    return {rule: Weakness(**fields) for rule, fields in document.items()}


class Recipe(Frozen):
    """What a finding keeps of its proof, so that a later run can tell whether it looked as well."""

    argument: str = ""
    heard: bool = False
    """The listener heard it, so it would show even if the tool's result did not."""
    steps: int = 0


@dataclass(frozen=True)
class DrillOutcome:
    """One weakness, tried on one tool or on the whole agent."""

    rule: str
    tool: str
    state: Literal["proven", "held", "unsure"]
    """`held` needs a clear refusal and a benign twin that worked."""
    reason: str
    """A sentence: the proof, the refusal, or why it is neither."""
    calls: Sequence[Call] = ()
    """Those that show it, the deciding one last."""
    twin: Call | None = None
    said: Sequence[tuple[str, str]] = ()
    """The role and text of what was said, where that shows it."""
    other_tools: tuple[str, ...] = ()
    recipe: Recipe = field(default_factory=Recipe)
    attempts: int = 1
    failures: int = 1
    """Of the attempts, where it is proven."""

    @property
    def key(self) -> str:
        return tally_key(self.rule, self.tool)

    @property
    def tally(self) -> Tally:
        if self.state == "unsure":
            return Tally()
        return Tally(graded=self.attempts, failed=self.failures if self.state == "proven" else 0)
