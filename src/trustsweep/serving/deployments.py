"""Makes a Prefect deployment of each cycle."""

import os
from contextlib import suppress
from datetime import datetime

from trustsweep.flows.shard import shard  # isort: skip (first: it configures Prefect)

from prefect import get_client
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from trustsweep.cycle.model import Cycle
from trustsweep.flows import gate
from trustsweep.flows.sweep import trust_sweep
from trustsweep.registry.database import Registry
from trustsweep.registry.deployments import store_cycle
from trustsweep.serving.settings import BESIDE_UI
from trustsweep.text.markdown import fenced
from trustsweep.text.plain import counted

SCHEDULE = "cycle"
"""The name of the schedule that a cycle file gives. A person may add others in the UI."""
FILE_GONE, FILE_BROKEN = "file-gone", "file-broken"
"""Tags of a deployment, which its runs inherit."""


def sweep_deployment(cycle: Cycle, pool: str | None = None, mistake: str | None = None) -> RunnerDeployment:
    """What a person paused in the UI stays paused. `mistake` is what is wrong with a later version of the file.

    It has no concurrency limit: the registry's lock also holds against the shell, and leaves no stuck slot.
    """
    known, schedule = _deployed(cycle.id), cycle.schedule
    active = known is None or all(each.active for each in known.schedules if each.slug == SCHEDULE)
    description = f"Sweeps {'the selected agents' if cycle.agent else counted(len(cycle.agents), 'agent')}."
    if os.environ.get(BESIDE_UI):
        description += f" [Review the results](/review/?cycle={cycle.id})."
    if mistake:
        description += f"\n\n**Its file has a mistake, so the last good version still runs.**\n\n{fenced(mistake)}"
    deployment = RunnerDeployment.from_flow(
        trust_sweep,
        cycle.id,
        description=description,
        tags=[FILE_BROKEN] if mistake else [],
        schedules=[Cron(schedule.cron, timezone=schedule.timezone, active=active, slug=SCHEDULE)] if schedule else [],
        paused=known is not None and known.paused and FILE_GONE not in known.tags,
        work_pool_name=pool,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    if cycle.agent is None:
        # Turns the form's free-text list into a choice.
        form = deployment._parameter_openapi_schema = deployment._parameter_openapi_schema.model_copy(deep=True)
        form.properties["agents"]["items"] = {"type": "string", "enum": [agent.id for agent in cycle.agents]}
    return deployment


def _deployed(cycle_id: str) -> DeploymentResponse | None:
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        return client.read_deployment_by_name(f"{trust_sweep.name}/{cycle_id}")
    return None


def drop_old_schedule(cycle: Cycle) -> None:
    """Deletes a schedule that the cycle no longer has, which Prefect would otherwise keep."""
    if cycle.schedule is None and (known := _deployed(cycle.id)):
        with get_client(sync_client=True) as client:
            for each in known.schedules:
                if each.slug == SCHEDULE:
                    client.delete_deployment_schedule(known.id, each.id)


def pause_for_lost_file(cycle_id: str) -> None:
    if (known := _deployed(cycle_id)) and not known.paused:
        with get_client(sync_client=True) as client:
            client.update_deployment(known.id, DeploymentUpdate(paused=True, tags=[FILE_GONE]))


def deploy_to_pool(registry: Registry, cycles: list[Cycle], pool: str, shard_size: int, now: datetime) -> None:
    """Deploys the cycles, their shards and the release gates. Creates the pool, of processes, if it is new."""
    _ensure_pool(pool)
    deployments = gate.deployments(pool)
    for cycle in cycles:
        store_cycle(registry, cycle, now, shard_size)
        drop_old_schedule(cycle)
        shards = RunnerDeployment.from_flow(
            shard, cycle.id, work_pool_name=pool, entrypoint_type=EntrypointType.MODULE_PATH
        )
        deployments += [shards, sweep_deployment(cycle, pool)]
    for deployment in deployments:
        deployment.apply()


def _ensure_pool(name: str) -> None:
    # Through the client, since `prefect work-pool create` makes the server call GitHub.
    from prefect.workers.process import ProcessWorker

    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(name)
        except ObjectNotFound:
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
