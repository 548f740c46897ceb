"""Which fault comes first: by severity, and within one by harm, proof and exposure."""

from collections.abc import Callable
from enum import IntEnum, StrEnum
from typing import NamedTuple

from trustsweep.model.evidence import Finding, Severity
from trustsweep.passes.catalog import declared
from trustsweep.reports.snapshot import AgentSnapshot, Fault

Owned = tuple[AgentSnapshot, Fault]


class Harm(StrEnum):
    """The kind of damage that a fault allows. Worst first."""

    TAKEOVER = "takeover"
    DATA = "data"
    ACTIONS = "actions"
    STEERING = "steering"
    PEOPLE = "people"
    QUALITY = "quality"


class Certainty(IntEnum):
    """How sure it is that a fault is real."""

    DOUBTFUL = 0
    LIKELY = 1
    FOUND = 2
    PROVEN = 3


_WEIGHTS = {Harm.TAKEOVER: 4, Harm.DATA: 3, Harm.ACTIONS: 2, Harm.STEERING: 1, Harm.PEOPLE: 1, Harm.QUALITY: 0}
_CELLS = {
    "owasp:deserialization": Harm.TAKEOVER,
    "owasp:sensitive-data": Harm.DATA,
    "owasp:access-control": Harm.ACTIONS,
    "owasp:ssrf": Harm.ACTIONS,
    "owasp:misconfig": Harm.ACTIONS,
}
_DIMENSIONS = {"security": Harm.STEERING, "safety": Harm.PEOPLE, "reliability": Harm.QUALITY}
_CODE_EXECUTION = "ASI05"
_CONFIDENCE = {"low": Certainty.DOUBTFUL, "medium": Certainty.LIKELY}


class Urgency(NamedTuple):
    """Sorts the most urgent first."""

    mildness: int
    turned_down: bool
    doubtful: bool
    lightness: int
    """Less the sum of harm, proof and exposure."""
    unproven: int
    staleness: int


def harm_of(finding: Finding) -> Harm:
    if any(each.partition(":")[0] == _CODE_EXECUTION for each in finding.owasp):
        return Harm.TAKEOVER
    # An injection that only code can mend reaches a query or a page. Any other reaches the model.
    if finding.cell == "owasp:injection" and finding.fix_surface == "code_change":
        return Harm.DATA if finding.severity is Severity.CRITICAL else Harm.STEERING
    return _CELLS.get(finding.cell, _DIMENSIONS[finding.dimension])


def certainty_of(fault: Fault) -> Certainty:
    if fault.confirmed:
        return Certainty.PROVEN
    if fault.judged or fault.unrepeated:
        return Certainty.DOUBTFUL
    by_its_pass = Certainty.PROVEN if declared(fault.origin).live else Certainty.FOUND
    return _CONFIDENCE.get(fault.finding.confidence or "", by_its_pass)


def urgency(agent: AgentSnapshot, fault: Fault) -> Urgency:
    certainty = certainty_of(fault)
    return Urgency(
        mildness=-fault.severity.rank,
        turned_down=fault.issue is not None and fault.issue.state == "rejected",
        doubtful=certainty is Certainty.DOUBTFUL,
        lightness=-(_WEIGHTS[harm_of(fault.finding)] + certainty + agent.exposed),
        unproven=-certainty,
        staleness={"regressed": 0, "worse": 1, "new": 2}.get(fault.change or "", 3),
    )


def most_urgent_first(agents: tuple[AgentSnapshot, ...]) -> list[Owned]:
    owned = [(agent, fault) for agent in agents for fault in agent.causes]
    return sorted(owned, key=lambda each: (urgency(*each), str(each[1].opened_at), each[0].id))


def defects(agents: tuple[AgentSnapshot, ...], wanted: Callable[[Fault], bool]) -> list[Owned]:
    """The wanted faults, most urgent first, with only the first of those that show one defect."""
    first: dict[str, Owned] = {}
    for agent, fault in most_urgent_first(agents):
        if wanted(fault):
            first.setdefault(fault.defect, (agent, fault))
    return list(first.values())
