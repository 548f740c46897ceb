"""`wal`: write before you respond."""

from datetime import datetime
from typing import Any, Literal

from trustsweep.registry.database import Registry
from trustsweep.registry.tables.govern import JournalRow
from trustsweep.text import clean

EntryKind = Literal["correction", "decision", "analysis", "state_change"]


def append(
    registry: Registry,
    agent_id: str,
    kind: EntryKind,
    text: str,
    now: datetime,
    *,
    subject_id: str | None = None,
    payload: dict[str, Any] | None = None,
) -> JournalRow:
    """Commits by itself, so that the entry is there before whatever it announces."""
    entry = JournalRow(
        agent_id=agent_id, kind=kind, text=clean(text), subject_id=subject_id, payload=payload or {}, created_at=now
    )
    with registry.transaction() as session:
        session.add(entry)
    return entry
