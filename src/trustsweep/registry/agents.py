"""Queries on registered agents."""

from collections.abc import Iterable
from datetime import datetime

from sqlmodel import col, select, update

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.model import Cycle, Selection
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Frozen
from trustsweep.model.results import TrustStage
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.proposals import ProposalRow
from trustsweep.registry.tables.runs import AgentRow, EvaluationRow


class RegisteredAgent(Frozen, from_attributes=True):
    id: str
    cycle_id: str
    owner: str | None
    trust_stage: TrustStage
    retired_at: datetime | None


def registered_agents(registry: Registry) -> list[RegisteredAgent]:
    with registry.read() as session:
        return list(map(RegisteredAgent.model_validate, session.exec(select(AgentRow).order_by(AgentRow.id))))


def known_agent_ids(registry: Registry) -> set[str]:
    """The ids of the agents that are registered or were ever evaluated."""
    with registry.read() as session:
        return {*session.exec(select(AgentRow.id)), *session.exec(select(EvaluationRow.agent_id).distinct())}


def register_agents(registry: Registry, cycle_id: str, agents: Iterable[Agent], now: datetime) -> None:
    """Record the agents as the cycle declares them. A known agent keeps its trust stage, and brings its proposals."""
    with registry.transaction() as session:
        for agent in agents:
            row = session.get(AgentRow, agent.id) or AgentRow(
                id=agent.id, cycle_id=cycle_id, definition={}, registered_at=now
            )
            if row.cycle_id != cycle_id:
                session.exec(update(ProposalRow).filter_by(agent_id=agent.id).values(cycle_id=cycle_id))
            row.cycle_id, row.owner, row.retired_at = cycle_id, agent.owner, None
            row.definition = agent.model_dump(mode="json", exclude_defaults=True)
            session.add(row)


def refuse_namesakes(registry: Registry, cycle: Cycle) -> None:
    """Raises where another program has an agent's id, since a sweep of each would call the other's faults fixed."""
    sources = {agent.id: agent.source for agent in cycle.agents if agent.source}
    query = select(AgentRow).where(AgentRow.cycle_id != cycle.id, col(AgentRow.retired_at).is_(None))
    with registry.read() as session:
        rows = [row for row in session.exec(query.order_by(AgentRow.id)) if row.id in sources]
    clashes = [
        f"Cycle `{row.cycle_id}` already has an agent `{row.id}`, whose source is {source}. Give this one another id. "
        f"If it is the same agent and has moved, first run: trustsweep register CYCLE --agent {row.id}"
        for row in rows
        if (source := row.definition.get("source")) and source != sources[row.id]
    ]
    if clashes:
        raise TrustsweepError("\n".join(clashes))


def selected_agents(registry: Registry, selection: Selection) -> list[Agent]:
    with registry.read() as session:
        rows = session.exec(select(AgentRow).order_by(AgentRow.id)).all()
    agents = [Agent.model_validate(row.definition) for row in rows if selection.select == "all" or not row.retired_at]
    return [agent for agent in agents if selection.admits(agent)]


def removed_agents(registry: Registry, cycle_id: str, present: Iterable[str]) -> list[str]:
    """Agents that this cycle declared and no longer has."""
    query = select(AgentRow.id).where(AgentRow.cycle_id == cycle_id, col(AgentRow.retired_at).is_(None))
    with registry.read() as session:
        return sorted(set(session.exec(query)) - set(present))


def mark_retired(registry: Registry, agent_id: str, now: datetime) -> None:
    with registry.transaction() as session:
        session.get_one(AgentRow, agent_id).retired_at = now


def set_trust_stage(registry: Registry, agent_id: str, stage: TrustStage) -> None:
    with registry.transaction() as session:
        session.get_one(AgentRow, agent_id).trust_stage = stage


def trust_stage(registry: Registry, agent_id: str) -> str | None:
    """The agent's trust stage, or None where it is not registered."""
    with registry.read() as session:
        return session.exec(select(AgentRow.trust_stage).where(AgentRow.id == agent_id)).first()
