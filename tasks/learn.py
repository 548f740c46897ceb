"""Beat 6: remember what recurs, and forget what need not be kept. It emits and never decides."""

from datetime import timedelta

from trustsweep.lineages.queries import cited_transcripts
from trustsweep.probes.transcripts import prune

from trustsweep.lineages import learning
from trustsweep.tasks.beat import Sweep, beat


@beat("6 learn")
def learn(sweep: Sweep) -> None:
    """Append the run's signatures to the ledger, and delete transcripts that are past their time."""
    registry, run = sweep.registry, sweep.run
    learning.learn(registry, run)
    agent_ids = [agent.id for agent in run.cycle.agents]
    before = run.now - timedelta(days=run.cycle.probes.keep_days)
    prune(registry, before, cited_transcripts(registry, agent_ids), agent_ids=agent_ids)
