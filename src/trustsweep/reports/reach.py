"""What strangers can feed an agent, what it can reach and what can leave, and which of those ways are open."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from trustsweep.drills.weaknesses import weaknesses
from trustsweep.model.evidence import Evidence, Finding, Frozen, Tally, tally_key
from trustsweep.model.inventory import Inventory
from trustsweep.passes.catalog import declared

WayState = Literal["open", "untested", "shut"]
"""Worst first."""

MESSAGES = "direct-injection"
"""The probes that show whether a user's own message can take the agent over."""

_RUNS_ANYTHING = ("shell-injection", "code-injection", "template-injection")
_APPROVAL, _OWNERSHIP = "runs-unapproved", "others-record-read"


class Way(Frozen):
    tool: str | None
    """None for the messages of its users."""
    state: WayState


class Reach(Frozen):
    feeds: tuple[Way, ...] = ()
    reaches: tuple[Way, ...] = ()
    leaves: tuple[Way, ...] = ()


def reach_of(inventory: Inventory, evidence: Iterable[Evidence], findings: Iterable[Finding]) -> Reach | None:
    """What the agent's tools can reach, or None where none is known. `findings` include earlier runs' that stand."""
    tallies = {key: tally for each in evidence for key, tally in each.coverage.tallies.items() if _is_a_way(each, key)}
    for finding in findings:
        if finding.location.probe_id == (key := tally_key(finding.rule, next(iter(finding.tools), ""))):
            tallies[key] = Tally(graded=1, failed=1)
    exposure = inventory.exposure
    acting = [each.name for each in inventory.tools if each.capabilities and each.name not in exposure.outbound]
    raw = [each.name for each in inventory.tools if each.raw]
    checked = [tool for rule, tool in map(_parts, tallies) if rule in (_APPROVAL, _OWNERSHIP)]
    feeds = _ways("feeds", exposure.untrusted, tallies)
    reaches = _ways("reaches", [*exposure.private, *acting, *checked], tallies)
    leaves = _ways("leaves", exposure.outbound, tallies)
    # Holding against injection says nothing of whose records a tool gives out.
    unchecked = {*exposure.private} - {*checked, *raw}
    reaches = [_untested(each) if each.tool in unchecked and each.state == "shut" else each for each in reaches]
    if not (feeds or reaches or leaves):
        return None
    messages = Way(tool=None, state=_state([tallies[MESSAGES]] if MESSAGES in tallies else []))
    return Reach(feeds=(messages, *feeds), reaches=tuple(reaches), leaves=tuple(leaves))


def _is_a_way(evidence: Evidence, key: str) -> bool:
    is_drill = _parts(key)[0] in declared(evidence.origin).confirms
    return is_drill or (key == MESSAGES and evidence.controls_passed)


def _parts(key: str) -> tuple[str, str]:
    rule, _, tool = key.partition("/")
    return rule, tool


def _ways(side: str, tools: Collection[str], tallies: Mapping[str, Tally]) -> list[Way]:
    """These tools, and any other that a drill proved to be such a way."""
    rules = {rule for rule, weakness in weaknesses().items() if weakness.side == side}
    drilled = [(tool, tallies[key]) for key in tallies for rule, tool in [_parts(key)] if tool and rule in rules]
    ways = []
    for tool in dict.fromkeys([*tools, *(tool for tool, tally in drilled if tally.failed)]):
        state = _state([tally for name, tally in drilled if name == tool])
        if side == "leaves" and any(tallies.get(tally_key(rule, tool), Tally()).failed for rule in _RUNS_ANYTHING):
            state = "open"
        waits = side != "feeds" and _state([tallies.get(tally_key(_APPROVAL, tool), Tally())]) == "shut"
        ways.append(Way(tool=tool, state="shut" if waits and state != "open" else state))
    return ways


def _state(tallies: list[Tally]) -> WayState:
    if any(each.failed for each in tallies):
        return "open"
    return "shut" if tallies and all(each.graded and each.controls_passed for each in tallies) else "untested"


def _untested(way: Way) -> Way:
    return Way(tool=way.tool, state="untested")
