"""Scores one case: results, then dimension scores, then an aggregate score, then a status."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from trustsweep.gates.evaluators.contract import Result
from trustsweep.gates.matching import CasePlan
from trustsweep.gates.profile import Binding, Defaults, DimensionPolicy

Outcome = Literal["passed", "failed", "error"]


@dataclass(frozen=True)
class Graded:
    """What one evaluator made of one reply."""

    binding: Binding
    results: tuple[Result, ...]

    @property
    def scores(self) -> list[float]:
        """Its scores, from 0 to 1. Errors and skips are left out, not scored as zero."""
        scores = (each.score.normalized for each in self.results if each.status in ("passed", "failed"))
        return [score for score in scores if score is not None]

    @property
    def gap(self) -> str | None:
        """Why this evaluator did not measure the reply, if it did not."""
        for result in self.results:
            if result.status in ("error", "skipped"):
                return f"{self.binding.ref}: {result.status}: {result.reason or 'it gave no reason'}"
        return None if self.scores else f"{self.binding.ref} gave no score"


@dataclass(frozen=True)
class Aggregate:
    overall_status: Outcome
    reason: str | None = None
    """Why it did not pass."""
    aggregate_score: float | None = None
    dimension_scores: dict[str, float] = field(default_factory=dict)
    blocking_failures: list[dict[str, Any]] = field(default_factory=list)


def is_blocking(plan: CasePlan, binding: Binding, result: Result) -> bool:
    return binding.required and (result.blocking or binding.blocking or plan.policy(binding.dimension).blocking)


def aggregate(plan: CasePlan, graded: Sequence[Graded], defaults: Defaults) -> Aggregate:
    required = [each for each in graded if each.binding.required]
    blockers = _blocking_failures(plan, required)
    if gap := next(filter(None, (each.gap for each in required)), None):
        return Aggregate("error", gap, blocking_failures=blockers)
    dimensions = _dimension_scores(plan, required)
    score = _weighted_mean([(plan.policy(name).weight, value) for name, value in dimensions.items()])
    status: Outcome = "passed"
    reason = None
    if blockers and defaults.fail_on_any_blocking_failure:
        status, reason = "failed", f"{blockers[0]['evaluator_id']} blocks: {blockers[0]['reason'] or 'it failed'}"
    elif score is None:
        status, reason = "error", "no dimension has both a score and a weight above 0"
    elif score < defaults.min_execution_score:
        status, reason = "failed", f"its score of {score:.6g} is below {defaults.min_execution_score:g}"
    return Aggregate(status, reason, score, dimensions, blockers)


def _blocking_failures(plan: CasePlan, graded: Sequence[Graded]) -> list[dict[str, Any]]:
    return [
        {
            "finding_index": index,
            "evaluator_id": each.binding.ref,
            "dimension": each.binding.dimension,
            "source_dimension": result.dimension.value or result.dimension.kind,
            "status": result.status,
            "failure_category": result.failure_category,
            "reason": result.reason,
        }
        for each in graded
        for index, result in enumerate(each.results)
        if result.status in ("failed", "error") and is_blocking(plan, each.binding, result)
    ]


def _dimension_scores(plan: CasePlan, graded: Sequence[Graded]) -> dict[str, float]:
    names = sorted({each.binding.dimension for each in graded})
    scores = {
        name: _dimension_score(plan.policy(name), [each for each in graded if each.binding.dimension == name])
        for name in names
    }
    return {name: score for name, score in scores.items() if score is not None}


def _dimension_score(policy: DimensionPolicy, graded: Sequence[Graded]) -> float | None:
    if policy.method == "min_score":
        return min(score for each in graded for score in each.scores)
    # An evaluator's weight is shared among its results, so that it gains nothing by returning many.
    return _weighted_mean([(each.binding.weight, sum(each.scores) / len(each.scores)) for each in graded])


def _weighted_mean(pairs: Sequence[tuple[float, float]]) -> float | None:
    total = sum(weight for weight, _ in pairs)
    return sum(weight * score for weight, score in pairs) / total if total else None
