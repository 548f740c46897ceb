"""The sweep: six beats in order, from a deployment or from a shell."""

import logging
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from prefect import State, flow, get_run_logger, tags
from prefect.exceptions import Abort, CancelledRun, Pause
from prefect.runtime import deployment
from prefect.states import Cancelled, Failed

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.cycle.probes import Tier
from trustsweep.evaluation.agent import Progress, no_progress
from trustsweep.evaluation.planning import Request, begin_run, with_selected_agents
from trustsweep.flows import artifacts, later
from trustsweep.flows.liveness import alive, clear_zombies
from trustsweep.flows.shard import evaluate_all
from trustsweep.flows.stopping import Stopped, end_as, end_stopped_sweep, over_if_cancelled
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.results import SweepResult
from trustsweep.registry.agents import register_agents
from trustsweep.registry.copying import scratch_copy
from trustsweep.registry.database import Registry, open_registry
from trustsweep.registry.deployments import deployed_cycle
from trustsweep.registry.locks import cycle_lock, is_held, lock
from trustsweep.registry.runs import agent_results, finish_run
from trustsweep.reports.delivery import announce_crash
from trustsweep.tasks.analyze import analyze
from trustsweep.tasks.beat import Sweep
from trustsweep.tasks.close import close
from trustsweep.tasks.grade import grade
from trustsweep.tasks.learn import learn
from trustsweep.tasks.propose import propose
from trustsweep.text.failures import explain
from trustsweep.text.plain import counted, one_line

logger = logging.getLogger(__name__)

NAME = "trust-sweep"
_CANCELLED = "A person cancelled it. The next sweep measures every agent afresh."


@flow(name=NAME, persist_result=False)
def trust_sweep(agents: list[str] = [], tiers: list[Tier] = [], dry_run: bool = False) -> State[Any]:  # noqa: B006
    """Evaluate the cycle's agents, file what is new, verify what was fixed, and write the report.

    Args:
        agents: Sweep only these agents. Leave it empty for all of them.
        tiers: Send only these kinds of probe. Leave it empty for those that the cycle names.
        dry_run: Write the report, but no history, issue or message.
    """
    try:
        with open_registry() as registry, alive(registry):
            cycle, shard_size = deployed_cycle(registry, str(deployment.name))
            request = Request(cycle, agents, tiers, dry_run)
            _check_agents(registry, request)
            if dry_run:
                return artifacts.final_state(_sweep(registry, request))
            return _in_turn(registry, request, shard_size)
    except Stopped:
        end_as(Cancelled(message=_CANCELLED))
    except TrustsweepError as error:
        end_as(Failed(message=str(error)))


def _check_agents(registry: Registry, request: Request) -> None:
    """The form offers no choice of agents where the cycle selects them, so a name may be mistyped."""
    known = [agent.id for agent in with_selected_agents(registry, request.cycle).agents]
    for name in request.agents:
        if name not in known:
            raise TrustsweepError(
                f"Cycle `{request.cycle.id}` has no agent `{one_line(name, 80)}`.{did_you_mean(name, known)} "
                f"Its agents are: {one_line(', '.join(known), 4000)}."
            )


def _in_turn(registry: Registry, request: Request, shard_size: int | None) -> State[Any]:
    cycle = request.cycle
    if is_held(registry, cycle_lock(cycle.id)):
        get_run_logger().info("Another sweep of %s is running. This one starts when that has ended.", cycle.id)
    with lock(registry, cycle_lock(cycle.id), wait=True):
        end_stopped_sweep(registry, cycle.id)
        if reason := later.why_skipped(registry, cycle):
            end_as(Cancelled(name="Skipped", message=reason))
        with later.standby():
            result = _sweep(registry, request, shard_size=shard_size)
        later.follow_up(registry, result.run_id)
        return artifacts.final_state(result)


def sweep_from_shell(request: Request, progress: Progress) -> SweepResult:
    """The same flow, for a cycle that no deployment holds. A closure keeps the request out of Prefect's database."""
    results: list[SweepResult] = []

    @flow(name=NAME, persist_result=False)
    def from_shell() -> State[Any]:
        with open_registry() as registry, alive(registry), ExitStack() as stack:
            if not request.dry_run:
                stack.enter_context(lock(registry, cycle_lock(request.cycle.id)))
                end_stopped_sweep(registry, request.cycle.id)
            try:
                results.append(_sweep(registry, request, progress))
            except Stopped:
                return Cancelled(message=_CANCELLED)
        return artifacts.final_state(results[0])

    with tags(artifacts.SHELL), suppress(Pause, Abort, CancelledRun):
        from_shell()
    if not results:
        raise TrustsweepError("The sweep was stopped in Prefect's UI. The same command starts a new one.")
    return results[0]


def _sweep(
    registry: Registry, request: Request, progress: Progress = no_progress, shard_size: int | None = None
) -> SweepResult:
    clear_zombies(registry)
    with ExitStack() as stack:
        if request.dry_run:
            registry = stack.enter_context(scratch_copy(registry))
        run = begin_run(registry, request, "sweep")
        run = replace(run, dry=request.dry_run, kept=tuple(each.id for each in agent_results(registry, run)))
        declared = [agent for agent in request.cycle.agents if not request.agents or agent.id in request.agents]
        register_agents(registry, run.cycle.id, declared, run.now)
        stack.enter_context(over_if_cancelled(registry, run))
        artifacts.label_flow_run(run)
        sweep = Sweep(registry, run)
        try:
            _announce(sweep)
            grade(sweep)
            evaluate_all(sweep, progress, shard_size)
            analyze(sweep)
            propose(sweep)
            result = close(sweep)
            result = result.model_copy(update={"unreachable": [*result.unreachable, *learn(sweep)]})
        except Exception as error:
            announce_crash(registry, run, run.secrets.mask(explain(error)))
            raise
        finish_run(registry, run.id, request.now or datetime.now(UTC))
    artifacts.publish(run, result)
    return result


def _announce(sweep: Sweep) -> None:
    run, agents = sweep.run, sweep.run.cycle.agents
    logger.info("Sweeping %s of cycle %s as %s", counted(len(agents), "agent"), run.cycle.id, run.id)
    if done := len(run.kept):
        logger.info("This run was interrupted, and resumes: it keeps its results for %s.", counted(done, "agent"))
