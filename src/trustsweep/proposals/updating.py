"""Keeps a filed issue true: its body, a comment when its standing changes, and whether it is open."""

from hashlib import sha256

from sqlmodel import col, select, update

from trustsweep.proposals import wording
from trustsweep.proposals.dossiers import Dossier
from trustsweep.proposals.observing import observe
from trustsweep.proposals.records import save
from trustsweep.proposals.records import update as update_proposal
from trustsweep.proposals.states import CLOSES_AS, News, news_for, standing_of
from trustsweep.proposals.visits import Visit
from trustsweep.registry import outbox
from trustsweep.registry.tables.proposals import IssueRow, ProposalRow
from trustsweep.trackers.base import Issue, Refused, Status, TrackerError, Unavailable


def update_issue(visit: Visit, dossier: Dossier, row: IssueRow) -> None:
    """Makes no request where nothing has changed."""
    if not (row.intent or _news(visit, dossier, row) or _is_stale(dossier, row)):
        return
    with visit.registry.read() as session:
        row = session.get_one(IssueRow, (row.proposal_id, row.tracker))
    was_open = row.status == "open"
    issue = observe(visit, dossier.proposal, row, visit.tracker.get(row.ref))
    if issue is None:
        return
    visit.before_writing()
    # What this run saw says nothing about a fix that was claimed while it ran.
    if (news := _news(visit, dossier, row)) and not (was_open and news == "still_fails"):
        _tell(visit, dossier, row, issue, news)
    if row.intent:
        _set_status(visit, row, issue)
    if _is_stale(dossier, row):
        visit.tracker.edit(issue, wording.draft(dossier, visit.tracker))
        save(visit.registry, row, revision=wording.revision(dossier))


def is_up_to_date(proposal: ProposalRow, row: IssueRow) -> bool:
    return not row.intent and not news_for(row, standing_of(proposal), present=False, worse=False)


def _news(visit: Visit, dossier: Dossier, row: IssueRow) -> News | None:
    worse = dossier.saw(change="worse") and row.told_in != visit.run.id
    return news_for(row, standing_of(dossier.proposal), present=dossier.saw(presence="present"), worse=worse)


def _is_stale(dossier: Dossier, row: IssueRow) -> bool:
    in_use = row.status == "open" and not row.follows and standing_of(dossier.proposal) not in CLOSES_AS
    return in_use and row.revision != wording.revision(dossier)


def _tell(visit: Visit, dossier: Dossier, row: IssueRow, issue: Issue, news: News) -> None:
    proposal, standing = dossier.proposal, standing_of(dossier.proposal)
    intent: Status | None = None
    if standing == "open" and row.status != "open":
        intent = "open"
    elif standing in CLOSES_AS and row.status == "open" and _may_close(visit, row):
        intent = CLOSES_AS[standing]
    note = sha256(f"{proposal.id} {row.tracker} {row.told_in} {news}".encode()).hexdigest()[:12]
    _comment_once(visit, issue, note, wording.comment(dossier, visit.run, news, note, visit.tracker))
    if news == "still_fails" and proposal.decision == "closed":
        update_proposal(visit.registry, visit.run, proposal, decision=None)
    disputed = news == "still_fails" or (row.disputed and news != "fixed")
    save(visit.registry, row, told=standing, told_in=visit.run.id, disputed=disputed, intent=intent)


def _may_close(visit: Visit, row: IssueRow) -> bool:
    """Where duplicates were folded into one of the sweep's issues, the last of them to end closes it."""
    query = (
        select(IssueRow, ProposalRow).join(ProposalRow).where(IssueRow.tracker == row.tracker, IssueRow.ref == row.ref)
    )
    with visit.registry.read() as session:
        sharing = session.exec(query).all()
    is_ours = not all(each.follows for each, _ in sharing)
    return is_ours and all(standing_of(proposal) in CLOSES_AS and not each.kept_open for each, proposal in sharing)


def _comment_once(visit: Visit, issue: Issue, note: str, text: str) -> None:
    def arrived() -> bool:
        return any(note in each for each in visit.tracker.comments(issue))

    registry, now = visit.registry, visit.run.now
    entry = outbox.intend(registry, f"comment {note}", "comment", now)
    if not (entry.done_at or (entry.attempted_at and arrived())) and outbox.claim(registry, entry, now):
        try:
            visit.tracker.comment(issue, text)
        except TrackerError as error:
            if not _is_worth_checking(error) or not arrived():
                raise
    outbox.finish(registry, entry.key, now)


def _set_status(visit: Visit, row: IssueRow, issue: Issue) -> None:
    opening = row.intent == "open"
    try:
        visit.tracker.set_status(issue, "open" if opening else CLOSES_AS.get(row.told, "completed"))
    except TrackerError as error:
        if not _is_worth_checking(error):
            raise
    after = visit.tracker.get(issue.ref)
    if after is None or (after.status == "open") != opening:
        raise Refused(f"did not {'reopen' if opening else 'close'} {issue.url}. The next run tries again.")
    done = {"status": "open" if opening else "closed", "intent": None}
    sharing = update(IssueRow).where(col(IssueRow.tracker) == row.tracker, col(IssueRow.ref) == row.ref)
    with visit.registry.transaction() as session:
        session.add(row)
        session.exec(sharing.values(done))


def _is_worth_checking(error: TrackerError) -> bool:
    return error.may_have_arrived and not isinstance(error, Unavailable)
