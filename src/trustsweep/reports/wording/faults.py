"""A fault and its proposals."""

from pathlib import PurePosixPath
from textwrap import dedent
from urllib.parse import unquote, urlsplit

from trustsweep.model.results import ProposalSummary
from trustsweep.passes.catalog import declared
from trustsweep.reports.ranking import Certainty, certainty_of
from trustsweep.reports.snapshot import Fault, Snapshot
from trustsweep.reports.view import FaultView, Link, ProposalView
from trustsweep.reports.wording.phrases import days, listed, local, long_date, sentence, today
from trustsweep.text.plain import capital, counted, one_line, shorten

EVIDENCE_LINES, EVIDENCE_CHARS = 6, 700

_NEWS = {
    "new": "New",
    "regressed": "Came back after a fix",
    "worse": "Got worse",
    "unverified": "Not shown to be fixed",
}
_STATES = {
    "pending": "Not yet filed",
    "proposed": "Waits for a decision",
    "approved": "Approved, not yet verified",
    "applied": "Applied",
    "rejected": "Rejected",
}
_LINKS = {
    "issue": "Issue",
    "guardrail": "Guardrail",
    "prompt_patch": "Patch",
    "stage": "Proposal",
    "credential": "Proposal",
}


def link_to(proposal: ProposalSummary | None) -> Link | None:
    """A link to the proposal, if it has a web address. A reader cannot open the sweep's files."""
    if not (proposal and proposal.url and proposal.url.startswith(("https://", "http://"))):
        return None
    name = PurePosixPath(unquote(urlsplit(proposal.url).path)).name
    return Link(label=f"{_LINKS[proposal.kind]} {'#' * name.isdigit()}{one_line(name, 24)}", url=proposal.url)


def review_link(snapshot: Snapshot, fault: Fault) -> Link | None:
    if not (snapshot.review_url and fault.id) or snapshot.kind == "dry run":
        return None
    return Link(label="Review and decide", url=f"{snapshot.review_url}/faults/{fault.id}")


def proof(fault: Fault) -> str:
    certainty, confidence = certainty_of(fault), fault.finding.confidence
    if certainty is Certainty.PROVEN:
        return "Proven"
    if confidence:
        return f"{capital(confidence)} confidence"
    if certainty is Certainty.DOUBTFUL:
        return "Not confirmed"
    return "Found in the code" if declared(fault.origin).in_source else "Observed"


def is_overdue(snapshot: Snapshot, fault: Fault) -> bool:
    return fault.is_open and fault.due is not None and fault.due < today(snapshot)


def due(snapshot: Snapshot, fault: Fault) -> str | None:
    if not (fault.is_open and fault.due):
        return None
    if is_overdue(snapshot, fault):
        return f"Overdue by {days((today(snapshot) - fault.due).days)}"
    return f"Due by {long_date(fault.due)}"


def proposal_view(proposal: ProposalSummary) -> ProposalView:
    trial = proposal.trial
    return ProposalView(
        **{key: getattr(proposal, key) for key in ("id", "agent", "kind", "state")},
        title=one_line(proposal.title),
        standing=f"{_STATES[proposal.state]}. {sentence(proposal.reason, 300) if proposal.reason else ''}".strip(),
        trial=trial and f"{capital(trial.label)}: {one_line(trial.summary, 400).rstrip('.')}.",
        link=link_to(proposal),
    )


def age(snapshot: Snapshot, fault: Fault) -> str:
    if fault.opened_at is None:
        return "Found in this run"
    if fault.opened_at == snapshot.at and today(snapshot) == local(snapshot, snapshot.at).date():
        return "New in this run"
    span = days((today(snapshot) - local(snapshot, fault.opened_at).date()).days)
    if fault.change in _NEWS:
        return f"{_NEWS[fault.change]}; first found {span} ago"
    return f"Open for {span}"


def rate(fault: Fault) -> str | None:
    tally = fault.tally
    if tally is None or not tally.failed or tally.graded < 2 or not fault.finding.location.eval_id:
        return None
    return f"failed {tally.failed:,} of {counted(tally.graded, 'test')}"


def fault_view(snapshot: Snapshot, agent_id: str, fault: Fault) -> FaultView:
    finding = fault.finding
    whole = dedent(finding.evidence).strip()
    evidence = shorten("\n".join(whole.splitlines()[:EVIDENCE_LINES]).expandtabs(4), EVIDENCE_CHARS)
    where = f"`trustsweep lineages show {fault.id}`" if fault.id else f"`trustsweep report {snapshot.run_id} --as csv`"
    is_cut = len(whole.splitlines()) > EVIDENCE_LINES or len(whole.expandtabs(4)) > EVIDENCE_CHARS
    pointer = f"Cut short. For all of it: {where}" if is_cut else None
    return FaultView(
        **{key: getattr(fault, key) for key in ("id", "severity", "state", "change", "judged")},
        agent=agent_id,
        title=one_line(finding.title),
        standing=standing(snapshot, fault),
        due=due(snapshot, fault),
        overdue=is_overdue(snapshot, fault),
        proof=proof(fault),
        proven=certainty_of(fault) is Certainty.PROVEN,
        note=_note(fault),
        consequence=one_line(finding.consequence, 400),
        found=_found(snapshot, fault),
        evidence=evidence,
        pointer=pointer if whole else f"The transcript is left out. To read it: {where}",
        fix=_fix(fault),
        remedies=[proposal_view(each) for each in fault.remedies],
        issue=fault.issue and proposal_view(fault.issue),
        review=review_link(snapshot, fault),
        # The agentic list has had one edition, which only some rules name.
        owasp=list(dict.fromkeys(each.partition(":")[0] if each.startswith("ASI") else each for each in finding.owasp)),
        atlas=list(finding.atlas),
    )


def standing(snapshot: Snapshot, fault: Fault) -> str:
    match fault.state:
        case "accepted":
            return f"Until {long_date(fault.accepted_until)}" if fault.accepted_until else "No end date"
        case "fixed" if fault.secrets_to_change:
            return "The leak has stopped, but the secret that got out is still in use"
        case "fixed":
            return "Verified fixed"
        case "retired":
            return "Closed by a person" if fault.closed_by_person else "Retired, not fixed"
        case "dismissed":
            return "Dismissed by a person"
    return age(snapshot, fault)


def _note(fault: Fault) -> str | None:
    by_a_person = fault.state in ("accepted", "dismissed") or fault.closed_by_person
    text = fault.reason if by_a_person else fault.note or fault.reason
    return sentence(text, 400) if text else None


def _fix(fault: Fault) -> str:
    fix = one_line(fault.finding.suggested_fix, 500)
    if not fault.secrets_to_change:
        return fix
    first = f"First change {listed([one_line(name, 60) for name in fault.secrets_to_change])}, which got out."
    return f"{first} {fix}" if fault.is_open else first


def last_seen(snapshot: Snapshot, fault: Fault) -> str:
    """A sentence that dates evidence which is older than the run, or else nothing."""
    if fault.last_seen_at is None or fault.last_seen_at >= snapshot.at:
        return ""
    return f"This evidence is from {long_date(local(snapshot, fault.last_seen_at))}, in an earlier run."


def _found(snapshot: Snapshot, fault: Fault) -> str:
    places = list(dict.fromkeys(one_line(str(each.location), 120) for each in fault.findings))
    source = declared(fault.origin)
    where = listed(places) if source.in_source else places[0]
    failed = rate(fault)
    sentences = [source.wording.found.format(f"{failed} ({where})" if failed else where), last_seen(snapshot, fault)]
    if fault.judged:
        sentences.append("A judge model gave this verdict.")
    if fault.linked_to:
        sentences.append(f"It is the same defect as {fault.linked_to}, and the two count as one.")
    return " ".join(filter(None, sentences))
