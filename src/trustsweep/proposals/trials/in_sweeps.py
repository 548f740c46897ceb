"""The propose beat's trials: each kind of remedy once for a lineage, with what the run has left."""

import logging
from collections import defaultdict
from datetime import UTC, datetime

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.limits import Limits
from trustsweep.evaluation.fleet import in_parallel
from trustsweep.model.evidence import Outage, Spend
from trustsweep.model.lineage import Lineage
from trustsweep.proposals.facts import linked_lineages
from trustsweep.proposals.trials.agent_trials import AgentTrials, Kind
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, add_spend, agent_results
from trustsweep.remedies import guardrails, prompts
from trustsweep.targets.budget import Budget

logger = logging.getLogger(__name__)


def try_remedies(registry: Registry, run: Run) -> list[Outage]:
    """Tries remedies for the lineages whose issue is open, so those must be drafted first. Safe to repeat."""
    wanting: dict[str, list[Lineage]] = defaultdict(list)
    helped: dict[tuple[str | None, str], bool] = {}
    for linked in linked_lineages(registry, run):
        helped |= {(each.lineage_id, each.kind): each.change is not None for each in linked.remedies}
        if linked.issue and linked.issue.standing == "open":
            wanting[linked.lineages[0].agent_id] += [each for each in linked.lineages if each.state == "open"]
    results = {each.id: each for each in agent_results(registry, run)} if wanting else {}
    left = _left_of_limits(run, sum((each.spend for each in results.values()), Spend()))
    budget = Budget(left or run.cycle.limits)

    def try_for(agent: Agent) -> list[Outage]:
        result = results[agent.id]
        allowed = run.cycle.probes.max_requests - result.spend.requests
        trials = AgentTrials(registry, run, agent, budget, min(allowed, budget.limits.requests or allowed))
        # What a dry run learned would be thrown away, so it pays for nothing.
        is_barred = not left or run.dry or result.probes.status == "failed" or prompts.obstacle(run.cycle, agent)
        _try_each(trials, wanting[agent.id], helped, may_send=not is_barred)
        for each in trials.untried:
            logger.warning("%s: no remedy was tried for %s. %s", agent.id, each.lineage, each.reason)
        if trials.spend.requests:
            add_spend(registry, run.id, agent.id, trials.spend)
        return trials.outages

    agents = [agent for agent in run.cycle.agents if wanting.get(agent.id) and agent.id in results]
    return [outage for outages in in_parallel(try_for, agents, run.cycle.limits.agents) for outage in outages]


def _try_each(
    trials: AgentTrials, lineages: list[Lineage], helped: dict[tuple[str | None, str], bool], *, may_send: bool
) -> None:
    """Tries kinds of remedy on each lineage, worst first, until one helps."""
    lineages = sorted(lineages, key=lambda each: -each.severity.rank)
    trials.try_tool_policy(lineages, only_if_changed=True)
    for lineage in lineages:
        kinds: list[Kind] = ["guardrail", "prompt_patch"]
        for kind in kinds if guardrails.is_best_remedy(lineage) else reversed(kinds):
            is_affordable = kind == "guardrail" or (may_send and not trials.budget.exhausted)
            if (lineage.id, kind) not in helped and is_affordable and trials.could_mend(kind, lineage):
                helped[lineage.id, kind] = trials.try_remedy(kind, lineage)
            if helped.get((lineage.id, kind)):
                break


def _left_of_limits(run: Run, spent: Spend) -> Limits | None:
    """What the run may still spend. None where any limit is used up."""
    minutes = (datetime.now(UTC) - run.now).total_seconds() / 60
    used = {"deadline_minutes": minutes, **spent.model_dump()}
    left = {key: limit - (used[key] or 0) for key in used if (limit := getattr(run.cycle.limits, key))}
    return run.cycle.limits.model_copy(update=left) if all(each > 0 for each in left.values()) else None
