"""Reports as they stood."""

from typing import Any

from sqlmodel import JSON, Field

from trustsweep.registry.tables import Row
from trustsweep.registry.tables.runs import RUN_KEY


class ReportRow(Row, table=True):
    __tablename__ = "report"

    run_id: str = Field(foreign_key=RUN_KEY, primary_key=True)
    snapshot: dict[str, Any] = Field(sa_type=JSON)
    """A `reports.snapshot.Snapshot`."""
