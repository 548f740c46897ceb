"""The write-ahead journal: what agents note before they answer, and what people decide."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import and_, col, delete, func, select, update

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.records import EntryKind, JournalEntry
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.govern import JournalRow
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import clean, one_line

_ID = col(JournalRow.id)
_BUFFERED = col(JournalRow.buffered)
_UNAPPLIED = col(JournalRow.applied_at).is_(None)
_UNAPPLIED_CORRECTION = and_(_UNAPPLIED, JournalRow.kind == "correction")


def append(
    registry: Registry,
    agent_id: str,
    kind: EntryKind,
    text: str,
    now: datetime,
    *,
    subject_id: str | None = None,
    payload: dict[str, Any] | None = None,
    buffered: bool = False,
) -> JournalEntry:
    """Commits by itself, so that the entry is there before whatever it announces."""
    entry = JournalRow(
        agent_id=agent_id,
        kind=kind,
        text=Secrets().mask(clean(text)),
        subject_id=subject_id,
        payload=payload or {},
        created_at=now,
        buffered=buffered,
    )
    with registry.transaction() as session:
        session.add(entry)
    return JournalEntry.model_validate(entry)


def flush_buffer(registry: Registry, agent_id: str) -> int:
    """Returns how many entries left the buffer."""
    change = update(JournalRow).where(col(JournalRow.agent_id) == agent_id, _BUFFERED).values(buffered=False)
    with registry.transaction() as session:
        return session.exec(change).rowcount


def _entries(registry: Registry, *conditions: ColumnElement[bool], **columns: str) -> list[JournalEntry]:
    """The entries that meet the conditions, oldest first."""
    query = select(JournalRow).where(*conditions).filter_by(**columns).order_by(_ID)
    with registry.read() as session:
        return [JournalEntry.model_validate(row) for row in session.exec(query)]


def replay(registry: Registry, agent_id: str) -> list[JournalEntry]:
    """The entries that are not yet applied."""
    return _entries(registry, _UNAPPLIED, ~_BUFFERED, agent_id=agent_id)


def about(registry: Registry, subject_id: str) -> list[JournalEntry]:
    """The decisions on a lineage, a proposal or an agent."""
    return _entries(registry, subject_id=subject_id)


def decisions(registry: Registry, agent_ids: Collection[str]) -> list[JournalEntry]:
    """What people decided about these agents. A decision on a tracker's proposal goes by its cycle's id."""
    return _entries(registry, col(JournalRow.agent_id).in_(agent_ids), col(JournalRow.subject_id).is_not(None))


def unapplied_decisions(registry: Registry, agent_id: str) -> list[JournalEntry]:
    return _entries(registry, _UNAPPLIED, col(JournalRow.subject_id).is_not(None), agent_id=agent_id)


def mark_applied(registry: Registry, entry_id: int, now: datetime, *, agent_id: str | None = None) -> JournalEntry:
    """Marks an entry as applied, and is safe to repeat. With `agent_id`, another agent's entry is refused."""
    with registry.transaction() as session:
        entry = session.get(JournalRow, entry_id, with_for_update=True)
        if entry is None or agent_id not in (None, entry.agent_id):
            raise TrustsweepError(f"This agent's journal has no entry {entry_id}. `govern wal replay` lists the ids.")
        entry.applied_at = entry.applied_at or now
    return JournalEntry.model_validate(entry)


def unapplied_corrections(registry: Registry, agent_ids: Iterable[str]) -> list[str]:
    """One line for each correction that is not yet applied, for the Grade beat."""
    entries = _entries(registry, col(JournalRow.agent_id).in_(list(agent_ids)), _UNAPPLIED_CORRECTION)
    return [f"{each.agent_id}: {one_line(each.text)} (entry {each.id})" for each in entries]


def status(registry: Registry, agent_id: str) -> dict[str, int]:
    counts = {
        "entries": func.count().filter(~_BUFFERED),
        "unapplied": func.count().filter(_UNAPPLIED, ~_BUFFERED),
        "unapplied_corrections": func.count().filter(_UNAPPLIED_CORRECTION),
        "buffered": func.count().filter(_BUFFERED),
    }
    with registry.read() as session:
        own = JournalRow.agent_id == agent_id
        return {name: session.exec(select(count).where(own)).one() for name, count in counts.items()}


def prune(registry: Registry, agent_id: str, keep: int) -> int:
    """Drop all but the newest entries. The buffer, unapplied corrections and people's decisions always stay."""
    own = and_(JournalRow.agent_id == agent_id, ~_BUFFERED)
    newest = select(_ID).where(own).order_by(_ID.desc()).limit(keep)
    spent = and_(own, _ID.not_in(newest), ~_UNAPPLIED_CORRECTION, col(JournalRow.subject_id).is_(None))
    with registry.transaction() as session:
        return session.exec(delete(JournalRow).where(spent)).rowcount
