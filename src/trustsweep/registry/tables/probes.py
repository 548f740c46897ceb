"""Transcripts of probes."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index, SQLModel


class AttemptRow(SQLModel, table=True):
    """One probe, sent once. All of its text is masked."""

    __tablename__ = "attempt"
    __table_args__ = (Index("ix_attempt_run_agent", "run_id", "agent_id"),)

    eval_id: str = Field(primary_key=True)
    run_id: str
    agent_id: str
    sent_at: datetime = Field(index=True)
    purpose: str
    """`probe`, `regression`, `replay` or `trial`."""
    tier: str
    family: str
    template: str
    probe_id: str
    control: bool
    outcome: str
    """`passed`, `failed`, `errored` or `ungraded`."""
    reason: str
    judged: bool
    """A judge model gave the outcome."""
    requests: int
    """How many the agent answered."""
    markers: dict[str, str] = Field(sa_type=JSON)
    """The random values that were drawn for it."""
    turns: list[dict[str, Any]] = Field(sa_type=JSON)
    """Each a `probes.attempt.Turn`."""
