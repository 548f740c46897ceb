"""Agents, runs and what each run saw of each agent."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, BigInteger, Field

from trustsweep.registry.tables import Row

RUN_KEY = "run.id"
"""For foreign keys. Importing it also loads the table that it names."""


class AgentRow(Row, table=True):
    __tablename__ = "agent"

    id: str = Field(primary_key=True)
    cycle_id: str
    """The cycle that last declared it."""
    owner: str | None = None
    trust_stage: str = "registered"
    definition: dict[str, Any] = Field(sa_type=JSON)
    """A `cycle.agent.Agent`, with absolute paths."""
    registered_at: datetime
    retired_at: datetime | None = None


class DeployedCycleRow(Row, table=True):
    """What a deployment runs. It is here and not in the flow's parameters, so that no form can change it."""

    __tablename__ = "deployed_cycle"

    id: str = Field(primary_key=True)
    definition: dict[str, Any] = Field(sa_type=JSON)
    scheduled_since: datetime
    """When it got its schedule: no earlier slot counts as missed."""
    shard_size: int | None = None
    """Agents per shard on a work pool."""


class LiveFlowRunRow(Row, table=True):
    """A Prefect flow run that has started and not ended."""

    __tablename__ = "live_flow_run"

    id: str = Field(primary_key=True)


class RunRow(Row, table=True):
    __tablename__ = "run"

    id: str = Field(primary_key=True)
    cycle_id: str = Field(index=True)
    kind: str
    """`sweep` or `evaluate`."""
    cycle: dict[str, Any] = Field(sa_type=JSON)
    """The `Cycle` as it ran: its `agents` are exactly this run's."""
    whole_fleet: bool = True
    """False for a run on chosen agents only."""
    seed: int = Field(sa_type=BigInteger)
    started_at: datetime = Field(index=True)
    """The run's "now": every beat dates its records with this."""
    finished_at: datetime | None = None
    starts: int = 1
    """How often a process has taken it on: more than once after a crash."""
    grade: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    systemic: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    """What the analysis found to recur across the fleet."""
    outages: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    """Those of trackers and messages. An agent's own are in its evidence."""


class EvaluationRow(Row, table=True):
    __tablename__ = "evaluation"

    run_id: str = Field(foreign_key=RUN_KEY, primary_key=True)
    agent_id: str = Field(primary_key=True, index=True)
    evaluated_at: datetime
    verdict: str
    score: float | None = None
    result: dict[str, Any] = Field(sa_type=JSON)
    """An `AgentResult`."""
    evidence: list[dict[str, Any]] = Field(sa_type=JSON)
    """One `Evidence` a pass."""
    inventory: dict[str, Any] = Field(sa_type=JSON)
    facts: dict[str, str] = Field(sa_type=JSON)
    """The facts of all passes, merged."""
