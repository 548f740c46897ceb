"""Tells dead flow runs from live ones. Prefect leaves a killed run `Running` for ever."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed
from sqlmodel import col, delete, select

from trustsweep.registry.database import Registry
from trustsweep.registry.locks import is_held, lock
from trustsweep.registry.tables.runs import LiveFlowRunRow


@contextmanager
def alive(registry: Registry) -> Iterator[None]:
    """Records the current flow run for as long as it runs, under a lock that dies with its process."""
    flow_run_id = str(flow_run.id)
    with lock(registry, flow_run_id, wait=True):
        with registry.transaction() as session:
            session.merge(LiveFlowRunRow(id=flow_run_id))
        try:
            yield
        finally:
            _forget(registry, flow_run_id)


def clear_zombies(registry: Registry) -> None:
    """Marks as crashed each flow run that is still recorded though its lock is free."""
    with registry.read() as session:
        recorded = session.exec(select(LiveFlowRunRow.id)).all()
    for flow_run_id in recorded:
        if is_held(registry, flow_run_id) or not _forget(registry, flow_run_id):
            continue
        with get_client(sync_client=True) as client, suppress(ObjectNotFound):
            if (state := client.read_flow_run(UUID(flow_run_id)).state) and not state.is_final():
                client.set_flow_run_state(flow_run_id, Crashed(message="Its process died."), force=True)


def _forget(registry: Registry, flow_run_id: str) -> bool:
    """False where the run has just ended properly, and removed its own record."""
    with registry.transaction() as session:
        return bool(session.exec(delete(LiveFlowRunRow).where(col(LiveFlowRunRow.id) == flow_run_id)).rowcount)
