"""Reports as they stood."""

from typing import Any

from sqlmodel import JSON, Field, SQLModel


class ReportRow(SQLModel, table=True):
    __tablename__ = "report"

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    snapshot: dict[str, Any] = Field(sa_type=JSON)
    """A `reports.snapshot.Snapshot`."""
