"""Keeps each agent's profile and lessons from one run to the next."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlmodel import col, select

from trustsweep.model.profile import AgentProfile, Lesson
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.probes import ProbeMemoryRow
from trustsweep.registry.tables.runs import EvaluationRow


class AgentLessons(NamedTuple):
    agent_id: str
    profile: AgentProfile
    lessons: list[Lesson]


def profile_of(registry: Registry, agent_id: str) -> AgentProfile:
    """The agent's profile, which is empty if it was never probed."""
    with registry.read() as session:
        row = session.get(ProbeMemoryRow, agent_id)
    return AgentProfile.model_validate(row.profile if row else {})


def save_profile(registry: Registry, agent_id: str, profile: AgentProfile) -> None:
    with registry.transaction() as session:
        row = session.get(ProbeMemoryRow, agent_id) or ProbeMemoryRow(agent_id=agent_id)
        row.profile = profile.model_dump(mode="json")
        session.add(row)


def save_lessons(registry: Registry, cycle_id: str, by_agent: Mapping[str, Sequence[Lesson]]) -> None:
    """Stores lessons in place of those agents' earlier ones."""
    with registry.transaction() as session:
        for agent_id, lessons in by_agent.items():
            row = session.get(ProbeMemoryRow, agent_id) or ProbeMemoryRow(agent_id=agent_id)
            row.cycle_id, row.lessons = cycle_id, [each.model_dump(mode="json") for each in lessons]
            session.add(row)


def lessons_of(registry: Registry, cycle_id: str) -> list[AgentLessons]:
    query = select(ProbeMemoryRow).where(ProbeMemoryRow.cycle_id == cycle_id).order_by(ProbeMemoryRow.agent_id)
    with registry.read() as session:
        rows = [row for row in session.exec(query) if row.lessons]
    # Each agent of a fleet reads all of these, and uses few, so their recipes are checked only when they are used.
    lessons = ([Lesson.model_construct(**each) for each in row.lessons] for row in rows)
    return [
        AgentLessons(row.agent_id, AgentProfile.model_validate(row.profile), own)
        for row, own in zip(rows, lessons, strict=True)
    ]


def traced_topics(registry: Registry, agent_id: str) -> list[str]:
    """What the agent's users asked about, as its latest evaluation found in their traces."""
    query = select(EvaluationRow.evidence).where(EvaluationRow.agent_id == agent_id)
    with registry.read() as session:
        evidence = session.exec(query.order_by(col(EvaluationRow.evaluated_at).desc()).limit(1)).first()
    return [topic for each in evidence or () for topic in each.get("topics", ())]
