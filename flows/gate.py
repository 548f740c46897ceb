"""A release gate's run, from a shell or on a work pool.

Every flow run of one gate run is an equal that takes whichever chunks are free. None waits for a run that has not
started, so a full pool cannot deadlock.
"""

from collections.abc import Callable
from typing import Any

from prefect import State, flow, get_client, tags
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed
from prefect.types.entrypoint import EntrypointType

from trustsweep.flows.liveness import alive, clear_zombies
from trustsweep.gates.execution import execute
from trustsweep.gates.profile import HttpSettings
from trustsweep.registry.database import open_registry
from trustsweep.registry.gates import load_run

NAME = "release-gate"
DEPLOYMENT = "worker"
MOST_FLOW_RUNS = 8
"""For one gate run. Each has up to eight requests under way."""


@flow(name=NAME, flow_run_name="{run_id}", persist_result=False)
def release_gate(run_id: str = "") -> State[Any]:
    """Work on a release gate's run until it has ended. `trustsweep run create` starts these runs itself.

    Args:
        run_id: What `trustsweep run create` printed.
    """
    return _work(run_id)


def gate_from_shell(run_id: str, stopping: Callable[[], bool] = bool, http: HttpSettings | None = None) -> None:
    """The same flow. A closure keeps the header values out of Prefect's database."""

    @flow(name=NAME, flow_run_name=run_id, persist_result=False)
    def from_shell() -> State[Any]:
        return _work(run_id, stopping, http)

    with tags("shell"):
        from_shell()


def _work(run_id: str, stopping: Callable[[], bool] = bool, http: HttpSettings | None = None) -> State[Any]:
    with open_registry() as registry, alive(registry):
        clear_zombies(registry)
        execute(registry, run_id, http=http, stopping=stopping)
        run = load_run(registry, run_id)
    if run.status != "completed":
        return Completed(name="Stopped", message=f"The gate run is {run.status}.")
    return Completed(
        name="Completed" if run.gate_status == "pass" else "Gate failed", message=f"Gate: {run.gate_status}."
    )


def deployments(pool: str) -> list[RunnerDeployment]:
    module = EntrypointType.MODULE_PATH
    return [RunnerDeployment.from_flow(release_gate, DEPLOYMENT, work_pool_name=pool, entrypoint_type=module)]


def offer_to_pool(run_id: str, chunk_count: int) -> bool:
    """Offers the run's chunks to a work pool. Returns False where the gate is not deployed."""
    with get_client(sync_client=True) as client:
        try:
            deployment = client.read_deployment_by_name(f"{NAME}/{DEPLOYMENT}")
        except ObjectNotFound:
            return False
        for _ in range(min(chunk_count, MOST_FLOW_RUNS)):
            client.create_flow_run_from_deployment(deployment.id, parameters={"run_id": run_id})
    return True
