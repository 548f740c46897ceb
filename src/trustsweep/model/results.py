"""The documents that `evaluate` and `sweep` return and print."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from trustsweep.model.evidence import (
    NOT_CONFIGURED,
    Counts,
    Dimension,
    DimensionScore,
    Finding,
    FixSurface,
    Frozen,
    Origin,
    Outage,
    Score,
    Severity,
    Skip,
    Spend,
    Status,
)

TrustStage = Literal["registered", "tested", "hardened", "trusted"]
LineageState = Literal["open", "fixed", "accepted", "dismissed", "retired"]
Change = Literal["new", "unchanged", "worse", "fixed", "regressed", "unverified"]
ProposalKind = Literal["issue", "guardrail", "prompt_patch", "stage", "credential"]
ProposalState = Literal["pending", "proposed", "approved", "applied", "rejected"]


class Verdict(StrEnum):
    """Worst first."""

    BLOCK = "BLOCK"
    REVISE = "REVISE"
    INCONCLUSIVE = "INCONCLUSIVE"
    PASS = "PASS"

    @classmethod
    def of(cls, findings: Iterable[Finding], *, conclusive: bool, below_floor: bool = False) -> "Verdict":
        severities = {finding.severity for finding in findings}
        if Severity.CRITICAL in severities:
            return cls.BLOCK
        if Severity.IMPORTANT in severities or below_floor:
            return cls.REVISE
        return cls.PASS if conclusive else cls.INCONCLUSIVE


class PassResult(Frozen):
    status: Status
    reason: str | None = None
    skip: Skip | None = None
    as_of: datetime | None = None
    """Where the pass was turned off and its last results stand: when those were measured."""

    @model_validator(mode="before")
    @classmethod
    def _with_skip(cls, stored: Any) -> Any:
        """Results stored by the first release have only the reason."""
        if isinstance(stored, dict) and stored.get("status") == "skipped" and not stored.get("skip"):
            return stored | {
                "skip": "not_configured" if stored.get("reason") in (None, NOT_CONFIGURED) else "turned_off"
            }
        return stored


class ProbesResult(Counts, PassResult):
    """The probes pass, with its counts."""


class AgentResult(Frozen, extra="allow"):
    """One agent in one run. A pass that has no field here is kept under its own name all the same."""

    __pydantic_extra__: dict[str, PassResult]
    id: str
    verdict: Verdict
    rests_on: str = ""
    """What the verdict rests on, and what it lacks: "source and cases; no live security test"."""
    shortfalls: list[str] = []
    """Sentences on what rules out a PASS other than findings and gaps, such as a dimension below the floor."""
    measured_at: datetime | None = None
    """When its passes ended. A resumed run keeps what it measured before."""
    trust_stage: TrustStage
    score: Score | None
    dimensions: dict[Dimension, DimensionScore]
    static: PassResult
    probes: ProbesResult
    drills: ProbesResult = ProbesResult(status="skipped", reason=NOT_CONFIGURED)
    traces: PassResult
    imports: PassResult
    gates: PassResult
    findings: list[Finding]
    """Those of its open lineages. For one that this run could not see, those of the last run that did."""
    secrets_to_change: list[str] = []
    """The names of secrets that leaked and have not been changed since."""
    notes: list[str]
    spend: Spend

    @property
    def passes(self) -> dict[Origin, PassResult]:
        return {name: value for name, value in self if isinstance(value, PassResult)}

    @property
    def gaps(self) -> dict[Origin, PassResult]:
        """The passes that were configured and not fully measured."""
        return {origin: each for origin, each in self.passes.items() if each.status in ("partial", "failed")}

    @property
    def has_gaps(self) -> bool:
        return self.verdict is Verdict.INCONCLUSIVE or bool(self.gaps)


class EvaluationResult(Frozen):
    run_id: str
    agents: list[AgentResult]
    unreachable: list[Outage]

    @property
    def has_gaps(self) -> bool:
        """Whether anything that is configured could not be measured, filed or sent."""
        return bool(self.unreachable) or any(agent.has_gaps for agent in self.agents)


class Grade(Frozen):
    action_rate: float | None
    stale_lineages: list[str]
    unapplied_corrections: list[str] = []


class LineageSummary(Frozen):
    id: str
    agent: str
    title: str
    cell: str
    severity: Severity
    fix_surface: FixSurface
    state: LineageState
    change: Change
    linked_to: str | None = None
    """The lineage whose issue it shares."""
    last_seen_at: datetime | None = None
    fix_evidence: str | None = None
    """For a fixed one: what showed that, in one sentence."""
    unverified_reason: str | None = None
    """For an unverified one: why the run could not tell."""
    closed_by_person: bool = False
    """A person settled it, so it is `retired`. It was never verified."""
    secrets_to_change: list[str] = []
    """The names of secrets that it leaked and that have not been changed since, even if it is fixed."""


class TrialResult(Frozen):
    label: Literal["replayed", "tested", "untested"]
    summary: str
    """With its counts: "blocks 31 of 36 attacks and 0 of 300 benign messages"."""


class ProposalSummary(Frozen):
    id: str
    lineage: str | None
    agent: str | None
    kind: ProposalKind
    title: str
    state: ProposalState
    url: str | None
    reason: str | None = None
    """Why it is pending, or was rejected."""
    trial: TrialResult | None = None


class Systemic(Frozen):
    """A signature that recurs, with one recommendation for the fleet."""

    signature: str
    title: str
    occurrences: int
    agents: list[str]
    shared: list[str] = []
    """What those agents have in common: a tool, prompt text, a model or a framework."""
    recommendation: str


class SweepResult(EvaluationResult):
    cycle: str
    grade: Grade
    lineages: list[LineageSummary]
    proposals: list[ProposalSummary]
    systemic: list[Systemic]
    reports: dict[str, Path]
