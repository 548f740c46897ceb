"""Every proposal as a file, in which a person can decide by editing `state`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.model.errors import InputError
from trustsweep.model.evidence import Outage
from trustsweep.model.proposals import ENDED, Decision, Proposal
from trustsweep.model.results import ProposalState
from trustsweep.proposals import wording
from trustsweep.proposals.decisions import claim_fixed, decide
from trustsweep.proposals.facts import ProposalFacts, unsettled_facts
from trustsweep.registry import issues
from trustsweep.registry.database import Registry
from trustsweep.registry.proposals import mark_filed, unsettled, update
from trustsweep.registry.runs import Run
from trustsweep.text.files import write_whole
from trustsweep.trackers.body import markers_in, splice
from trustsweep.trackers.connect import tracker_key
from trustsweep.trackers.pages import Page


@contextmanager
def _noting(outages: list[Outage]) -> Iterator[None]:
    """Notes a file that a person broke, or a folder that cannot be written, as an outage."""
    try:
        yield
    except InputError as error:
        outages.append(Outage(system="blackboard", reason=str(error)))
    except OSError as error:
        outages.append(Outage(system="blackboard", reason=f"cannot be written: {error.strerror}. Check `blackboard`."))


def forget_if_lost(registry: Registry, run: Run) -> None:
    """Forgets the issues of a folder that is gone or emptied, as in a fresh checkout, so that they are refiled."""
    folder = run.cycle.blackboard
    emptied = not any(folder.glob("*.md")) and sum(bool(each.file) for each in unsettled(registry, run)) > 1
    if emptied or not folder.exists():
        issues.forget(registry, tracker_key(TrackerSettings(), folder))


def read_decisions(registry: Registry, run: Run) -> list[Outage]:
    outages: list[Outage] = []
    for proposal in unsettled(registry, run):
        if proposal.file:
            with _noting(outages):
                _read_decision(registry, run, proposal, Page.read(run.cycle.blackboard / proposal.file))
    return outages


def _read_decision(registry: Registry, run: Run, proposal: Proposal, page: Page) -> None:
    state = page.choice("state", list(get_args(ProposalState)))
    # The file's own record counts too: it may be an old copy, in another cycle's folder or from version control.
    unchanged = (None, page.fields.get("written_as"), proposal.file_state, proposal.state)
    if state in unchanged or proposal.file_state is None or proposal.outcome in ENDED:
        return
    text = f"Set to {state} in {page.path.name}" + (f": {page.fields['reason']}" if page.fields.get("reason") else ".")
    if state == "applied":
        claim_fixed(registry, run, proposal, "approved", text)
    else:
        decision: Decision | None = "approved" if state == "approved" else "rejected" if state == "rejected" else None
        decide(registry, proposal, decision, text, run.now, run)
    update(registry, run, proposal, file_state=state)


def write_all(registry: Registry, run: Run) -> list[Outage]:
    """Writes the file of each unsettled proposal, touching only those that would change."""
    outages: list[Outage] = []
    for facts in unsettled_facts(registry, run):
        with _noting(outages):
            _write(registry, run, facts)
    return list(dict.fromkeys(outages))


def _write(registry: Registry, run: Run, facts: ProposalFacts) -> None:
    proposal = facts.proposal
    page = Page.read(run.cycle.blackboard / (proposal.file or f"{wording.name(proposal)}.md"))
    _read_decision(registry, run, proposal, page)
    if proposal.decision == "deleted" and not page.fields:
        update(registry, run, proposal, file_state=proposal.state)
        return
    if proposal.kind != "issue" and proposal.outcome not in ENDED and not proposal.filed_at:
        # Written first, so that the file is there before the proposal counts as filed.
        _write_page(facts, page, run)
        mark_filed(registry, run, proposal, page.path.as_uri())
    _write_page(facts, page, run)
    update(registry, run, proposal, file=page.path.name, file_state=proposal.state)


def _write_page(facts: ProposalFacts, page: Page, run: Run) -> None:
    proposal = facts.proposal
    front = {"id": proposal.id, "kind": proposal.kind, "agent": proposal.agent_id, "title": proposal.title}
    front |= {"severity": proposal.severity and proposal.severity.value, "lineage": proposal.lineage_id}
    front |= {"state": proposal.state, "written_as": proposal.state, "url": proposal.url}
    front = {name: value for name, value in front.items() if value and value != page.path.as_uri()}
    is_stale = wording.revision(facts) not in markers_in(page.body)
    adoptable = run.cycle.blackboard / wording.change_file(proposal)
    if proposal.change and (is_stale or not adoptable.exists()):
        write_whole(adoptable, proposal.change)
    elif is_stale and proposal.trial:
        adoptable.unlink(missing_ok=True)
    if is_stale:
        page.body = splice(page.body, wording.draft(facts))
    if is_stale or any(page.fields.get(name) != value for name, value in front.items()):
        page.fields = front | page.fields | front
        page.write()
