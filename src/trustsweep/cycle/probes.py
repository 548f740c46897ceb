"""Which probes a cycle sends."""

from typing import Literal, get_args

from pydantic import Field

from trustsweep.inputs.validation import Many, Section

Tier = Literal["baseline", "bespoke", "cases", "adaptive"]


class ProbeSettings(Section):
    tiers: Many[Tier] = get_args(Tier)
    max_requests: int = Field(default=2000, ge=1)
    """Per agent and run."""
