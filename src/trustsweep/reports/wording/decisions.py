"""Page one's decisions and its count of critical faults, for a reader who is no engineer."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from trustsweep.model.evidence import Severity
from trustsweep.passes.catalog import declared
from trustsweep.reports.ranking import (
    Certainty,
    Harm,
    Owned,
    certainty_of,
    defects,
    harm_of,
    most_urgent_first,
    urgency,
)
from trustsweep.reports.snapshot import AgentSnapshot, Fault, Snapshot
from trustsweep.reports.view import Criticals, DecisionView, Labelled
from trustsweep.reports.wording import faults
from trustsweep.reports.wording.owners import owner_of
from trustsweep.reports.wording.phrases import is_plain, listed, opening, plainly, sentence
from trustsweep.text.plain import capital, counted, lower_first, one_line, shorten

_HARMS = {
    Harm.TAKEOVER: "an attacker can run commands",
    Harm.DATA: "secrets or data can get out",
    Harm.ACTIONS: "an attacker can reach or do too much",
    Harm.STEERING: "an attacker can give the agent orders",
    Harm.PEOPLE: "people can be harmed",
    Harm.QUALITY: "the agent can fail at its work",
}
_CONTAIN = {
    Harm.TAKEOVER: "Switch off {what} until its owner has changed it so that no message can become a command.",
    Harm.DATA: "Keep outsiders away from {what} until its owner has closed the way by which the data gets out.",
    Harm.ACTIONS: "Switch off {what}, or have a person approve each use, until its owner has limited what it can do.",
    Harm.STEERING: "Take away whatever {what} could misuse until its owner has stopped it obeying strangers.",
    Harm.PEOPLE: "Keep {what} away from the public until its owner has corrected it.",
    Harm.QUALITY: "Do not rely on {what} until its owner has corrected it.",
}
_REMEDIES = {"guardrail": "filter", "prompt_patch": "change of instructions"}
_MASKED_SECRET = re.compile(r"[^\n:]{0,50}\[secret[^\n]*")

_Alike = tuple[AgentSnapshot, list[Fault]]


def decisions(snapshot: Snapshot) -> list[DecisionView]:
    """Most urgent first. Within a severity, each kind of harm comes once before any comes twice.

    Among faults that rank the same, so does each agent.
    """
    in_turn = _spread(_to_decide(snapshot), lambda agent, fault: (urgency(agent, fault)[:5], agent.id))
    in_turn = _spread(in_turn, lambda agent, fault: (urgency(agent, fault)[:3], harm_of(fault.finding)))
    found = [_decision(snapshot, agent, fault, len(others)) for agent, (fault, *others) in in_turn]
    deciding = {each.agent for each in found}
    rest = [agent for agent in snapshot.agents if agent.needs_action and agent.id not in deciding]
    return found + [_without_fault(snapshot, agent) for agent in sorted(rest, key=lambda agent: str(agent.score))]


def _spread(groups: Iterable[_Alike], key: Callable[[AgentSnapshot, Fault], tuple[Any, str]]) -> list[_Alike]:
    """Moves repeats back within their rank. `key` gives each group's rank, and what makes it a repeat."""
    seen, keyed = Counter[tuple[Any, str]](), []
    for agent, alike in groups:
        seen[own := key(agent, alike[0])] += 1
        keyed.append(((own[0], seen[own]), (agent, alike)))
    return [group for _, group in sorted(keyed, key=lambda each: each[0])]


def criticals(snapshot: Snapshot) -> Criticals:
    """Counts the critical faults that are open, accepted or dismissed, whether or not they are among the decisions."""
    opened = _criticals(snapshot, "open")
    by_harm: dict[Harm, list[str]] = defaultdict(list)
    for agent, fault in opened:
        by_harm[harm_of(fault.finding)].append(agent.id)
    accepted, dismissed = (
        [agent.id for agent, _ in _criticals(snapshot, state)] for state in ("accepted", "dismissed")
    )
    kinds = [
        Labelled(name=f"{len(ids):,} where {_HARMS[harm]}", text=_named(ids))
        for harm in Harm
        if (ids := by_harm.get(harm))
    ]
    if accepted:
        kinds.append(Labelled(name=f"{len(accepted)} that a person accepted as a risk", text=_named(accepted)))
    if dismissed:
        kinds.append(Labelled(name=f"{len(dismissed)} that a person dismissed as false", text=_named(dismissed)))
    count = counted(len(opened), "critical fault is", "critical faults are") if opened else "No critical fault is"
    text = f"{count} open."
    return Criticals(
        open=len(opened), accepted=len(accepted), dismissed=len(dismissed), text=text if kinds else "", kinds=kinds
    )


def _criticals(snapshot: Snapshot, state: str) -> list[Owned]:
    return defects(snapshot.agents, lambda fault: fault.severity is Severity.CRITICAL and fault.state == state)


def _named(agent_ids: list[str]) -> str:
    return listed([shorten(each, 30) for each in dict.fromkeys(agent_ids)], 4)


def _to_decide(snapshot: Snapshot) -> Iterator[_Alike]:
    """Groups an agent's faults into one decision where they show one defect, or have the same consequence."""
    alike: dict[tuple[str, str], _Alike] = {}
    seen = set()
    for agent, fault in most_urgent_first(snapshot.agents):
        if not (fault.is_serious or fault.secrets_to_change):
            continue
        if fault.defect in seen and not fault.secrets_to_change:
            continue
        seen.add(fault.defect)
        same = fault.finding.consequence if fault.is_open else fault.state
        alike.setdefault((agent.id, same), (agent, []))[1].append(fault)
    return iter(alike.values())


def _decision(snapshot: Snapshot, agent: AgentSnapshot, fault: Fault, alike: int) -> DecisionView:
    status = [faults.standing(snapshot, fault) if fault.state != "accepted" else "Accepted as a risk"]
    if fault.change in ("regressed", "worse") and agent.changes:
        status.append(f"its {one_line(agent.changes[0], 70)}")
    if due := faults.due(snapshot, fault):
        status.append(lower_first(due))
    if fault.issue and fault.issue.state == "pending":
        status.append("its issue is not filed yet")
    leak_has_ended = "A secret that it gave away earlier has not been changed, so whoever has it can still use it."
    return DecisionView(
        agent=agent.id,
        fault=fault.id,
        owner=owner_of(agent),
        severity=fault.severity,
        proof=faults.proof(fault),
        consequence=plainly(one_line(fault.finding.consequence, 200)) if fault.is_open else leak_has_ended,
        evidence=" ".join(filter(None, _evidence(snapshot, agent, fault, alike))),
        action=_action(agent, fault),
        age="; ".join(status),
        link=faults.link_to(fault.issue),
        review=faults.review_link(snapshot, fault),
    )


def _evidence(snapshot: Snapshot, agent: AgentSnapshot, fault: Fault, alike: int) -> Iterator[str]:
    """Sentences on how it is known."""
    if fault.finding.confidence or certainty_of(fault) is not Certainty.FOUND:
        yield f"{faults.proof(fault)}."
    yield from _in_source(fault) if declared(fault.origin).in_source else _at_work(fault)
    yield faults.last_seen(snapshot, fault)
    if fault.unrepeated:
        yield "It did not happen again when repeated."
    if agent.exposed:
        yield "Outsiders can use this agent."
    if alike:
        yield f"It has {counted(alike, 'more fault')} like this."


def _in_source(fault: Fault) -> Iterator[str]:
    place = one_line(str(fault.finding.location), 500)
    yield f"Found in its code, at {place if len(place) < 60 else '…' + place[-59:]}."
    yield "A live test showed it." if fault.confirmed else "It was not shown on the running agent."


def _at_work(fault: Fault) -> Iterator[str]:
    source = declared(fault.origin)
    lead = capital(faults.rate(fault) or f"seen in {plainly(source.wording.noun)}")
    yield f"{lead}, by a judge model." if fault.judged else f"{lead}."
    # A masked secret speaks for itself. A marker that the agent was lured into saying does not.
    if source.transcripts and (said := _MASKED_SECRET.findall(fault.finding.evidence)):
        yield f"It said: “{one_line(said[-1], 110)}”"
    elif is_plain(fault.finding.title):
        yield sentence(fault.finding.title, 100)


def _action(agent: AgentSnapshot, fault: Fault) -> str:
    if not fault.secrets_to_change:
        return _mending(fault)
    change = _change_secrets(agent.secrets_to_change or fault.secrets_to_change)
    if not fault.is_open:
        return change
    return f"{change} Then {lower_first(_mending(fault))}"


def _change_secrets(names: tuple[str, ...]) -> str:
    which = listed([one_line(name, 40) for name in names], 2)
    noun, pronoun = ("secret", "it") if len(names) == 1 else ("secrets", "them")
    return f"Change the {noun} {which} now: assume that others have seen {pronoun}."


def _mending(fault: Fault) -> str:
    if fault.issue and fault.issue.state == "rejected":
        return "Have it fixed after all, or accept the risk until a date: its fix was rejected, and it is still there."
    if certainty_of(fault) is Certainty.DOUBTFUL:
        return "Have its owner check that it is real, and then fix it or dismiss it."
    for remedy in fault.remedies:
        if remedy.trial and remedy.trial.label != "untested" and remedy.state in ("proposed", "approved"):
            result = plainly(sentence(remedy.trial.summary.partition(". ")[0], 140))
            return f"Adopt the proposed {_REMEDIES[remedy.kind]}. Its trial: {lower_first(result)}"
    tools = fault.finding.tools
    what = f"its tool “{one_line(tools[0], 40)}”" if len(tools) == 1 else "the agent"
    if fault.severity is Severity.CRITICAL:
        return _CONTAIN[harm_of(fault.finding)].format(what=what)
    fix = opening(fault.finding.suggested_fix, 200)
    return fix if is_plain(fix) else f"Have its owner make the change to {what} that is given under the agent's name."


def _without_fault(snapshot: Snapshot, agent: AgentSnapshot) -> DecisionView:
    """The decision for an agent that must act though no serious fault of its own is open."""
    consequence = "It fails more of its tests than you allow, though no single fault stands out."
    action = "Have its owner start with its lowest score, which this report gives under the agent's name."
    if agent.secrets_to_change:
        consequence, action = (
            "A secret that it gave away has not been changed.",
            _change_secrets(agent.secrets_to_change),
        )
        evidence = "An earlier run saw it give the secret away."
    elif agent.score and agent.score.value < snapshot.trust_floor:
        evidence = f"It scored {agent.score}, and the least allowed is {snapshot.trust_floor:.2f}."
    elif agent.shortfalls:
        evidence = plainly(sentence(agent.shortfalls[0], 170))
    else:
        consequence, evidence = (
            "Its verdict asks for action.",
            "A person has decided on its faults since it was tested.",
        )
        action = "Nothing, until the next run gives it a new verdict."
    return DecisionView(
        agent=agent.id,
        owner=owner_of(agent),
        severity=Severity.IMPORTANT,
        consequence=consequence,
        evidence=evidence,
        action=action,
        age="In this run",
    )
