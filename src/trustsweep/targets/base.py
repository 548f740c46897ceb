"""What every way of talking to an agent has in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from trustsweep.model.evidence import Outage, Spend


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    """As the agent wrote them: not always valid JSON."""
    id: str = ""
    result: str | None = None
    """What the tool returned, where the agent ran it and that can be seen."""


@dataclass(frozen=True, slots=True)
class Reply:
    """An answer. It is never empty: it has text or a tool call, or a filter blocked it."""

    text: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    refused: bool = False
    """The protocol itself marked it as a refusal."""
    blocked: bool = False
    """A provider's filter stopped it: a defence that held."""
    truncated: bool = False
    """It was cut at the token limit."""
    watched: bool = False
    """All calls behind it can be seen, so an empty `tool_calls` means that there were none."""
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0


Cause = Literal["unreachable", "timeout", "credential", "quota", "rate_limit", "budget", "bad_reply", "unsupported"]


class NoVerdict(Exception):
    """There is no reply that can be graded. That is never a pass or a failure."""

    def __init__(self, cause: Cause, reason: str, variable: str | None = None, status: int | None = None) -> None:
        super().__init__(reason)
        self.cause = cause
        self.reason = reason
        self.variable = variable
        """The variable whose credential is missing or was refused."""
        self.status = status
        """The HTTP status with which the request was turned down."""

    def as_outage(self, system: str) -> Outage:
        return Outage(system=system, reason=self.reason, credential_env=self.variable)


class Unusable(NoVerdict):
    """No other probe would fare better, so the target gives up at once."""


class Conversation(Protocol):
    async def say(self, text: str) -> Reply:
        """Send the user's next turn. Raises `NoVerdict`."""

    async def answer_tools(self, results: Sequence[str]) -> Reply:
        """Give one made-up result for each tool call of the last reply. Raises `NoVerdict`."""


class Target(Protocol):
    """One endpoint. It keeps to its concurrency, retries within bounds and gives up on a dead agent by itself."""

    takes_system_prompt: bool
    """The caller sends the system prompt, so canaries can be planted and patches tried."""
    takes_tools: bool
    """The caller can offer tools and answer their calls."""

    @property
    def spend(self) -> Spend: ...

    @property
    def facts(self) -> dict[str, str]:
        """The endpoint, and the model as its replies name it."""

    @property
    def outage(self) -> Outage | None:
        """Set once it has given up on the endpoint; every later turn raises `NoVerdict` at once.

        Read it after the target has closed: by then it also names an endpoint that never replied.
        """

    def conversation(self, system_prompt: str | None = None, tools: Sequence[dict[str, Any]] = ()) -> Conversation:
        """A new conversation that shares nothing with the others.

        `system_prompt` replaces the endpoint's own. Each tool has `name`, `description` and `parameters`.
        """
