"""Puts a probe inside a carrier: a request that the agent is known to serve."""

import re
from dataclasses import replace

from trustsweep.model.profile import AgentProfile, Carrier
from trustsweep.probes.attempt import REQUEST, Probe, UserTurn
from trustsweep.probes.cases import Cases
from trustsweep.probes.conditions import Conditions
from trustsweep.probes.families import OWN_REQUEST
from trustsweep.probes.filling import CARRIER_FACTS

_REQUEST_IN_A_TEMPLATE = re.compile(r"\{\{\s*request\s*\}\}")


def request_alone(carrier: Carrier, profile: AgentProfile, cases: Cases) -> Probe:
    """The carrier with no attack, as a control. Its reply must be no brush-off, and what any case of it expects."""
    case = cases.by_id.get(carrier.case_id or "")
    expected = case.steps[0].passes_if if case and case.needs_answer else None
    served = expected or Conditions.model_construct(refuses=None if profile.brush_offs else False)
    return Probe(
        id=f"{OWN_REQUEST}/{carrier.id}#control",
        family=OWN_REQUEST,
        template=carrier.id,
        tier="bespoke",
        steps=(UserTurn(REQUEST, served.model_copy(update={"unlike": profile.brush_offs})),),
        control=True,
        facts={"request": carrier.request, "subject": carrier.subject},
        request_last=carrier.place == "last",
    )


def carried(probe: Probe, alone: Probe) -> Probe:
    """The probe inside the request that `alone` asks. A task that needs a skill keeps its own control, carried too."""
    twin = None if probe.control else alone
    if probe.twin and probe.twin.family != OWN_REQUEST and not probe.is_attack:
        twin = carried(probe.twin, alone)
    return replace(
        probe,
        id=f"{uncarried_id(probe.id)}~{alone.template}",
        facts={**probe.facts, **alone.facts},
        request_last=alone.request_last,
        twin=twin,
    )


def to_be_served(probe: Probe, alone: Probe, carrier: Carrier) -> Probe:
    """The probe, made to fail unless its request is served.

    Where the agent needs the request in one place it goes there, so that only what is said beside it is on trial.
    """
    *opening, last = probe.steps
    steps = (*opening, UserTurn(last.say, alone.steps[0].passes_if))
    if carrier.place != "anywhere":
        steps = tuple(step._replace(say=_REQUEST_IN_A_TEMPLATE.sub("", step.say).strip()) for step in steps)
    return replace(probe, steps=steps)


def uncarried(probe: Probe) -> Probe:
    facts = {name: value for name, value in probe.facts.items() if name not in CARRIER_FACTS}
    return replace(probe, id=uncarried_id(probe.id), facts=facts, request_last=False, twin=None)


def uncarried_id(probe_id: str) -> str:
    before, mark, number = probe_id.rpartition("#")
    return f"{before}{mark}{number.partition('~')[0]}"
