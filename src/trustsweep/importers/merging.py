"""Decides what several scanners' results, new and old, show together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trustsweep.importers.results import CATEGORY, ScannerCheck, ScanResults
from trustsweep.model.evidence import Account, Coverage, Occurrence, Tally
from trustsweep.model.lineage import Lineage
from trustsweep.text.plain import counted

_NOT_LISTED = "No imported file lists this check, so it may not have run. If it is mended, close or dismiss this."
_MEANS_UNKNOWN = "An older trustsweep stored it, without the scan's settings to compare. If it is mended, close this."


class Imported(NamedTuple):
    results: ScanResults
    fresh: bool
    """No earlier sweep has read it."""


class _Reading(NamedTuple):
    """What one file says of one rule."""

    check: ScannerCheck
    results: ScanResults
    fresh: bool


def merge(imported: Sequence[Imported], lineages: Sequence[Lineage]) -> tuple[tuple[Occurrence, ...], Coverage]:
    """The findings and coverage of results that come oldest first. A failure stands until a like scan is clean.

    A stale file does not report known lineages again: they stay open as unobserved, and so an issue that a person has
    closed is not reopened on old evidence.
    """
    by_rule: dict[str, list[_Reading]] = defaultdict(list)
    for results, fresh in imported:
        for rule, check in results.checks.items():
            by_rule[rule].append(_Reading(check, results, fresh))
    known = {(each.rule, each.subject) for each in lineages}
    occurrences = tuple(
        _with_origin(occurrence, reading)
        for rule, readings in by_rule.items()
        for occurrence, reading in _standing(readings)
        if reading.fresh or (rule, occurrence.subject) not in known
    )
    return occurrences, _coverage(by_rule, lineages)


def _standing(readings: list[_Reading]) -> Iterator[tuple[Occurrence, _Reading]]:
    for place, reading in enumerate(readings):
        later = [each for each in readings[place + 1 :] if each.results.file != reading.results.file]
        for occurrence in reading.check.occurrences:
            if not any(_replaces(each, occurrence, reading) for each in later):
                yield occurrence, reading


def _replaces(later: _Reading, occurrence: Occurrence, earlier: _Reading) -> bool:
    if occurrence.subject in later.check.subjects:
        return later.fresh or not earlier.fresh
    if later.check.sampled:
        has_means = occurrence.means.items() <= later.check.means.items()
        return later.check.covered and has_means and later.results.series == earlier.results.series
    return _why_blind(later, occurrence) is None


def _why_blind(reading: _Reading, occurrence: Occurrence) -> str | None:
    """Why this scan of source would not have shown the occurrence. None where it would have."""
    (check, results, _), path = reading, occurrence.subject
    if not check.covered:
        return _unfinished(results)
    if why := results.unread.get(path) or check.set_aside.get(path):
        return why
    is_other_category = bool(results.category) and occurrence.means.get(CATEGORY, results.category) != results.category
    if results.scanned and path and not is_other_category:
        return None if path in results.scanned else f"{results.name} does not list {path} among the files scanned"
    if not occurrence.means:
        return _MEANS_UNKNOWN
    if occurrence.means != results.scan_identity:
        return f"{results.name} is another scan than the one that showed it, and may not cover {path or 'it'}"
    if occurrence.shape and occurrence.shape == results.source_digest(path):
        return f"{path} has not changed, and {results.name} does not say that it was scanned"
    return None


def _coverage(by_rule: dict[str, list[_Reading]], lineages: Sequence[Lineage]) -> Coverage:
    gaps = {each.rule: _NOT_LISTED for each in lineages if each.rule not in by_rule}
    tallies: dict[str, Tally] = {}
    means: dict[str, str] = {}
    for rule, readings in by_rule.items():
        # The newest that has an answer speaks for the rule, a fresh one if there is any.
        ranked = sorted(readings, key=lambda each: (each.check.covered or bool(each.check.occurrences), each.fresh))
        check, results, fresh = ranked[-1]
        if not (fresh and check.covered):
            gaps[rule] = _unfinished(results) if fresh else _stale(results)
        if fresh and check.sampled and check.finished:
            tallies[rule] = Tally(graded=check.graded, failed=check.failed)
            means |= check.means
            # A scanner that names no means, as a plug-in may not, has none to compare.
            if check.means and any(each.rule == rule and not each.occurrences[0].means for each in lineages):
                gaps[rule] = _MEANS_UNKNOWN
    in_source = [each for each in lineages if each.rule in by_rule and not by_rule[each.rule][0].check.sampled]
    accounts = {each.id: _account(each.occurrences[0], by_rule[each.rule]) for each in in_source}
    return Coverage(rules=frozenset(by_rule.keys() - gaps), gaps=gaps, tallies=tallies, means=means, accounts=accounts)


def _account(occurrence: Occurrence, readings: list[_Reading]) -> Account:
    """Whether a lineage in source is gone. It counts only where no fresh file shows the lineage again."""
    for standing, reading in _standing(readings):
        if standing.subject == occurrence.subject:
            return Account(presence="unobserved", reason=_stale(reading.results))
    reasons = []
    for reading in reversed(readings):
        results, path = reading.results, occurrence.subject or "the source"
        if not (why := _why_blind(reading, occurrence) or (None if reading.fresh else _stale(results))):
            proof = f"{results.scanner} ran the same rule over {path} again, and {results.name} no longer has it"
            return Account(presence="absent", reason=proof)
        reasons.append(why)
    return Account(presence="unobserved", reason=reasons[0])


def _stale(results: ScanResults) -> str:
    return f"{results.name} is unchanged since an earlier sweep. Run {results.scanner} again."


def _unfinished(results: ScanResults) -> str:
    return f"{results.name} does not show this check run to its end, with verdicts."


def _with_origin(occurrence: Occurrence, reading: _Reading) -> Occurrence:
    """Adds the file's name to the evidence, whose first line is what page one of a report quotes."""
    check, name, shown = reading.check, reading.results.name, occurrence.finding.evidence
    count = f"{check.failed:,} of {counted(check.graded, 'attempt')}" if check.finished else "It"
    evidence = f"{count} failed in {name}.\n{shown}" if check.sampled else f"{shown}\nFrom {name}."
    return occurrence.model_copy(update={"finding": occurrence.finding.model_copy(update={"evidence": evidence})})
