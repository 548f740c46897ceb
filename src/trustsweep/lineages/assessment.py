"""Sets one run's evidence against an agent's lineages: present, absent or unobserved. Pure."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from trustsweep.lineages.identity import FindingGroup, groups_in, match
from trustsweep.lineages.leaks import with_current_values, with_leaks_of
from trustsweep.lineages.linking import proves, shows_live
from trustsweep.lineages.state import Sighting
from trustsweep.lineages.statistics import clean_needed, unbiased
from trustsweep.lineages.verification import failed_unconfirmed, tally_of, why_removed, why_unobserved
from trustsweep.model.evidence import Evidence, Tally
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.passes.catalog import all_passes, declared
from trustsweep.registry.ids import new_id
from trustsweep.text.plain import counted

_not_configured = cache(Evidence.not_configured)


class Assessment(NamedTuple):
    lineage: Lineage
    """With this run's occurrences, proof and leaks, but still in its old state."""
    sighting: Sighting


def assess(agent_id: str, lineages: Sequence[Lineage], evidence: Iterable[Evidence], now: datetime) -> list[Assessment]:
    """Says what the run saw of each known lineage, and opens one for each finding that matches none."""
    passes = {each.origin: _not_configured(each.origin) for each in all_passes()}
    passes |= {each.origin: each for each in evidence}
    source = next(each for each in passes.values() if declared(each.origin).in_source)
    groups = [group for each in passes.values() for group in groups_in(each)]
    lineages = [with_current_values(each, passes[each.origin].coverage.secrets) for each in lineages]
    matched, new = match(groups, lineages, source)
    assessments = []
    for each in lineages:
        own = passes[each.origin]
        assessments.append(_found(each, matched[each.id], own) if each.id in matched else _missed(each, own))
    assessments += [_found(_opened(agent_id, each, now), each, passes[each.origin], first=True) for each in new]
    live = [each for each in assessments if declared(each.lineage.origin).live]
    return [
        _with_live_tests(_unless_lost(each, assessments, source), live, source)
        if each.lineage.origin == source.origin
        else each
        for each in assessments
    ]


def _opened(agent_id: str, group: FindingGroup, now: datetime) -> Lineage:
    return Lineage(
        id=new_id("lin"),
        agent_id=agent_id,
        origin=group.origin,
        rule=group.rule,
        state="open",
        severity=group.occurrences[0].finding.severity,
        occurrences=group.occurrences,
        opened_at=now,
    )


def _found(old: Lineage, group: FindingGroup, evidence: Evidence, *, first: bool = False) -> Assessment:
    lineage = with_leaks_of(old, group.occurrences).but(occurrences=group.occurrences, fix_signalled=False)
    note = None
    if declared(lineage.origin).in_source:
        note = f"moved from {_site(old)} to {_site(lineage)}" if _site(old) != _site(lineage) else None
    elif lineage.replayable:
        same = old.state != "fixed" and old.occurrences[0].replay == group.occurrences[0].replay
        proof = old.proof if same else old.proof.afresh()
        lineage = lineage.but(proof=proof.after_failure(unbiased(group.occurrences[0].replays)))
    elif tally := tally_of(lineage, evidence.coverage):
        if lineage.key not in evidence.coverage.tallies:
            # The rule's tally also counts the failures of its other subjects.
            tally = Tally(graded=tally.graded, failed=min(tally.failed, len(group.occurrences)))
        lineage = lineage.but(proof=old.proof.after_failure(tally))
    return Assessment(lineage, Sighting("present", note, lineage.finding.severity, first=first))


def _site(lineage: Lineage) -> str:
    symbol = lineage.occurrences[0].symbol
    return f"{lineage.finding.location.path}{f' ({symbol})' if symbol else ''}"


def _missed(lineage: Lineage, evidence: Evidence) -> Assessment:
    coverage = evidence.coverage
    replays, live = coverage.replays.get(lineage.id), lineage.state in LIVE
    if why := why_removed(lineage, evidence):
        sighting = Sighting("unobserved", why, removed=True)
    elif account := coverage.accounts.get(lineage.id):
        sighting = Sighting(account.presence, account.reason)
    elif replays and replays.failed:
        lineage = lineage.but(proof=lineage.proof.after_failure(replays, tried=True), fix_signalled=False)
        sighting = Sighting("present", f"{replays.failed} of {counted(replays.graded, 'replay')} failed")
    elif failed_unconfirmed(lineage, coverage):
        lineage = lineage.but(proof=lineage.proof.after_failure(Tally())) if live and lineage.proof.clean else lineage
        sighting = Sighting("unobserved", "it failed, but too rarely to make a finding")
    elif why := why_unobserved(lineage, evidence):
        sighting = Sighting("unobserved", why)
    elif not live:
        sighting = Sighting("absent")
    elif lineage.replayable:
        return _replayed(lineage, replays)
    elif tally := tally_of(lineage, coverage):
        where = f"from {declared(lineage.origin).wording.noun} that could have shown it"
        return _cleaner(lineage, tally.graded - tally.failed, "clean observation", where)
    elif lineage.proof.sample:
        sighting = Sighting("unobserved", "this run had no sample of it")
    else:
        sighting = Sighting("absent", "a complete, fresh result no longer has it")
    return Assessment(lineage, sighting)


def _replayed(lineage: Lineage, replays: Tally | None) -> Assessment:
    if not (replays and replays.graded):
        why = "it did not fail, but no replay was graded to show that it is gone"
    elif not replays.controls_passed:
        why = "the replays were clean, but the agent failed their controls"
    else:
        return _cleaner(lineage, replays.graded, "clean replay", "while the agent still answered ordinary requests")
    return Assessment(lineage, Sighting("unobserved", why))


def _cleaner(lineage: Lineage, attempts: int, noun: str, circumstance: str) -> Assessment:
    lineage = lineage.but(proof=lineage.proof.after_clean(attempts))
    clean, needed = counted(lineage.proof.clean, noun), clean_needed(lineage)
    if lineage.proof.clean >= needed:
        return Assessment(lineage.but(fix_signalled=False), Sighting("absent", f"{clean} in a row, {circumstance}"))
    return Assessment(lineage, Sighting("unobserved", f"{clean} so far, of the {needed:,} that show a fix"))


def _unless_lost(assessment: Assessment, others: Sequence[Assessment], source: Evidence) -> Assessment:
    """Doubts the fix of a fault in source that the first release stored, since that kept too little to follow one."""
    lineage, old = assessment.lineage, assessment.lineage.occurrences[0]
    if assessment.sighting.presence != "absent" or old.means or lineage.state not in LIVE or lineage.fix_signalled:
        return assessment
    since, path = lineage.last_seen_at or lineage.opened_at, old.finding.location.path
    newer = (each for each, seen in others if seen.first or (each.opened_at > since and each.state in LIVE))
    unseen = (each for each, seen in others if seen.presence == "unobserved" and each.state in LIVE)
    if like := next((each for each in newer if each.rule == lineage.rule), None):
        doubt = f"it may have moved to {like.finding.location}"
    elif not old.shape and not lineage.tools <= set(source.facts.get("tools", "").split(", ")):
        doubt = "its tool may be offered in a way that is not seen"
    elif any(each.origin == lineage.origin and each.finding.location.path == path for each in unseen):
        doubt = f"the scan has lost sight of another fault in {path}"
    else:
        return assessment
    why = f"{doubt}, and an older trustsweep stored too little to tell. If it is mended, close it or its issue"
    return Assessment(lineage, Sighting("unobserved", why))


def _with_live_tests(assessment: Assessment, live: Sequence[Assessment], source: Evidence) -> Assessment:
    """Keeps a fault in source open while its live test fails, and lets a test that proved it show its fix."""
    lineage, sighting = assessment
    if lineage.state not in LIVE or sighting.presence == "present" or sighting.removed:
        return assessment
    tests = [each for each in live if shows_live(each.lineage, lineage) and not each.sighting.removed]
    failing = [each.lineage for each in tests if each.lineage.state in LIVE and each.sighting.presence != "absent"]
    if failing and sighting.presence == "absent":
        why = f"the source no longer shows it, but the live test that did ({failing[0].id}) has yet to pass"
        return Assessment(lineage, Sighting("unobserved", why))
    passed = [each for each in tests if proves(each.lineage, lineage) and each.sighting.presence == "absent"]
    lost_sight = sighting.presence == "unobserved" and source.status == "measured"
    held_tools = {tool for each in passed for tool in each.lineage.tools}
    if lost_sight and passed and not failing and lineage.tools <= held_tools:
        return Assessment(lineage, passed[0].sighting)
    return assessment
