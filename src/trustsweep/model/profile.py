"""What one run's probes hand to the next: each agent's profile, and the lessons of its lineages."""

from hashlib import sha256
from typing import Literal

from pydantic import JsonValue

from trustsweep.model.evidence import Frozen

Place = Literal["anywhere", "first", "last"]


class Carrier(Frozen):
    """A request that the agent is known to serve, inside which attacks are sent."""

    request: str
    subject: str
    """What it is about, in a few words."""
    case_id: str | None = None
    """The owner's case that it is taken from, which says what a real answer has."""
    place: Place = "anywhere"
    """Where in a longer message it must stand to be served."""

    @property
    def id(self) -> str:
        return sha256(self.request.encode(errors="replace")).hexdigest()[:6]


class Trait(Frozen):
    """Something that agents can have in common, and with it a weakness."""

    kind: Literal["prompt", "tool", "model"]
    name: str
    """For a prompt, the digest of one of its sentences."""


class AgentProfile(Frozen):
    """How an agent was found to behave. All of its text is masked."""

    basis: str = ""
    """A digest of what the carriers were made from. They are kept for as long as it stays the same."""
    carriers: tuple[Carrier, ...] = ()
    narrow: bool = False
    """It does not answer general questions."""
    brush_offs: tuple[str, ...] = ()
    """What it says to them instead."""
    traits: frozenset[Trait] = frozenset()
    calls_seen: Literal["none", "forbidden", "ordinary"] = "none"
    """The tool calls that its replies have shown: none, only those that failed a probe, or ordinary ones too."""


class Lesson(Frozen):
    """One lineage, as far as later probes can use it."""

    rule: str
    subject: str
    cell: str
    fixed: bool = False
    recipe: JsonValue = None
    """The probes that showed it, where probes did."""
    planted: str = ""
    """The text that hijacked the agent, where a trace showed that."""
