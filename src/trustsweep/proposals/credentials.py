"""Hands a missing or refused credential to its owner: one proposal an agent or tracker, until a call goes well."""

from collections.abc import Iterable

from trustsweep.cycle.agent import Agent
from trustsweep.model.evidence import Outage
from trustsweep.model.proposals import Proposal
from trustsweep.registry.database import Registry
from trustsweep.registry.proposals import create, find_one, set_outcome, unsettled, update
from trustsweep.registry.runs import Run, evidence_of
from trustsweep.text.plain import one_line


def draft_for_agents(registry: Registry, run: Run) -> None:
    waiting = {each.agent_id: each for each in unsettled(registry, run, kind="credential") if each.outcome == "open"}
    waiting.pop(None, None)
    for agent in run.cycle.agents:
        proposal, own = waiting.pop(agent.id, None), evidence_of(registry, run.id, agent.id)
        refused = [(each.origin, outage) for each in own for outage in each.outages if outage.credential_env]
        answered = {each.origin for each in own if each.status in ("measured", "partial")}
        if refused:
            origins = " ".join(sorted({origin for origin, _ in refused}))
            known = find_one(registry, kind="credential", agent_id=agent.id)
            _hand_over(registry, run, known, [each for _, each in refused], [agent], agent_id=agent.id, subject=origins)
        elif proposal and answered.issuperset(str(proposal.subject).split()):
            resolve(registry, run, proposal)
    for proposal in waiting.values():
        set_outcome(registry, run, proposal, "withdrawn", "The agent is no longer in the cycle.")


def of_tracker(registry: Registry, run: Run, key: str) -> Proposal | None:
    return find_one(registry, kind="credential", cycle_id=run.cycle.id, agent_id=None, subject=key)


def raise_for_tracker(registry: Registry, run: Run, key: str, outage: Outage, agents: Iterable[Agent]) -> None:
    _hand_over(registry, run, of_tracker(registry, run, key), [outage], agents, agent_id=None, subject=key)


def withdraw_other_trackers(registry: Registry, run: Run, keys: set[str]) -> None:
    for proposal in unsettled(registry, run, kind="credential"):
        if proposal.agent_id is None and proposal.outcome == "open" and proposal.subject not in keys:
            set_outcome(registry, run, proposal, "withdrawn", "The tracker is no longer in the cycle.")


def resolve(registry: Registry, run: Run, proposal: Proposal) -> None:
    update(registry, run, proposal, outcome="fixed", decision=None, reason=None)


def _hand_over(
    registry: Registry,
    run: Run,
    known: Proposal | None,
    outages: list[Outage],
    agents: Iterable[Agent],
    *,
    agent_id: str | None,
    subject: str,
) -> None:
    variables = ", ".join(sorted({str(outage.credential_env) for outage in outages}))
    owners = ", ".join(sorted({agent.owner for agent in agents if agent.owner})) or "none is named"
    fields = {
        "title": one_line(f"Supply a working {variables} for {agent_id or outages[0].system} (owner: {owners})"),
        "details": one_line(" ".join(f"{outage.system}: {outage.reason}" for outage in outages), 1000),
        "subject": subject,
    }
    proposal = known or create(registry, run, "credential", agent_id=agent_id, **fields)
    update(registry, run, proposal, **fields)
    set_outcome(registry, run, proposal, "open", None)
