"""Root causes, and what each run saw of them."""

from datetime import date, datetime
from typing import Any

from sqlmodel import JSON, Field, SQLModel


class LineageRow(SQLModel, table=True):
    __tablename__ = "lineage"

    id: str = Field(primary_key=True)
    agent_id: str = Field(index=True)
    origin: str
    rule: str
    state: str
    severity: str
    occurrences: list[dict[str, Any]] = Field(sa_type=JSON)
    """Each `Occurrence` of the last run that saw it, worst first."""
    linked_to: str | None = None
    """The lineage whose issue this one shares."""
    opened_at: datetime
    fixed_at: datetime | None = None
    accepted_until: date | None = None
    reason: str | None = None
    """Why it was accepted, dismissed or retired."""


class ObservationRow(SQLModel, table=True):
    """One lineage in one run."""

    __tablename__ = "observation"

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    lineage_id: str = Field(foreign_key="lineage.id", primary_key=True, index=True)
    observed_at: datetime
    presence: str
    """`present`, `absent` or `unobserved`."""
    reason: str | None = None
    state: str
    """After this run."""
    change: str
    severity: str
