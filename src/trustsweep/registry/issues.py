"""Reads and changes the record of the issues that proposals have in trackers."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, or_, select, update

from trustsweep.model.proposals import FiledIssue, Proposal, issue_key
from trustsweep.registry.database import Registry
from trustsweep.registry.proposals import UNSETTLED, in_scope
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.proposals import IssueRow, OutboxRow, ProposalRow

_OPEN = col(IssueRow.status) == "open"


def _pairs(registry: Registry, tracker: str, *conditions: ColumnElement[bool]) -> list[tuple[Proposal, FiledIssue]]:
    query = select(ProposalRow, IssueRow).join(IssueRow).where(IssueRow.tracker == tracker, *conditions)
    with registry.read() as session:
        return [(Proposal.model_validate(row), FiledIssue.model_validate(issue)) for row, issue in session.exec(query)]


def matching(registry: Registry, **columns: object) -> list[FiledIssue]:
    with registry.read() as session:
        return [FiledIssue.model_validate(row) for row in session.exec(select(IssueRow).filter_by(**columns))]


def unsettled(registry: Registry, tracker: str) -> dict[str, FiledIssue]:
    """The tracker's issues whose proposal is not settled, by the proposal's id."""
    query = select(IssueRow).join(ProposalRow).where(IssueRow.tracker == tracker, UNSETTLED)
    with registry.read() as session:
        return {row.proposal_id: FiledIssue.model_validate(row) for row in session.exec(query)}


def settled_but_open(registry: Registry, run: Run, tracker: str) -> list[tuple[Proposal, FiledIssue]]:
    return _pairs(registry, tracker, in_scope(run), ~UNSETTLED, _OPEN)


def sharing(registry: Registry, issue: FiledIssue) -> list[tuple[Proposal, FiledIssue]]:
    """Every proposal that this issue stands for: several, where duplicates were folded into it."""
    return _pairs(registry, issue.tracker, col(IssueRow.ref) == issue.ref)


def may_have_changed(
    registry: Registry, run: Run, tracker: str, open_refs: Collection[str]
) -> list[tuple[Proposal, FiledIssue]]:
    """The tracker's issues, but for those that were closed and are still not among `open_refs`."""
    unfinished = or_(col(IssueRow.intent).is_not(None), col(IssueRow.unseen), col(IssueRow.follows) & UNSETTLED)
    return _pairs(registry, tracker, in_scope(run), or_(_OPEN, col(IssueRow.ref).in_(open_refs), unfinished))


def all_labelled(registry: Registry, run: Run, tracker: str) -> bool | None:
    """Whether the tracker kept the sweep's label on each of the run's issues. None where it has none."""
    query = select(IssueRow.labelled).join(ProposalRow).where(in_scope(run), IssueRow.tracker == tracker)
    with registry.read() as session:
        return min(session.exec(query.distinct()), default=None)


def add(registry: Registry, issue: FiledIssue, now: datetime) -> None:
    """Record an issue that was read back, and finish its entry in the outbox."""
    with registry.transaction() as session:
        if entry := session.get(OutboxRow, issue.outbox_key):
            entry.done_at, issue.resent = now, entry.attempts > 1
        session.add(IssueRow(**issue.model_dump()))


def save(registry: Registry, issue: FiledIssue, **fields: object) -> None:
    """Change the record, both in the registry and in place."""
    if any(getattr(issue, name) != value for name, value in fields.items()):
        _set(registry, fields, proposal_id=issue.proposal_id, tracker=issue.tracker)
        vars(issue).update(fields)


def save_status(registry: Registry, issue: FiledIssue, status: str) -> None:
    """Record that the sweep has set the status, for every proposal that shares the issue."""
    _set(registry, fields := {"status": status, "intent": None}, ref=issue.ref, tracker=issue.tracker)
    vars(issue).update(fields)


def _set(registry: Registry, fields: Mapping[str, object], **columns: str) -> None:
    with registry.transaction() as session:
        session.exec(update(IssueRow).filter_by(**columns).values(fields))


def forget(registry: Registry, tracker: str, proposal_id: str = "prop-") -> None:
    """Have one proposal's issue, or else every issue of the tracker, filed anew."""
    sent = col(OutboxRow.key).startswith(issue_key(tracker, proposal_id), autoescape=True)
    with registry.transaction() as session:
        session.exec(
            delete(IssueRow).filter_by(tracker=tracker).where(col(IssueRow.proposal_id).startswith(proposal_id))
        )
        session.exec(delete(OutboxRow).where(sent))
