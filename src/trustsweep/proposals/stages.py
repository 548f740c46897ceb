"""Proposes the trust stage that an agent has earned. Only a person sets one."""

from collections.abc import Collection, Sequence

from sqlmodel import col, select

from trustsweep.lineages.stages import STAGES, earned_stage, record_of
from trustsweep.proposals.records import create, find_one, set_outcome, unsettled, update
from trustsweep.registry.agents import trust_stage
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.proposals import ProposalRow


def _rank(stage: str | None) -> int:
    return STAGES.index(stage)


def _waiting(registry: Registry, agent_ids: Collection[str]) -> Sequence[ProposalRow]:
    query = select(ProposalRow).filter_by(kind="stage", outcome="open").where(col(ProposalRow.agent_id).in_(agent_ids))
    with registry.read() as session:
        return session.exec(query).all()


def goal_of(proposal: ProposalRow) -> str:
    return str(proposal.subject).split()[-1]


def proposed_stages(registry: Registry, agent_id: str) -> list[str]:
    return [goal_of(each) for each in _waiting(registry, [agent_id])]


def note_promotions(registry: Registry, agent_ids: Collection[str], run: Run | None = None) -> None:
    """A proposal's subject is the move: `registered tested`. Going further in its direction also applies it."""
    for proposal in _waiting(registry, agent_ids):
        start, goal = map(_rank, str(proposal.subject).split())
        now = _rank(trust_stage(registry, str(proposal.agent_id)))
        if now >= goal if goal > start else now <= goal:
            update(registry, run, proposal, outcome="fixed", decision=None, reason=None)


def draft(registry: Registry, run: Run) -> None:
    fleet = [agent.id for agent in run.cycle.agents]
    note_promotions(registry, fleet, run)
    current = {_propose(registry, run, agent_id) for agent_id in fleet}
    for proposal in unsettled(registry, run, "stage"):
        if proposal.outcome == "open" and proposal.id not in current:
            record = record_of(registry, str(proposal.agent_id), run.id)
            # An outage shows nothing either way.
            if proposal.agent_id not in fleet or (record and not record.result.has_gaps):
                set_outcome(registry, run, proposal, "withdrawn", "Its criteria no longer hold.")


def _propose(registry: Registry, run: Run, agent_id: str) -> str | None:
    """Returns the proposal's id."""
    if (earned := earned_stage(registry, run, agent_id)) is None:
        return None
    (goal, criteria), start = earned, trust_stage(registry, agent_id)
    title = f"{'Promote' if _rank(goal) > _rank(start) else 'Demote'} {agent_id} to {goal}"
    move = {"agent_id": agent_id, "subject": f"{start} {goal}"}
    proposal = find_one(registry, kind="stage", **move) or create(registry, run, "stage", title=title, **move)
    update(registry, run, proposal, details=f"{criteria[0].upper()}{criteria[1:]}.")
    set_outcome(registry, run, proposal, "open", None)
    return proposal.id
