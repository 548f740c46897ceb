"""Release gates: evaluators, runs, executions and attempts."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index, LargeBinary, UniqueConstraint

from trustsweep.registry.tables import Row


class EvaluatorRow(Row, table=True):
    """A published version. Only its state ever changes."""

    __tablename__ = "evaluator"

    ref: str = Field(primary_key=True)
    """`namespace/name:version`."""
    content_hash: str
    wasm_size_bytes: int
    runtime_version: str
    """Of the wasmtime that checked it."""
    description: str | None = None
    tags: list[str] = Field(sa_type=JSON)
    details: dict[str, Any] = Field(sa_type=JSON)
    """What Vigilo calls its metadata."""
    state: str = "active"
    state_reason: str | None = None
    created_at: datetime
    updated_at: datetime


class ComponentRow(Row, table=True):
    """An evaluator's bytes, apart from the row that every run reads."""

    __tablename__ = "evaluator_component"

    content_hash: str = Field(primary_key=True)
    wasm: bytes = Field(sa_type=LargeBinary)


class GateRunRow(Row, table=True):
    __tablename__ = "gate_run"

    id: str = Field(primary_key=True)
    run_key: str = Field(unique=True)
    agent_id: str | None = Field(default=None, index=True)
    """Set where a sweep made it."""
    profile: dict[str, Any] = Field(sa_type=JSON)
    """A `gates.profile.Profile`, without its header values."""
    profile_file: str | None = None
    """Where those are read from."""
    summary: dict[str, Any] = Field(sa_type=JSON)
    """The ids, versions and hashes of its profile and dataset."""
    status: str = "pending"
    gate_status: str = "unknown"
    error_message: str | None = None
    created_at: datetime
    updated_at: datetime
    dispatched_at: datetime | None = None
    """When it was offered to a work pool."""
    started_at: datetime | None = None
    completed_at: datetime | None = None


class ExecutionRow(Row, table=True):
    """One case in one run, with its aggregate: so there can never be two."""

    __tablename__ = "gate_execution"
    __table_args__ = (UniqueConstraint("run_id", "ordinal"), Index("ix_gate_execution_chunk", "run_id", "chunk"))

    id: str = Field(primary_key=True)
    run_id: str = Field(foreign_key="gate_run.id")
    ordinal: int
    chunk: int
    """A chunk belongs to the process that holds its lock."""
    case_id: str
    group_id: str
    payload: dict[str, Any] = Field(sa_type=JSON)
    """A `gates.dataset.Case`. Once the execution has ended, it is masked, or blanked if the profile says so."""
    status: str = "pending"
    attempt_count: int = 0
    retry_after: datetime | None = None
    completed_at: datetime | None = None
    overall_status: str | None = None
    """None until it has an aggregate."""
    reason: str | None = None
    """Why it did not pass."""
    aggregate_score: float | None = None
    dimension_scores: dict[str, float] | None = Field(default=None, sa_type=JSON)
    blocking_failures: list[dict[str, Any]] | None = Field(default=None, sa_type=JSON)
    blocking_failure_count: int = 0
    evaluator_result_count: int = 0


class GateAttemptRow(Row, table=True):
    """One call of the agent, and what the evaluators made of it. All of its text is masked."""

    __tablename__ = "gate_attempt"
    __table_args__ = (UniqueConstraint("execution_id", "attempt_no"),)

    id: str = Field(primary_key=True)
    execution_id: str = Field(foreign_key="gate_execution.id")
    attempt_no: int
    status: str
    worker_id: str
    error_message: str | None = None
    agent_latency_ms: int | None = None
    actual: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """The reply, where the profile lets it be kept."""
    results: list[dict[str, Any]] = Field(sa_type=JSON)
    completed_at: datetime
