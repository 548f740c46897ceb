"""Makes the proposals agree with the lineages. Touches nothing outside the registry."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from trustsweep.govern.verification import conditions_met
from trustsweep.model.lineage import Lineage
from trustsweep.model.proposals import Outcome, Proposal
from trustsweep.model.results import ProposalSummary, TrialResult
from trustsweep.passes.catalog import declared
from trustsweep.proposals import credentials, stages
from trustsweep.proposals.facts import LinkedLineages, linked_lineages
from trustsweep.registry.database import Registry
from trustsweep.registry.lineages import find
from trustsweep.registry.locks import lock
from trustsweep.registry.proposals import create, find_one, set_outcome, update
from trustsweep.registry.runs import Run
from trustsweep.text.plain import one_line

Unmet = Callable[[str, str], str | None]
"""Why the owner's conditions on an agent's rule do not hold."""

_NO_HELP = "It was tried, and did not help."


def draft(registry: Registry, run: Run) -> None:
    """Gives every open lineage at or above the floor its one issue, and proposes stages and credentials."""
    agents = {agent.id: agent for agent in run.cycle.agents}

    @cache
    def unmet(agent_id: str, rule: str) -> str | None:
        return conditions_met(registry, agents[agent_id], rule, run.now) if agent_id in agents else None

    with lock(registry, "proposals", wait=True):
        for linked in linked_lineages(registry, run):
            _draft_issue(registry, run, linked, unmet)
            for remedy in linked.remedies:
                own = [each for each in linked.lineages if each.id == remedy.lineage_id]
                if remedy.change is not None:
                    set_outcome(registry, run, remedy, *_outcome(remedy, own, unmet))
        stages.draft(registry, run)
        credentials.draft_for_agents(registry, run)


def _draft_issue(registry: Registry, run: Run, linked: LinkedLineages, unmet: Unmet) -> None:
    worst, proposal = linked.lineages[0], linked.issue
    below_floor = worst.severity.rank < run.cycle.severity_floor.rank
    path = worst.finding.location.path  # without it, a rule's issues would share one title
    place = f" ({path})" if declared(worst.origin).in_source else ""
    title = one_line(f"{'Proven: ' if linked.proof else ''}{worst.finding.title}{place}")
    fields = {"title": title, "severity": worst.severity}
    if proposal is None:
        if worst.state == "open" and not below_floor:
            create(registry, run, "issue", agent_id=worst.agent_id, lineage_id=linked.root_id, **fields)
    elif worst.state == "open" and below_floor and not proposal.filed_at:
        set_outcome(registry, run, proposal, "withdrawn", "It is below `severity_floor`.")
    else:
        if worst.state == "open":
            update(registry, run, proposal, **fields)
        set_outcome(registry, run, proposal, *_outcome(proposal, linked.lineages, unmet))


def _outcome(proposal: Proposal, lineages: list[Lineage], unmet: Unmet) -> tuple[Outcome, str | None]:
    """What became of the lineages that share a proposal, and why. A retired one was never shown to be fixed."""
    by_state = {"closed" if each.closed_by_person else each.state: each for each in reversed(lineages)}
    if "open" in by_state:
        return "open", None
    if accepted := by_state.get("accepted"):
        until = f" until {accepted.accepted_until}" if accepted.accepted_until else ""
        return "accepted", _because(f"Its lineage was accepted{until}", accepted)
    if "retired" in by_state or by_state.keys() == {"dismissed"}:
        ended = by_state.get("retired") or by_state["dismissed"]
        return "withdrawn", _because(f"Its lineage was {ended.state}", ended)
    if proposal.outcome != "fixed" and (why := _why_held(proposal, lineages, unmet)):
        return "held", why
    return "fixed", _because("Closed by a person", by_state["closed"]) if "closed" in by_state else None


def _because(what: str, lineage: Lineage) -> str:
    return one_line(f"{what}: {lineage.reason or 'no reason was given'}", 500)


def _why_held(proposal: Proposal, lineages: list[Lineage], unmet: Unmet) -> str | None:
    """What is left to do, though the fault is gone."""
    leaked = sorted({name for lineage in lineages for name in lineage.secrets_to_change})
    if leaked and proposal.kind == "issue":
        return one_line(f"The leak has stopped, but what leaked is still to be changed: {', '.join(leaked)}.", 500)
    whys = (unmet(each.agent_id, each.rule) for each in lineages if each.state == "fixed")
    return next(filter(None, whys), None)


def offer(
    registry: Registry,
    run: Run,
    lineage_id: str,
    kind: Literal["guardrail", "prompt_patch"],
    title: str,
    change: str | None,
    trial: TrialResult,
) -> ProposalSummary:
    """Record a tried remedy, in place of the lineage's last of that kind. With no `change`, the trial failed.

    One that a person has decided on, or that is a pull request, stays as they saw it.
    """
    lineage = find(registry, lineage_id)
    mask = run.secrets.mask
    fields = {
        "title": one_line(mask(title)),
        "severity": lineage.severity,
        "change": change and mask(change).replace("\0", "\ufffd"),
        "trial": {"label": trial.label, "summary": one_line(mask(trial.summary), 2000)},
    }
    with lock(registry, "proposals", wait=True):
        proposal = find_one(registry, lineage_id=lineage_id, kind=kind)
        proposal = proposal or create(registry, run, kind, agent_id=lineage.agent_id, lineage_id=lineage_id, **fields)
        if not (proposal.decision or proposal.pull_status):
            update(registry, run, proposal, settled=False, **fields)
            set_outcome(registry, run, proposal, *(("open", None) if change else ("withdrawn", _NO_HELP)))
    return proposal.summary()
