"""What differs between any two runs."""

from collections.abc import Iterable

from trustsweep.model.results import Verdict
from trustsweep.reports.snapshot import AgentSnapshot, Fault, Snapshot
from trustsweep.reports.view import AgentChange, Comparison, FaultView
from trustsweep.reports.wording.agents import agent_view
from trustsweep.reports.wording.faults import fault_view
from trustsweep.reports.wording.phrases import moment


def compared(one: Snapshot, other: Snapshot, faults_since: Iterable[Fault]) -> Comparison:
    """Compares two runs. `faults_since` are the earlier one's faults as they stand now, closed ones included."""
    before, after = sorted((one, other), key=lambda each: each.at)
    old, new = ({agent.id: agent for agent in each.agents} for each in (before, after))
    now = {fault.id: fault for fault in faults_since}
    changes, opened, closed = [], [], []
    for agent_id in old | new:
        was, is_ = old.get(agent_id), new.get(agent_id)
        change = AgentChange(id=agent_id, before=was and agent_view(before, was), after=is_ and agent_view(after, is_))
        if was is None or is_ is None:  # the run that lacks it says nothing of its faults
            changes.append(change)
            continue
        were_open, are_open, listed = _open(was), _open(is_), {fault.id: fault for fault in is_.causes}
        opened += [fault_view(after, agent_id, are_open[key]) for key in are_open if key not in were_open]
        for key in (key for key in were_open if key not in are_open):
            closed.append(_closed(after, agent_id, listed.get(key) or now.get(key) or were_open[key]))
        if was.verdict != is_.verdict or were_open.keys() != are_open.keys() or _scores_differ(was, is_):
            changes.append(change)
    return Comparison(
        before_id=before.run_id,
        before_date=moment(before, before.at),
        after_id=after.run_id,
        after_date=moment(after, after.at),
        agents=sorted(
            changes, key=lambda each: list(Verdict).index(each.after.verdict) if each.after else len(Verdict)
        ),
        unchanged=len(old | new) - len(changes),
        opened=sorted(opened, key=lambda fault: -fault.severity.rank),
        closed=sorted(closed, key=lambda fault: -fault.severity.rank),
    )


def _open(agent: AgentSnapshot) -> dict[str | None, Fault]:
    return {fault.id: fault for fault in agent.causes if fault.is_open}


def _closed(after: Snapshot, agent_id: str, fault: Fault) -> FaultView:
    view = fault_view(after, agent_id, fault)
    return view.model_copy(update={"standing": "Closed then, and open again since"}) if fault.is_open else view


def _scores_differ(was: AgentSnapshot, is_: AgentSnapshot) -> bool:
    """Whether the scores differ by more than their intervals allow."""
    if was.score is None or is_.score is None:
        return was.score != is_.score
    return was.score.high < is_.score.low or is_.score.high < was.score.low
