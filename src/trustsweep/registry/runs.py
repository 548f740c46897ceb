"""Queries on runs and evaluations."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, select

from trustsweep.cycle.model import Cycle
from trustsweep.errors import TrustsweepError
from trustsweep.evidence import Evidence, Outage
from trustsweep.inventory import Inventory
from trustsweep.registry.database import Registry
from trustsweep.registry.ids import new_id
from trustsweep.registry.tables.runs import EvaluationRow, RunRow
from trustsweep.results import AgentResult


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
        verdict=result.verdict,
        score=result.score.value if result.score else None,
        result=result.model_dump(mode="json"),
        evidence=[each.model_dump(mode="json", exclude_defaults=True) for each in evidence],
        inventory=inventory.model_dump(mode="json"),
        facts={name: value for each in evidence for name, value in each.facts.items()},
    )
    with registry.transaction() as session:
        session.merge(row)


def evidence_of(registry: Registry, run_id: str, agent_id: str) -> list[Evidence]:
    with registry.read() as session:
        row = session.get(EvaluationRow, (run_id, agent_id))
    return [Evidence.model_validate(each) for each in row.evidence] if row else []


def latest_evaluation(registry: Registry, agent_id: str, before: datetime | None = None) -> EvaluationRow | None:
    query = select(EvaluationRow).where(EvaluationRow.agent_id == agent_id)
    if before:
        query = query.where(EvaluationRow.evaluated_at < before)
    with registry.read() as session:
        return session.exec(query.order_by(col(EvaluationRow.evaluated_at).desc()).limit(1)).first()
