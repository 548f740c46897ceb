"""Proposes the trust stage that an agent has earned. Only a person sets one."""

from collections.abc import Collection
from typing import cast

from trustsweep.lineages.stages import STAGES, TrackRecord, proposed_stage, record_of
from trustsweep.model.proposals import Proposal
from trustsweep.model.results import TrustStage, Verdict
from trustsweep.registry import proposals
from trustsweep.registry.agents import trust_stage
from trustsweep.registry.database import Registry
from trustsweep.registry.proposals import create, find_one, set_outcome, unsettled, update
from trustsweep.registry.runs import Run


def goal_of(proposal: Proposal) -> str:
    return str(proposal.subject).split()[-1]


def proposed_stages(registry: Registry, agent_id: str) -> list[str]:
    return [goal_of(each) for each in proposals.open_stages(registry, [agent_id])]


def note_promotions(registry: Registry, agent_ids: Collection[str], run: Run | None = None) -> None:
    """Marks a proposed move, such as `registered tested`, applied once a person has gone that far or further."""
    for proposal in proposals.open_stages(registry, agent_ids):
        start, goal = map(STAGES.index, str(proposal.subject).split())
        now = STAGES.index(trust_stage(registry, str(proposal.agent_id)))
        if start < goal <= now or now <= goal < start:
            update(registry, run, proposal, outcome="fixed", decision=None, reason=None)


def draft(registry: Registry, run: Run) -> None:
    """Proposes each move that is earned, and withdraws those that no longer are."""
    records = {agent.id: record_of(registry, agent.id, run.id) for agent in run.cycle.agents}
    note_promotions(registry, records.keys(), run)
    current = {_propose(registry, run, agent_id, record) for agent_id, record in records.items() if record}
    for proposal in unsettled(registry, run, kind="stage"):
        record = records.get(str(proposal.agent_id))
        # An outage shows nothing either way, but a blocked agent has earned nothing.
        is_known = record and (not record.result.has_gaps or record.result.verdict is Verdict.BLOCK)
        if proposal.outcome == "open" and proposal.id not in current and (is_known or proposal.agent_id not in records):
            set_outcome(registry, run, proposal, "withdrawn", "Its criteria no longer hold.")


def _propose(registry: Registry, run: Run, agent_id: str, record: TrackRecord) -> str | None:
    """Proposes the agent's next move, if it has earned one, and returns the proposal's id."""
    start = trust_stage(registry, agent_id)
    if start is None or (earned := proposed_stage(cast(TrustStage, start), record)) is None:
        return None
    goal, criteria = earned
    title = f"{'Promote' if STAGES.index(goal) > STAGES.index(start) else 'Demote'} {agent_id} to {goal}"
    move, details = {"agent_id": agent_id, "subject": f"{start} {goal}"}, f"{criteria[0].upper()}{criteria[1:]}."
    proposal = find_one(registry, kind="stage", **move)
    proposal = proposal or create(registry, run, "stage", title=title, details=details, **move)
    update(registry, run, proposal, details=details)
    set_outcome(registry, run, proposal, "open", None)
    return proposal.id
