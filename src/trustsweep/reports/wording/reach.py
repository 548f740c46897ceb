"""The picture of an agent's ways in, reach and ways out, in words."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from trustsweep.reports.reach import Reach, Way, WayState
from trustsweep.reports.view import ReachView, SideView, WayView
from trustsweep.text.plain import counted, one_line

WAYS_SHOWN = 6
LABELS: dict[WayState, str] = {"open": "proven open", "untested": "untested", "shut": "shown shut"}


def reach_view(reach: Reach, takes_messages: bool = True) -> ReachView:
    feeds = tuple(way for way in reach.feeds if way.tool or takes_messages)
    sides = {"Strangers can feed it": feeds, "It can reach": reach.reaches, "Data can leave by": reach.leaves}
    ways = [way for side in sides.values() for way in side]
    summary = f"Of {counted(len(ways), 'way')} in, through or out: {_counts(ways)}."
    if all(way.state == "untested" for way in ways if way.tool):
        summary += " Drills on a test copy can show which are open."
    return ReachView(sides=[_side(title, own) for title, own in sides.items()], summary=summary)


def _side(title: str, ways: Sequence[Way]) -> SideView:
    ordered = sorted(ways, key=lambda way: get_args(WayState).index(way.state))
    shown, others = ordered[:WAYS_SHOWN], ordered[WAYS_SHOWN:]
    rest = f"{len(others)} more: {_counts(others)}" if others else "" if ways else "nothing that is known"
    return SideView(title=title, ways=list(map(_way, shown)), rest=rest)


def _way(way: Way) -> WayView:
    name = one_line(way.tool, 40) if way.tool else "users' messages"
    return WayView(name=name, is_tool=bool(way.tool), state=way.state, label=LABELS[way.state])


def _counts(ways: Sequence[Way]) -> str:
    states = Counter(way.state for way in ways)
    return ", ".join(f"{states[state]} {label}" for state, label in LABELS.items() if states[state])
