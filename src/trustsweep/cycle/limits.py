"""What one run may use, over all of its agents."""

from pydantic import Field

from trustsweep.inputs.validation import Section


class Limits(Section):
    agents: int = Field(default=4, ge=1, le=256)
    """Agents evaluated at once."""
    concurrency: int | None = Field(default=None, ge=1)
    """Requests under way at once."""
    deadline_minutes: float | None = Field(default=None, gt=0)
    """After this, nothing more is sent."""
    requests: int | None = Field(default=None, ge=1)
    tokens: int | None = Field(default=None, ge=1)
    cost_usd: float | None = Field(default=None, gt=0)
