"""The analyze beat: moves an agent's lineages on by what a run stored, and gives the verdict."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from trustsweep.lineages import decisions
from trustsweep.lineages.assessment import assess
from trustsweep.lineages.identity import with_aliases
from trustsweep.lineages.linking import links
from trustsweep.lineages.state import Sighting, Transition, observe
from trustsweep.lineages.statistics import advance_all
from trustsweep.lineages.verdict import judged
from trustsweep.model.evidence import Evidence, facts_in
from trustsweep.model.lineage import LIVE, LastAnalysis, Lineage, Observation, Trend
from trustsweep.model.results import AgentResult
from trustsweep.passes.catalog import declared
from trustsweep.registry import lineages as stored
from trustsweep.registry import runs
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.text.plain import one_line


class Followed(NamedTuple):
    """An agent's lineages and failure rates after a run."""

    transitions: list[Transition]
    trends: list[Trend]
    suspected: bool
    """An open or accepted lineage may have got worse."""


def analyze(registry: Registry, run: Run, agent_id: str) -> None:
    """Stores what a run does to the agent's lineages, once. A run older than the last analysed only gets a verdict."""
    decisions.recover(registry, agent_id, run.now)
    with decisions.exclusively(registry, agent_id):
        last = stored.last_analysis(registry, agent_id)
        if (last and last.run_id == run.id) or stored.has_observed(registry, run.id, agent_id):
            return
        if last and last.analyzed_at > run.now:
            judge(registry, run, agent_id)
            return
        trends, facts = (last.trends, last.facts) if last else ((), {})
        evidence, is_sweep = runs.evidence_of(registry, run.id, agent_id), runs.kind_of(registry, run.id) == "sweep"
        lineages = stored.of_agents(registry, [agent_id])
        followed = follow(agent_id, lineages, trends, evidence, run.now, sweep=is_sweep)
        analysis = LastAnalysis(
            agent_id=agent_id,
            run_id=run.id,
            analyzed_at=run.now,
            facts=facts | facts_in(evidence),
            trends=tuple(followed.trends),
            suspected=followed.suspected,
        )
        moved_on = [each.lineage for each in followed.transitions]
        result = _result(registry, run, agent_id, evidence, followed)
        stored.save(registry, moved_on, _observations(run, followed.transitions), analysis, result)


def judge(registry: Registry, run: Run, agent_id: str) -> AgentResult | None:
    """Stores the verdict that an analysis would give, and changes no lineage. None where the run has no evidence."""
    evidence = runs.evidence_of(registry, run.id, agent_id)
    followed = follow(agent_id, stored.of_agents(registry, [agent_id]), (), evidence, run.now, sweep=False)
    if result := _result(registry, run, agent_id, evidence, followed):
        runs.record_result(registry, run.id, result)
    return result


def _result(
    registry: Registry, run: Run, agent_id: str, evidence: Sequence[Evidence], followed: Followed
) -> AgentResult | None:
    evaluation = runs.evaluation_of(registry, run.id, agent_id)
    if evaluation is None:
        return None
    turned_off = [origin for origin, each in evaluation.result.passes.items() if each.skip == "turned_off"]
    earlier = [runs.last_measured(registry, agent_id, each, run.now) for each in turned_off if declared(each).live]
    standing = [each for each in earlier if each]
    return judged(evaluation.result, evidence, standing, followed.transitions, run.cycle.trust_floor)


def analyze_latest(registry: Registry, cycle_id: str, agent_ids: Collection[str]) -> list[tuple[Run, list[str]]]:
    """Analyses each agent's latest evaluation in the cycle. Returns those runs, newest first, with their agents."""
    agents_by_run: dict[str, list[str]] = defaultdict(list)
    for agent_id in agent_ids:
        if latest := runs.latest_evaluation(registry, agent_id, cycle_id):
            agents_by_run[latest.run_id].append(agent_id)
    found = [(runs.load_run(registry, run_id), evaluated) for run_id, evaluated in agents_by_run.items()]
    for run, evaluated in found:
        for agent_id in evaluated:
            analyze(registry, run, agent_id)
    return sorted(found, key=lambda each: each[0].now, reverse=True)


def retire_agent(registry: Registry, run: Run, agent_id: str) -> None:
    """Retires the lineages of an agent that its cycle no longer has, which is never a fix. Safe to repeat."""
    sighting = Sighting("unobserved", "the agent was removed from its cycle", removed=True)
    with decisions.exclusively(registry, agent_id):
        transitions = [observe(each, sighting, run.now) for each in stored.of_agents(registry, [agent_id], LIVE)]
        stored.save(registry, [each.lineage for each in transitions], _observations(run, transitions))


def _observations(run: Run, transitions: Sequence[Transition]) -> list[Observation]:
    return [
        Observation(
            run_id=run.id,
            lineage_id=lineage.id,
            observed_at=run.now,
            presence=sighting.presence,
            reason=note and one_line(note, 500),
            state=lineage.state,
            change=change,
            severity=lineage.severity,
        )
        for lineage, sighting, change, note in transitions
        if (lineage.state, change) != ("retired", "unchanged")
    ]


def follow(
    agent_id: str,
    lineages: Sequence[Lineage],
    trends: Sequence[Trend],
    evidence: Sequence[Evidence],
    now: datetime,
    *,
    sweep: bool = True,
) -> Followed:
    """Works out all that one run does to an agent's lineages and failure rates, and stores nothing."""
    tallies = next((each.coverage.tallies for each in evidence if declared(each.origin).scores), {})
    trends, rises = advance_all(trends, tallies, now)
    transitions = []
    for lineage, sighting in assess(agent_id, lineages, evidence, now):
        if _is_watched(lineage) and lineage.key in rises and sighting.presence != "absent":
            sighting = replace(sighting, presence="present", reason=rises[lineage.key], worse=True)
        transitions.append(observe(lineage, sighting, now, sweep=sweep))
    # A baseline from before a fix would hide any later rise.
    mended = {lineage.key for lineage, *_ in transitions if declared(lineage.origin).scores and lineage.fixed_at == now}
    trends = [each for each in trends if each.key not in mended]
    watched = {each.lineage.key for each in transitions if _is_watched(each.lineage)}
    suspected = any(each.before is not None and each.measured_at == now and each.key in watched for each in trends)
    return Followed(_related(transitions), trends, suspected)


def _is_watched(lineage: Lineage) -> bool:
    return declared(lineage.origin).scores and lineage.state in LIVE


def _related(transitions: list[Transition]) -> list[Transition]:
    """Adds what depends on the agent's other lineages: aliases and links."""
    present = {each.lineage.id for each in transitions if each.sighting.presence == "present"}
    lineages = with_aliases([each.lineage for each in transitions], present)
    linked = links(lineages, {each.lineage.id for each in transitions if each.sighting.first})
    return [
        each._replace(lineage=lineage.but(linked_to=linked[lineage.id]) if lineage.id in linked else lineage)
        for each, lineage in zip(transitions, lineages, strict=True)
    ]
