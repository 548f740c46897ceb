"""Queries for scheduled sweeps: the cycles that are deployed, and the Prefect flow runs that have not ended."""

from datetime import datetime

from sqlmodel import delete, select

from trustsweep.cycle.model import Cycle
from trustsweep.model.errors import TrustsweepError
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.runs import DeployedCycleRow, LiveFlowRunRow


def store_cycle(registry: Registry, cycle: Cycle, now: datetime, shard_size: int | None = None) -> datetime:
    """Stores what a deployment runs, and returns since when the cycle has had this schedule."""
    definition = cycle.model_dump(mode="json", exclude_defaults=True)
    with registry.transaction() as session:
        known = session.get(DeployedCycleRow, cycle.id)
        same_schedule = known is not None and known.definition.get("schedule") == definition.get("schedule")
        since = known.scheduled_since if known and same_schedule else now
        session.merge(
            DeployedCycleRow(id=cycle.id, definition=definition, scheduled_since=since, shard_size=shard_size)
        )
    return since


def deployed_cycle(registry: Registry, cycle_id: str) -> tuple[Cycle, int | None]:
    """The cycle and its shard size."""
    with registry.read() as session:
        row = session.get(DeployedCycleRow, cycle_id)
    if row is None:
        raise TrustsweepError(
            f"This registry has no cycle `{cycle_id}`. Give workers the TRUSTSWEEP_DATABASE_URL that `deploy` had."
        )
    return Cycle.model_validate(row.definition), row.shard_size


def record_live(registry: Registry, flow_run_id: str) -> None:
    with registry.transaction() as session:
        session.merge(LiveFlowRunRow(id=flow_run_id))


def recorded_as_live(registry: Registry) -> list[str]:
    with registry.read() as session:
        return list(session.exec(select(LiveFlowRunRow.id)))


def forget_live(registry: Registry, flow_run_id: str) -> bool:
    """Removes a flow run's record. Returns False where the run has just ended properly, and removed it itself."""
    with registry.transaction() as session:
        return bool(session.exec(delete(LiveFlowRunRow).filter_by(id=flow_run_id)).rowcount)
