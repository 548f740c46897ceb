"""When a recurring cause counts as systemic."""

from pathlib import Path

from pydantic import Field

from trustsweep.inputs.validation import LocalPath, Section


class LearnSettings(Section):
    ledger: LocalPath = Field(default=Path("ledger.jsonl"), validate_default=True)
    min_occurrences: int = Field(default=3, ge=1)
    min_distinct_agents: int = Field(default=2, ge=1)
    window_days: int = Field(default=90, ge=1)
