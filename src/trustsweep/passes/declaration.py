"""What a pass declares about itself, so that no other code has to ask which pass a finding came from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from trustsweep.cycle.agent import Agent
    from trustsweep.cycle.model import Cycle
    from trustsweep.model.evidence import Evidence, Occurrence, Origin, Spend, Tally
    from trustsweep.passes.context import Context

    Replay = Callable[[Context, Sequence[tuple[Occurrence, int]], int], tuple[list[Tally], Spend]]


@dataclass(frozen=True)
class Wording:
    """How reports and issues speak of a pass."""

    noun: str
    """As in "seen in live tests"."""
    short: str
    """One word, for a table or a list: "live"."""
    found: str
    """A sentence on where a finding was seen, with `{}` for the place."""
    not_set_up: str | None = None
    """What goes unknown without it, and the key that sets it up. None for a pass that most agents do without."""
    missing: str | None = None
    """The same for a reader who is no engineer, with `{}` for the agents."""


class Classified(Protocol):
    """A rule or a finding, by the harm that it is about."""

    @property
    def title(self) -> str: ...
    @property
    def dimension(self) -> str: ...
    @property
    def cell(self) -> str: ...
    @property
    def owasp(self) -> tuple[str, ...]: ...


@dataclass(frozen=True, kw_only=True)
class Pass:
    """One way to gather evidence."""

    origin: Origin
    """Its name in JSON and in the registry."""
    wording: Wording
    keys: tuple[str, ...] = ()
    """An agent's keys that set it up. For an agent with none of them, its code is not even loaded."""
    collect: Callable[[Context], Evidence]
    around: Callable[[Context], AbstractContextManager[Context]] = nullcontext
    """Starts what must run while the agent is tested, by this pass or any other, and stops it afterwards."""
    check: Callable[[Cycle, Agent], list[str]] | None = None
    """Says what a sweep would send. Raises `InputError` for mistakes in the files that the pass reads."""
    rules: Callable[[Cycle], Mapping[str, Classified]] = lambda cycle: {}
    """Those of its rules whose clean run a report counts as evidence on a standard's items."""
    absence: Literal["accounts", "samples", "reruns"]
    """What shows that a lineage is gone.

    `accounts`: the pass says so itself, in `Coverage.accounts`. `samples`: enough clean attempts in `Coverage.tallies`,
    or clean replays. `reruns`: the same for one fixed set of checks, where a few clean runs of the set are enough.
    """
    replay: Replay | None = None
    """Sends each occurrence's `replay` again so many times, given the requests that the pass has already spent."""
    repeatable: bool = False
    """It can be run again on demand to look for one lineage: it uses nothing up, and gives the same answer."""
    in_source: bool = False
    """Its findings are places in files, which may move, and which predict what a live test will show."""
    live: bool = False
    """It tests the running agent, so it can confirm a finding in source, and `evaluate: false` turns it off."""
    confirms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a rule of its own, the rules in source that a failure on the same tool proves. Others go by their cell."""
    transcripts: bool = False
    """Its findings cite stored transcripts, by `eval_id`."""
    scores: bool = False
    """It sends the same inputs each run: it gives the agent's score, and its failure rates are compared over time."""

    def is_set_up(self, agent: Agent) -> bool:
        return not self.keys or any(getattr(agent, key) for key in self.keys)

    @property
    def samples(self) -> bool:
        """Whether its failures show by chance, so that one clean run proves little."""
        return self.absence != "accounts"


def lazily(name: str) -> Callable[..., Any]:
    """The function at `module:name`, imported when first called, so that a declaration is quick to load."""
    return lambda *arguments: resolve_name(name)(*arguments)
