"""The pages that only show."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from starlette.responses import Response

from trustsweep.lineages import history
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Finding
from trustsweep.model.proposals import ENDED
from trustsweep.model.results import Verdict
from trustsweep.model.transcript import Transcript
from trustsweep.passes.catalog import declared
from trustsweep.registry import proposals, transcripts
from trustsweep.registry import reports as queries
from trustsweep.registry.database import Registry
from trustsweep.registry.lineages import find, listing
from trustsweep.registry.runs import load_run
from trustsweep.reports import closing, current, gathering, store
from trustsweep.reports.ranking import defects
from trustsweep.reports.snapshot import Snapshot
from trustsweep.reports.wording import faults
from trustsweep.reports.wording.comparison import compared
from trustsweep.reports.wording.phrases import local, today
from trustsweep.reports.wording.report import report_of
from trustsweep.serving.review.layout import Visitor, page
from trustsweep.text.plain import one_line

AGENTS_A_PAGE, RUNS_A_PAGE = 500, 100
PLACES_SHOWN = 10
ACCEPTED_FOR = timedelta(days=30)
"""What the form suggests."""


def _of_a_cycle(show: Callable[[Visitor, str, list[str]], Response]) -> Callable[[Visitor], Response]:
    """Gives a page the cycle that was asked for, or else the one swept last, and all the cycles to choose from."""

    def handler(visitor: Visitor) -> Response:
        cycles = list(dict.fromkeys(sweep.cycle_id for sweep in queries.closed_sweeps(visitor.registry)))
        if not cycles:
            return page("empty", visitor)
        cycle = visitor.query.get("cycle") or cycles[0]
        if cycle not in cycles:
            raise TrustsweepError(f"No sweep of `{one_line(cycle, 80)}` has finished yet.")
        return show(visitor, cycle, cycles)

    return handler


@_of_a_cycle
def fleet(visitor: Visitor, cycle: str, cycles: list[str]) -> Response:
    return _fleet(visitor, current.fleet_now(visitor.registry, cycle, visitor.now), cycles=cycles)


def past_run(visitor: Visitor, run_id: str) -> Response:
    snapshot = _stored(visitor.registry, run_id)
    return _fleet(visitor, snapshot.model_copy(update={"review_url": None}), as_it_stood=True)


def _fleet(visitor: Visitor, whole: Snapshot, cycles: Iterable[str] = (), as_it_stood: bool = False) -> Response:
    """The fleet's page. Owner and tag narrow all of it, but a verdict only the list, so the counts stay in sight."""
    owner, tag, verdict = (visitor.query.get(key, "") for key in ("owner", "tag", "verdict"))
    chosen = tuple(each for each in whole.agents if owner in ("", each.owner) and tag in ("", *each.tags))
    narrowed = whole.model_copy(update={"agents": chosen, "unevaluated": ()}) if owner or tag else whole
    report = report_of(narrowed, "") if chosen else None
    return page(
        "fleet",
        visitor,
        report=report,
        agents=[each for each in report.agents if verdict in ("", each.verdict)] if report else [],
        most_rows=AGENTS_A_PAGE,
        filters={"owner": owner, "tag": tag, "verdict": verdict},
        owners=whole.owners,
        tags=sorted({tag for agent in whole.agents for tag in agent.tags}),
        run_id=whole.run_id,
        as_it_stood=as_it_stood,
        cycle=whole.cycle,
        cycles=cycles,
    )


def agent(visitor: Visitor, agent_id: str) -> Response:
    registry = visitor.registry
    cycle = visitor.query.get("cycle") or queries.last_cycle_of(registry, agent_id)
    snapshot = current.fleet_now(registry, cycle, visitor.now, agent_id) if cycle else None
    if snapshot is None or not snapshot.agents:
        raise TrustsweepError(f"The last sweep has no agent `{one_line(agent_id, 80)}`. It may have been retired.")
    report = report_of(snapshot, "")
    earlier = listing(registry, [agent_id], ["fixed", "retired"])
    return page("agent", visitor, report=report, agent=report.agents[0], earlier=earlier, cycle=cycle)


def fault(visitor: Visitor, lineage_id: str, status: int = 200, **outcome: object) -> Response:
    registry = visitor.registry
    lineage = find(registry, lineage_id)
    detail = history.detail(registry, lineage.id)
    snapshot, found = current.fault_now(registry, lineage, detail.change, visitor.now)
    source = declared(lineage.origin)
    return page(
        "fault",
        visitor,
        status,
        **{"error": None, "replay": None} | outcome,
        fault=faults.fault_view(snapshot, lineage.agent_id, found),
        secrets=found.secrets_to_change,
        findings=found.findings[:PLACES_SHOWN],
        more_findings=len(found.findings[PLACES_SHOWN:]),
        in_source=source.in_source,
        transcript=_transcript(registry, found.finding) if source.transcripts else None,
        can_reopen=lineage.state in ("accepted", "dismissed") or lineage.closed_by_person,
        can_replay=source.repeatable or lineage.replayable,
        linked=[history.detail(registry, each) for each in detail.linked],
        proposals=[_proposal(registry, each.id) for each in detail.proposals],
        history=[
            (local(snapshot, each[0].at), local(snapshot, each[-1].at), each)
            for each in history.stretches(detail.history)
        ],
        today=visitor.now.date(),
        suggested_until=visitor.now.date() + ACCEPTED_FOR,
        cycle=snapshot.cycle,
    )


@_of_a_cycle
def due(visitor: Visitor, cycle: str, cycles: list[str]) -> Response:
    snapshot = current.fleet_now(visitor.registry, cycle, visitor.now)
    owner = visitor.query.get("owner", "")
    dated = defects(snapshot.agents, lambda fault: fault.is_open and fault.due is not None)
    rows = [
        (agent.owner, fault.due, faults.fault_view(snapshot, agent.id, fault))
        for agent, fault in dated
        if owner in ("", agent.owner)
    ]
    overdue = [row for row in rows if row[2].overdue]
    coming = sorted((row for row in rows if not row[2].overdue), key=lambda row: row[1] or today(snapshot))
    choices = {"owner": owner, "owners": snapshot.owners, "cycle": cycle, "cycles": cycles}
    return page("due", visitor, 200, overdue=overdue, coming=coming, **choices)


@_of_a_cycle
def waiting_proposals(visitor: Visitor, cycle: str, cycles: list[str]) -> Response:
    snapshot = current.fleet_now(visitor.registry, cycle, visitor.now)
    owner = visitor.query.get("owner", "")
    unsafe = {agent.id for agent in snapshot.agents if agent.verdict is Verdict.BLOCK}
    owned = {agent.id for agent in snapshot.agents if agent.owner == owner}
    rows = [
        faults.proposal_view(each)
        for each in proposals.listing(visitor.registry, cycle_id=cycle, state=["pending", "proposed"])
        if (not owner or each.agent in owned) and not (snapshot.is_promotion(each) and each.agent in unsafe)
    ]
    return page("proposals", visitor, rows=rows, owner=owner, owners=snapshot.owners, cycle=cycle, cycles=cycles)


def proposal(visitor: Visitor, proposal_id: str, status: int = 200, error: str | None = None) -> Response:
    found = proposals.find(visitor.registry, proposal_id)
    shown = _proposal(visitor.registry, found.id)
    return page("proposal", visitor, status, proposal=shown, error=error, cycle=found.cycle_id)


@_of_a_cycle
def runs(visitor: Visitor, cycle: str, cycles: list[str]) -> Response:
    registry = visitor.registry
    sweeps = queries.closed_sweeps(registry, cycle)
    zone = gathering.without_agents(load_run(registry, sweeps[0].id))
    sweeps = [each._replace(at=local(zone, each.at)) for each in sweeps]
    start = next((n for n, each in enumerate(sweeps) if each.id == visitor.query.get("from")), 0)
    shown, older = sweeps[start : start + RUNS_A_PAGE], sweeps[start + RUNS_A_PAGE :]
    counts = queries.verdict_counts(registry, [each.id for each in shown])
    return page("runs", visitor, sweeps=sweeps, shown=shown, older=older, counts=counts, cycle=cycle, cycles=cycles)


def comparison(visitor: Visitor) -> Response:
    registry = visitor.registry
    one, other = (_stored(registry, visitor.query.get(key, "")) for key in ("a", "b"))
    ids = [fault.id for each in (one, other) for agent in each.agents for fault in agent.causes if fault.id]
    since = gathering.faults_of(
        registry, load_run(registry, one.run_id).cycle, queries.lineages_to_show(registry, (), ids, ())
    )
    return page("comparison", visitor, comparison=compared(one, other, since), cycle=one.cycle)


def pdf(visitor: Visitor, run_id: str) -> Response:
    content = closing.stored_pdf(visitor.registry, run_id, visitor.query.get("owner"))
    headers = {"Content-Disposition": f'inline; filename="{run_id}.pdf"', "Cache-Control": "no-store"}
    return Response(content, media_type="application/pdf", headers=headers)


def _stored(registry: Registry, run_id: str) -> Snapshot:
    return store.snapshot_of(registry, store.find_run(registry, run_id))


def _transcript(registry: Registry, finding: Finding) -> Transcript | None:
    try:
        return transcripts.read(registry, finding.location.eval_id or "")
    except TrustsweepError:  # it is past its time
        return None


def _proposal(registry: Registry, proposal_id: str) -> dict[str, object]:
    found = proposals.find(registry, proposal_id)
    return {
        "view": faults.proposal_view(found.summary()),
        "detail": proposals.detail(registry, found),
        "is_open": found.outcome not in ENDED,
    }
