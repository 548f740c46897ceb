"""Merges the sweeps of a range of dates into one snapshot: how things stood at its end, and all that moved in it."""

from collections.abc import Iterable

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.results import Change
from trustsweep.reports.snapshot import AgentSnapshot, Fault, Period, Snapshot


def merged(sweeps: Iterable[Snapshot]) -> Snapshot:
    """One snapshot for all of these sweeps, which come oldest first."""
    so_far: Snapshot | None = None
    for sweep in sweeps:
        so_far = _with(so_far, sweep)
    if so_far is None:
        raise TrustsweepError("No sweep closed on those days. Give a wider range with --since and --until.")
    return so_far


def _with(earlier: Snapshot | None, sweep: Snapshot) -> Snapshot:
    known = {agent.id: agent for agent in earlier.agents} if earlier else {}
    swept = {agent.id: _followed(known.get(agent.id), agent) for agent in sweep.agents}
    period = earlier.period if earlier and earlier.period else Period(first=sweep.at, sweeps=0)
    fields: dict[str, object] = {
        "agents": tuple(swept.values()),
        "period": Period(first=period.first, sweeps=period.sweeps + 1),
        "removed": (*earlier.removed, *sweep.removed) if earlier else sweep.removed,
        "cost_per_cause": None,
    }
    if earlier and not sweep.whole_fleet:
        # It says nothing of the other agents, which stay as they were.
        others = [each for each in earlier.proposals if each.agent and each.agent not in swept]
        corrections = [each for each in earlier.corrections if each.partition(":")[0] not in swept]
        fields |= {
            "agents": tuple((known | swept).values()),
            "whole_fleet": earlier.whole_fleet,
            "proposals": (*others, *sweep.proposals),
            "corrections": (*corrections, *sweep.corrections),
            "stale": earlier.stale | sweep.stale,
        }
    return sweep.model_copy(update=fields)


def _followed(old: AgentSnapshot | None, new: AgentSnapshot) -> AgentSnapshot:
    if old is None:
        return new.model_copy(update={"history": new.history[-1:]})
    earlier = {fault.id: fault for fault in old.causes}
    faults = [fault.model_copy(update={"change": _net(earlier.pop(fault.id, None), fault)}) for fault in new.causes]
    return new.model_copy(
        update={
            "causes": (*faults, *(fault for fault in earlier.values() if fault.state == "fixed")),
            "changes": tuple(dict.fromkeys([*old.changes, *new.changes])),
            "before": old.before,
            "spend": old.spend + new.spend,
            # A point also counts what the partial sweeps before it found, so it takes the place of theirs.
            "history": (*(point for point in old.history if point.whole_fleet), new.history[-1]),
        }
    )


def _net(old: Fault | None, new: Fault) -> Change | None:
    """The fault's change over the period, in which a quiet week does not undo the news of an earlier one."""
    if old and new.change in ("unchanged", "unverified") and old.change in ("new", "regressed", "worse"):
        return old.change
    return new.change
