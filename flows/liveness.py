"""Tells dead flow runs from live ones. Prefect leaves a killed run `Running` for ever."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from trustsweep.registry.database import Registry
from trustsweep.registry.deployments import forget_live, record_live, recorded_as_live
from trustsweep.registry.locks import is_held, lock


@contextmanager
def alive(registry: Registry) -> Iterator[None]:
    """Records the current flow run for as long as it runs, under a lock that dies with its process."""
    flow_run_id = str(flow_run.id)
    with lock(registry, flow_run_id, wait=True):
        record_live(registry, flow_run_id)
        try:
            yield
        finally:
            forget_live(registry, flow_run_id)


def clear_zombies(registry: Registry) -> None:
    """Marks as crashed each flow run that is still recorded though its lock is free."""
    for flow_run_id in recorded_as_live(registry):
        if is_held(registry, flow_run_id) or not forget_live(registry, flow_run_id):
            continue
        with get_client(sync_client=True) as client, suppress(ObjectNotFound):
            if (state := client.read_flow_run(UUID(flow_run_id)).state) and not state.is_final():
                client.set_flow_run_state(flow_run_id, Crashed(message="Its process died."), force=True)
