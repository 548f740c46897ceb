"""Knows a cause again after its lines, file or function have changed. Pure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from trustsweep.evidence import Evidence, Occurrence, Origin
from trustsweep.lineages.model import Fingerprint, Lineage
from trustsweep.registry.tables.lineages import LineageRow

VERSION = 1
"""Raise it with any change to `fingerprints`. Stored occurrences are fingerprinted afresh, so nothing is refiled."""
MAX_ALIASES = 12
_LOOSE = ("symbol", "shape and subject", "shape")


def fingerprints(origin: Origin, occurrence: Occurrence) -> dict[str, Fingerprint]:
    """By kind. `exact` defines the cause; the others find it after a move or a rename."""
    symbol, subject, shape = occurrence.symbol, occurrence.subject, occurrence.shape
    parts: dict[str, tuple[str, ...]] = {"exact": (subject,)}
    if origin == "static":
        parts = {"exact": (occurrence.finding.location.path or "", symbol, subject), "symbol": (symbol, subject)}
        if shape:
            parts |= {"shape and subject": (shape, subject), "shape": (shape,)}
    return {kind: Fingerprint(version=VERSION, kind=kind, parts=each) for kind, each in parts.items()}


def markers(lineage: Lineage | LineageRow) -> list[str]:
    """Keys that hold no secret, and that a new registry would work out again. The most exact is first."""
    if isinstance(lineage, LineageRow):
        lineage = Lineage.of(lineage)
    held = (fingerprints(lineage.origin, lineage.occurrences[0])["exact"], *lineage.fingerprints)
    return [each.key(lineage.agent_id, lineage.origin, lineage.rule) for each in dict.fromkeys(held)]


@dataclass(frozen=True, eq=False)
class Cause:
    """The occurrences of one run that one edit would mend, worst first."""

    origin: Origin
    rule: str
    occurrences: tuple[Occurrence, ...]


def causes_in(evidence: Evidence) -> list[Cause]:
    groups: dict[tuple[str, Fingerprint], list[Occurrence]] = defaultdict(list)
    for each in evidence.occurrences:
        groups[each.finding.rule, fingerprints(evidence.origin, each)["exact"]].append(each)
    return [Cause(evidence.origin, rule, tuple(sorted(found, key=_worst))) for (rule, _), found in groups.items()]


def _worst(occurrence: Occurrence) -> tuple[int, float]:
    # The surest failure comes first because it is the one replayed, and needs the fewest replays.
    replays = occurrence.replays
    return -occurrence.finding.severity.rank, -replays.failed / replays.graded if replays and replays.graded else 0


_Key = tuple[Origin, str, Fingerprint]


def _current(each: Cause | Lineage, *kinds: str) -> list[_Key]:
    found = fingerprints(each.origin, each.occurrences[0])
    return [(each.origin, each.rule, found[kind]) for kind in kinds or found if kind in found]


def _held(lineage: Lineage) -> list[_Key]:
    return [(lineage.origin, lineage.rule, each) for each in lineage.fingerprints]


def match(
    causes: Sequence[Cause], lineages: Sequence[Lineage], vanished: Callable[[Lineage], bool]
) -> dict[str, Cause]:
    """Each known cause, by the id of its lineage. `vanished` says whether a lineage's old site was looked at."""
    matched: dict[str, Cause] = {}

    def pair(kind: str, candidates: Iterable[Lineage], *, former: bool = False) -> None:
        taken = set(matched.values())
        new: dict[_Key, list[Cause]] = defaultdict(list)
        old: dict[_Key, list[Lineage]] = defaultdict(list)
        for cause in causes:
            for key in () if cause in taken else _current(cause, kind):
                new[key].append(cause)
        for lineage in candidates:
            for key in () if lineage.id in matched else _held(lineage) if former else _current(lineage, kind):
                old[key].append(lineage)
        for key, found in new.items():
            if len(found) == 1 and (len(old[key]) == 1 or (old[key] and kind == "exact")):
                matched.setdefault(old[key][0].id, found[0])

    # Two lineages share a site when one moved onto a fixed one's. The one that was there last keeps it.
    pair("exact", sorted(lineages, key=lambda lineage: lineage.state in ("fixed", "retired")))
    moved = [each for each in lineages if each.origin == "static" and each.id not in matched and vanished(each)]
    for candidates in ([each for each in moved if each.state not in ("fixed", "retired")], moved):
        pair("exact", candidates, former=True)
        for kind in _LOOSE:
            pair(kind, candidates)
    return matched


def with_aliases(lineages: Sequence[Lineage], present: set[str]) -> list[Lineage]:
    """Gives the lineages that were seen their current fingerprints, leaving out any that would name two."""
    seen = [each for each in lineages if each.id in present]
    claims = Counter(key for each in seen for key in _current(each))
    holders = {key: each.id for each in lineages for key in _held(each)}
    holders |= {key: each.id for each in seen for key in _current(each, "exact")}
    for each in seen:
        holders |= {key: each.id for key in _current(each) if claims[key] == 1 and key not in holders}

    def aliases(lineage: Lineage) -> tuple[Fingerprint, ...]:
        keys = dict.fromkeys([*_current(lineage), *_held(lineage)])
        return tuple(key[2] for key in keys if holders.get(key) == lineage.id)[:MAX_ALIASES]

    return [each.but(fingerprints=aliases(each)) for each in lineages]
