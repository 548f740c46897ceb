"""Queries for reports: their stored snapshots, the runs that have one, and what earlier sweeps saw."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlmodel import and_, col, func, or_, select

from trustsweep.model.evidence import Evidence
from trustsweep.model.inventory import Inventory
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.model.results import AgentResult
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.lineages import LineageRow, ObservationRow
from trustsweep.registry.tables.probes import AttemptRow
from trustsweep.registry.tables.reports import ReportRow
from trustsweep.registry.tables.runs import EvaluationRow, RunRow

Stored = Mapping[str, Any]
"""A snapshot as JSON."""

_NEWEST_FIRST = col(RunRow.started_at).desc()
_DEFECT = func.coalesce(LineageRow.linked_to, LineageRow.id)


class ClosedSweep(NamedTuple):
    """A sweep that has a report."""

    id: str
    cycle_id: str
    at: datetime
    whole_fleet: bool


class PastEvaluation(NamedTuple):
    run_id: str
    agent_id: str
    at: datetime
    verdict: Any
    score: Any
    facts: dict[str, str]


class PastChange(NamedTuple):
    """A lineage that appeared, came back or was fixed in a run."""

    run_id: str
    agent_id: str
    lineage_id: str
    """Of lineages that are linked, that of the first."""
    change: str
    at: datetime
    opened_at: datetime


def save_snapshot(registry: Registry, run_id: str, snapshot: Stored) -> None:
    with registry.transaction() as session:
        session.merge(ReportRow(run_id=run_id, snapshot=dict(snapshot)))


def stored_snapshot(registry: Registry, run_id: str) -> Stored | None:
    with registry.read() as session:
        return session.exec(select(ReportRow.snapshot).filter_by(run_id=run_id)).first()


def snapshots_between(
    registry: Registry, cycle_id: str, start: datetime | None, end: datetime | None
) -> Iterator[Stored]:
    """The cycle's snapshots from `start` to just before `end`, oldest first."""
    query = select(ReportRow.snapshot).join(RunRow).where(RunRow.cycle_id == cycle_id)
    if start:
        query = query.where(RunRow.started_at >= start)
    if end:
        query = query.where(RunRow.started_at < end)
    with registry.read() as session:
        yield from session.exec(query.order_by(col(RunRow.started_at)).execution_options(yield_per=1))


def closed_sweeps(registry: Registry, cycle_id: str | None = None) -> list[ClosedSweep]:
    """The sweeps that have a report, newest first."""
    query = select(RunRow.id, RunRow.cycle_id, RunRow.started_at, RunRow.whole_fleet).join(ReportRow)
    if cycle_id:
        query = query.where(RunRow.cycle_id == cycle_id)
    with registry.read() as session:
        return [ClosedSweep(*each) for each in session.exec(query.order_by(_NEWEST_FIRST))]


def verdict_counts(registry: Registry, run_ids: Collection[str]) -> Counter[tuple[str, str]]:
    """By run and verdict, how many agents had it."""
    by = (col(EvaluationRow.run_id), col(EvaluationRow.verdict))
    with registry.read() as session:
        rows = session.exec(select(*by, func.count()).where(by[0].in_(run_ids)).group_by(*by))
        return Counter({(run_id, verdict): count for run_id, verdict, count in rows})


def last_cycle_of(registry: Registry, agent_id: str) -> str | None:
    """The cycle of the last closed sweep that had the agent."""
    query = select(RunRow.cycle_id).join(ReportRow).join(EvaluationRow, col(EvaluationRow.run_id) == RunRow.id)
    with registry.read() as session:
        return session.exec(query.where(EvaluationRow.agent_id == agent_id).order_by(_NEWEST_FIRST).limit(1)).first()


def run_ids_starting(registry: Registry, prefix: str) -> list[str]:
    """The first five."""
    query = select(RunRow.id).where(col(RunRow.id).startswith(prefix, autoescape=True))
    with registry.read() as session:
        return list(session.exec(query.order_by(RunRow.id).limit(5)))


def latest_run_id(registry: Registry, cycle_id: str | None) -> str | None:
    """The last sweep that closed or, where none has, the last run that evaluated anything."""
    runs = select(RunRow.id).order_by(_NEWEST_FIRST).limit(1)
    if cycle_id:
        runs = runs.where(RunRow.cycle_id == cycle_id)
    with registry.read() as session:
        return session.exec(runs.join(ReportRow)).first() or session.exec(runs.join(EvaluationRow)).first()


def cycles_that_ran(registry: Registry) -> list[str]:
    with registry.read() as session:
        return list(session.exec(select(RunRow.cycle_id).distinct().order_by(RunRow.cycle_id)))


def _evaluations(run_ids: Collection[str], agent_ids: Collection[str]) -> tuple[Any, Any]:
    return col(EvaluationRow.run_id).in_(run_ids), col(EvaluationRow.agent_id).in_(agent_ids)


def _observations(run_ids: Collection[str], agent_ids: Collection[str]) -> tuple[Any, Any]:
    return col(ObservationRow.run_id).in_(run_ids), col(LineageRow.agent_id).in_(agent_ids)


def evidence_by_agent(registry: Registry, run_id: str, agent_ids: Collection[str]) -> dict[str, list[Evidence]]:
    query = select(EvaluationRow.agent_id, EvaluationRow.evidence).where(*_evaluations([run_id], agent_ids))
    with registry.read() as session:
        return {agent_id: list(map(Evidence.model_validate, stored)) for agent_id, stored in session.exec(query)}


def inventories(registry: Registry, run_id: str, agent_ids: Collection[str]) -> dict[str, Inventory]:
    """The run's inventory of each of these agents."""
    query = select(EvaluationRow.agent_id, EvaluationRow.inventory).where(*_evaluations([run_id], agent_ids))
    with registry.read() as session:
        return {agent_id: Inventory.model_validate(stored) for agent_id, stored in session.exec(query)}


def observation_notes(registry: Registry, run_id: str) -> dict[str, str | None]:
    """By lineage, what the run noted of it."""
    query = select(ObservationRow.lineage_id, ObservationRow.reason).where(ObservationRow.run_id == run_id)
    with registry.read() as session:
        return dict(session.exec(query).all())


def lineages_to_show(
    registry: Registry, agent_ids: Collection[str], also: Collection[str], leaking: Collection[str]
) -> list[Lineage]:
    """The agents' lineages that are open, accepted or dismissed, those named in `also`, and all of `leaking` agents."""
    agent = col(LineageRow.agent_id)
    standing = and_(agent.in_(agent_ids), col(LineageRow.state).in_([*LIVE, "dismissed"]))
    query = select(LineageRow).where(or_(standing, col(LineageRow.id).in_(also), agent.in_(leaking)))
    with registry.read() as session:
        return [Lineage.of(row) for row in session.exec(query.order_by(col(LineageRow.opened_at), LineageRow.id))]


def came_back_at(registry: Registry, lineage_ids: Collection[str]) -> dict[str, datetime]:
    """For each that has come back after a fix, when it last did."""
    query = select(ObservationRow.lineage_id, ObservationRow.observed_at).where(
        col(ObservationRow.lineage_id).in_(lineage_ids), ObservationRow.change == "regressed"
    )
    with registry.read() as session:
        return dict(session.exec(query.order_by(col(ObservationRow.observed_at))).all())


def judged_transcripts(registry: Registry, eval_ids: Collection[str | None]) -> set[str]:
    """The ids, among these, of the transcripts that a judge model graded."""
    query = select(AttemptRow.eval_id).where(col(AttemptRow.eval_id).in_(set(eval_ids) - {None}), AttemptRow.judged)
    with registry.read() as session:
        return set(session.exec(query))


def sweeps_before(registry: Registry, run: Run, whole_sweeps: int) -> dict[str, bool]:
    """The cycle's earlier closed sweeps since the given number of whole ones, with whether each had the whole fleet."""
    earlier = (RunRow.cycle_id == run.cycle.id, RunRow.kind == "sweep", RunRow.started_at < run.now)
    whole = select(RunRow.started_at).join(ReportRow).where(*earlier, RunRow.whole_fleet).order_by(_NEWEST_FIRST)
    query = select(RunRow.id, RunRow.whole_fleet).join(ReportRow).where(*earlier)
    with registry.read() as session:
        if start := session.exec(whole.offset(whole_sweeps - 1).limit(1)).first():
            query = query.where(RunRow.started_at > start)
        return dict(session.exec(query).all())


def evaluations_in(registry: Registry, run_ids: Collection[str], agent_ids: Collection[str]) -> list[PastEvaluation]:
    """The agents' evaluations in these runs, oldest first. A score that only stood from an earlier run is left out."""
    row = EvaluationRow
    score, as_of = col(row.result)["score"], col(row.result)["probes"]["as_of"].as_string()
    columns = (row.run_id, row.agent_id, row.evaluated_at, row.verdict, score, row.facts, as_of)
    query = select(*columns).where(*_evaluations(run_ids, agent_ids)).order_by(row.evaluated_at)  # type: ignore[call-overload]
    with registry.read() as session:
        found = [(PastEvaluation(*each), is_older) for *each, is_older in session.exec(query)]
    return [each._replace(score=None) if is_older else each for each, is_older in found]


def results_in(registry: Registry, run_id: str, agent_ids: Collection[str]) -> list[AgentResult]:
    query = select(EvaluationRow.result).where(*_evaluations([run_id], agent_ids))
    with registry.read() as session:
        return list(map(AgentResult.model_validate, session.exec(query)))


def open_counts(registry: Registry, run_ids: Collection[str], agent_ids: Collection[str]) -> Counter[tuple[str, str]]:
    """By run and agent, how many lineages it left open. Those that are linked count as one."""
    by = (col(ObservationRow.run_id), col(LineageRow.agent_id))
    query = select(*by, func.count(_DEFECT.distinct())).join(LineageRow)
    query = query.where(*_observations(run_ids, agent_ids), ObservationRow.state == "open")
    with registry.read() as session:
        return Counter({(run_id, agent): count for run_id, agent, count in session.exec(query.group_by(*by))})


def changes_in(registry: Registry, run_ids: Collection[str], agent_ids: Collection[str]) -> list[PastChange]:
    """The lineages that appeared, came back or were fixed in these runs, oldest first."""
    query = (
        select(ObservationRow, LineageRow.agent_id, LineageRow.opened_at, _DEFECT)
        .join(LineageRow)
        .where(*_observations(run_ids, agent_ids), col(ObservationRow.change).in_(("new", "regressed", "fixed")))
        .order_by(col(ObservationRow.observed_at))
    )
    with registry.read() as session:
        return [
            PastChange(seen.run_id, agent_id, defect, seen.change, seen.observed_at, opened_at)
            for seen, agent_id, opened_at, defect in session.exec(query)
        ]
