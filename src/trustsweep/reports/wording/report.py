"""Assembles the view."""

from collections import defaultdict
from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.model.results import Verdict
from trustsweep.reports.snapshot import LARGE_FLEET, NO_OWNER, Snapshot
from trustsweep.reports.view import AgentView, FaultView, Link, MinorFault, Pattern, ProposalView, Report, Room
from trustsweep.reports.wording import coverage, gaps, method, trends
from trustsweep.reports.wording.agents import worst_first
from trustsweep.reports.wording.faults import fault_view, is_overdue, proposal_view
from trustsweep.reports.wording.owners import by_owner, common_faults
from trustsweep.reports.wording.page_one import page_one
from trustsweep.reports.wording.phrases import VERDICTS, listed, local, long_date, moment
from trustsweep.text.plain import counted, one_line

# Shared out among the agents that need attention, so that a bad week in a large fleet stays readable.
CAUSES_IN_FULL, CAUSES_LISTED = 150, 500
ROWS = 30
WORST_AGENTS, FEW_AGENTS = 30, 10

_KINDS = {
    "dry run": "A dry run: nothing was recorded, filed or sent.",
    "evaluation": "An evaluation, not a sweep: it is not compared with earlier runs, and nothing was filed.",
    "unfinished sweep": "This sweep did not finish. These are its measurements alone, with no history or proposals.",
    "cancelled sweep": "A person stopped this sweep. These are its measurements alone, with no history or proposals.",
}


def report_of(snapshot: Snapshot, title: str, *, summary: bool = False) -> Report:
    """Words a whole report. A `summary` leaves each agent's faults to its owner's report."""
    agents = worst_first(snapshot)
    undecided = _proposals(snapshot, "proposed", "approved")
    blocked = {agent.id for agent in agents if agent.verdict is Verdict.BLOCK or agent.open[Severity.CRITICAL]}
    promotions = {each.id for each in snapshot.proposals if snapshot.is_promotion(each)}
    room = _room(snapshot, agents, summary)
    without_section = [] if summary else [fault for agent in agents[room.sections :] for fault in agent.causes]
    overdue = [
        fault_view(snapshot, agent.id, fault)
        for agent in snapshot.agents
        for fault in agent.open_faults
        if is_overdue(snapshot, fault)
    ]
    return Report(
        title=one_line(title),
        cycle=snapshot.cycle,
        run_id=snapshot.run_id,
        date=_date(snapshot),
        scope=_scope(snapshot),
        notices=list(_notices(snapshot)),
        page_one=page_one(snapshot, "the owners' reports" if summary else "the agents' sections"),
        review=_review_link(snapshot),
        verdict_labels=VERDICTS,
        trust_floor=snapshot.trust_floor,
        agents=agents,
        owners=by_owner(snapshot) if len(agents) > ROWS and snapshot.owners and not snapshot.owner else [],
        common=common_faults(snapshot) if snapshot.is_large and not snapshot.owner else [],
        trend=trends.trend(snapshot),
        trend_text=trends.in_words(snapshot),
        closed=faults_in(snapshot, "fixed", "retired"),
        others=[fault for fault in without_section if fault.severity is not Severity.MINOR],
        minor=_minor(agents),
        overdue=sorted(overdue, key=lambda fault: -fault.severity.rank),
        accepted=faults_in(snapshot, "accepted"),
        dismissed=faults_in(snapshot, "dismissed"),
        pending=[
            each for each in _proposals(snapshot, "pending") if each.id not in promotions or each.agent not in blocked
        ],
        undecided=[each for each in undecided if each.id not in promotions],
        promotions=_promotions([each for each in undecided if each.id in promotions and each.agent not in blocked]),
        rejected=_proposals(snapshot, "rejected"),
        systemic=[
            Pattern(**dict(each) | {"title": one_line(each.title)}, who=listed(each.agents, 4))
            for each in snapshot.systemic
        ],
        corrections=[one_line(each, 400) for each in snapshot.corrections],
        gaps=gaps.gaps(snapshot),
        caveats=gaps.caveats(snapshot),
        coverage_text=coverage.INTRODUCTION,
        coverage=coverage.coverage(snapshot),
        method=method.method(snapshot.trust_floor),
        glossary=method.glossary(),
        room=room,
    )


def _room(snapshot: Snapshot, agents: list[AgentView], summary: bool) -> Room:
    """How much a report shows. In a large fleet's, and in an owner's, only the worst agents get a section."""
    rows, rest = len(agents), ""
    sections = WORST_AGENTS if snapshot.is_large or snapshot.owner else len(agents)
    if summary:
        rows, sections = WORST_AGENTS, 0
        rest = f"These are the worst {rows} of {len(agents):,}. Each owner's report has their agents and faults."
    elif snapshot.is_large:
        not_clean = sum(agent.needs_attention or agent.verdict is not Verdict.PASS for agent in agents)
        rows = min(max(not_clean, WORST_AGENTS), LARGE_FLEET)
        others = "The others passed." if rows >= not_clean else "The review pages and the JSON report have the others."
        rest = f"These are the worst {rows} of {len(agents):,}. {others}"
    sharing = sum(agent.needs_attention for agent in agents[:sections]) or 1
    return Room(
        causes_in_full=min(max(CAUSES_IN_FULL // sharing, 2), 30),
        minor_in_full=sharing <= FEW_AGENTS,
        causes_listed=min(max(CAUSES_LISTED // sharing, 5), 100),
        rows=ROWS,
        agents=rows,
        sections=sections,
        rest=rest,
    )


def _review_link(snapshot: Snapshot) -> Link | None:
    if not snapshot.review_url or snapshot.kind != "sweep":
        return None
    return Link(label="Review and decide in the browser", url=f"{snapshot.review_url}/?cycle={snapshot.cycle}")


def _date(snapshot: Snapshot) -> str:
    last = long_date(local(snapshot, snapshot.at))
    return f"{long_date(local(snapshot, snapshot.period.first))} to {last}" if snapshot.period else last


def _scope(snapshot: Snapshot) -> str:
    agents = counted(len(snapshot.agents) + len(snapshot.unevaluated), "agent")
    whose = f" of {one_line(snapshot.owner, 60)}" if snapshot.owner else ""
    if snapshot.owner == NO_OWNER:
        whose = " with no owner"
    return f"{agents}{whose} in “{snapshot.cycle}”"


def _notices(snapshot: Snapshot) -> Iterator[str]:
    if snapshot.period:
        yield f"A summary of {counted(snapshot.period.sweeps, 'sweep')}: all that moved, and how the last left things."
    if snapshot.kind in _KINDS:
        yield _KINDS[snapshot.kind]
    if not snapshot.whole_fleet:
        names = one_line(listed([agent.id for agent in snapshot.agents]), 150)
        yield f"A partial run, of chosen agents or tests only: {names}. It says nothing of the rest."
    if kept := {agent.id: agent.kept_from for agent in snapshot.agents if agent.kept_from}:
        names, oldest = one_line(listed(list(kept)), 150), moment(snapshot, min(kept.values()))
        yield f"This run was interrupted and resumed. The results for {names} are older, from {oldest} on."
    if days := [own.as_of for agent in snapshot.agents for own in agent.passes.values() if own.as_of]:
        oldest = long_date(local(snapshot, min(days)))
        yield f"Some tests were turned off in this run. Their earlier results stand, the oldest from {oldest}."
    if snapshot.removed:
        yield f"{one_line(listed(snapshot.removed), 150)} left the sweep. Open faults there were retired, not fixed."
    if not snapshot.transcripts:
        yield "Transcripts are left out of this copy."


def faults_in(snapshot: Snapshot, *states: str) -> list[FaultView]:
    found = [
        fault_view(snapshot, agent.id, fault)
        for agent in snapshot.agents
        for fault in agent.causes
        if fault.state in states
    ]
    return sorted(found, key=lambda fault: (states.index(fault.state), -fault.severity.rank))


def _minor(agents: list[AgentView]) -> list[MinorFault]:
    alike: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for agent in agents:
        for fault in () if agent.needs_attention else agent.causes:
            alike[fault.title, fault.fix][agent.id] = None
    found = [
        MinorFault(title=title, fix=fix, agents=list(ids), who=listed(list(ids), 8))
        for (title, fix), ids in alike.items()
    ]
    return sorted(found, key=lambda each: -len(each.agents))


def _promotions(proposals: list[ProposalView]) -> str:
    if not (agents := sorted({each.agent for each in proposals if each.agent})):
        return ""
    return (
        f"A higher trust stage is proposed for {listed(agents, 6)}. Only a person can grant it: "
        "see `trustsweep proposals list --kind stage`."
    )


def _proposals(snapshot: Snapshot, *states: str) -> list[ProposalView]:
    found = [proposal_view(each) for each in snapshot.proposals if each.state in states]
    # A missing credential blinds the next sweep too, so it must not fall off a list that is cut.
    return sorted(found, key=lambda each: each.kind != "credential")
