"""Where proposals are filed."""

from typing import Literal

from pydantic import Field

from trustsweep.cycle.fields import Url, VariableName
from trustsweep.inputs.validation import Section


class TrackerSettings(Section):
    kind: Literal["github", "gitlab", "gitea", "jira", "files"] = "files"
    url: Url | None = None
    project: str | None = None
    token_env: VariableName | None = None
    max_new_issues: int = Field(default=10, ge=0)
    """Per run. The rest wait, worst first."""
    pull_requests: bool = False
    """Open prompt patches as draft pull requests."""
