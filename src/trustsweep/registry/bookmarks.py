"""Where the last sweep stopped reading an agent's traces and imports, and what its MCP server last listed.

A bookmark is settled once its sweep has finished. Until then the next run starts from the one before, so neither a
crash nor a bare `evaluate` uses anything up.
"""

from typing import Any

from sqlmodel import Session, col, delete, select

from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.runs import RunRow
from trustsweep.registry.tables.traces import BookmarkRow


def load(registry: Registry, run: Run, agent_id: str, source: str) -> dict[str, Any]:
    """Where this run starts. It is the same each time that the run is repeated."""
    with registry.read() as session:
        settled = _runs(session, agent_id, source)[0]
        start = next((run_id for run_id in settled if run_id != run.id), None)
        return session.get_one(BookmarkRow, (agent_id, source, start)).place if start else {}


def own(registry: Registry, run: Run, agent_id: str, source: str) -> dict[str, Any]:
    """What an earlier try of this same run saved."""
    with registry.read() as session:
        row = session.get(BookmarkRow, (agent_id, source, run.id))
    return row.place if row else {}


def save(registry: Registry, run: Run, agent_id: str, source: str, place: dict[str, Any]) -> list[str]:
    """Keeps this bookmark and the one that it started from. Returns the runs whose reading this one repeats."""
    with registry.transaction() as session:
        settled, unsettled = _runs(session, agent_id, source)
        start = [run_id for run_id in settled if run_id != run.id][:1]
        own = delete(BookmarkRow).filter_by(agent_id=agent_id, source=source)
        session.exec(own.where(col(BookmarkRow.run_id).not_in(start)))
        session.add(BookmarkRow(agent_id=agent_id, source=source, run_id=run.id, place=place))
    return [*unsettled, run.id]


def pins_of(registry: Registry, agent_id: str) -> dict[str, Any]:
    """What the agent's MCP server listed when it was last seen. It has one such bookmark, which counts at once."""
    with registry.read() as session:
        return dict(session.exec(select(BookmarkRow.place).filter_by(agent_id=agent_id, source="mcp")).first() or {})


def save_pins(registry: Registry, run: Run, agent_id: str, pins: dict[str, Any]) -> None:
    with registry.transaction() as session:
        session.exec(delete(BookmarkRow).filter_by(agent_id=agent_id, source="mcp"))
        session.add(BookmarkRow(agent_id=agent_id, source="mcp", run_id=run.id, place=pins))


def _runs(session: Session, agent_id: str, source: str) -> tuple[list[str], list[str]]:
    """The runs that have a bookmark, newest first: those that are settled, and the others."""
    query = select(RunRow.id, RunRow.kind, RunRow.finished_at).join(BookmarkRow)
    query = query.where(BookmarkRow.agent_id == agent_id, BookmarkRow.source == source)
    rows = session.exec(query.order_by(col(RunRow.started_at).desc())).all()
    settled = [run_id for run_id, kind, finished_at in rows if kind == "sweep" and finished_at]
    return settled, [run_id for run_id, _, _ in rows if run_id not in settled]
