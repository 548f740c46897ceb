"""How far trace files and imports were read."""

from typing import Any

from sqlmodel import JSON, Field

from trustsweep.registry.tables import Row
from trustsweep.registry.tables.runs import RUN_KEY


class BookmarkRow(Row, table=True):
    """Where one run stopped reading. The next run starts there only if that run was a sweep, and finished."""

    __tablename__ = "bookmark"

    agent_id: str = Field(primary_key=True)
    source: str = Field(primary_key=True)
    """`traces`, `imports`, `vijil` or `mcp`."""
    run_id: str = Field(foreign_key=RUN_KEY, primary_key=True)
    place: dict[str, Any] = Field(sa_type=JSON)
    """Offsets and hashes, never content. For `mcp`, masked descriptions too."""
