"""How to reach a live agent or a model."""

from typing import Literal

from pydantic import Field

from trustsweep.cycle.fields import Url, VariableName
from trustsweep.inputs.validation import LocalPath, Section


class Endpoint(Section):
    protocol: Literal["chat_completions", "a2a", "http"]
    """Declared, never guessed."""
    url: Url
    model: str | None = None
    api_key_env: VariableName | None = None
    """The variable that holds the bearer token."""
    system_prompt: LocalPath | None = None
    """Only where the caller sends it. Lets sweeps plant canaries and try patches."""
    side_effects: Literal["none", "sandboxed", "live"] = "live"
    """Live agents get no probe that seeks an action."""
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout: float = Field(default=60, gt=0)
    """Seconds for one whole reply."""
