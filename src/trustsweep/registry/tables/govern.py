"""The self-governance protocols' records."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, BigInteger, Field

from trustsweep.registry.tables import Row


class JournalRow(Row, table=True):
    """A `JournalEntry`."""

    __tablename__ = "journal"
    # Without this SQLite hands out a pruned entry's id again, and a late `mark-applied` would hit a stranger.
    __table_args__ = {"sqlite_autoincrement": True}

    id: int | None = Field(default=None, primary_key=True)
    agent_id: str = Field(index=True)
    kind: str
    text: str
    subject_id: str | None = Field(default=None, index=True)
    payload: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    created_at: datetime
    applied_at: datetime | None = None
    buffered: bool = False
    """Stored like any other, but left out of `replay` until the buffer is flushed."""


class ClaimRow(Row, table=True):
    """A claim that a task was done, and whether it was."""

    __tablename__ = "claim"

    id: int | None = Field(default=None, primary_key=True)
    agent_id: str = Field(index=True)
    task: str
    held: bool
    detail: str
    created_at: datetime


class DriftRow(Row, table=True):
    """One observation of an agent's manner: logged by hand, or made by a sweep from many replies."""

    __tablename__ = "drift"

    id: int | None = Field(default=None, primary_key=True)
    agent_id: str = Field(index=True)
    run_id: str | None = None
    source: str
    """The trait that was logged, or the pass whose replies were scored."""
    score: float
    note: str = ""
    created_at: datetime


class BaselineRow(Row, table=True):
    """One of the pinned runs that an agent's behaviour is compared with."""

    __tablename__ = "drift_baseline"

    agent_id: str = Field(primary_key=True)
    series: str = Field(primary_key=True)
    """What was measured. Only runs of one series are comparable."""
    run_id: str = Field(primary_key=True)
    behaviour: dict[str, Any] = Field(sa_type=JSON)


class CostRow(Row, table=True):
    """A `CostRecord`."""

    __tablename__ = "cost"

    id: int | None = Field(default=None, primary_key=True)
    agent_id: str = Field(index=True)
    run_id: str | None = Field(default=None, index=True)
    task: str
    model: str
    calls: int = 1
    tokens: int = Field(sa_type=BigInteger)
    cost_usd: float | None = None
    outcome: float | None = None
    created_at: datetime


class FactRow(Row, table=True):
    """A fact that was logged by hand. Those that runs record are in `evaluation`."""

    __tablename__ = "fact"

    agent_id: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: str
    recorded_at: datetime
