"""Knows a fault again after its lines, file or function have changed, or it has moved into or out of a helper. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from trustsweep.model.evidence import Evidence, Occurrence, Origin, tally_key
from trustsweep.model.lineage import Fingerprint, Lineage
from trustsweep.passes.catalog import declared
from trustsweep.static.findings.sites import entries_of, site_keys

VERSION = 1
"""Raise it with any change to a kind of key. Stored occurrences are fingerprinted afresh, so none is refiled."""
MAX_ALIASES = 20
_MOVES = (
    "exact",
    "file name",
    "entries",
    "symbol",
    "shape in file",
    "shape and subject",
    "essence",
    "shape",
    "call in function",
)
"""The ways to look for a fault whose site has vanished, surest first. `exact` is for a site that it had before."""
_OF_ONE_TOOL = ("entries", "essence")


def fingerprints(origin: Origin, occurrence: Occurrence) -> dict[str, Fingerprint]:
    """An occurrence's fingerprints by kind. `exact` defines the fault; the others find it after a move or rename."""
    keys = site_keys(occurrence) if declared(origin).in_source else {"exact": (occurrence.subject,)}
    return {kind: Fingerprint(version=VERSION, kind=kind, parts=parts) for kind, parts in keys.items()}


def markers(lineage: Lineage) -> list[str]:
    """Hashes by which a lineage's issue is found even from a new registry, the most exact first."""
    held = (fingerprints(lineage.origin, lineage.occurrences[0])["exact"], *lineage.fingerprints)
    return [each.key(lineage.agent_id, lineage.origin, lineage.rule) for each in dict.fromkeys(held)]


@dataclass(frozen=True, eq=False)
class FindingGroup:
    """The occurrences of one run that one edit would mend, worst first."""

    origin: Origin
    rule: str
    occurrences: tuple[Occurrence, ...]


def groups_in(evidence: Evidence) -> list[FindingGroup]:
    """Groups a pass's findings by their rule and exact fingerprint."""
    groups: dict[tuple[str, Fingerprint], list[Occurrence]] = defaultdict(list)
    for each in evidence.occurrences:
        groups[each.finding.rule, fingerprints(evidence.origin, each)["exact"]].append(each)
    return [
        FindingGroup(evidence.origin, rule, tuple(sorted(found, key=_worst))) for (rule, _), found in groups.items()
    ]


def _worst(occurrence: Occurrence) -> tuple[int, float, bool]:
    # The surest failure comes first because it is the one replayed, and needs the fewest replays.
    replays, finding = occurrence.replays, occurrence.finding
    rate = replays.failed / replays.graded if replays and replays.graded else 0
    return -finding.severity.rank, -rate, not finding.occurrences


def _joined(groups: Sequence[FindingGroup]) -> FindingGroup:
    occurrences = sorted((each for group in groups for each in group.occurrences), key=_worst)
    return FindingGroup(groups[0].origin, groups[0].rule, tuple(occurrences))


_Key = tuple[Origin, str, Fingerprint]


def _current(each: FindingGroup | Lineage, *kinds: str) -> list[_Key]:
    found = fingerprints(each.origin, each.occurrences[0])
    return [(each.origin, each.rule, found[kind]) for kind in kinds or found if kind in found]


def _sites(lineage: Lineage) -> list[_Key]:
    exact = (fingerprints(lineage.origin, each)["exact"] for each in lineage.occurrences)
    return [(lineage.origin, lineage.rule, each) for each in dict.fromkeys(exact)]


def _held(lineage: Lineage) -> list[_Key]:
    return [(lineage.origin, lineage.rule, each) for each in lineage.fingerprints]


class Matches(NamedTuple):
    known: dict[str, FindingGroup]
    """By the id of its lineage."""
    new: list[FindingGroup]


def match(groups: Sequence[FindingGroup], lineages: Sequence[Lineage], source: Evidence) -> Matches:
    """Pairs findings with lineages: in place, then after a move, a split or a merge. `source` is the scan of source."""
    found = _in_place(groups, lineages)
    taken = {group for each in found.values() for group in each}
    strays = [group for group in groups if group not in taken]
    movable = [each for each in lineages if each.origin == source.origin]
    vanished = [(each, _moves_of(each, source)) for each in movable if each.id not in found]
    for gone, kind in product((False, True), _MOVES) if strays else ():
        candidates = [each for each, moves in vanished if each.gone == gone and kind in moves and each.id not in found]
        for lineage, group in _unique_pairs(candidates, strays, kind):
            if lineage.id not in found and group in strays and not _only_looks_alike(lineage, group, kind, source):
                found[lineage.id] = [group]
                strays.remove(group)
    live = [each for each in movable if not each.gone and (each.id in found or _moves_of(each, source))]
    strays = _adopt_split_parts(strays, live, found)
    _share_merged_sites(live, lineages, found)
    new: dict[object, list[FindingGroup]] = defaultdict(list)
    for group in strays:
        new[group.origin, group.rule, group.occurrences[0].group or group].append(group)
    return Matches({id: _joined(held) for id, held in found.items()}, [_joined(each) for each in new.values()])


_Found = dict[str, list[FindingGroup]]
"""The sites at which each lineage was found, by its id."""


def _adopt_split_parts(strays: list[FindingGroup], live: Sequence[Lineage], found: _Found) -> list[FindingGroup]:
    """Adds to `found` the unmatched findings that split off from a lineage, and returns the rest."""
    left = []
    for group in strays:
        if owner := next((each for each in live if _has_split_off(group, each, found.get(each.id, []))), None):
            found.setdefault(owner.id, []).append(group)
        else:
            left.append(group)
    return left


def _share_merged_sites(live: Sequence[Lineage], lineages: Sequence[Lineage], found: _Found) -> None:
    for lineage in (each for each in live if each.id not in found):
        taken = ((other, group) for other in lineages for group in found.get(other.id, ()))
        if shared := next((group for other, group in taken if _has_merged_into(group, lineage, other)), None):
            found[lineage.id] = [shared]


def _in_place(groups: Sequence[FindingGroup], lineages: Sequence[Lineage]) -> _Found:
    holders: dict[_Key, list[Lineage]] = defaultdict(list)
    for lineage in lineages:
        for key in _sites(lineage):
            holders[key].append(lineage)
    found = defaultdict(list)
    for group in groups:
        there = holders.get(_current(group, "exact")[0], [])
        # Where one moved onto the site of one that is gone, the one that was there last keeps it.
        for lineage in [each for each in there if not each.gone] or there[-1:]:
            found[lineage.id].append(group)
    return dict(found)


def _moves_of(lineage: Lineage, source: Evidence) -> tuple[str, ...]:
    coverage, path = source.coverage, lineage.finding.location.path or ""
    keys = (lineage.rule, path, tally_key(lineage.rule, path), *(f"{each}/" for each in PurePosixPath(path).parents))
    if source.status in ("failed", "skipped"):
        return ()
    if lineage.gone and lineage.state == "dismissed":
        return ()  # an old dismissal must not hide a look-alike
    if lineage.gone and path in coverage.files:
        return ("shape in file", "entries", "essence")  # it was mended where it is, so a namesake is another fault
    if any(key in coverage.gaps for key in keys):
        return ("shape in file", "entries")  # it may still be where it was, unless its own file or tool shows it
    return _MOVES


def _only_looks_alike(lineage: Lineage, group: FindingGroup, kind: str, source: Evidence) -> bool:
    """Whether a match by name or shape is other code: it does something else, and the first was mended or remains."""
    old, new = lineage.occurrences[0], group.occurrences[0]
    essences = {each.means.get("essence") for each in (old, new)} - {None}
    if kind in ("exact", "entries") or len(essences) < 2:
        return False
    remaining = set(old.finding.tools) & set(source.facts.get("tools", "").split(", "))
    return lineage.gone or bool(remaining - set(new.finding.tools))


def _unique_pairs(lineages: list[Lineage], groups: list[FindingGroup], kind: str) -> list[tuple[Lineage, FindingGroup]]:
    old: dict[_Key, list[Lineage]] = defaultdict(list)
    new: dict[_Key, list[FindingGroup]] = defaultdict(list)
    for lineage in lineages:
        for key in _held(lineage) if kind == "exact" else _current(lineage, kind):
            old[key].append(lineage)
    for group in groups if old else ():
        for key in _current(group, kind):
            new[key].append(group)
    # Twins within one tool or function cannot be told apart once both have moved, and keep their order.
    paired = [key for key in new if len(new[key]) == len(old[key]) and (len(new[key]) == 1 or kind in _OF_ONE_TOOL)]
    return [pair for key in paired for pair in zip(old[key], new[key], strict=True)]


def _has_split_off(group: FindingGroup, lineage: Lineage, held: Sequence[FindingGroup]) -> bool:
    """Whether the finding has the lineage's cause, or is a part of it that was inlined or extracted."""
    new = group.occurrences[0]
    if group.rule != lineage.rule or group.origin != lineage.origin:
        return False
    kept = [each for part in held for each in part.occurrences]
    if new.group and any(each.group == new.group for each in (*lineage.occurrences, *kept)):
        return True
    before, after = _uses(lineage.occurrences), _uses(kept)
    return bool(new.operation) and any(before[use] > after[use] for use in _uses([new]))


def _uses(occurrences: Iterable[Occurrence]) -> Counter[str]:
    """Counts how often each tool or route reaches the fault. Code that has neither is known by what it does."""
    return Counter(use for each in occurrences for use in entries_of(each) or filter(None, [each.means.get("essence")]))


def _has_merged_into(group: FindingGroup, lineage: Lineage, other: Lineage) -> bool:
    """Whether the lineage's tool now calls a helper whose fault the other lineage already has."""
    gained = _uses(group.occurrences) - _uses(other.occurrences)
    return group.rule == lineage.rule and not gained.keys().isdisjoint(_uses(lineage.occurrences))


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
