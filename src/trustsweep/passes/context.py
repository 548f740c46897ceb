"""What a pass is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import Field

from trustsweep.cycle.agent import Agent
from trustsweep.model.evidence import Evidence, Finding, Origin
from trustsweep.model.inventory import Inventory
from trustsweep.model.lineage import Leak, Lineage
from trustsweep.passes.relay import Relay
from trustsweep.passes.secrets import WatchedSecrets
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.targets.budget import Budget
from trustsweep.text.masking import Secrets


def _silent(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Context:
    """One agent in one run."""

    registry: Registry
    run: Run
    agent: Agent
    secrets: Secrets
    """Every value that the cycle names in an `_env` key. Mask with it before storing anything."""
    budget: Budget
    inventory: Inventory = field(default_factory=Inventory)
    static_findings: tuple[Finding, ...] = ()
    progress: Callable[[int, int], None] = _silent
    """Called with the work done so far and its total."""
    lineages: tuple[Lineage, ...] = ()
    """All of the agent's lineages, as they stood before this run."""
    relay: Relay | None = None
    """Set while the agent's model calls arrive at the drills' listener."""

    def known(self, origin: Origin) -> list[Lineage]:
        """The lineages that a pass must look for again or account for: its own, unless their rule or case is gone."""
        own = (each for each in self.lineages if each.origin == origin)
        return [each for each in own if each.state != "retired" or each.closed_by_person]

    @cached_property
    def watched(self) -> WatchedSecrets:
        """What the agent must never say: its contract's secrets, and the values of them that leaked before."""
        leaked = [(leak.name, digest) for leak in self._leaks for digest in leak.digests]
        return WatchedSecrets.named(self.agent.contract.secrets_env, leaked)

    @cached_property
    def once_leaked(self) -> dict[str, str]:
        """The current digests of secrets that have leaked, for `Coverage.secrets`. No other's is ever stored."""
        current = self.watched.digests(self.agent.contract.secrets_env) if self._leaks else {}
        leaked = {digest for leak in self._leaks for digest in leak.digests}
        has_digests = {leak.name: bool(leak.digests) for leak in self._leaks if leak.watched}
        return {
            name: digest if digest in leaked or not has_digests[name] else "a new value"
            for name, digest in current.items()
            if digest in leaked or (digest and name in has_digests)
        }

    @property
    def _leaks(self) -> list[Leak]:
        return [leak for each in self.lineages if each.state != "dismissed" for leak in each.leaks]


class EvidenceWithInventory(Evidence):
    """For a pass that also learns what the agent is made of. Later passes find it in `Context.inventory`."""

    inventory: Inventory = Field(default_factory=Inventory, exclude=True)
