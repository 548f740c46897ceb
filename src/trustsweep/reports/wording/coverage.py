"""The coverage table."""

from collections import Counter, defaultdict
from typing import get_args

from trustsweep.model.evidence import Dimension
from trustsweep.passes.catalog import all_passes, declared
from trustsweep.reports.snapshot import AgentSnapshot, Snapshot
from trustsweep.reports.standards import OVER_TIME, STANDARDS, Item, topics_of
from trustsweep.reports.view import Standard, StandardItem
from trustsweep.text.plain import capital

INTRODUCTION = (
    "For how many agents this report holds evidence relevant to each item. A few checks never cover the whole of an "
    "item, so this is no audit or certification, and no legal opinion. Most articles apply only to high-risk systems."
)

_Sources = tuple[tuple[str, tuple[str, ...]], ...]
"""For each source of evidence on one agent, its name and its topics."""


def coverage(snapshot: Snapshot) -> list[Standard]:
    # Most agents of a fleet are tested alike.
    tested = Counter(tuple(_topics_by_source(agent).items()) for agent in snapshot.agents)
    # A fault bears on what it is about, and not on the pass that happened to find it.
    topics: dict[str, set[str]] = defaultdict(set)
    for fault in (fault for agent in snapshot.agents for fault in agent.causes if fault.is_open):
        topics[fault.defect] |= topics_of("", fault.finding.rule, fault.finding)
    faults = list(topics.values())
    return [
        Standard(name=name, items=[_row(item, tested, faults) for item in items]) for name, items in STANDARDS.items()
    ]


def _topics_by_source(agent: AgentSnapshot) -> dict[str, tuple[str, ...]]:
    # A few tests that touch a dimension, and are too few to score it, did not measure it.
    unscored = {name for name in get_args(Dimension) if not (own := agent.dimensions.get(name)) or own.score is None}
    sources = {
        source.wording.noun: tuple(topic for topic in topics if not (source.scores and topic in unscored))
        for origin, topics in agent.tested.items()
        if (source := declared(origin))
    }
    return sources | {"repeated sweeps": (OVER_TIME,)} if sources and len(agent.history) > 1 else sources


def _row(item: Item, tested: Counter[_Sources], faults: list[set[str]]) -> StandardItem:
    relevant = {own: {name for name, topics in own if not item.topics.isdisjoint(topics)} for own in tested}
    agents, used = sum(tested[own] for own, names in relevant.items() if names), set().union(*relevant.values())
    known = sum(not item.topics.isdisjoint(topics) for topics in faults)
    is_a_practice = item.topics <= {*(each.origin for each in all_passes()), OVER_TIME}
    names = [*(each.wording.noun for each in all_passes()), "repeated sweeps"]
    return StandardItem(
        id=item.id,
        name=item.name,
        agents=agents,
        tested=f"{agents:,} of {tested.total():,}" if agents else "Not tested",
        evidence=capital(", ".join(name for name in names if name in used)),
        open_causes=known if known or (agents and not is_a_practice) else None,
    )
