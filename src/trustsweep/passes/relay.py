"""What a pass can learn of an agent whose model calls go through the drills' listener."""

from typing import Protocol

from trustsweep.model.inventory import Tool
from trustsweep.targets.base import Target

NO_MODEL = "The test copy has no model behind it. Name one in `drills.model`, or set `probes.tiers: [drills]`."


class Relay(Protocol):
    """Stands between an agent and its model, and so sees the prompt and the tool calls that stay on the server."""

    @property
    def has_model(self) -> bool:
        """Whether it forwards to a real model. Without one, the agent's replies say nothing about it."""

    @property
    def system_prompt(self) -> str:
        """The system prompt that the agent sends to its model, or empty where it sends none."""

    @property
    def tools(self) -> tuple[Tool, ...]:
        """The tools that the agent offers its model."""

    def watching(self, target: Target) -> Target:
        """The same agent, but that it takes a system prompt, and that its replies list the calls that it ran."""
