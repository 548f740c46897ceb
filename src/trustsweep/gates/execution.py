"""Takes a gate run to its end. Any number of processes may do so at once, and any of them may die.

A chunk of cases belongs to whoever holds its lock, and the registry says what is left of it. A process that finds
nothing to take waits for the others, and takes over the chunk of one that dies.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from trustsweep.cycle.limits import Limits
from trustsweep.gates import runs
from trustsweep.gates.access import Access, access_to, restored
from trustsweep.gates.attempts import Attempts
from trustsweep.gates.calling import GateCaller, open_caller
from trustsweep.gates.evaluators.catalog import Evaluator, resolve
from trustsweep.gates.evaluators.sandbox import Sandbox, limits_from_environment
from trustsweep.gates.persistence import Redactor
from trustsweep.gates.profile import HttpSettings, Profile
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage, Spend
from trustsweep.registry import gates as store
from trustsweep.registry.database import Registry
from trustsweep.registry.locks import Busy, lock
from trustsweep.targets.budget import Budget
from trustsweep.targets.meter import Meter
from trustsweep.text.masking import Secrets

RECORD_SECONDS = 0.25
"""Attempts are recorded in batches. After a kill, those of the last such moment are made again."""


@dataclass(frozen=True)
class WorkDone:
    """What this process spent on the run, and the outage that it met, if any."""

    spend: Spend = Spend()  # noqa: RUF009 (it is frozen)
    outage: Outage | None = None


def execute(
    registry: Registry,
    run_id: str,
    *,
    http: HttpSettings | None = None,
    budget: Budget | None = None,
    secrets: Secrets | None = None,
    stopping: Callable[[], bool] = bool,
) -> WorkDone:
    """Returns when the run has ended, or soon after `stopping` says so. Raises `NoAccess`, and changes nothing then.

    `http` gives the header values where the profile has no file. `secrets` are masked beside the gate's own.
    """
    run = store.load_run(registry, run_id)
    if run.status in store.ENDED:
        return WorkDone()
    profile = Profile.model_validate(run.profile)
    access = access_to(profile, http or restored(profile, run.profile_file))
    try:
        evaluators = {binding.ref: resolve(registry, binding.ref) for binding in profile.bindings}
    except TrustsweepError as error:
        runs.abandon(registry, run_id, "failed", str(error), datetime.now(UTC))
        return WorkDone()
    if secrets:
        own = access.mask
        access = replace(access, mask=lambda text: own(secrets.mask(text)))
    worker = _Worker(registry, run_id, budget or Budget(Limits()), stopping)
    return asyncio.run(worker.work(profile, access, evaluators))


@dataclass(frozen=True)
class _Worker:
    registry: Registry
    run_id: str
    budget: Budget
    stopping: Callable[[], bool]

    async def work(self, profile: Profile, access: Access, evaluators: dict[str, Evaluator]) -> WorkDone:
        meter, outage = Meter(self.budget, profile.agent.model, None), None
        async with Sandbox(limits_from_environment()) as sandbox:
            store.mark_started(self.registry, self.run_id, datetime.now(UTC))
            attempts = Attempts(profile, evaluators, sandbox, Redactor(profile.persistence, access.mask))
            while (chunks := store.unfinished_chunks(self.registry, self.run_id)) and not self.stopping():
                if due := [chunk for chunk, moment in chunks.items() if self._is_due(moment)]:
                    # A new caller for each round, so that an agent that was given up on gets its retries.
                    async with open_caller(profile, access, self.budget, meter) as caller:
                        worked = [await self._take(chunk, attempts, caller) for chunk in due]
                    if any(worked):
                        outage = caller.target.outage
                        continue
                await asyncio.sleep(RECORD_SECONDS)
        if not chunks:
            store.complete(self.registry, self.run_id, datetime.now(UTC))
        return WorkDone(meter.spend, outage)

    def _is_due(self, moment: datetime | None) -> bool:
        # With the budget spent, a retry can only fail, so it is not waited for.
        return moment is None or moment <= datetime.now(UTC) or self.budget.exhausted is not None

    async def _take(self, chunk: int, attempts: Attempts, caller: GateCaller) -> bool:
        """Attempts the chunk's cases that are due. False if there are none, or another process holds the chunk."""
        with suppress(Busy), lock(self.registry, f"gate run {self.run_id}, chunk {chunk}"):
            rows = () if self.stopping() else store.unfinished_executions(self.registry, self.run_id, chunk)
            tasks = {asyncio.create_task(attempts.make(caller, row)) for row in rows if self._is_due(row.retry_after)}
            if tasks:
                await self._record_as_they_end(tasks)
                return True
        return False

    async def _record_as_they_end(self, tasks: set[asyncio.Task[store.Attempted]]) -> None:
        try:
            while tasks and not self.stopping():
                done, tasks = await asyncio.wait(tasks, timeout=RECORD_SECONDS)
                batch = [task.result() for task in done]
                if not await asyncio.to_thread(store.record, self.registry, self.run_id, batch, datetime.now(UTC)):
                    break
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
