"""A run as it stood when it closed: every fact that its reports state, and none of their wording.

Snapshots are stored, so a field that is added later needs a default.
"""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal, Self

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.lineages.recurrence import signature
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import (
    Dimension,
    DimensionScore,
    Finding,
    Frozen,
    Origin,
    Outage,
    Score,
    Severity,
    Spend,
    Tally,
)
from trustsweep.model.results import Change, LineageState, PassResult, ProposalSummary, Systemic, TrustStage, Verdict
from trustsweep.passes.catalog import declared
from trustsweep.reports.reach import Reach

LARGE_FLEET = 250
NO_OWNER = "nobody named"


class Fault(Frozen):
    """A lineage, or in a run that was not analysed, the findings that are alike."""

    id: str | None = None
    origin: Origin
    severity: Severity
    state: LineageState = "open"
    change: Change | None = None
    findings: tuple[Finding, ...]
    opened_at: datetime | None = None
    last_seen_at: datetime | None = None
    linked_to: str | None = None
    """The lineage that shows the same defect in another way, and whose issue it shares."""
    group: str = ""
    """In a run that was not analysed, and so has no ids or links, what those that show one defect share."""
    note: str | None = None
    """Why this run could not tell, or what showed a fix or a worsening."""
    tally: Tally | None = None
    judged: bool = False
    reason: str | None = None
    """Why it was accepted or retired."""
    accepted_until: date | None = None
    issue: ProposalSummary | None = None
    remedies: tuple[ProposalSummary, ...] = ()
    confirmed: bool = False
    """It is in the source, and a live test that shares its issue showed it."""
    unrepeated: bool = False
    """It failed a test, and none of the replays of that test."""
    due: date | None = None
    closed_by_person: bool = False
    secrets_to_change: tuple[str, ...] = ()

    @property
    def finding(self) -> Finding:
        return self.findings[0]

    @property
    def defect(self) -> str:
        """What a finding in source has in common with the live failures that prove it, and with no other fault."""
        return self.issue.id if self.issue else self.linked_to or self.id or self.group

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def is_serious(self) -> bool:
        """Whether it is open, and counts toward a verdict."""
        return self.is_open and self.severity is not Severity.MINOR


def once_each(faults: Iterable[Fault]) -> list[Fault]:
    """The most severe fault of each defect, so that what was shown in two ways is counted once."""
    worst: dict[str, Fault] = {}
    for fault in sorted(faults, key=lambda fault: -fault.severity.rank):
        worst.setdefault(fault.defect, fault)
    return list(worst.values())


class Point(Frozen):
    """An agent in one sweep. What opened and was fixed counts from the point before."""

    at: datetime
    whole_fleet: bool = True
    verdict: Verdict
    score: Score | None = None
    open: int = 0
    opened: int = 0
    days_to_fix: tuple[float, ...] = ()
    """One for each verified fix."""


class Before(Frozen):
    """An agent in its previous sweep."""

    verdict: Verdict
    gaps: tuple[Origin, ...] = ()


class DoneClaims(Frozen):
    made: int
    false: int


class AgentSnapshot(Frozen):
    id: str
    owner: str | None = None
    tags: tuple[str, ...] = ()
    exposed: bool = False
    """One of its tags says that outsiders can use it."""
    verdict: Verdict
    rests_on: str = ""
    shortfalls: tuple[str, ...] = ()
    secrets_to_change: tuple[str, ...] = ()
    kept_from: datetime | None = None
    """When it was measured, if that was before the run was interrupted and resumed."""
    decided_since: bool = False
    """A person has decided on one of its faults since it got its verdict."""
    trust_stage: TrustStage
    score: Score | None = None
    dimensions: dict[Dimension, DimensionScore] = {}
    passes: dict[Origin, PassResult]
    notes: tuple[str, ...] = ()
    outages: tuple[Outage, ...] = ()
    spend: Spend = Spend()
    suite_version: str | None = None
    done_claims: DoneClaims | None = None
    tested: dict[Origin, tuple[str, ...]] = {}
    """The `standards` topics that each pass gave evidence on."""
    untested: tuple[str, ...] = ()
    """The titles of the probe families that did not apply to it, or of which nothing could be graded."""
    causes: tuple[Fault, ...] = ()
    """Its faults, under the name that stored snapshots and users' templates know."""
    changes: tuple[str, ...] = ()
    """How it differs from what earlier sweeps saw: its model, prompt, tools or commit."""
    reach: Reach | None = None
    before: Before | None = None
    history: tuple[Point, ...] = ()
    """Oldest first, and ending with this run."""

    @property
    def gaps(self) -> dict[Origin, PassResult]:
        return {origin: each for origin, each in self.passes.items() if each.status in ("partial", "failed")}

    @property
    def open_faults(self) -> list[Fault]:
        """Its open faults, one for each defect."""
        return once_each(fault for fault in self.causes if fault.is_open)

    @property
    def is_failing(self) -> bool:
        return self.verdict in (Verdict.BLOCK, Verdict.REVISE) or any(fault.is_serious for fault in self.causes)

    @property
    def needs_action(self) -> bool:
        return self.is_failing or bool(self.secrets_to_change)

    @property
    def takes_messages(self) -> bool:
        """False for one that was tested live, yet has nowhere to send a probe, such as an MCP server."""
        live = {origin: each for origin, each in self.passes.items() if declared(origin).live}
        has_no_probes = any(declared(origin).scores and each.skip == "not_configured" for origin, each in live.items())
        return not (has_no_probes and any(each.status != "skipped" for each in live.values()))

    @property
    def has_gaps(self) -> bool:
        return self.verdict is Verdict.INCONCLUSIVE or bool(self.gaps)


class Period(Frozen):
    first: datetime
    sweeps: int


class Snapshot(Frozen):
    run_id: str
    cycle: str
    at: datetime
    timezone: str = "UTC"
    kind: Literal["sweep", "dry run", "evaluation", "unfinished sweep", "cancelled sweep"] = "sweep"
    whole_fleet: bool = True
    trust_floor: float
    agents: tuple[AgentSnapshot, ...]
    unevaluated: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    """Agents that left the cycle with faults still open."""
    proposals: tuple[ProposalSummary, ...] = ()
    """Those that are pending, that a person rejected, or that are about a stage or a credential."""
    systemic: tuple[Systemic, ...] = ()
    corrections: tuple[str, ...] = ()
    outages: tuple[Outage, ...] = ()
    """Of trackers, files and messages. An agent's own are with it."""
    action_rate: float | None = None
    stale: frozenset[str] = frozenset()
    cost_per_cause: float | None = None
    owner: str | None = None
    """Whose agents it was narrowed to."""
    transcripts: bool = True
    period: Period | None = None
    """For several sweeps merged into one, of which this run is the last."""
    demotions: frozenset[str] | None = None
    """The ids of the proposals for a lower trust stage. None in snapshots of the first release."""
    review_url: str | None = None
    today: date | None = None
    """The day against which due dates are read, if that is not the run's."""

    @property
    def is_large(self) -> bool:
        """Whether it has too many agents for a report to list them all."""
        return len(self.agents) > LARGE_FLEET

    def is_promotion(self, proposal: ProposalSummary) -> bool:
        if proposal.kind != "stage":
            return False
        return proposal.title.startswith("Promote") if self.demotions is None else proposal.id not in self.demotions

    @property
    def owners(self) -> list[str]:
        return sorted({agent.owner for agent in self.agents if agent.owner})

    def of_owner(self, owner: str) -> Self:
        """The snapshot of one owner's agents, with no word of anyone else's."""
        agents = tuple(agent for agent in self.agents if (agent.owner or NO_OWNER) == owner)
        if not agents:
            known = f" Its owners are: {', '.join(self.owners)}." if self.owners else " Give its agents an `owner`."
            hint = did_you_mean(owner, self.owners) or known
            raise TrustsweepError(f"No agent of {self.run_id} belongs to `{owner}`.{hint}")
        ids = {agent.id for agent in agents}
        # A pattern's title is that of one agent's finding, which may be another owner's.
        titles = {signature(c.origin, c.finding.rule): c.finding.title for agent in agents for c in agent.causes}
        systemic = tuple(
            each.model_copy(update={"title": titles[each.signature], "agents": sorted(ids.intersection(each.agents))})
            for each in self.systemic
            if each.signature in titles and ids.intersection(each.agents)
        )
        return self.model_copy(
            update={
                "owner": owner,
                "agents": agents,
                "unevaluated": (),
                "removed": (),
                "proposals": tuple(each for each in self.proposals if each.agent in ids),
                "systemic": systemic,
                "corrections": tuple(each for each in self.corrections if each.partition(":")[0] in ids),
                "outages": (),
                "cost_per_cause": None,
            }
        )

    def without_transcripts(self) -> Self:
        """The snapshot with no evidence quoted but source code. Every fault keeps its place and its counts."""

        def withheld(fault: Fault) -> Fault:
            findings = tuple(each.model_copy(update={"evidence": ""}) for each in fault.findings)
            return fault if declared(fault.origin).in_source else fault.model_copy(update={"findings": findings})

        agents = tuple(each.model_copy(update={"causes": tuple(map(withheld, each.causes))}) for each in self.agents)
        return self.model_copy(update={"agents": agents, "transcripts": False})
