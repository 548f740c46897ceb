"""People's decisions on proposals. Each is in the journal before it takes effect."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from trustsweep.lineages.decisions import signal_fix, storable
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.proposals import ENDED, REJECTIONS, Decision, Proposal
from trustsweep.registry import issues, journal
from trustsweep.registry.database import Registry
from trustsweep.registry.proposals import find, lineages_behind, update
from trustsweep.registry.runs import Run


@contextmanager
def journalled(
    registry: Registry, proposal: Proposal, text: str, now: datetime, by: str | None = None
) -> Iterator[None]:
    """Writes a decision to the journal, and marks it applied once the block has carried it out."""
    owner, payload = proposal.agent_id or proposal.cycle_id, {"by": by} if by else None
    entry = journal.append(registry, owner, "decision", text, now, subject_id=proposal.id, payload=payload)
    yield
    journal.mark_applied(registry, entry.id, now)


def decide(
    registry: Registry,
    proposal: Proposal,
    decision: Decision | None,
    text: str,
    now: datetime,
    run: Run | None = None,
    by: str | None = None,
) -> None:
    """Record a decision, or with None take the last one back."""
    text = storable(registry, proposal.agent_id or "", text)
    kept = None if proposal.decision in REJECTIONS else proposal.reason
    with journalled(registry, proposal, text, now, by):
        update(registry, run, proposal, decision=decision, reason=text if decision in REJECTIONS else kept)


def claim_fixed(registry: Registry, run: Run, proposal: Proposal, decision: Decision, text: str) -> None:
    """Records that a person says the work is done, which only makes the next run verify it."""
    keeps_approval = decision == "closed" and proposal.decision == "approved"
    decide(registry, proposal, "approved" if keeps_approval else decision, text, run.now, run)
    for lineage_id in lineages_behind(registry, proposal, ["open"]):
        signal_fix(registry, lineage_id, text, run.now)


def decide_by_person(
    registry: Registry,
    proposal_id: str,
    decision: Decision,
    reason: str | None,
    now: datetime,
    *,
    by: str | None = None,
    where: str = "on the command line",
) -> Proposal:
    """Approve or reject the proposal whose id starts so. `by` is the person's name, where it is known."""
    _require_live(proposal := find(registry, proposal_id))
    if proposal.decision == "deleted" and decision == "approved":
        raise TrustsweepError(f"The issue of {proposal.id} was deleted. Run `trustsweep proposals refile` first.")
    if decision != proposal.decision or reason:
        text = " ".join(filter(None, [decision.capitalize(), by and f"by {by}", where]))
        decide(registry, proposal, decision, f"{text}: {reason}" if reason else f"{text}.", now, by=by)
    return proposal


def refile(registry: Registry, proposal: Proposal, now: datetime) -> None:
    """Has the next run file a deleted or hidden issue anew, or reopen a closed one."""
    _require_live(proposal)
    filed = issues.matching(registry, proposal_id=proposal.id)
    if proposal.decision not in REJECTIONS and all(issue.status == "open" and not issue.unseen for issue in filed):
        raise TrustsweepError(f"{proposal.id} is {proposal.state}, not closed or deleted: there is nothing to refile.")
    lost = [issue for issue in filed if issue.status == "deleted" or issue.unseen]
    with journalled(registry, proposal, "Refiled on the command line.", now):
        for issue in filed:
            if issue in lost:
                issues.forget(registry, issue.tracker, proposal.id)
            elif issue.status != "open":
                issues.save(registry, issue, status="closed", told="rejected", intent="open")
        unfiled = {"filed_at": None, "url": None} if lost else {}
        update(registry, None, proposal, decision=None, reason="The next sweep files it again.", **unfiled)


def _require_live(proposal: Proposal) -> None:
    if proposal.outcome in ENDED:
        why = proposal.reason or "Its fault is gone."
        raise TrustsweepError(f"{proposal.id} is {proposal.state}, and there is nothing left to decide. {why}")
