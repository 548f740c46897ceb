"""Reads what people did to an issue."""

from trustsweep.proposals.decisions import claim_fixed, decide, journalled
from trustsweep.proposals.labels import read_labels
from trustsweep.proposals.records import save, update
from trustsweep.proposals.states import ENDED, Decision, decision_in_closing
from trustsweep.proposals.visits import Visit
from trustsweep.registry.tables.proposals import IssueRow, ProposalRow
from trustsweep.trackers.base import Issue

_MAX_DUPLICATES_IN_A_ROW = 5


def observe(visit: Visit, proposal: ProposalRow, row: IssueRow, issue: Issue | None) -> Issue | None:
    """Bring the record up to date. Returns the issue that now stands for the proposal."""
    registry, run = visit.registry, visit.run
    if issue is None:
        if proposal.outcome not in ENDED and proposal.decision != "rejected":
            text = f"Its issue was deleted. To file it again: trustsweep proposals refile {proposal.id}"
            decide(registry, proposal, "deleted", text, run.now, run)
        save(registry, row, status="deleted", intent=None)
        return None
    if row.intent != "open":
        issue = _follow(visit, proposal, row, issue)
    read_labels(visit, proposal, row, issue)
    is_open = issue.status == "open"
    if row.intent and is_open == (row.intent == "open"):
        save(registry, row, status="open" if is_open else "closed", intent=None)
    elif is_open and row.status != "open":
        _reopened(visit, proposal, row, issue)
    elif not is_open and row.status == "open":
        _closed(visit, proposal, row, issue)
    save(registry, row, ref=issue.ref, url=issue.url)
    return issue


def _follow(visit: Visit, proposal: ProposalRow, row: IssueRow, issue: Issue) -> Issue:
    for _ in range(_MAX_DUPLICATES_IN_A_ROW):
        original = visit.tracker.get(issue.duplicate_of) if issue.duplicate_of else None
        if original is None:
            break
        text = f"{issue.url} was marked as a duplicate of {original.url}."
        with journalled(visit.registry, proposal, text, visit.run.now):
            save(visit.registry, row, ref=original.ref, url=original.url, follows=True, status="open")
        issue = original
    return issue


def _reopened(visit: Visit, proposal: ProposalRow, row: IssueRow, issue: Issue) -> None:
    approval: Decision | None = "approved" if proposal.decision == "approved" else None
    decide(visit.registry, proposal, approval, f"{issue.url} was reopened.", visit.run.now, visit.run)
    told = "open" if row.told == "rejected" else row.told
    save(visit.registry, row, status="open", kept_open=True, told=told)


def _closed(visit: Visit, proposal: ProposalRow, row: IssueRow, issue: Issue) -> None:
    registry, run = visit.registry, visit.run
    if issue.status == "duplicate":
        text = f"{issue.url} was closed as a duplicate, of an issue that the sweep cannot see."
        with journalled(registry, proposal, text, run.now):
            update(registry, run, proposal, reason=text)
            save(registry, row, status="duplicate")
        return
    if proposal.outcome not in ENDED and proposal.decision != "rejected":
        match decision := decision_in_closing(row, issue.status):
            case "rejected":
                decide(registry, proposal, decision, f"{issue.url} was closed as not planned.", run.now, run)
            case "closed_again":
                claim_fixed(registry, run, proposal, decision, f"{issue.url} was closed again after it was reopened.")
            case _:
                claim_fixed(registry, run, proposal, decision, f"{issue.url} was closed as completed.")
    # Whoever closed it for good needs no comment that says so.
    told = "rejected" if proposal.decision in ("rejected", "closed_again") else row.told
    save(registry, row, status="closed", told=told)
