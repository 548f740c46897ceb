"""`trustsweep register`."""

from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.evaluation.planning import Request
from trustsweep.registry.agents import register_agents, trust_stage
from trustsweep.registry.database import open_registry
from trustsweep.registry.runs import latest_evaluation


@click.command()
@frame.cycle_argument
@frame.agents_option
@frame.common_options()
def register(cycle_path: Path, agents: tuple[str, ...]) -> None:
    """Record a cycle's agents with their latest results, so that other cycles can select them. Sweeps do it too."""
    request = Request.from_file(cycle_path, agents=agents)
    if not request.cycle.agents:
        frame.fail(f"Cycle `{request.cycle.id}` only selects agents that are registered already, and declares none.")
    cycle = request.narrowed(request.cycle)
    rows = []
    with open_registry() as registry:
        register_agents(registry, cycle.id, cycle.agents, request.moment())
        for agent in cycle.agents:
            latest = latest_evaluation(registry, agent.id)
            rows.append(
                {
                    "id": agent.id,
                    "trust_stage": trust_stage(registry, agent.id),
                    "verdict": latest and latest.verdict,
                    "run_id": latest and latest.run_id,
                }
            )
    headers = ["Agent", "Trust stage", "Latest verdict", "Run"]
    frame.emit({"agents": rows}, lambda: frame.table(headers, [[*row.values()] for row in rows], title="Registered"))
