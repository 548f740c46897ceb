"""Beat 3: from findings to lineages."""

from trustsweep.lineages import analysis
from trustsweep.registry.agents import mark_retired, removed_agents
from trustsweep.tasks.beat import Sweep, beat


@beat("3 analyze")
def analyze(sweep: Sweep) -> None:
    """Match each agent's findings with its lineages, and retire the agents that the cycle no longer has."""
    registry, run = sweep.registry, sweep.run
    present = [agent.id for agent in run.cycle.agents]
    for agent_id in present:
        analysis.analyze(registry, run, agent_id)
    for agent_id in removed_agents(registry, run.cycle.id, present) if run.whole_fleet else ():
        analysis.retire_agent(registry, run, agent_id)
        mark_retired(registry, agent_id, run.now)
