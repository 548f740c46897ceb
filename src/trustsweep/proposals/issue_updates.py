"""Keeps a filed issue true: its body, a comment when its standing changes, and whether it is open."""

from hashlib import sha256

from trustsweep.model.proposals import FiledIssue, Proposal, Standing
from trustsweep.proposals import wording
from trustsweep.proposals.facts import ProposalFacts
from trustsweep.proposals.feedback import look_again
from trustsweep.proposals.sessions import TrackerSession
from trustsweep.proposals.wording import News
from trustsweep.registry import issues, outbox
from trustsweep.registry.proposals import update
from trustsweep.trackers.base import Issue, Refused, Status, TrackerError, Unavailable

CLOSES_AS: dict[str, Status] = {"fixed": "completed", "withdrawn": "not_planned", "rejected": "not_planned"}


def update_issue(session: TrackerSession, facts: ProposalFacts, filed: FiledIssue) -> None:
    """Comments on, closes, reopens or rewrites an issue as needed, and makes no request if nothing has changed."""
    if not (filed.intent or _news(session, facts, filed) or _is_stale(facts, filed)):
        return
    [filed] = issues.matching(session.registry, proposal_id=filed.proposal_id, tracker=filed.tracker)
    was_open = filed.status == "open"
    issue = look_again(session, facts.proposal, filed)
    if issue is None:
        return
    session.before_writing()
    # What this run saw says nothing about a fix that was claimed while it ran.
    if (news := _news(session, facts, filed)) and not (was_open and news == "still_fails"):
        _tell(session, facts, filed, issue, news)
    if filed.intent:
        _set_status(session, filed, issue)
    if _is_stale(facts, filed):
        session.tracker.edit(issue, wording.draft(facts, session.tracker))
        issues.save(session.registry, filed, revision=wording.revision(facts))


def is_up_to_date(proposal: Proposal, filed: FiledIssue) -> bool:
    return not filed.intent and not _news_for(filed, proposal.standing, present=False, worse=False)


def _news(session: TrackerSession, facts: ProposalFacts, filed: FiledIssue) -> News | None:
    worse = facts.saw(change="worse") and filed.told_in != session.run.id
    if facts.awaits_secret and facts.proposal.standing == "open" and filed.status == "open":
        return "secret" if filed.told != "secret" else None
    present = facts.saw(presence="present") or facts.awaits_secret
    return _news_for(filed, facts.proposal.standing, present=present, worse=worse)


def _is_stale(facts: ProposalFacts, filed: FiledIssue) -> bool:
    in_use = filed.status == "open" and not filed.follows and facts.proposal.standing not in CLOSES_AS
    return in_use and filed.revision != wording.revision(facts)


def _tell(session: TrackerSession, facts: ProposalFacts, filed: FiledIssue, issue: Issue, news: News) -> None:
    proposal, standing = facts.proposal, facts.proposal.standing
    intent: Status | None = None
    if standing == "open" and filed.status != "open":
        intent = "open"
    elif standing in CLOSES_AS and filed.status == "open" and _may_close(session, filed):
        intent = CLOSES_AS[standing]
    note = sha256(f"{proposal.id} {filed.tracker} {filed.told_in} {news}".encode()).hexdigest()[:12]
    _comment_once(session, issue, note, wording.comment(facts, session.run, news, note, session.tracker))
    if news == "still_fails" and proposal.decision == "closed":
        update(session.registry, session.run, proposal, decision=None)
    told = "secret" if standing == "open" and facts.awaits_secret else standing
    disputed = news == "still_fails" or (filed.disputed and news != "fixed")
    issues.save(session.registry, filed, told=told, told_in=session.run.id, disputed=disputed, intent=intent)


def _may_close(session: TrackerSession, filed: FiledIssue) -> bool:
    """Whether the issue is the sweep's own, and every proposal that shares it as a duplicate has ended."""
    sharing = issues.sharing(session.registry, filed)
    is_ours = not all(each.follows for _, each in sharing)
    return is_ours and all(proposal.standing in CLOSES_AS and not each.kept_open for proposal, each in sharing)


def _comment_once(session: TrackerSession, issue: Issue, note: str, text: str) -> None:
    def arrived() -> bool:
        return any(note in each for each in session.tracker.comments(issue))

    registry, now = session.registry, session.run.now
    entry = outbox.intend(registry, f"comment {note}", "comment", now)
    if not (entry.done_at or (entry.attempted_at and arrived())) and outbox.claim(registry, entry, now):
        try:
            session.tracker.comment(issue, text)
        except TrackerError as error:
            if not _is_worth_checking(error) or not arrived():
                raise
    outbox.finish(registry, entry.key, now)


def _set_status(session: TrackerSession, filed: FiledIssue, issue: Issue) -> None:
    opening = filed.intent == "open"
    try:
        session.tracker.set_status(issue, "open" if opening else CLOSES_AS.get(filed.told, "completed"))
    except TrackerError as error:
        if not _is_worth_checking(error):
            raise
    after = session.tracker.get(issue.ref)
    if after is None or (after.status == "open") != opening:
        raise Refused(f"did not {'reopen' if opening else 'close'} {issue.url}. The next run tries again.")
    issues.save_status(session.registry, filed, "open" if opening else "closed")


def _is_worth_checking(error: TrackerError) -> bool:
    return error.may_have_arrived and not isinstance(error, Unavailable)


def _news_for(issue: FiledIssue, standing: Standing, *, present: bool, worse: bool) -> News | None:
    """What the issue's readers have yet to be told. `present` and `worse` are what this run saw."""
    if issue.status in ("deleted", "duplicate"):
        return None
    if standing != "open":
        return standing if standing != issue.told else None
    if issue.told in CLOSES_AS:
        return "regressed" if issue.told == "fixed" else "revived"
    if issue.status == "closed" and issue.intent != "open":
        return "still_fails" if present else None
    if issue.told == "secret" and present:
        return "regressed"
    if issue.told == "accepted":
        return "expired"
    return "worse" if worse else None
