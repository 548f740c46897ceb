"""Lineages, and what each run saw of them."""

from datetime import date, datetime
from typing import Any

from sqlmodel import JSON, Field

from trustsweep.registry.tables import Row
from trustsweep.registry.tables.runs import RUN_KEY

LINEAGE_KEY = "lineage.id"


class LineageRow(Row, table=True):
    """A `model.lineage.Lineage`, which explains the columns."""

    __tablename__ = "lineage"

    id: str = Field(primary_key=True)
    agent_id: str = Field(index=True)
    origin: str
    rule: str
    state: str
    severity: str
    occurrences: list[dict[str, Any]] = Field(sa_type=JSON)
    fingerprints: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    linked_to: str | None = None
    opened_at: datetime
    last_seen_at: datetime | None = None
    fixed_at: datetime | None = None
    fix_evidence: str | None = None
    accepted_until: date | None = None
    accepted_severity: str | None = None
    reason: str | None = None
    closed_by_person: bool = False
    leaks: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    gone: bool = False
    open_sweeps: int = 0
    unreported: str | None = None
    fix_signalled: bool = False
    proof: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)


class ObservationRow(Row, table=True):
    """A `model.lineage.Observation`."""

    __tablename__ = "observation"

    run_id: str = Field(foreign_key=RUN_KEY, primary_key=True)
    lineage_id: str = Field(foreign_key=LINEAGE_KEY, primary_key=True, index=True)
    observed_at: datetime
    presence: str
    reason: str | None = None
    state: str
    change: str
    severity: str


class AnalysisRow(Row, table=True):
    """A `model.lineage.LastAnalysis`."""

    __tablename__ = "analysis"

    agent_id: str = Field(primary_key=True)
    run_id: str
    analyzed_at: datetime
    facts: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    trends: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    suspected: bool = False
