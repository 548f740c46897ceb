"""Runs cycles on their schedules until told to stop."""

import asyncio
import json
import logging
import signal
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner

from trustsweep.cycle.model import Cycle
from trustsweep.flows.artifacts import add_tags
from trustsweep.flows.liveness import clear_zombies
from trustsweep.registry.database import Registry
from trustsweep.registry.deployments import recorded_as_live, store_cycle
from trustsweep.serving.catching_up import CUT_OFF, catch_up
from trustsweep.serving.deployments import drop_old_schedule, pause_for_lost_file, sweep_deployment
from trustsweep.serving.watching import CycleFiles
from trustsweep.text.failures import explain

logger = logging.getLogger(__name__)

POLL_SECONDS = 3


class Service:
    """Keeps Prefect's deployments in step with the cycle files, and runs what falls due."""

    def __init__(self, registry: Registry, files: CycleFiles) -> None:
        self._registry = registry
        self._files = files
        self._deployed: dict[str, tuple[Cycle, str | None]] = {}
        self._shown: dict[Path, str] | None = None
        # Pausing on shutdown would hide the missed slots. No limit, since a run may be waiting for its cycle's lock.
        self._runner = Runner("trustsweep", POLL_SECONDS, prefetch_seconds=0, limit=None, pause_on_shutdown=False)

    async def run(self) -> None:
        await self._synchronize()  # before the runner starts, which would start every missed run at once
        running = asyncio.create_task(self._runner.start())
        while not self._runner.started and not running.done():
            await asyncio.sleep(0.05)
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: running.get_loop().call_soon_threadsafe(stop.set))
        logger.info("Ready. Stop with Ctrl-C.")
        while not running.done():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), POLL_SECONDS)
                self._tag_runs_under_way()
                await self._runner.astop()
                break
            try:
                await self._synchronize()
            except Exception as error:  # a busy registry or API must not end the schedules
                logger.error("%s", explain(error))
        await running

    async def _synchronize(self) -> None:
        for news in self._files.refresh():
            logger.error("%s", news)
        clear_zombies(self._registry)
        broken = self._files.broken
        wanted = {cycle.id: (cycle, broken.get(path)) for path, cycle in self._files.cycles.items()}
        for cycle_id, (cycle, mistake) in wanted.items():
            if self._deployed.get(cycle_id) != (cycle, mistake):
                await self._deploy(cycle, mistake)
        for cycle_id in self._deployed.keys() - wanted.keys():
            pause_for_lost_file(cycle_id)
            del self._deployed[cycle_id]
            logger.info("%s: its file is gone, so it is paused.", cycle_id)
        if broken != self._shown:
            await _show_mistakes(broken)
            self._shown = dict(broken)

    async def _deploy(self, cycle: Cycle, mistake: str | None) -> None:
        now = datetime.now(UTC)
        since = store_cycle(self._registry, cycle, now)
        drop_old_schedule(cycle)
        deployment_id = await self._runner.aadd_deployment(sweep_deployment(cycle, mistake=mistake))
        logger.info("%s: %s.", cycle.id, cycle.schedule_in_words(now))
        if cycle.id not in self._deployed and catch_up(self._registry, cycle, deployment_id, since, now):
            logger.info("%s: a run was missed, so one starts now.", cycle.id)
        self._deployed[cycle.id] = (cycle, mistake)

    def _tag_runs_under_way(self) -> None:
        for flow_run_id in recorded_as_live(self._registry):
            with suppress(httpx.HTTPError, ObjectNotFound):
                add_tags(flow_run_id, CUT_OFF)


async def _show_mistakes(broken: dict[Path, str]) -> None:
    """Shows the mistakes in cycle files that never loaded, and so have no deployment to show them on."""
    rows = [{"File": path.name, "Mistake": mistake} for path, mistake in broken.items()]
    table = json.dumps(rows or [{"File": "all", "Mistake": "None: every cycle file loads."}])
    async with get_client() as client:
        await client.create_artifact(
            ArtifactCreate(key="cycle-files", type="table", description="Mistakes in cycle files", data=table)
        )
