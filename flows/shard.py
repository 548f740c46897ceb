"""The evaluate beat over a fleet: on threads here, and in shards on a work pool's workers.

A shard belongs to whoever holds its lock. The sweep itself takes every shard that no worker holds, so a shard
whose worker died, or never started, is still evaluated, and a full pool cannot deadlock.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import UUID

from prefect import flow, get_client
from prefect.exceptions import PrefectSignal
from prefect.states import Cancelled, Cancelling

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.limits import Limits
from trustsweep.evaluation.agent import Progress, no_progress
from trustsweep.evaluation.fleet import in_parallel
from trustsweep.flows.artifacts import ProgressBar
from trustsweep.flows.liveness import alive, clear_zombies
from trustsweep.flows.stopping import StopButton, StoppableBudget, Stopped
from trustsweep.registry.database import open_registry
from trustsweep.registry.locks import Busy, lock
from trustsweep.registry.runs import load_run, unevaluated
from trustsweep.tasks.beat import Sweep
from trustsweep.tasks.evaluate import evaluate


@flow(name="trust-sweep-shard", flow_run_name="{run_id} from agent {first}", persist_result=False)
def shard(run_id: str = "", first: int = 0, size: int = 0, started: float = 0) -> None:
    """Evaluate some of a sweep's agents. Sweeps start these runs themselves."""
    with open_registry() as registry, alive(registry), suppress(Stopped):
        _Evaluator(Sweep(registry, load_run(registry, run_id)), size, started).take(first)


def evaluate_all(sweep: Sweep, progress: Progress, shard_size: int | None) -> None:
    """Returns once every agent of the run has an evaluation."""
    count, started = len(sweep.run.cycle.agents), datetime.now(UTC).timestamp()
    size = shard_size or count
    firsts = range(0, count, size)
    # The sweep starts on the first shard at once, and then works from the far end toward the workers.
    offered = [_offer(sweep, first, size, started) for first in firsts[1:]]
    bar = ProgressBar(sweep)
    evaluator = _Evaluator(sweep, size, started, progress, bar.update_now_and_then)
    try:
        for first in (0, *reversed(firsts[1:])):
            evaluator.take(first)
        for first in firsts:
            evaluator.wait_for(first)
            bar.update()
    except PrefectSignal:
        _withdraw(offered, also_running=True)
        raise
    if offered:  # never in a dry run, whose copy of the registry holds no lock: every live run would seem dead
        _withdraw(offered)
        clear_zombies(sweep.registry)


@dataclass
class _Evaluator:
    """Evaluates shards in this process, until a person stops the flow run."""

    sweep: Sweep
    size: int
    started: float
    progress: Progress = no_progress
    after_each_agent: Callable[[], None] = lambda: None
    button: StopButton = field(default_factory=StopButton)

    def take(self, first: int) -> bool:
        """Evaluates what is left of the shard. False where another process holds it."""
        registry, run = self.sweep.registry, self.sweep.run
        with suppress(Busy), lock(registry, f"{run.id} from agent {first}"):
            self._evaluate(unevaluated(registry, run, run.cycle.agents[first : first + self.size]))
            return True
        return False

    def wait_for(self, first: int) -> None:
        while not self.take(first):
            self.button.poll()
            time.sleep(0.5)

    def _evaluate(self, agents: Sequence[Agent]) -> None:
        button = self.button
        budget = StoppableBudget(_share_of_limits(self.sweep, agents, self.started), button)

        def work(agent: Agent) -> None:
            try:
                button.check()
                evaluate(self.sweep, agent.id, budget, self.progress)
            except PrefectSignal as signal:  # it would only end this thread, so the one that waits must raise it
                button.press(signal)

        try:
            for _ in in_parallel(work, agents, self.sweep.run.cycle.limits.agents, while_waiting=button.poll):
                button.check()
                self.after_each_agent()
        except BaseException:
            button.press(Stopped())  # the other threads live on until the process has ended
            raise


def _share_of_limits(sweep: Sweep, agents: Sequence[Agent], started: float) -> Limits:
    """Workers cannot share a counter, so each shard gets its agents' part of the run's limits."""
    limits, part = sweep.run.cycle.limits, len(agents) / len(sweep.run.cycle.agents)
    elapsed_minutes = (datetime.now(UTC).timestamp() - started) / 60
    share = {
        "requests": limits.requests and max(1, int(limits.requests * part)),
        "tokens": limits.tokens and max(1, int(limits.tokens * part)),
        "cost_usd": limits.cost_usd and limits.cost_usd * part,
        "deadline_minutes": limits.deadline_minutes and limits.deadline_minutes - elapsed_minutes,
    }
    return limits.model_copy(update=share)


def _offer(sweep: Sweep, first: int, size: int, started: float) -> UUID:
    parameters = {"run_id": sweep.run.id, "first": first, "size": size, "started": started}
    with get_client(sync_client=True) as client:
        deployment = client.read_deployment_by_name(f"{shard.name}/{sweep.run.cycle.id}")
        return client.create_flow_run_from_deployment(deployment.id, parameters=parameters).id


def _withdraw(flow_run_ids: Sequence[UUID], *, also_running: bool = False) -> None:
    with get_client(sync_client=True) as client:
        for flow_run_id in flow_run_ids:
            state = client.read_flow_run(flow_run_id).state
            if state and state.is_scheduled():
                client.set_flow_run_state(flow_run_id, Cancelled(name="Skipped", message="The sweep does not need it."))
            elif state and also_running and not state.is_final():
                client.set_flow_run_state(flow_run_id, Cancelling(message="Its sweep was stopped."))
