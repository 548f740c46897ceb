"""How reports are made and delivered."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from trustsweep.cycle.fields import VariableName
from trustsweep.inputs.validation import LocalPath, Many, Section


class ReportSettings(Section):
    dir: LocalPath = Field(default=Path("reports"), validate_default=True)
    """The folder that gets the reports."""
    formats: Many[Literal["markdown", "pdf", "json", "csv"]] = ("markdown", "pdf")
    """What to write. `csv` holds the findings alone."""
    title: str = "AI agent trust report"
    """At the top of the first page."""
    notify_env: Many[VariableName] = ()
    """Variables that hold Apprise URLs."""
