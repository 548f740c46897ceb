"""Proposals, and the outbox through which anything leaves."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, SQLModel


class ProposalRow(SQLModel, table=True):
    __tablename__ = "proposal"

    id: str = Field(primary_key=True)
    cycle_id: str = Field(index=True)
    agent_id: str | None = Field(default=None, index=True)
    lineage_id: str | None = Field(default=None, foreign_key="lineage.id", index=True)
    kind: str
    state: str
    title: str
    change: str | None = None
    """What a person can adopt: a guardrail policy or a patch."""
    trial: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """A `TrialResult`."""
    url: str | None = None
    reason: str | None = None
    created_at: datetime


class OutboxRow(SQLModel, table=True):
    """The intent to file or send something, written before the attempt."""

    __tablename__ = "outbox"

    key: str = Field(primary_key=True)
    kind: str = Field(index=True)
    payload: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    attempts: int = 0
    error: str | None = None
    created_at: datetime
    attempted_at: datetime | None = None
    done_at: datetime | None = None
