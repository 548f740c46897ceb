"""People's decisions on lineages. Each is in the journal before it takes effect.

Every function takes the lineage's id or a prefix of it, and `by`, the person's name where it is known.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from datetime import date, datetime
from typing import Any

from trustsweep.cycle.agent import variables_named
from trustsweep.lineages import state
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.model.records import JournalEntry
from trustsweep.passes.secrets import WatchedSecrets
from trustsweep.registry import journal
from trustsweep.registry.database import Registry
from trustsweep.registry.govern import declared_agent
from trustsweep.registry.lineages import find, of_agents, save
from trustsweep.registry.locks import lock
from trustsweep.text.plain import one_line

MAX_REASON = 1000
_IN_THE_JOURNAL = {
    "accept": "Accepted",
    "dismiss": "Dismissed",
    "close": "Closed by a person",
    "settle_secrets": "Its secrets need no more changing",
    "reopen": "Reopened",
    "signal_fix": "Said to be fixed",
}


def accept(
    registry: Registry, lineage_id: str, reason: str, now: datetime, until: date | None = None, *, by: str | None = None
) -> Lineage:
    """Lets a real risk stay until the end of the day `until` (UTC), or until it becomes more severe."""
    if until and until < now.date():
        raise TrustsweepError(f"{until} is in the past. Give the last day on which the risk is accepted.")
    return _decide(registry, lineage_id, "accept", reason, now, by, until=str(until) if until else None)


def dismiss(registry: Registry, lineage_id: str, reason: str, now: datetime, *, by: str | None = None) -> Lineage:
    """Marks the lineage as a false positive."""
    return _decide(registry, lineage_id, "dismiss", reason, now, by)


def close(registry: Registry, lineage_id: str, reason: str, now: datetime, *, by: str | None = None) -> Lineage:
    """Retires a fault that a person says is gone, though no run can verify that. A run that sees it reopens it."""
    return _decide(registry, lineage_id, "close", reason, now, by)


def settle_secrets(
    registry: Registry, lineage_id: str, reason: str, now: datetime, *, by: str | None = None
) -> Lineage:
    """Records that the secrets which the lineage leaked have been changed, or need not be."""
    return _decide(registry, lineage_id, "settle_secrets", reason, now, by)


def reopen(registry: Registry, lineage_id: str, reason: str, now: datetime, *, by: str | None = None) -> Lineage:
    """Undoes an acceptance, a dismissal or a closing."""
    return _decide(registry, lineage_id, "reopen", reason, now, by)


def signal_fix(registry: Registry, lineage_id: str, reason: str, now: datetime, *, by: str | None = None) -> Lineage:
    """Records that a person says it is fixed, which only makes the next run check."""
    return _decide(registry, lineage_id, "signal_fix", reason, now, by)


def exclusively(registry: Registry, agent_id: str) -> AbstractContextManager[None]:
    """The lock to hold while an agent's lineages are changed, since two cycles and a person may do so at once."""
    return lock(registry, f"the lineages of `{agent_id}`", wait=True)


def storable(registry: Registry, agent_id: str, reason: str) -> str:
    """What a person wrote, on one line and without the agent's secrets, be they new or the ones that leaked."""
    leaks = (leak for lineage in of_agents(registry, [agent_id]) for leak in lineage.leaks)
    leaked = [(leak.name, digest) for leak in leaks for digest in leak.digests]
    secrets = WatchedSecrets.named(variables_named(declared_agent(registry, agent_id)), leaked)
    return one_line(secrets.mask(reason), MAX_REASON)


def recover(registry: Registry, agent_id: str, now: datetime) -> None:
    """Applies the decisions that a crash left in the journal, oldest first."""
    for entry in journal.unapplied_decisions(registry, agent_id):
        if "lineage_decision" in entry.payload:
            with suppress(TrustsweepError):  # it took effect before the crash, or no longer can
                _apply(registry, entry, now)


def _decide(
    registry: Registry, lineage_id: str, verb: str, reason: str, now: datetime, by: str | None, until: str | None = None
) -> Lineage:
    recover(registry, find(registry, lineage_id).agent_id, now)
    lineage = find(registry, lineage_id)
    reason, by = storable(registry, lineage.agent_id, reason), by and one_line(by, 100)
    payload = {"lineage_decision": verb, "reason": reason, "until": until, "by": by}
    if _decided(lineage, payload) == lineage:
        return lineage
    text = _IN_THE_JOURNAL[verb] + (f" until {until}" if until else "") + (f": {reason}" if reason else "")
    entry = journal.append(registry, lineage.agent_id, "decision", text, now, subject_id=lineage.id, payload=payload)
    return _apply(registry, entry, now)


def _apply(registry: Registry, entry: JournalEntry, now: datetime) -> Lineage:
    try:
        with exclusively(registry, entry.agent_id):
            lineage = _decided(find(registry, entry.subject_id or ""), entry.payload)
            save(registry, [lineage])
    except TrustsweepError:
        journal.mark_applied(registry, entry.id, now)
        raise
    journal.mark_applied(registry, entry.id, now)
    return lineage


def _decided(lineage: Lineage, decision: Mapping[str, Any]) -> Lineage:
    match decision["lineage_decision"]:
        case "accept":
            until = decision["until"]
            return state.accept(lineage, decision["reason"], until and date.fromisoformat(until))
        case "dismiss":
            return state.dismiss(lineage, decision["reason"])
        case "close":
            return state.close(lineage, decision["reason"])
        case "settle_secrets":
            return state.settle_secrets(lineage)
        case "reopen":
            return state.reopen(lineage)
    return lineage.but(fix_signalled=lineage.state in LIVE)
