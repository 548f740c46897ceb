"""Reads what people did to issues since the last run. A quiet week costs one listing a tracker."""

import re
from datetime import date
from functools import partial

from trustsweep.lineages.decisions import accept, close, dismiss, settle_secrets
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage
from trustsweep.model.lineage import LIVE
from trustsweep.model.proposals import ENDED, Decision, FiledIssue, Proposal
from trustsweep.proposals import blackboard, pulls
from trustsweep.proposals.decisions import claim_fixed, decide, journalled
from trustsweep.proposals.sessions import TrackerSession, tracker_sessions
from trustsweep.registry import issues
from trustsweep.registry.database import Registry
from trustsweep.registry.lineages import find
from trustsweep.registry.locks import lock
from trustsweep.registry.proposals import lineages_behind, update
from trustsweep.registry.runs import Run
from trustsweep.trackers.base import Hidden, Issue, Refused

_MAX_DUPLICATES_IN_A_ROW = 5
_DECISION = re.compile(r"trustsweep:(approved|rejected|dismissed|closed|rotated|accepted(:.*)?)")


def sync(registry: Registry, run: Run) -> list[Outage]:
    with lock(registry, "proposals", wait=True):
        blackboard.forget_if_lost(registry, run)
        outages = blackboard.read_decisions(registry, run)
        for session in tracker_sessions(registry, run):
            outages += session.carry_out(_sync_tracker)
    return list(dict.fromkeys(outages))


def _sync_tracker(session: TrackerSession) -> None:
    labelled = issues.all_labelled(session.registry, session.run, session.key)
    if labelled is None:
        return
    # Closed issues are never fetched, so history costs nothing: one that a person reopens shows up in this list.
    listed = {issue.ref: issue for issue in session.listed(open_only=True, labelled=labelled)}
    by_marker: dict[str, list[Issue]] = {}
    for issue in listed.values():
        for marker in issue.markers:
            by_marker.setdefault(marker, []).append(issue)
    for proposal, filed in issues.may_have_changed(session.registry, session.run, session.key, listed):
        if session.concerns(proposal):
            with session.attempt_on_issue():
                _sync_issue(session, proposal, filed, listed.get(filed.ref), by_marker.get(proposal.id, []))
    pulls.read_decisions(session)


def _sync_issue(
    session: TrackerSession, proposal: Proposal, filed: FiledIssue, listed: Issue | None, own: list[Issue]
) -> None:
    """Reads what became of one filed issue. `own` are the open issues that carry the proposal's id."""
    if filed.follows and own:
        # What was marked as a duplicate is open again.
        issues.save(session.registry, filed, ref=own[0].ref, follows=False, status="duplicate")
    # A list can lag, so only the issue itself is believed about a change.
    if listed and filed.status == "open":
        issue = observe(session, proposal, filed, listed)
    else:
        issue = look_again(session, proposal, filed, moved_to=next(iter(own), None))
    if issue:
        update(session.registry, session.run, proposal, url=issue.url)
    if issue and filed.resent and not session.run.dry:
        _close_strays(session, filed, [each for each in own if each.ref != issue.ref])


def _close_strays(session: TrackerSession, filed: FiledIssue, strays: list[Issue]) -> None:
    for stray in strays:
        session.before_writing()
        if not any(filed.url in text for text in session.tracker.comments(stray)):
            text = f"This was sent twice, because a reply was lost. The one to use is {filed.url}"
            session.tracker.comment(stray, text)
        session.tracker.set_status(stray, "duplicate")
    if strays:
        issues.save(session.registry, filed, resent=False)


def look_again(
    session: TrackerSession, proposal: Proposal, filed: FiledIssue, moved_to: Issue | None = None
) -> Issue | None:
    """Fetches the issue and observes it. `moved_to` is an open one with its markers, for when it has gone."""
    try:
        issue = session.tracker.get(filed.ref) or moved_to
    except Hidden:
        if (issue := moved_to) is None:
            _lose_sight(session, proposal, filed)
            return None
    return observe(session, proposal, filed, issue)


def _lose_sight(session: TrackerSession, proposal: Proposal, filed: FiledIssue) -> None:
    """Records a hidden issue. It is named as a gap once, and again in each run in which it should be open."""
    if filed.status != "deleted" and (proposal.standing in ("open", "accepted") or not filed.unseen):
        remedy = f"Give the token access, or if it was deleted, run `trustsweep proposals refile {proposal.id}`"
        session.note(Hidden(f"does not show {filed.url}. {remedy} or `reject`."))
    issues.save(session.registry, filed, unseen=True)


def _recover(session: TrackerSession, proposal: Proposal, filed: FiledIssue) -> None:
    """Takes back the deletion of an issue that is there after all."""
    if proposal.decision == "deleted":
        decide(session.registry, proposal, None, f"{filed.url} is there again.", session.run.now, session.run)
    issues.save(session.registry, filed, status="closed" if filed.told in (*ENDED, "rejected") else "open")


def observe(session: TrackerSession, proposal: Proposal, filed: FiledIssue, issue: Issue | None) -> Issue | None:
    """Brings the record of an issue up to date. Returns the issue that now stands for the proposal."""
    registry, run = session.registry, session.run
    issues.save(registry, filed, unseen=False)
    if issue is None:
        if proposal.outcome not in ENDED and proposal.decision not in ("rejected", "deleted"):
            text = f"Its issue was deleted. To file it again: trustsweep proposals refile {proposal.id}"
            decide(registry, proposal, "deleted", text, run.now, run)
        issues.save(registry, filed, status="deleted", intent=None)
        return None
    if filed.status == "deleted":
        _recover(session, proposal, filed)
    if filed.intent != "open":
        issue = _follow(session, proposal, filed, issue)
    _read_labels(session, proposal, filed, issue)
    is_open = issue.status == "open"
    if filed.intent and is_open == (filed.intent == "open"):
        issues.save(registry, filed, status="open" if is_open else "closed", intent=None)
    elif is_open and filed.status != "open":
        _reopened(session, proposal, filed, issue)
    elif not is_open and filed.status == "open":
        _closed(session, proposal, filed, issue)
    issues.save(registry, filed, ref=issue.ref, url=issue.url)
    return issue


def _follow(session: TrackerSession, proposal: Proposal, filed: FiledIssue, issue: Issue) -> Issue:
    for _ in range(_MAX_DUPLICATES_IN_A_ROW):
        try:
            original = session.tracker.get(issue.duplicate_of) if issue.duplicate_of else None
        except Hidden:
            break
        if original is None:
            break
        text = f"{issue.url} was marked as a duplicate of {original.url}."
        with journalled(session.registry, proposal, text, session.run.now):
            issues.save(session.registry, filed, ref=original.ref, url=original.url, follows=True, status="open")
        issue = original
    return issue


def _reopened(session: TrackerSession, proposal: Proposal, filed: FiledIssue, issue: Issue) -> None:
    approval: Decision | None = "approved" if proposal.decision == "approved" else None
    decide(session.registry, proposal, approval, f"{issue.url} was reopened.", session.run.now, session.run)
    told = "open" if filed.told == "rejected" else filed.told
    issues.save(session.registry, filed, status="open", kept_open=True, told=told)


def _closed(session: TrackerSession, proposal: Proposal, filed: FiledIssue, issue: Issue) -> None:
    registry, run = session.registry, session.run
    if issue.status == "duplicate":
        text = f"{issue.url} was closed as a duplicate, of an issue that the sweep cannot see."
        with journalled(registry, proposal, text, run.now):
            update(registry, run, proposal, reason=text)
            issues.save(registry, filed, status="duplicate")
        return
    if proposal.outcome not in ENDED and proposal.decision != "rejected":
        if issue.status == "not_planned":
            decide(registry, proposal, "rejected", f"{issue.url} was closed as not planned.", run.now, run)
        elif filed.disputed:
            claim_fixed(registry, run, proposal, "closed_again", f"{issue.url} was closed again after it was reopened.")
        else:
            claim_fixed(registry, run, proposal, "closed", f"{issue.url} was closed as completed.")
    # Whoever closed it for good needs no comment that says so.
    told = "rejected" if proposal.decision in ("rejected", "closed_again") else filed.told
    issues.save(registry, filed, status="closed", told=told)


def _read_labels(session: TrackerSession, proposal: Proposal, filed: FiledIssue, issue: Issue) -> None:
    """Carries out decisions made by label. Only a new label counts, so an old one never undoes a later decision."""
    # GitLab writes a scoped label with two colons.
    spelt = {"".join(each.lower().split()).replace("::", ":") for each in issue.labels}
    present = sorted(filter(_DECISION.fullmatch, spelt))
    for label in present:
        if label not in filed.decision_labels.split() and proposal.outcome not in ENDED:
            try:
                _obey(session, proposal, label, f"the label {label} on {issue.url}")
            except TrustsweepError as error:
                session.note(Refused(f"has the label {label} on {issue.url}, which was ignored: {error}"))
    issues.save(session.registry, filed, decision_labels=" ".join(present))


def _obey(session: TrackerSession, proposal: Proposal, label: str, source: str) -> None:
    registry, now = session.registry, session.run.now
    word, _, day = label.removeprefix("trustsweep:").partition(":")
    if word in ("approved", "rejected"):
        decision: Decision = "approved" if word == "approved" else "rejected"
        return decide(registry, proposal, decision, f"{word.capitalize()} by {source}.", now, session.run)
    try:
        until = date.fromisoformat(day) if day else None
    except ValueError:
        raise TrustsweepError("its last day must be written as YYYY-MM-DD.") from None
    if word == "rotated":
        leaking = [find(registry, each) for each in lineages_behind(registry, proposal, [*LIVE, "fixed", "retired"])]
        for lineage in (each for each in leaking if each.secrets_to_change):
            settle_secrets(registry, lineage.id, f"by {source}", now)
        return
    carry_out = {"dismissed": dismiss, "closed": close}.get(word, partial(accept, until=until))
    for lineage_id in lineages_behind(registry, proposal, LIVE):
        carry_out(registry, lineage_id, f"by {source}", now)
