"""Writes every proposal to the blackboard, and every issue to its tracker."""

from functools import partial

from trustsweep.model.evidence import Outage
from trustsweep.model.proposals import ENDED, Proposal, issue_key
from trustsweep.proposals import blackboard, credentials, pulls
from trustsweep.proposals.facts import ProposalFacts, unsettled_facts
from trustsweep.proposals.issue_updates import is_up_to_date, update_issue
from trustsweep.proposals.new_issues import in_doubt, open_issues
from trustsweep.proposals.sessions import TrackerSession, tracker_sessions
from trustsweep.registry import issues
from trustsweep.registry.database import Registry
from trustsweep.registry.locks import lock
from trustsweep.registry.proposals import mark_filed, unsettled, update
from trustsweep.registry.runs import Run


def file_all(registry: Registry, run: Run) -> list[Outage]:
    if run.dry:
        for proposal in unsettled(registry, run):
            if proposal.state == "pending":
                update(registry, run, proposal, reason="A dry run files nothing.")
        return []
    with lock(registry, "proposals", wait=True):
        planned, outages, busy = tracker_sessions(registry, run), [], set()
        for session in planned:
            _take_up_again(session)
        wanted = [each for each in unsettled_facts(registry, run) if each.proposal.kind == "issue"]
        for session in planned:
            own = [each for each in wanted if session.concerns(each.proposal)]
            outages += _file_at(session, own)
            busy |= _unfinished(session, own)
        if run.whole_fleet:
            credentials.withdraw_other_trackers(registry, run, {session.key for session in planned})
        outages += blackboard.write_all(registry, run)
        for proposal in unsettled(registry, run):
            if proposal.outcome in ENDED and proposal.file_state == proposal.state and proposal.id not in busy:
                update(registry, run, proposal, settled=True, changed_in=run.id)
    return list(dict.fromkeys(outages))


def _take_up_again(session: TrackerSession) -> None:
    """Unsettles each proposal that another cycle settled, if its issue in this tracker has not been told."""
    for proposal, filed in issues.settled_but_open(session.registry, session.run, session.key):
        if session.concerns(proposal) and not is_up_to_date(proposal, filed):
            update(session.registry, session.run, proposal, settled=False)


def _file_at(session: TrackerSession, wanted: list[ProposalFacts]) -> list[Outage]:
    registry, run, known = session.registry, session.run, issues.unsettled(session.registry, session.key)
    unfiled = [each for each in wanted if each.proposal.id not in known]
    due = [each.proposal for each in unfiled if each.needs_issue]
    for proposal in due:
        # One that was filed in another tracker is pending again.
        reason = proposal.reason if proposal.outcome == "held" else None
        update(registry, run, proposal, filed_at=None, url=None, reason=reason)
    outages = session.carry_out(partial(_work, wanted=wanted, unfiled=unfiled))
    known = issues.unsettled(session.registry, session.key)
    for facts in wanted:
        if filed := known.get(facts.proposal.id):
            mark_filed(registry, run, facts.proposal, filed.url)
            if session.settings.kind == "files" and not filed.follows:
                update(registry, run, facts.proposal, file=filed.ref)
    for proposal in due:
        if outages and not proposal.filed_at and not proposal.reason:
            update(registry, run, proposal, reason=f"The {outages[-1].system}: {outages[-1].reason}")
    return outages


def _work(session: TrackerSession, wanted: list[ProposalFacts], unfiled: list[ProposalFacts]) -> None:
    open_issues(session, unfiled)
    known = issues.unsettled(session.registry, session.key)
    for facts in (each for each in wanted if each.proposal.id in known):
        with session.attempt_on_pull():
            pulls.open_pulls(session, facts)
        with session.attempt_on_issue():
            update_issue(session, facts, known[facts.proposal.id])
    credential = credentials.of_tracker(session.registry, session.run, session.key)
    if credential and credential.outcome == "open" and not session.refused_credential:
        # There may have been no other call to show that it works.
        next(session.tracker.issues(open_only=True), None)
        credentials.resolve(session.registry, session.run, credential)


def _unfinished(session: TrackerSession, wanted: list[ProposalFacts]) -> set[str]:
    known, doubts = issues.unsettled(session.registry, session.key), in_doubt(session)

    def is_busy(proposal: Proposal) -> bool:
        filed = known.get(proposal.id)
        return not is_up_to_date(proposal, filed) if filed else issue_key(session.key, proposal.id) in doubts

    return {each.proposal.id for each in wanted if is_busy(each.proposal)}
