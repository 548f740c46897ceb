"""Open, new and fixed faults over the sweeps, and the time that a fix takes."""

from collections import Counter
from datetime import datetime
from math import ceil
from statistics import median

from trustsweep.reports.history import SWEEPS_SHOWN
from trustsweep.reports.snapshot import Snapshot
from trustsweep.reports.view import TrendPoint
from trustsweep.reports.wording.phrases import days, local, short_date
from trustsweep.text.plain import counted


def trend(snapshot: Snapshot) -> list[TrendPoint]:
    """The points of the fleet's trend. In a long period each stands for several sweeps, and is dated by the last."""
    growth, new, fixed = Counter[datetime](), Counter[datetime](), Counter[datetime]()
    for agent in snapshot.agents:
        was_open = 0
        for point in agent.history:
            growth[point.at] += point.open - was_open
            new[point.at] += point.opened
            fixed[point.at] += len(point.days_to_fix)
            was_open = point.open
    moments = sorted(growth)
    size = ceil(len(moments) / SWEEPS_SHOWN) or 1
    groups = [moments[max(end - size, 0) : end] for end in range(len(moments), 0, -size)]
    return [
        TrendPoint(
            date=short_date(local(snapshot, group[-1])),
            open=sum(growth[at] for at in moments if at <= group[-1]),
            new=sum(new[at] for at in group),
            fixed=sum(fixed[at] for at in group),
        )
        for group in reversed(groups)
    ]


def in_words(snapshot: Snapshot) -> str:
    points = [point for agent in snapshot.agents for point in agent.history]
    if not points:
        return ""
    sweeps = snapshot.period.sweeps if snapshot.period else len({point.at for point in points})
    took = [each for point in points for each in point.days_to_fix]
    if sweeps == 1 and not took:
        return "There is one sweep so far. Trends start with the second."
    opened = counted(sum(point.opened for point in points), "fault")
    text = f"Over {counted(sweeps, 'sweep')}, {opened} appeared or came back"
    if not took:
        return f"{text}. No fix was verified, so the time to fix is not known."
    fixes = counted(len(took), "fix was", "fixes were")
    usual, longest = days(median(took)), days(max(took))
    spread = longest if len(took) == 1 or max(took) < 1 else f"a median of {usual}, and at most {longest}"
    return f"{text}, and {fixes} verified. Time to fix, from finding to verifying: {spread}."
