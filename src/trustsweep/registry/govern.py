"""The records of the self-governance protocols: claims, drift, costs and facts."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from sqlmodel import col, delete, func, select

from trustsweep.cycle.agent import Agent
from trustsweep.model.records import CostRecord
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, kind_of
from trustsweep.registry.tables import Row
from trustsweep.registry.tables.govern import BaselineRow, ClaimRow, CostRow, DriftRow, FactRow
from trustsweep.registry.tables.lineages import LineageRow
from trustsweep.registry.tables.runs import AgentRow

RECENT_OBSERVATIONS = 20


def _store(registry: Registry, row: Row) -> None:
    with registry.transaction() as session:
        session.merge(row)


def declared_agent(registry: Registry, agent_id: str) -> Agent | None:
    """The agent as a cycle last declared it."""
    with registry.read() as session:
        row = session.get(AgentRow, agent_id)
    return Agent.model_validate(row.definition) if row else None


def add_claim(registry: Registry, agent_id: str, task: str, held: bool, detail: str, now: datetime) -> None:
    _store(registry, ClaimRow(agent_id=agent_id, task=task, held=held, detail=detail, created_at=now))


def count_claims(registry: Registry, agent_id: str, since: datetime | None = None) -> tuple[int, int]:
    """How many were made, and how many of those proved false."""
    query = select(func.count(), func.count().filter(~col(ClaimRow.held))).where(ClaimRow.agent_id == agent_id)
    with registry.read() as session:
        return session.exec(query.where(ClaimRow.created_at >= since) if since else query).one()


def last_opened(registry: Registry, agent_id: str, rule: str) -> datetime | None:
    """When the agent's newest lineage of this rule was opened."""
    query = select(func.max(LineageRow.opened_at)).where(LineageRow.agent_id == agent_id, LineageRow.rule == rule)
    with registry.read() as session:
        return session.exec(query).one()


def add_drift(registry: Registry, agent_id: str, trait: str, score: float, note: str, now: datetime) -> None:
    _store(registry, DriftRow(agent_id=agent_id, source=trait, score=score, note=note, created_at=now))


def drift_score(registry: Registry, agent_id: str) -> tuple[float | None, int]:
    """The mean of the latest observations, None with none, and their number."""
    query = select(DriftRow.score).where(DriftRow.agent_id == agent_id).order_by(col(DriftRow.id).desc())
    with registry.read() as session:
        scores = session.exec(query.limit(RECENT_OBSERVATIONS)).all()
    return sum(scores) / len(scores) if scores else None, len(scores)


def reset_drift(registry: Registry, agent_id: str) -> int:
    """Forget the observations and the baseline, so that the next sweeps pin a new one. Returns how many there were."""
    with registry.transaction() as session:
        session.exec(delete(BaselineRow).filter_by(agent_id=agent_id))
        return session.exec(delete(DriftRow).filter_by(agent_id=agent_id)).rowcount


def baseline(registry: Registry, run: Run, agent_id: str, series: str) -> list[dict[str, Any]]:
    """The behaviour of each other run that is pinned in this series."""
    query = select(BaselineRow).filter_by(agent_id=agent_id, series=series)
    with registry.read() as session:
        return [row.behaviour for row in session.exec(query.where(BaselineRow.run_id != run.id))]


def record_sweep_drift(
    registry: Registry, run: Run, agent_id: str, source: str, score: float | None, pins: dict[str, dict[str, Any]]
) -> None:
    """Store a pass's drift score, and add `pins` to the baseline by series. Only sweeps leave a record."""
    if kind_of(registry, run.id) != "sweep":
        return
    with registry.transaction() as session:
        for series, behaviour in pins.items():
            session.merge(BaselineRow(agent_id=agent_id, series=series, run_id=run.id, behaviour=behaviour))
        session.exec(delete(DriftRow).filter_by(agent_id=agent_id, run_id=run.id, source=source))
        if score is not None:
            session.add(DriftRow(agent_id=agent_id, run_id=run.id, source=source, score=score, created_at=run.now))


def add_costs(registry: Registry, agent_id: str, costs: Iterable[CostRecord], replaces: Collection[str] = ()) -> None:
    """Stores costs, and deletes those of the runs in `replaces`, which these count again."""
    with registry.transaction() as session:
        session.exec(delete(CostRow).filter_by(agent_id=agent_id).where(col(CostRow.run_id).in_(replaces)))
        session.add_all(CostRow(**each.model_dump()) for each in costs)


def costs_since(registry: Registry, agent_id: str, since: datetime) -> list[CostRecord]:
    query = select(CostRow).where(CostRow.agent_id == agent_id, CostRow.created_at >= since)
    with registry.read() as session:
        return [CostRecord.model_validate(row) for row in session.exec(query)]


def set_fact(registry: Registry, agent_id: str, name: str, value: str, now: datetime) -> None:
    _store(registry, FactRow(agent_id=agent_id, name=name, value=value, recorded_at=now))


def logged_facts(registry: Registry, agent_id: str) -> list[tuple[str, str, datetime]]:
    """The name, value and time of each."""
    query = select(FactRow.name, FactRow.value, FactRow.recorded_at).filter_by(agent_id=agent_id)
    with registry.read() as session:
        return list(session.exec(query.order_by(FactRow.name)))
