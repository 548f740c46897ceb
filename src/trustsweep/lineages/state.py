"""The life of a lineage: what each run and each decision does to it. Pure."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Presence, Severity
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.model.results import Change

_NO_DECISION = {"accepted_until": None, "accepted_severity": None, "reason": None, "closed_by_person": False}


@dataclass(frozen=True)
class Sighting:
    """What one run saw of one lineage."""

    presence: Presence
    reason: str | None = None
    severity: Severity | None = None
    first: bool = False
    worse: bool = False
    """The rate test confirmed a rise."""
    removed: bool = False
    """Its rule or its agent no longer exists."""


class Transition(NamedTuple):
    """A lineage after a run, with what the run saw and reports."""

    lineage: Lineage
    sighting: Sighting
    change: Change
    note: str | None


def observe(lineage: Lineage, sighting: Sighting, now: datetime, *, sweep: bool = True) -> Transition:
    """Moves a lineage on by what a run saw. A change found outside a sweep is kept for the next sweep to report."""
    gone = lineage.gone if sighting.presence == "unobserved" else sighting.presence == "absent"
    seen_at = now if sighting.presence == "present" else lineage.last_seen_at
    lineage = lineage.but(severity=sighting.severity or lineage.severity, gone=gone, last_seen_at=seen_at)
    lineage, change = _move(lineage, sighting, now)
    lineage, ended = _end_acceptance(lineage, now.date())
    waiting = lineage.unreported
    if waiting and change in ("unchanged", "worse") and (waiting == "fixed") == (lineage.state == "fixed"):
        change = waiting if lineage.state != "dismissed" else change
    if change != "unverified" or lineage.state == "retired":
        waiting = None if sweep or change == "unchanged" else change
    open_sweeps = lineage.open_sweeps + int(sweep) if lineage.state == "open" else 0
    said = f"closed by a person: {lineage.reason}" if lineage.closed_by_person else sighting.reason
    note = "; ".join(filter(None, [said, ended])) or None
    return Transition(lineage.but(unreported=waiting, open_sweeps=open_sweeps), sighting, change, note)


def _move(lineage: Lineage, sighting: Sighting, now: datetime) -> tuple[Lineage, Change]:
    match lineage.state, sighting.presence:
        case "open" | "accepted", _ if sighting.removed:
            # An acceptance is kept, in case the agent comes back.
            return lineage.but(state="retired", reason=sighting.reason), "unverified"
        case "open" | "accepted", "present":
            return lineage, "new" if sighting.first else "worse" if sighting.worse else "unchanged"
        case "open" | "accepted", "absent":
            evidence = _sentence(sighting.reason or "")
            return lineage.but(state="fixed", fixed_at=now, fix_evidence=evidence, **_NO_DECISION), "fixed"
        case "open" | "accepted", "unobserved":
            return lineage, "unverified"
        case "fixed", "present":
            return lineage.but(state="open", fixed_at=None, fix_evidence=None), "regressed"
        case "retired", "present" if lineage.closed_by_person:
            return lineage.but(state="open", **_NO_DECISION), "regressed"
        case "retired", "present" if lineage.accepted_severity:
            return lineage.but(state="accepted", reason="accepted before it was retired"), "new"
        case "retired", "present":
            return lineage.but(state="open", reason=None), "new"
    return lineage, "unchanged"


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def _end_acceptance(lineage: Lineage, today: date) -> tuple[Lineage, str | None]:
    if lineage.state != "accepted":
        return lineage, None
    if lineage.accepted_until and today > lineage.accepted_until:
        why = f"its acceptance ended on {lineage.accepted_until}"
    elif lineage.accepted_severity and lineage.severity.rank > lineage.accepted_severity.rank:
        why = f"it was accepted as {lineage.accepted_severity} and is now {lineage.severity}"
    else:
        return lineage, None
    return lineage.but(state="open", **_NO_DECISION), why


def accept(lineage: Lineage, reason: str, until: date | None) -> Lineage:
    _must_be(lineage, "accepted", *LIVE, "dismissed")
    return lineage.but(
        state="accepted", reason=reason, accepted_until=until, accepted_severity=lineage.severity, open_sweeps=0
    )


def dismiss(lineage: Lineage, reason: str) -> Lineage:
    _must_be(lineage, "dismissed", *LIVE, "dismissed")
    return lineage.but(**_NO_DECISION | {"state": "dismissed", "reason": reason, "open_sweeps": 0})


def close(lineage: Lineage, reason: str) -> Lineage:
    """Retires the lineage, so that nothing counts it as a verified fix. The next sweep reports it."""
    _must_be(lineage, "closed", *LIVE)
    closed = {"state": "retired", "closed_by_person": True, "reason": reason, "unreported": "unverified"}
    return lineage.but(**_NO_DECISION | closed, open_sweeps=0, fix_signalled=False)


def settle_secrets(lineage: Lineage) -> Lineage:
    if not lineage.leaks:
        raise TrustsweepError(f"{lineage.id} let out no secret, so there is none to change. Nothing was changed.")
    return lineage.but(leaks=tuple(leak.model_copy(update={"standing": "settled"}) for leak in lineage.leaks))


def reopen(lineage: Lineage) -> Lineage:
    if lineage.closed_by_person:
        return lineage.but(state="open", unreported=None, **_NO_DECISION)
    _must_be(lineage, "reopened", "accepted", "dismissed")
    return lineage.but(state="open", **_NO_DECISION)


def _must_be(lineage: Lineage, verb: str, *states: str) -> None:
    if lineage.state not in states:
        raise TrustsweepError(f"{lineage.id} is {lineage.state}, so it cannot be {verb}. Nothing was changed.")
