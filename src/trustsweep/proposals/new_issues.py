"""Gives each proposal its issue, once: write the intent, look for it, send it, read it back, record it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import inf

from trustsweep.model.proposals import FiledIssue, issue_key
from trustsweep.proposals import wording
from trustsweep.proposals.facts import ProposalFacts
from trustsweep.proposals.feedback import observe
from trustsweep.proposals.sessions import TrackerSession
from trustsweep.registry import issues, outbox
from trustsweep.registry.proposals import mark_filed, update
from trustsweep.registry.runs import Run
from trustsweep.trackers.base import LABEL, Draft, Issue, Refused, TrackerError, Unavailable
from trustsweep.web.client import MAX_WAIT


def in_doubt(session: TrackerSession) -> dict[str, datetime]:
    """When each issue was sent that may or may not have arrived, by its key in the outbox."""
    waiting = outbox.waiting(session.registry, "issue", f"{session.key} ")
    return {entry.key: entry.attempted_at for entry in waiting if entry.attempted_at}


def open_issues(session: TrackerSession, unfiled: list[ProposalFacts]) -> None:
    """Files or adopts an issue for each of `unfiled` that is due one, in their order, up to the run's limit."""
    doubts = in_doubt(session)
    keys = {each.proposal.id: issue_key(session.key, each.proposal.id) for each in unfiled}
    sent = {proposal_id: doubts[key] for proposal_id, key in keys.items() if key in doubts}
    wanted = [each for each in unfiled if each.proposal.id in sent or each.needs_issue]
    if not wanted:
        return
    known = issues.matching(session.registry, tracker=session.key)
    limit = session.settings.issues_a_run
    room = (inf if limit is None else limit) - sum(each.created_in == session.run.id for each in known)
    room -= sum(when >= session.run.now for when in sent.values())
    too_early = _wait_for_listing(session, sent)
    trust_labels = bool(known) and all(each.labelled for each in known) and not sent
    taken = {each.ref for each in known}
    found = dict(_matches(wanted, [each for each in session.listed(labelled=trust_labels) if each.ref not in taken]))
    queued = 0
    for facts in wanted:
        proposal = facts.proposal
        with session.attempt():
            if proposal.id in found:
                _adopt(session, facts, found[proposal.id], sent.get(proposal.id))
            elif proposal.id in too_early:
                raise Refused("may hold an issue that it does not list yet. The next run looks again.")
            elif facts.needs_issue and room > 0:
                room -= 1
                _send(session, facts)
            else:
                outbox.fail(session.registry, keys[proposal.id], "It never arrived.")
                if facts.needs_issue:
                    queued += 1
                    why = f"Number {queued} in the queue: `max_new_issues` is {limit} a run."
                    update(session.registry, session.run, proposal, reason=why)


def _clock(run: Run) -> datetime:
    """The real time, since a run can last hours. A run that is dated in another week keeps its own."""
    now = datetime.now(UTC)
    return now if timedelta(0) <= now - run.now < timedelta(days=1) else run.now


def _wait_for_listing(session: TrackerSession, sent: dict[str, datetime]) -> set[str]:
    """Waits out a short lag in the tracker's lists. Returns the proposals that may still be missing from them."""
    left = {name: session.tracker.listing_lag - (_clock(session.run) - at).total_seconds() for name, at in sent.items()}
    time.sleep(max([0, *(seconds for seconds in left.values() if seconds <= MAX_WAIT)]))
    return {name for name, seconds in left.items() if seconds > MAX_WAIT}


def _matches(wanted: list[ProposalFacts], listed: list[Issue]) -> Iterator[tuple[str, Issue]]:
    """Pairs proposals with issues that share their markers, one to one, the surest first."""
    places: dict[str, list[int]] = {}
    for place, issue in enumerate(listed):
        for marker in issue.markers:
            places.setdefault(marker, []).append(place)
    candidates = []
    for facts in wanted:
        own, markers = facts.proposal.id, set(wording.markers(facts))
        for place in {place for marker in markers for place in places.get(marker, ())}:
            issue = listed[place]
            standing = ("duplicate", "not_planned", "completed", "open").index(issue.status)
            candidates.append((own in issue.markers, len(markers & issue.markers), standing, place, own))
    paired: set[str | int] = set()
    for *_, place, own in sorted(candidates, reverse=True):
        if paired.isdisjoint({own, place}):
            paired |= {own, place}
            yield own, listed[place]


def _adopt(session: TrackerSession, facts: ProposalFacts, listed: Issue, sent_at: datetime | None) -> None:
    issue = listed if listed.status == "open" else session.tracker.get(listed.ref)
    created_now = sent_at is not None and sent_at >= session.run.now
    filed = _record(session, facts, listed, created_now=created_now)
    observe(session, facts.proposal, filed, issue)


def _send(session: TrackerSession, facts: ProposalFacts) -> None:
    session.before_writing()
    labels = tuple(dict.fromkeys([LABEL, *session.settings.labels]))
    assignee = facts.agent.assignee if facts.agent else None
    draft = replace(wording.draft(facts, session.tracker), labels=labels, assignee=assignee)
    key = issue_key(session.key, facts.proposal.id)
    entry = outbox.intend(session.registry, key, "issue", session.run.now)
    if not outbox.claim(session.registry, entry, _clock(session.run)):
        raise Refused("is being sent this issue by another run.")
    try:
        ref = _create(session, draft)
    except TrackerError as error:
        outbox.fail(session.registry, key, str(error), may_have_arrived=error.may_have_arrived)
        if not error.may_have_arrived or isinstance(error, Unavailable):
            raise
        listed = session.listed(open_only=True, labelled=False)
        if not (ref := next((each.ref for each in listed if facts.proposal.id in each.markers), "")):
            raise
    issue = session.tracker.get(ref)
    if issue is None or facts.proposal.id not in issue.markers:
        raise TrackerError("took an issue, but does not give it back. The next run looks for it.")
    _record(session, facts, issue, created_now=True)
    if assignee and not issue.assigned:
        session.note(Refused(f"has the issues of {facts.proposal.agent_id}, but did not assign them to {assignee}."))


def _create(session: TrackerSession, draft: Draft) -> str:
    try:
        return session.tracker.create(draft)
    except Refused:
        if not draft.assignee:
            raise
        # An account that has left must not keep an issue from being filed.
        return session.tracker.create(replace(draft, assignee=None))


def _record(session: TrackerSession, facts: ProposalFacts, issue: Issue, *, created_now: bool) -> FiledIssue:
    proposal, revision = facts.proposal, wording.revision(facts)
    filed = FiledIssue(
        proposal_id=proposal.id,
        tracker=session.key,
        ref=issue.ref,
        url=issue.url,
        labelled=LABEL in issue.labels,
        revision=revision if revision in issue.markers else "",
        created_in=session.run.id if created_now else None,
    )
    issues.add(session.registry, filed, session.run.now)
    mark_filed(session.registry, session.run, proposal, issue.url)
    return filed
