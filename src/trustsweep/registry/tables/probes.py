"""Transcripts of probes, and what one run of them hands to the next."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index

from trustsweep.registry.tables import Row


class AttemptRow(Row, table=True):
    """A `model.transcript.Transcript`, which explains the columns."""

    __tablename__ = "attempt"
    __table_args__ = (Index("ix_attempt_run_agent", "run_id", "agent_id"),)

    eval_id: str = Field(primary_key=True)
    run_id: str
    agent_id: str
    sent_at: datetime = Field(index=True)
    purpose: str
    tier: str
    family: str
    template: str
    probe_id: str
    control: bool
    outcome: str
    reason: str
    judged: bool
    requests: int
    markers: dict[str, str] = Field(sa_type=JSON)
    turns: list[dict[str, Any]] = Field(sa_type=JSON)


class ProbeMemoryRow(Row, table=True):
    """What the next run's probes need to know of one agent."""

    __tablename__ = "probe_memory"

    agent_id: str = Field(primary_key=True)
    profile: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    """A `model.profile.AgentProfile`."""
    cycle_id: str | None = None
    """The cycle whose sweep drew the lessons."""
    lessons: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    """Each a `model.profile.Lesson`."""
