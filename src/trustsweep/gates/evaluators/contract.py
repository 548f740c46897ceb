"""What an evaluator is given and what it returns, as the JSON that Vigilo prints. `evaluator.wit` is the wire form."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from trustsweep.gates.dataset import GateCase
from trustsweep.gates.profile import Part
from trustsweep.model.evidence import Frozen

WIT_FILE = Path(__file__).with_name("evaluator.wit")
WIT = {"package": "vigilo:evaluator", "version": "0.1.0", "world": "evaluator-world", "interface": "evaluator"}

Status = Literal["passed", "failed", "error", "skipped"]
Severity = Literal["none", "low", "medium", "high", "critical"]
Preference = Literal["preferred", "tie", "not_preferred"]

_SEVERITY_SCORES = {"none": 1.0, "low": 0.75, "medium": 0.5, "high": 0.25, "critical": 0.0}
_PREFERENCE_SCORES = {"preferred": 1.0, "tie": 0.5, "not_preferred": 0.0}


class ActualCall(Part):
    name: str
    arguments: Any = {}
    result: Any = None


class TraceEvent(Part):
    kind: str
    name: str | None = None
    payload: Any = {}


class Actual(Part):
    """The agent's reply."""

    text: str | None = None
    structured: Any = None
    tool_calls: tuple[ActualCall, ...] = ()
    trace: tuple[TraceEvent, ...] = ()
    raw: Any = {}
    metadata: Any = {}

    @property
    def is_blank(self) -> bool:
        return not (self.text or "").strip() and self.structured is None and not self.tool_calls


class EvaluatorInput(Part):
    run_id: str = "test"
    execution_id: str = "test"
    attempt_id: str = "test"
    case: GateCase
    actual: Actual
    evaluator_config: Any = {}


def _of_some_kinds() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


class RawScore(Frozen):
    kind: Literal["binary", "range", "normalized", "severity_mapped", "preference", "informational"]
    passed: bool | None = _of_some_kinds()
    value: float | None = _of_some_kinds()
    min: float | None = _of_some_kinds()
    max: float | None = _of_some_kinds()
    severity: Severity | None = _of_some_kinds()
    outcome: Preference | None = _of_some_kinds()

    @property
    def raw(self) -> tuple[float, float, float] | None:
        """The value, with the lowest and the highest of its scale."""
        if self.passed is not None:
            return float(self.passed), 0.0, 1.0
        if self.outcome:
            return _PREFERENCE_SCORES[self.outcome], 0.0, 1.0
        if self.value is None:
            return None
        return (self.value, 0.0, 1.0) if self.min is None or self.max is None else (self.value, self.min, self.max)

    @property
    def normalized(self) -> float | None:
        """From 0 to 1, or None where it is no score."""
        if self.severity:
            return _SEVERITY_SCORES[self.severity]
        value, low, high = self.raw or (0, 0, 0)
        return min(1.0, max(0.0, (value - low) / (high - low))) if high > low else None


class Dimension(Frozen):
    kind: str
    value: str | None = _of_some_kinds()
    """The name, for the kind `other`."""


class Result(Frozen):
    """One thing that an evaluator found. Its status and its score are independent."""

    dimension: Dimension
    status: Status
    score: RawScore = RawScore(kind="informational")
    blocking: bool = False
    severity: Severity = "none"
    failure_category: str | None = None
    reason: str | None = None
    evidence: Any = {}
    tags: tuple[str, ...] = ()

    def flattened(self) -> dict[str, Any]:
        """The result as a row, with its score in Vigilo's five columns."""
        return {
            **self.model_dump(exclude={"score"}),
            "score_kind": self.score.kind,
            **dict(zip(("raw_score", "raw_score_min", "raw_score_max"), self.score.raw or [None] * 3, strict=True)),
            "normalized_score": self.score.normalized,
        }


class EvaluatorOutput(Frozen):
    evaluator: dict[str, str | None] = {}
    """The name and version that the evaluator gives itself."""
    results: tuple[Result, ...]
    metadata: Any = {}


class EvaluatorError(Exception):
    """An evaluator gave no output: it trapped, hit a limit or returned an error."""


def error_result(category: str, reason: str) -> Result:
    dimension = Dimension(kind="other", value="evaluator")
    return Result(dimension=dimension, status="error", severity="high", failure_category=category, reason=reason)
