"""The one view model. The JSON report is this, and the PDF, Markdown and review pages only lay it out."""

from typing import Literal

from trustsweep.model.evidence import Frozen, Score, Severity
from trustsweep.model.results import Change, LineageState, ProposalKind, ProposalState, Systemic, TrustStage, Verdict
from trustsweep.reports.reach import WayState


class Link(Frozen):
    label: str
    url: str


class Labelled(Frozen):
    name: str
    text: str


class VerdictCount(Frozen):
    verdict: Verdict
    label: str
    meaning: str
    count: int
    before: int | None
    against: str


class DecisionView(Frozen):
    agent: str
    fault: str | None = None
    owner: str
    severity: Severity
    proof: str = ""
    consequence: str
    evidence: str
    action: str
    age: str
    link: Link | None = None
    """To its issue."""
    review: Link | None = None


class Criticals(Frozen):
    """All Critical faults, counted."""

    open: int
    accepted: int
    dismissed: int
    text: str
    kinds: list[Labelled]


class Movement(Frozen):
    kind: Literal["new", "worse", "fixed", "expiring"]
    label: str
    count: int
    examples: list[Labelled]
    """The first few, by agent."""


class Gap(Frozen):
    """Something that was not measured, filed or sent."""

    agents: list[str]
    who: str
    owner: str | None
    what: str
    why: str


class PageOne(Frozen):
    headline: str
    verdicts: list[VerdictCount]
    criticals: Criticals
    decisions: list[DecisionView]
    after_decisions: str
    movement_heading: str
    movement_text: str
    movement: list[Movement]
    blind_spots: list[Gap]
    after_blind_spots: str
    left_out: list[Labelled]
    """What was not tested though nothing failed."""
    facts: list[Labelled]


class ProposalView(Frozen):
    id: str
    agent: str | None
    kind: ProposalKind
    title: str
    state: ProposalState
    standing: str
    trial: str | None
    link: Link | None


class FaultView(Frozen):
    id: str | None
    agent: str
    title: str
    severity: Severity
    state: LineageState
    change: Change | None
    standing: str
    due: str | None
    overdue: bool
    proof: str
    """Whether it was shown to happen, or else how much confidence its finding has."""
    proven: bool
    note: str | None
    consequence: str
    found: str
    """How and where, with the failure rate and whether a judge model decided."""
    judged: bool
    evidence: str
    pointer: str | None
    """Where the whole is, if this is cut or left out."""
    fix: str
    remedies: list[ProposalView]
    issue: ProposalView | None
    review: Link | None
    owasp: list[str]
    atlas: list[str]


class Measure(Frozen):
    name: str
    score: Score | None
    text: str
    basis: str


class SweepPoint(Frozen):
    date: str
    verdict: Verdict
    score: Score | None
    score_text: str


class WayView(Frozen):
    name: str
    is_tool: bool
    state: WayState
    label: str


class SideView(Frozen):
    title: str
    ways: list[WayView]
    """Worst first."""
    rest: str
    """What is not listed, or that nothing is known. May be empty."""


class ReachView(Frozen):
    sides: list[SideView]
    """In the order in which an attack goes: in, through and out."""
    summary: str


class AgentView(Frozen):
    id: str
    owner: str | None
    tags: list[str]
    verdict: Verdict
    rests_on: str
    before: Verdict | None
    trust_stage: TrustStage
    score: Score | None
    """None also where a good score would stand beside a Critical fault that it does not reflect."""
    score_text: str
    news: str
    """What changed since its last sweep, in a few words."""
    measured: str
    open: dict[Severity, int]
    needs_attention: bool
    scores: list[Measure]
    history: list[SweepPoint]
    remarks: list[Labelled]
    reach: ReachView | None
    causes: list[FaultView]
    """The open ones, worst first."""


class AgentChange(Frozen):
    id: str
    before: AgentView | None
    after: AgentView | None


class Comparison(Frozen):
    """Two runs side by side."""

    before_id: str
    before_date: str
    after_id: str
    after_date: str
    agents: list[AgentChange]
    """Those whose verdict, open faults or score differ, or that only one run had."""
    unchanged: int
    opened: list[FaultView]
    closed: list[FaultView]


class OwnerView(Frozen):
    """One owner's agents, counted."""

    name: str
    verdicts: dict[Verdict, int]
    critical: int
    overdue: int


class CommonFault(Frozen):
    """The serious faults of a large fleet that have one consequence."""

    severity: Severity
    consequence: str
    agents: int
    owners: str
    """Those with the most such agents."""


class TrendPoint(Frozen):
    date: str
    open: int
    new: int
    fixed: int


class MinorFault(Frozen):
    title: str
    fix: str
    agents: list[str]
    who: str


class Pattern(Systemic):
    who: str


class StandardItem(Frozen):
    id: str
    name: str
    agents: int
    """How many have evidence relevant to it."""
    tested: str
    evidence: str
    open_causes: int | None
    """None where it was not tested and none is known."""


class Standard(Frozen):
    name: str
    items: list[StandardItem]


class Room(Frozen):
    """How much of a long list the PDF and Markdown show. JSON and CSV hold all of it."""

    causes_in_full: int
    minor_in_full: bool
    """False where an agent's Minor faults are only listed."""
    causes_listed: int
    rows: int
    agents: int
    """In the fleet table."""
    sections: int
    """How many of those may have a section of their own."""
    rest: str
    """Where to read of the other agents. Empty where there are none."""


class Report(Frozen):
    title: str
    cycle: str
    run_id: str
    date: str
    scope: str
    notices: list[str]
    """What makes this less than a full report of a full sweep."""
    page_one: PageOne
    review: Link | None
    verdict_labels: dict[Verdict, str]
    trust_floor: float
    agents: list[AgentView]
    """Worst first."""
    owners: list[OwnerView]
    """Worst first. Empty for a fleet that is small enough to read agent by agent."""
    common: list[CommonFault]
    """Empty but for a large fleet."""
    trend: list[TrendPoint]
    trend_text: str
    closed: list[FaultView]
    others: list[FaultView]
    """The serious faults of agents that have no section. Empty in a summary."""
    minor: list[MinorFault]
    """Of the agents that need no attention."""
    overdue: list[FaultView]
    accepted: list[FaultView]
    dismissed: list[FaultView]
    pending: list[ProposalView]
    undecided: list[ProposalView]
    promotions: str
    """In one sentence, since a first run proposes one for nearly every agent."""
    rejected: list[ProposalView]
    systemic: list[Pattern]
    corrections: list[str]
    gaps: list[Gap]
    caveats: list[Gap]
    """What was not measured though nothing failed."""
    coverage_text: str
    coverage: list[Standard]
    method: list[Labelled]
    glossary: list[Labelled]
    room: Room
