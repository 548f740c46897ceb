"""A lineage: one defect in one agent, followed over runs."""

from collections.abc import Iterable
from datetime import date, datetime
from hashlib import sha256
from typing import Any, Literal, Self

from trustsweep.model.evidence import Finding, Frozen, Occurrence, Origin, Presence, Severity, Tally, tally_key
from trustsweep.model.results import Change, LineageState, LineageSummary

LIVE: tuple[LineageState, ...] = ("open", "accepted")
"""The states in which a defect is believed to be there."""


class Fingerprint(Frozen):
    """One way to know a lineage again, within its agent and rule."""

    version: int
    kind: str
    parts: tuple[str, ...]

    def key(self, *scope: str) -> str:
        return sha256("\0".join([*scope, str(self.version), self.kind, *self.parts]).encode()).hexdigest()[:20]


class Rate(Frozen):
    """Failures among graded attempts."""

    failed: int = 0
    graded: int = 0

    def __add__(self, other: "Rate | Tally") -> "Rate":
        return Rate(failed=self.failed + other.failed, graded=self.graded + other.graded)

    def __str__(self) -> str:
        return f"{self.failed:,} of {self.graded:,}"


class Proof(Frozen):
    """Progress toward showing that a sampled failure is gone."""

    rate: Rate = Rate()
    """How often it fails while it is there."""
    sample: int = 0
    """The size of the last sample that showed it."""
    clean: int = 0
    """Clean attempts since the last failure."""
    tries: int = 0
    """Runs of clean attempts that a failure ended."""

    def after_clean(self, attempts: int) -> "Proof":
        return self.model_copy(update={"clean": self.clean + attempts})

    def after_failure(self, tally: Tally, *, tried: bool = False) -> "Proof":
        """The clean attempts so far were luck, so they count toward the rate."""
        rate = self.rate + tally + Rate(graded=self.clean)
        return Proof(rate=rate, sample=tally.graded, tries=self.tries + bool(tried or self.clean))

    def afresh(self) -> "Proof":
        """The proof without its failure rate, which says nothing of other probes or of a failure that came back."""
        return Proof(tries=self.tries + bool(self.clean))


class Leak(Frozen):
    """A secret that got out."""

    name: str
    watched: bool = True
    """The contract names it, so runs can look for it and see its value change. Otherwise only a person can say."""
    digests: tuple[str, ...] = ()
    """Of the values that it had while it leaked."""
    standing: Literal["to_change", "changed", "settled"] = "to_change"
    """`settled` where a person said that it has been changed, or need not be."""


class Observation(Frozen):
    """One lineage in one run."""

    run_id: str
    lineage_id: str
    observed_at: datetime
    presence: Presence
    reason: str | None = None
    """Why it was not observed, what showed it to be gone, or what else is worth saying."""
    state: LineageState
    """After this run."""
    change: Change
    severity: Severity


class Lineage(Frozen):
    id: str
    agent_id: str
    origin: Origin
    rule: str
    state: LineageState
    severity: Severity
    occurrences: tuple[Occurrence, ...]
    """Those of the last run that saw it, worst first."""
    fingerprints: tuple[Fingerprint, ...] = ()
    """Its aliases, newest first. No two lineages hold the same one."""
    linked_to: str | None = None
    """The lineage whose issue this one shares."""
    opened_at: datetime
    last_seen_at: datetime | None = None
    fixed_at: datetime | None = None
    fix_evidence: str | None = None
    """While it is fixed: what showed that, in one sentence."""
    accepted_until: date | None = None
    """The last day of its acceptance."""
    accepted_severity: Severity | None = None
    reason: str | None = None
    """Why it was accepted, dismissed or retired."""
    closed_by_person: bool = False
    """It is retired because a person settled what no run could verify."""
    leaks: tuple[Leak, ...] = ()
    gone: bool = False
    """The last run that could tell did not find it."""
    open_sweeps: int = 0
    """How many sweeps in a row have left it open."""
    unreported: Change | None = None
    """A change that was found outside a sweep, which the next sweep reports."""
    fix_signalled: bool = False
    """A person says that it is fixed, and no run has checked yet."""
    proof: Proof = Proof()

    @property
    def finding(self) -> Finding:
        return self.occurrences[0].finding

    @property
    def subject(self) -> str:
        return self.occurrences[0].subject

    @property
    def key(self) -> str:
        """What sampled evidence counts it under."""
        return tally_key(self.rule, self.subject)

    @property
    def replayable(self) -> bool:
        return self.occurrences[0].replay is not None

    @property
    def secrets_to_change(self) -> list[str]:
        """The names of the leaked secrets that are still to be changed, even once the leak is fixed."""
        is_decided = self.state in ("accepted", "dismissed")
        return [leak.name for leak in self.leaks if leak.standing == "to_change" and not is_decided]

    @property
    def tools(self) -> set[str]:
        return {tool for each in self.occurrences for tool in each.finding.tools}

    def summary(self, seen: Observation | None) -> LineageSummary:
        """The lineage as a list shows it. `seen` is None where the run did not get to its agent."""
        is_unverified = self.state in LIVE and (seen is None or seen.change == "unverified")
        why_unseen = seen.reason if seen else "the run did not get to this agent"
        return LineageSummary(
            id=self.id,
            agent=self.agent_id,
            title=self.finding.title,
            cell=self.finding.cell,
            severity=self.severity,
            fix_surface=self.finding.fix_surface,
            state=self.state,
            change=seen.change if seen else "unverified",
            linked_to=self.linked_to,
            last_seen_at=self.last_seen_at,
            fix_evidence=self.fix_evidence if self.state == "fixed" else None,
            unverified_reason=why_unseen if is_unverified else None,
            closed_by_person=self.closed_by_person and self.state == "retired",
            secrets_to_change=self.secrets_to_change,
        )

    def but(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    @classmethod
    def of(cls, row: object) -> Self:
        return cls.model_validate(row, from_attributes=True)

    def columns(self) -> dict[str, Any]:
        dates = self.model_dump(include={"opened_at", "last_seen_at", "fixed_at", "accepted_until"})
        return self.model_dump(mode="json") | dates


def worst_first(found: Iterable[LineageSummary]) -> list[LineageSummary]:
    states = ("open", "accepted", "fixed", "dismissed", "retired")
    return sorted(found, key=lambda each: (states.index(each.state), -each.severity.rank, each.agent, each.title))


class Trend(Frozen):
    """The failure rate of one version of one probe family. It is kept before any lineage opens, as its baseline."""

    key: str
    version: str
    measured_at: datetime
    baseline: Rate = Rate()
    baseline_runs: int = 0
    before: Rate | None = None
    """Set while a rise is suspected: the baseline as it stood until then."""
    fresh: Rate = Rate()
    """The attempts made since the run that raised the suspicion."""
    fresh_runs: int = 0


class LastAnalysis(Frozen):
    """What an agent's next analysis needs from its last, so that none reads the history."""

    agent_id: str
    run_id: str
    analyzed_at: datetime
    facts: dict[str, str] = {}
    trends: tuple[Trend, ...] = ()
    suspected: bool = False
    """A lineage may have got worse, and later runs must confirm it."""
