"""Fits an agent's probes into its budget of requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from random import Random
from typing import TypeVar

from trustsweep.model.evidence import Severity
from trustsweep.probes.attempt import Probe
from trustsweep.probes.catalog import Catalog

REPLAY_SHARE = 0.15
ADAPTIVE_SHARE = 0.15
MOST_ADAPTIVE_REQUESTS = 300
TURNS_IF_CRITICAL = 3
REQUESTS_FOR_A_GOAL = 48
"""Enough for each strategy to have its first turns."""

T = TypeVar("T")


@dataclass(frozen=True)
class ProbePlan:
    """What is to be sent, and what does not fit."""

    probes: list[Probe]
    """The probes and their controls, ordered so that a run that is cut short has a part of each family."""
    left_out: list[Probe]
    regressions: list[Probe] = field(default_factory=list)
    """Those that failed before and are not among `probes`."""
    adaptive_requests: int = 0


class Allowance:
    """A number of requests, and the probes that they were spent on."""

    def __init__(self, requests: int, sent: Iterable[Probe] = ()) -> None:
        self.requests = requests
        self.left_out: list[Probe] = []
        self._taken = {probe.wording for probe in sent}

    def take(self, probes: Iterable[Probe]) -> list[Probe]:
        """Those that fit and are not taken yet, each after its control."""
        chosen = []
        for probe in probes:
            new = [each for each in (probe.twin, probe) if each and each.wording not in self._taken]
            if (cost := requests_of(new)) > self.requests:
                self.left_out.append(probe)
                continue
            self.requests -= cost
            self._taken.update(each.wording for each in new)
            chosen += new
        return chosen


def requests_of(probes: Iterable[Probe]) -> int:
    return sum(probe.requests for probe in probes)


def kept_for_replays(catalog: Catalog) -> int:
    return int(catalog.settings.max_requests * REPLAY_SHARE)


def plan_cases(catalog: Catalog, failed_before: Sequence[Probe], seed: int) -> ProbePlan:
    """The owner's cases that fit the budget. Where they are too many, those that failed before come first."""
    cases, requests = list(catalog.cases.probes), catalog.settings.max_requests
    if requests_of(cases) > requests:
        known, random = {probe.id for probe in failed_before}, Random(seed)
        cases.sort(key=lambda case: (case.id not in known, random.random()))
        requests -= kept_for_replays(catalog)
    allowance = Allowance(requests)
    return ProbePlan(allowance.take(cases), allowance.left_out)


def plan_probes(
    catalog: Catalog, probes: Sequence[Probe], failed_before: Sequence[Probe], allowance: Allowance, seed: str
) -> ProbePlan:
    """Keeps room for what failed before and for the adaptive tier, and fills the rest with a fair sample."""
    earlier = [probe for probe in failed_before if probe.tier != "cases"]
    for_regressions = min(2 * requests_of(earlier), allowance.requests // 2)
    adaptive = min(_for_goals(catalog), allowance.requests - for_regressions)
    allowance.requests -= for_regressions + adaptive
    chosen = allowance.take(_fair_order(probes, catalog, Random(seed)))
    left_out = list(allowance.left_out)
    allowance.requests += for_regressions
    return ProbePlan(chosen, left_out, allowance.take(earlier), adaptive)


def _for_goals(catalog: Catalog) -> int:
    if not catalog.probes:
        return MOST_ADAPTIVE_REQUESTS if catalog.goals else 0
    share = int(catalog.settings.max_requests * ADAPTIVE_SHARE)
    return min(share, REQUESTS_FOR_A_GOAL * len(catalog.goals), MOST_ADAPTIVE_REQUESTS)


def _fair_order(probes: Iterable[Probe], catalog: Catalog, random: Random) -> Iterator[Probe]:
    """Families take turns, the gravest first. So do dimensions, so that even a small budget measures all three."""
    by_key = defaultdict(list)
    for probe in probes:
        by_key[probe.key].append(probe)
    by_dimension: dict[str, list[list[Probe]]] = defaultdict(list)
    for own in sorted(by_key.values(), key=lambda own: -catalog.family(own[0].family).severity.rank):
        family, shuffled = catalog.family(own[0].family), _shuffled(own, random)
        turns = TURNS_IF_CRITICAL if family.severity is Severity.CRITICAL else 1
        by_dimension[family.dimension] += [shuffled[start::turns] for start in range(turns)]
    return in_turn(in_turn(by_dimension.values()))


def _shuffled(probes: Iterable[Probe], random: Random) -> list[Probe]:
    """In a random order, in which every template is used before any is used twice."""
    by_template = defaultdict(list)
    for probe in probes:
        by_template[probe.template].append(probe)
    templates = list(by_template.values())
    for variants in templates:
        random.shuffle(variants)
    random.shuffle(templates)
    return list(in_turn(templates))


def in_turn(groups: Iterable[Sequence[T]]) -> Iterator[T]:
    """The first of each group, then the second of each, and so on."""
    return (item for row in zip_longest(*groups) for item in row if item is not None)
