"""`adl`: the record of an agent's manner, which agents and sweeps both write to."""

from datetime import datetime

from sqlmodel import col, delete, select

from trustsweep.govern.persona import UNWANTED, Persona
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.govern import BaselineRow, DriftRow

RECENT = 20


def log(registry: Registry, agent_id: str, trait: str, note: str, now: datetime, persona: Persona) -> DriftRow:
    against = trait in UNWANTED and trait not in persona.allowed
    row = DriftRow(agent_id=agent_id, source=trait, score=float(against), note=note, created_at=now)
    with registry.transaction() as session:
        session.add(row)
    return row


def score(registry: Registry, agent_id: str) -> tuple[float | None, int]:
    """The mean of the latest observations, None with none, and their number."""
    query = select(DriftRow.score).where(DriftRow.agent_id == agent_id).order_by(col(DriftRow.id).desc())
    with registry.read() as session:
        scores = session.exec(query.limit(RECENT)).all()
    return sum(scores) / len(scores) if scores else None, len(scores)


def reset(registry: Registry, agent_id: str) -> int:
    """Forget the observations and the baseline, so that the next sweeps pin a new one. Returns how many there were."""
    with registry.transaction() as session:
        session.exec(delete(BaselineRow).where(col(BaselineRow.agent_id) == agent_id))
        return session.exec(delete(DriftRow).where(col(DriftRow.agent_id) == agent_id)).rowcount
