"""Queries on runs and evaluations."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy.orm import defer
from sqlmodel import col, select, update

from trustsweep.cycle.agent import Agent, secrets_of
from trustsweep.cycle.model import Cycle
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Evidence, Frozen, Origin, Outage, Spend, facts_in
from trustsweep.model.inventory import Inventory
from trustsweep.model.results import AgentResult, Grade, Systemic, Verdict
from trustsweep.registry.database import Registry
from trustsweep.registry.ids import new_id
from trustsweep.registry.tables.runs import EvaluationRow, RunRow
from trustsweep.text.masking import Secrets

CANCELLED = "cancelled"
"""The kind of a run that a person stopped. It is no longer a sweep, so none resumes it or compares itself with it."""


@dataclass(frozen=True)
class Run:
    id: str
    cycle: Cycle
    """As it ran: its `agents` are exactly this run's."""
    seed: int
    now: datetime
    whole_fleet: bool = True
    dry: bool = False
    """A dry run works on a scratch copy of the registry, and writes nothing else but its reports."""
    kept: tuple[str, ...] = ()
    """In a resumed run, the agents whose results are from before it was interrupted."""

    @cached_property
    def secrets(self) -> Secrets:
        """The secrets of every agent, since one may repeat another's."""
        return secrets_of(self.cycle)


class RunRecord(Frozen, from_attributes=True):
    """A run as the registry has it, finished or not."""

    id: str
    cycle: dict[str, Any]
    seed: int
    started_at: datetime
    finished_at: datetime | None
    starts: int


class Evaluation(Frozen, from_attributes=True):
    """What one run stored of one agent, but for the evidence."""

    run_id: str
    evaluated_at: datetime
    verdict: Verdict
    result: AgentResult
    inventory: Inventory
    facts: dict[str, str]


class PastVerdict(Frozen):
    run_id: str
    at: datetime
    verdict: str
    score: float | None
    """None unless that very run measured one."""


def start_run(
    registry: Registry, cycle: Cycle, *, kind: str, seed: int, now: datetime, whole_fleet: bool = True
) -> Run:
    run = Run(new_id("run"), cycle, seed, now, whole_fleet)
    row = RunRow(
        id=run.id,
        cycle_id=cycle.id,
        kind=kind,
        cycle=cycle.model_dump(mode="json", exclude_defaults=True),
        whole_fleet=whole_fleet,
        seed=seed,
        started_at=now,
    )
    with registry.transaction() as session:
        session.add(row)
    return run


def load_run(registry: Registry, run_id: str) -> Run:
    with registry.read() as session:
        row = session.get(RunRow, run_id)
    if row is None:
        raise TrustsweepError(f"There is no run `{run_id}`. A report's first page gives its id.")
    return Run(row.id, Cycle.model_validate(row.cycle), row.seed, row.started_at, row.whole_fleet)


def finish_run(registry: Registry, run_id: str, now: datetime) -> None:
    with registry.transaction() as session:
        session.get_one(RunRow, run_id).finished_at = now


def mark_cancelled(registry: Registry, run_id: str) -> None:
    with registry.transaction() as session:
        session.exec(update(RunRow).filter_by(id=run_id, finished_at=None).values(kind=CANCELLED))


def record_outages(registry: Registry, run_id: str, outages: Iterable[Outage]) -> None:
    with registry.transaction() as session:
        row = session.get_one(RunRow, run_id, with_for_update=True)
        known = dict.fromkeys([*map(Outage.model_validate, row.outages), *outages])
        row.outages = [outage.model_dump(mode="json") for outage in known]


def record_evaluation(
    registry: Registry, run: Run, result: AgentResult, evidence: list[Evidence], inventory: Inventory
) -> None:
    row = EvaluationRow(
        run_id=run.id,
        agent_id=result.id,
        evaluated_at=run.now,
        evidence=[each.model_dump(mode="json", exclude_defaults=True) for each in evidence],
        inventory=inventory.model_dump(mode="json"),
        facts=facts_in(evidence),
        **result_columns(result),
    )
    with registry.transaction() as session:
        session.merge(row)


def result_columns(result: AgentResult) -> dict[str, Any]:
    is_fresh = not any(each.as_of for each in result.passes.values())
    score = result.score.value if result.score and is_fresh else None
    return {"verdict": result.verdict, "score": score, "result": result.model_dump(mode="json")}


def record_result(registry: Registry, run_id: str, result: AgentResult) -> None:
    change = update(EvaluationRow).filter_by(run_id=run_id, agent_id=result.id).values(result_columns(result))
    with registry.transaction() as session:
        session.exec(change)


def add_spend(registry: Registry, run_id: str, agent_id: str, spend: Spend) -> None:
    """Adds what trials cost to an evaluation, so that the report's spend is all that the sweep cost."""
    with registry.transaction() as session:
        row = session.get_one(EvaluationRow, (run_id, agent_id))
        total = Spend.model_validate(row.result.get("spend", {})) + spend
        row.result = row.result | {"spend": total.model_dump(mode="json")}


def evidence_of(registry: Registry, run_id: str, agent_id: str) -> list[Evidence]:
    with registry.read() as session:
        row = session.get(EvaluationRow, (run_id, agent_id))
    return [Evidence.model_validate(each) for each in row.evidence] if row else []


def evaluation_of(registry: Registry, run_id: str, agent_id: str) -> Evaluation | None:
    return _newest(registry, agent_id, EvaluationRow.run_id == run_id)


def latest_evaluation(registry: Registry, agent_id: str, cycle_id: str | None = None) -> Evaluation | None:
    return _newest(registry, agent_id, *([RunRow.cycle_id == cycle_id] if cycle_id else []))


def latest_to_measure(registry: Registry, agent_id: str, origin: Origin, *conditions: Any) -> Evaluation | None:
    """The last evaluation in which the pass measured anything."""
    status = col(EvaluationRow.result)[origin]["status"].as_string()
    return _newest(registry, agent_id, status.in_(["measured", "partial"]), *conditions)


def last_measured(
    registry: Registry, agent_id: str, origin: Origin, before: datetime
) -> tuple[datetime, Evidence] | None:
    """The pass's last results before a moment, and their date."""
    found = latest_to_measure(registry, agent_id, origin, EvaluationRow.evaluated_at < before)
    evidence = evidence_of(registry, found.run_id, agent_id) if found else []
    return next(((found.evaluated_at, each) for each in evidence if found and each.origin == origin), None)


def _newest(registry: Registry, agent_id: str, *conditions: Any) -> Evaluation | None:
    query = select(EvaluationRow).join(RunRow).where(EvaluationRow.agent_id == agent_id, *conditions)
    query = query.options(defer(EvaluationRow.evidence))  # type: ignore[arg-type]
    with registry.read() as session:
        row = session.exec(query.order_by(col(EvaluationRow.evaluated_at).desc()).limit(1)).first()
    return Evaluation.model_validate(row) if row else None


def past_verdicts(registry: Registry, agent_id: str, most: int, *, sweeps_only: bool = False) -> list[PastVerdict]:
    """The agent's latest verdicts, newest first."""
    query = select(EvaluationRow.run_id, EvaluationRow.evaluated_at, EvaluationRow.verdict, EvaluationRow.score)
    query = query.where(EvaluationRow.agent_id == agent_id).order_by(col(EvaluationRow.evaluated_at).desc())
    if sweeps_only:
        query = query.join(RunRow).where(RunRow.kind == "sweep")
    with registry.read() as session:
        rows = session.exec(query.limit(most))
        return [PastVerdict(run_id=run_id, at=at, verdict=verdict, score=score) for run_id, at, verdict, score in rows]


def agent_results(registry: Registry, run: Run) -> list[AgentResult]:
    """The results of the agents that are evaluated so far, in the cycle's order."""
    with registry.read() as session:
        query = select(EvaluationRow.agent_id, EvaluationRow.result).where(EvaluationRow.run_id == run.id)
        stored = dict(session.exec(query).all())
    return [AgentResult.model_validate(stored[agent.id]) for agent in run.cycle.agents if agent.id in stored]


def unevaluated(registry: Registry, run: Run, agents: Iterable[Agent]) -> list[Agent]:
    with registry.read() as session:
        done = set(session.exec(select(EvaluationRow.agent_id).where(EvaluationRow.run_id == run.id)))
    return [agent for agent in agents if agent.id not in done]


def outages_of(registry: Registry, run: Run) -> list[Outage]:
    """Every system that the run could not reach: its agents' first."""
    query = select(EvaluationRow.evidence).where(EvaluationRow.run_id == run.id).order_by(EvaluationRow.agent_id)
    with registry.read() as session:
        one_by_one = session.exec(query.execution_options(yield_per=1))
        stored = [outage for passes in one_by_one for each in passes for outage in each.get("outages", ())]
        stored += session.get_one(RunRow, run.id).outages
    return list(dict.fromkeys(map(Outage.model_validate, stored)))


def record_grade(registry: Registry, run_id: str, grade: Grade) -> None:
    with registry.transaction() as session:
        row = session.get_one(RunRow, run_id)
        # A resumed run keeps the grade from before its own work.
        row.grade = row.grade or grade.model_dump(mode="json")


def grade_of(registry: Registry, run_id: str) -> Grade:
    with registry.read() as session:
        return Grade.model_validate(session.get_one(RunRow, run_id).grade)


def record_systemic(registry: Registry, run_id: str, systemic: Iterable[Systemic]) -> None:
    with registry.transaction() as session:
        session.get_one(RunRow, run_id).systemic = [each.model_dump(mode="json") for each in systemic]


def systemic_of(registry: Registry, run_id: str) -> list[Systemic]:
    with registry.read() as session:
        return list(map(Systemic.model_validate, session.get_one(RunRow, run_id).systemic))


def kind_of(registry: Registry, run_id: str) -> str:
    with registry.read() as session:
        return session.exec(select(RunRow.kind).filter_by(id=run_id)).one()


def last_sweep(registry: Registry, cycle_id: str) -> RunRecord | None:
    query = select(RunRow).where(RunRow.cycle_id == cycle_id, RunRow.kind == "sweep")
    with registry.read() as session:
        row = session.exec(query.order_by(col(RunRow.started_at).desc()).limit(1)).first()
    return RunRecord.model_validate(row) if row else None


def swept_until(registry: Registry, cycle_id: str) -> datetime | None:
    """When the last sweep of the whole fleet ended."""
    query = select(RunRow.finished_at).where(
        RunRow.cycle_id == cycle_id, RunRow.kind == "sweep", RunRow.whole_fleet, col(RunRow.finished_at).is_not(None)
    )
    with registry.read() as session:
        return session.exec(query.order_by(col(RunRow.finished_at).desc()).limit(1)).first()


def resume_run(registry: Registry, run_id: str) -> Run:
    with registry.transaction() as session:
        row = session.get_one(RunRow, run_id)
        row.starts, row.outages = row.starts + 1, []
    return load_run(registry, run_id)
