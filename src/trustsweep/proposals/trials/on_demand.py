"""`protect` and `adapt`: one agent's trials, made afresh when a person asks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from trustsweep.evaluation.agent import Progress, evaluate_agent
from trustsweep.evaluation.planning import Request, begin_run, with_selected_agents
from trustsweep.lineages.analysis import analyze_latest
from trustsweep.model.evidence import Frozen, Outage, Spend
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import ProposalSummary
from trustsweep.proposals import blackboard, wording
from trustsweep.proposals.drafts import draft
from trustsweep.proposals.filing import file_all
from trustsweep.proposals.trials.agent_trials import AgentTrials, Kind, Untried
from trustsweep.registry.database import Registry
from trustsweep.registry.lineages import of_agents
from trustsweep.registry.locks import lock
from trustsweep.registry.proposals import find, find_one
from trustsweep.registry.runs import Run, agent_results, finish_run
from trustsweep.targets.budget import Budget


class Tried(ProposalSummary):
    cause: str
    """The title of its lineage."""
    change: str | None
    """The policy or the patch. None where it did not help."""
    file: Path | None


class Trials(Frozen):
    """What `protect` and `adapt` print."""

    run_id: str
    """The evaluation that they drew on."""
    agent: str
    proposals: list[Tried]
    untried: list[Untried]
    unreachable: list[Outage]
    spend: Spend


def try_now(registry: Registry, request: Request, kind: Kind, progress: Progress, log: Callable[[str], None]) -> Trials:
    """Tries this kind of remedy on each open lineage that it could mend. `request` names one agent."""
    run = _latest_run(registry, request, progress, log)
    [agent], [result] = run.cycle.agents, agent_results(registry, run)
    lineages = of_agents(registry, [agent.id], ["open"])
    lineages.sort(key=lambda each: -each.severity.rank)
    trials = AgentTrials(registry, run, agent, Budget(run.cycle.limits), run.cycle.probes.max_requests)
    if kind == "guardrail":
        trials.try_tool_policy(lineages)
    for lineage in (each for each in lineages if trials.could_mend(kind, each)):
        earlier = find_one(registry, lineage_id=lineage.id, kind=kind)
        if earlier and (earlier.decision or earlier.pull_status):
            # It stays as a person saw it, so a new trial would be thrown away.
            trials.proposals.append(earlier.summary())
            continue
        log(f"Trying remedies for: {lineage.finding.title}")
        trials.try_remedy(kind, lineage)
    outages = _publish(registry, run, kind) if trials.proposals else []
    if result.probes.status == "failed":
        reason = f"{result.probes.reason} Run `trustsweep evaluate` once that is mended."
        outages.append(Outage(system=agent.id, reason=reason))
    return Trials(
        run_id=run.id,
        agent=agent.id,
        proposals=[_tried(registry, run, each.id, lineages) for each in trials.proposals],
        untried=trials.untried,
        unreachable=outages,
        spend=trials.spend,
    )


def _latest_run(registry: Registry, request: Request, progress: Progress, log: Callable[[str], None]) -> Run:
    """The agent's last evaluation, or else a new one, with the cycle as it is now."""
    cycle = request.narrowed(with_selected_agents(registry, request.cycle))
    [agent] = cycle.agents
    if not analyze_latest(registry, cycle.id, [agent.id]):
        log(f"{agent.id} has not been evaluated yet, so that is done first.")
        run = begin_run(registry, request, "evaluate")
        evaluate_agent(registry, run, agent, Budget(cycle.limits), progress)
        finish_run(registry, run.id, request.moment())
    [(run, _)] = analyze_latest(registry, cycle.id, [agent.id])
    log(f"Using the evaluation of {run.now:%Y-%m-%d %H:%M} UTC ({run.id}). `trustsweep evaluate` makes a newer one.")
    return replace(run, cycle=cycle, now=request.moment(), whole_fleet=False)


def _publish(registry: Registry, run: Run, kind: Kind) -> list[Outage]:
    tracker = run.cycle.agents[0].tracker or run.cycle.tracker
    if kind == "prompt_patch" and tracker.pull_requests:
        # A pull request cites its issue, so that is filed too.
        draft(registry, run)
        return file_all(registry, run)
    with lock(registry, "proposals", wait=True):
        return blackboard.write_all(registry, run)


def _tried(registry: Registry, run: Run, proposal_id: str, lineages: list[Lineage]) -> Tried:
    row = find(registry, proposal_id)
    file = run.cycle.blackboard / wording.change_file(row)
    cause = next(each.finding.title for each in lineages if each.id == row.lineage_id)
    written = file if row.change and file.exists() else None
    return Tried(**dict(row.summary()), cause=cause, change=row.change, file=written)
