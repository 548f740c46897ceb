"""`trustsweep evaluate`."""

from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.cli.progress import showing_progress
from trustsweep.cli.scorecard import print_findings, print_gaps, print_scorecard
from trustsweep.evaluation.fleet import evaluate_fleet
from trustsweep.evaluation.planning import Request
from trustsweep.registry.agents import trust_stage
from trustsweep.registry.database import open_registry


@click.command()
@frame.cycle_argument
@frame.agents_option
@frame.seed_option
@frame.fail_on_option("block")
@frame.common_options()
def evaluate(cycle_path: Path, agents: tuple[str, ...], seed: int | None, fail_on: str) -> None:
    """Measure a cycle's agents afresh: source, probes and traces. Starts no Prefect server and proposes nothing."""
    request = Request.from_file(cycle_path, agents=agents, seed=seed)
    with showing_progress() as progress:
        result = evaluate_fleet(request, progress)

    def as_text() -> None:
        print_scorecard(result)
        print_findings(result)
        print_gaps(result)

    frame.emit(result, as_text)
    with open_registry() as registry:
        if any(trust_stage(registry, agent.id) is None for agent in result.agents):
            frame.log(f"To follow these agents over time, run: trustsweep register {cycle_path}")
    frame.exit_for([agent.verdict for agent in result.agents], fail_on, gaps=result.has_gaps)
