"""Gives each proposal its issue, once: write the intent, look for it, send it, read it back, record it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import inf

from sqlmodel import select

from trustsweep.proposals import wording
from trustsweep.proposals.decisions import issue_key
from trustsweep.proposals.dossiers import Dossier
from trustsweep.proposals.observing import observe
from trustsweep.proposals.records import mark_filed, update
from trustsweep.proposals.states import standing_of
from trustsweep.proposals.visits import Visit
from trustsweep.registry import outbox
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.proposals import IssueRow, OutboxRow
from trustsweep.trackers.api import LONGEST_WAIT_SECONDS
from trustsweep.trackers.base import LABEL, Draft, Issue, Refused, TrackerError, Unavailable


def in_doubt(visit: Visit) -> dict[str, datetime]:
    """When each issue was sent that may or may not have arrived, by its key in the outbox."""
    waiting = outbox.waiting(visit.registry, "issue", f"{visit.key} ")
    return {entry.key: entry.attempted_at for entry in waiting if entry.attempted_at}


def open_issues(visit: Visit, unfiled: list[Dossier]) -> None:
    """`unfiled` have no issue here, and come worst first."""
    doubts = in_doubt(visit)
    sent = {each.proposal.id: doubts[key] for each in unfiled if (key := issue_key(visit.key, each.proposal)) in doubts}
    wanted = [each for each in unfiled if each.proposal.id in sent or _is_due(each)]
    if not wanted:
        return
    with visit.registry.read() as session:
        columns = select(IssueRow.ref, IssueRow.labelled, IssueRow.created_in)
        known = session.exec(columns.where(IssueRow.tracker == visit.key)).all()
    limit = visit.settings.issues_a_run
    room = (inf if limit is None else limit) - sum(created_in == visit.run.id for *_, created_in in known)
    room -= sum(when >= visit.run.now for when in sent.values())
    too_early = _wait_for_listing(visit, sent)
    trust_labels = bool(known) and all(labelled for _, labelled, _ in known) and not sent
    taken = {ref for ref, *_ in known}
    found = dict(_matches(wanted, [each for each in visit.listed(labelled=trust_labels) if each.ref not in taken]))
    queued = 0
    for dossier in wanted:
        proposal = dossier.proposal
        with visit.attempt():
            if proposal.id in found:
                _adopt(visit, dossier, found[proposal.id], sent.get(proposal.id))
            elif proposal.id in too_early:
                raise Refused("may hold an issue that it does not list yet. The next run looks again.")
            elif _is_due(dossier) and room > 0:
                room -= 1
                _send(visit, dossier)
            else:
                outbox.fail(visit.registry, issue_key(visit.key, proposal), "It never arrived.")
                queued += _is_due(dossier)
                if _is_due(dossier):
                    why = f"Number {queued} in the queue: `max_new_issues` is {limit} a run."
                    update(visit.registry, visit.run, proposal, reason=why)


def _is_due(dossier: Dossier) -> bool:
    return dossier.agent is not None and dossier.proposal.outcome == standing_of(dossier.proposal) == "open"


def _clock(run: Run) -> datetime:
    """The real time, since a run can last hours. A run that is dated in another week keeps its own."""
    now = datetime.now(UTC)
    return now if timedelta(0) <= now - run.now < timedelta(days=1) else run.now


def _wait_for_listing(visit: Visit, sent: dict[str, datetime]) -> set[str]:
    """Sit out a short lag. Returns the proposals of which a listing would still prove nothing."""
    left = {name: visit.tracker.listing_lag - (_clock(visit.run) - at).total_seconds() for name, at in sent.items()}
    time.sleep(max([0, *(seconds for seconds in left.values() if seconds <= LONGEST_WAIT_SECONDS)]))
    return {name for name, seconds in left.items() if seconds > LONGEST_WAIT_SECONDS}


def _matches(dossiers: list[Dossier], issues: list[Issue]) -> Iterator[tuple[str, Issue]]:
    """Pairs proposals with issues that share their markers, one to one, the surest first."""
    places: dict[str, list[int]] = {}
    for place, issue in enumerate(issues):
        for marker in issue.markers:
            places.setdefault(marker, []).append(place)
    candidates = []
    for dossier in dossiers:
        own, markers = dossier.proposal.id, set(wording.markers(dossier))
        for place in {place for marker in markers for place in places.get(marker, ())}:
            issue = issues[place]
            standing = ("duplicate", "not_planned", "completed", "open").index(issue.status)
            candidates.append((own in issue.markers, len(markers & issue.markers), standing, place, own))
    paired: set[str | int] = set()
    for *_, place, own in sorted(candidates, reverse=True):
        if paired.isdisjoint({own, place}):
            paired |= {own, place}
            yield own, issues[place]


def _adopt(visit: Visit, dossier: Dossier, listed: Issue, sent_at: datetime | None) -> None:
    issue = listed if listed.status == "open" else visit.tracker.get(listed.ref)
    created_now = sent_at is not None and sent_at >= visit.run.now
    row = _record(visit, dossier, listed, created_now=created_now)
    observe(visit, dossier.proposal, row, issue)


def _send(visit: Visit, dossier: Dossier) -> None:
    visit.before_writing()
    labels = tuple(dict.fromkeys([LABEL, *visit.settings.labels]))
    assignee = dossier.agent.assignee if dossier.agent else None
    draft = replace(wording.draft(dossier, visit.tracker), labels=labels, assignee=assignee)
    key = issue_key(visit.key, dossier.proposal)
    entry = outbox.intend(visit.registry, key, "issue", visit.run.now)
    if not outbox.claim(visit.registry, entry, _clock(visit.run)):
        raise Refused("is being sent this issue by another run.")
    try:
        ref = _create(visit, draft)
    except TrackerError as error:
        outbox.fail(visit.registry, key, str(error), may_have_arrived=error.may_have_arrived)
        if not error.may_have_arrived or isinstance(error, Unavailable):
            raise
        arrived = [
            each.ref for each in visit.listed(open_only=True, labelled=False) if dossier.proposal.id in each.markers
        ]
        if not arrived:
            raise
        ref = arrived[0]
    issue = visit.tracker.get(ref)
    if issue is None or dossier.proposal.id not in issue.markers:
        raise TrackerError("took an issue, but does not give it back. The next run looks for it.")
    _record(visit, dossier, issue, created_now=True)
    if assignee and not issue.assigned:
        visit.note(Refused(f"has the issues of {dossier.proposal.agent_id}, but did not assign them to {assignee}."))


def _create(visit: Visit, draft: Draft) -> str:
    try:
        return visit.tracker.create(draft)
    except Refused:
        if not draft.assignee:
            raise
        # An account that has left must not keep an issue from being filed.
        return visit.tracker.create(replace(draft, assignee=None))


def _record(visit: Visit, dossier: Dossier, issue: Issue, *, created_now: bool) -> IssueRow:
    proposal, revision = dossier.proposal, wording.revision(dossier)
    row = IssueRow(
        proposal_id=proposal.id,
        tracker=visit.key,
        ref=issue.ref,
        url=issue.url,
        labelled=LABEL in issue.labels,
        revision=revision if revision in issue.markers else "",
        created_in=visit.run.id if created_now else None,
    )
    with visit.registry.transaction() as session:
        if entry := session.get(OutboxRow, issue_key(visit.key, proposal)):
            entry.done_at, row.resent = visit.run.now, entry.attempts > 1
        session.add(row)
    mark_filed(visit.registry, visit.run, proposal, issue.url)
    return row
