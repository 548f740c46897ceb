"""The self-governance protocols' records."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, SQLModel


class JournalRow(SQLModel, table=True):
    """The write-ahead journal. It holds people's decisions too."""

    __tablename__ = "journal"

    id: int | None = Field(default=None, primary_key=True)
    agent_id: str = Field(index=True)
    kind: str
    """`correction`, `decision`, `analysis` or `state_change`."""
    text: str
    subject_id: str | None = Field(default=None, index=True)
    """The lineage or proposal that a decision is about."""
    payload: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    created_at: datetime
    applied_at: datetime | None = None
