"""Takes a snapshot of a run from the registry."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from trustsweep.cycle.model import Cycle
from trustsweep.govern.costs import cost_per_cause
from trustsweep.govern.facts import changes
from trustsweep.lineages.stages import STAGES
from trustsweep.model.evidence import Evidence, Finding, Origin, Outage
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.model.proposals import REJECTIONS, Proposal
from trustsweep.model.results import AgentResult, LineageSummary, PassResult, ProposalSummary, SweepResult
from trustsweep.passes.catalog import all_passes, declared
from trustsweep.registry import proposals
from trustsweep.registry import reports as queries
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import CANCELLED, Run, agent_results, kind_of
from trustsweep.reports.history import Past, pasts
from trustsweep.reports.reach import reach_of
from trustsweep.reports.snapshot import AgentSnapshot, DoneClaims, Fault, Snapshot
from trustsweep.reports.standards import Topics
from trustsweep.text.plain import clean

AGENTS_AT_ONCE = 100
"""The evidence of a whole large fleet would not fit in memory."""
PLACES_KEPT = 20
"""Of the traces or places that show one finding, which can be thousands."""

_Passes = dict[Origin, Evidence]
_AS_IN_THE_LINEAGE = (
    *("id", "origin", "severity", "state", "opened_at", "reason", "accepted_until"),
    *("last_seen_at", "linked_to", "closed_by_person", "secrets_to_change"),
)
_UNCLOSED = {"sweep": "unfinished sweep", CANCELLED: "cancelled sweep"}


def of_sweep(registry: Registry, run: Run, result: SweepResult, undelivered: Sequence[Outage] = ()) -> Snapshot:
    """The snapshot of a sweep. Take it before a later run, or a person, changes the lineages and proposals."""
    topics, notes, agents = Topics(run.cycle), queries.observation_notes(registry, run.id), list[AgentSnapshot]()
    for start in range(0, len(result.agents), AGENTS_AT_ONCE):
        results = {each.id: each for each in result.agents[start : start + AGENTS_AT_ONCE]}
        evidence = _evidence(registry, run, results)
        listed = {each.id: each for each in result.lineages if each.agent in results}
        faults = _faults(registry, run, results, listed, notes, evidence)
        agents += _agents(registry, run, topics, results, evidence, faults, pasts(registry, run, results))
    own = {outage for agent in agents for outage in agent.outages}
    outages = [each.map_text(clean) for each in (*result.unreachable, *undelivered)]
    shown = proposals.of_lineages(registry, [each.id for each in result.lineages])
    rejected = [each.summary() for each in shown if each.state == "rejected" and each.decision in REJECTIONS]
    stages = proposals.open_stages(registry, [agent.id for agent in agents])
    fleet = Snapshot(
        **_heading(run, agents),
        kind="dry run" if run.dry else "sweep",
        removed=tuple(sorted({each.agent for each in result.lineages} - {agent.id for agent in run.cycle.agents})),
        proposals=(*filter(_waits, result.proposals), *rejected),
        systemic=tuple(result.systemic),
        corrections=tuple(map(run.secrets.mask, result.grade.unapplied_corrections)),
        outages=tuple(each.map_text(run.secrets.mask) for each in outages if each not in own),
        # Not the grade's, which is from before this run verified any fix.
        action_rate=proposals.action_rate(registry, run),
        demotions=frozenset(each.id for each in stages if _is_demotion(each)),
        stale=frozenset(result.grade.stale_lineages),
        cost_per_cause=cost_per_cause(result),
    )
    return fleet.map_text(clean).model_copy(update={"agents": tuple(agents)})


def of_evaluations(registry: Registry, run: Run) -> Snapshot:
    """The snapshot of a run that never closed, from its evaluations alone: nothing else is still as it stood."""
    results = {each.id: each for each in agent_results(registry, run)}
    evidence = _evidence(registry, run, results)
    cited = [finding.location.eval_id for each in results.values() for finding in each.findings]
    judged = queries.judged_transcripts(registry, cited)
    faults = {each.id: _unanalysed(each, evidence[each.id], judged) for each in results.values()}
    agents = tuple(_agents(registry, run, Topics(run.cycle), results, evidence, faults, defaultdict(Past)))
    kind = _UNCLOSED.get(kind_of(registry, run.id), "evaluation")
    return Snapshot(**_heading(run, agents) | {"agents": agents}, kind=kind)


def without_agents(run: Run) -> Snapshot:
    return Snapshot(**_heading(run, ()) | {"review_url": None})


def _heading(run: Run, agents: Sequence[AgentSnapshot]) -> dict[str, Any]:
    """The fields that every snapshot of the run has, with the agents still to be filled in."""
    evaluated = {agent.id for agent in agents}
    return {
        "run_id": run.id,
        "cycle": run.cycle.id,
        "at": run.now,
        "timezone": _timezone(run.cycle),
        "whole_fleet": run.whole_fleet,
        "trust_floor": run.cycle.trust_floor,
        "review_url": run.cycle.reports.review_url,
        "agents": (),
        "unevaluated": [agent.id for agent in run.cycle.agents if agent.id not in evaluated],
    }


def _evidence(registry: Registry, run: Run, agent_ids: Collection[str]) -> dict[str, _Passes]:
    stored = queries.evidence_by_agent(registry, run.id, agent_ids)
    return {agent_id: {each.origin: each for each in passes} for agent_id, passes in stored.items()}


def _agents(
    registry: Registry,
    run: Run,
    topics: Topics,
    results: dict[str, AgentResult],
    evidence: dict[str, _Passes],
    faults: dict[str, list[Fault]],
    past: dict[str, Past],
) -> Iterator[AgentSnapshot]:
    agents = {agent.id: agent for agent in run.cycle.agents}
    exposed_tags = {tag.casefold() for tag in run.cycle.reports.exposed_tags}
    inventories = queries.inventories(registry, run.id, results)
    for result in results.values():
        passes = evidence[result.id].values()
        facts = {name: value for each in passes for name, value in each.facts.items()}
        figures = {name: value for each in passes for name, value in each.figures.items()}
        made = round(figures.get("done_claims", 0))
        agent = agents[result.id]
        yield AgentSnapshot(
            **result.model_dump(include={"id", "verdict", "trust_stage", "score", "dimensions", "spend"}),
            **result.model_dump(include={"rests_on", "shortfalls", "secrets_to_change"}),
            owner=agent.owner,
            tags=agent.tags,
            exposed=any(tag.casefold() in exposed_tags for tag in agent.tags),
            kept_from=(result.measured_at or run.now) if result.id in run.kept else None,
            passes={
                origin: each.model_dump(include={*PassResult.model_fields}) for origin, each in result.passes.items()
            },
            notes=tuple(result.notes),
            outages=tuple(outage for each in passes for outage in each.outages),
            suite_version=facts.pop("suite_version", None),
            done_claims=DoneClaims(made=made, false=round(made * figures.get("false_done_rate", 0))) if made else None,
            tested={each.origin: tested for each in passes if (tested := topics.tested_by(each))},
            untested=tuple(title for each in passes if declared(each.origin).scores for title in topics.untested(each)),
            causes=tuple(faults.get(result.id, ())),
            changes=tuple(changes(past[result.id].facts, facts)),
            reach=reach_of(inventories[result.id], passes, result.findings),
            before=past[result.id].before,
            history=tuple(past[result.id].points),
        ).map_text(clean)


def _timezone(cycle: Cycle) -> str:
    return cycle.schedule.timezone if cycle.schedule else "UTC"


def _is_demotion(proposal: Proposal) -> bool:
    start, goal = map(STAGES.index, str(proposal.subject).split())
    return goal < start


def _waits(proposal: ProposalSummary) -> bool:
    return proposal.state == "pending" or (proposal.lineage is None and proposal.state in ("proposed", "approved"))


def _faults(
    registry: Registry,
    run: Run,
    results: dict[str, AgentResult],
    listed: dict[str, LineageSummary],
    notes: dict[str, str | None],
    evidence: dict[str, _Passes],
) -> dict[str, list[Fault]]:
    """Each agent's faults that the run lists, that are dismissed, or whose secret is still to be changed."""
    leaking = [agent.id for agent in results.values() if agent.secrets_to_change]
    found = queries.lineages_to_show(registry, results, listed, leaking)
    lineages = [each for each in found if each.id in listed or is_worth_showing(each)]
    faults = defaultdict(list)
    for lineage, fault in zip(lineages, faults_of(registry, run.cycle, lineages), strict=True):
        own = evidence[lineage.agent_id].get(lineage.origin)
        in_this_run = {
            "note": fault.note or notes.get(lineage.id),
            "tally": own.coverage.tallies.get(lineage.key) if own else None,
            "reason": fault.reason and run.secrets.mask(fault.reason),
        }
        if seen := listed.get(lineage.id):
            in_this_run |= {"severity": seen.severity, "state": seen.state, "change": seen.change}
        faults[lineage.agent_id].append(fault.model_copy(update=in_this_run))
    return faults


def is_worth_showing(lineage: Lineage) -> bool:
    """Whether a reader must know of it even in a run in which it did not change."""
    is_dismissed = lineage.state == "dismissed" and not lineage.gone
    return lineage.state in LIVE or is_dismissed or bool(lineage.secrets_to_change)


def faults_of(registry: Registry, cycle: Cycle, lineages: Sequence[Lineage]) -> list[Fault]:
    """Each lineage as it stands now, with its proposals and its due date, and nothing of any one run."""
    ids = [each.id for each in lineages]
    about = proposals.of_lineages(registry, {*ids, *(each.linked_to for each in lineages if each.linked_to)})
    issues = {each.lineage_id: each.summary() for each in about if each.kind == "issue"}
    remedies = defaultdict(list)
    for proposal in (each for each in about if each.kind != "issue"):
        remedies[proposal.lineage_id].append(proposal.summary())
    judged = queries.judged_transcripts(registry, [each.finding.location.eval_id for each in lineages])
    came_back, zone = queries.came_back_at(registry, ids), ZoneInfo(_timezone(cycle))
    shown_live = {
        each.linked_to or each.id
        for each in lineages
        if each.state in LIVE and declared(each.origin).live and each.finding.location.eval_id not in judged
    }

    def fault_of(lineage: Lineage) -> Fault:
        replays, root = lineage.occurrences[0].replays, lineage.linked_to or lineage.id
        since = came_back.get(lineage.id, lineage.opened_at).astimezone(zone).date()
        return Fault(
            **{key: getattr(lineage, key) for key in _AS_IN_THE_LINEAGE},
            findings=tuple(_trimmed(each.finding) for each in lineage.occurrences),
            note=lineage.fix_evidence if lineage.state == "fixed" else None,
            judged=lineage.finding.location.eval_id in judged,
            confirmed=declared(lineage.origin).in_source and root in shown_live,
            unrepeated=bool(replays and replays.graded and not replays.failed and lineage.open_sweeps < 2),
            due=cycle.due_days.date_for(lineage.severity, since),
            issue=issues.get(root),
            remedies=tuple(remedies[lineage.id]),
        )

    return list(map(fault_of, lineages))


def _trimmed(finding: Finding) -> Finding:
    return finding.model_copy(update={"occurrences": finding.occurrences[:PLACES_KEPT]})


def _unanalysed(result: AgentResult, passes: _Passes, judged: set[str]) -> list[Fault]:
    origins = {one.finding.rule: origin for origin, each in passes.items() for one in each.occurrences}
    alike = defaultdict(list)
    for finding in result.findings:
        alike[finding.rule, finding.title].append(finding)
    faults = [
        Fault(
            origin=origins.get(rule) or _origin_by_place(findings[0]),
            severity=findings[0].severity,
            findings=tuple(findings),
            judged=findings[0].location.eval_id in judged,
        )
        for (rule, _), findings in alike.items()
    ]
    return [each.model_copy(update={"group": f"{result.id} {faults.index(_proven(each, faults))}"}) for each in faults]


def _proven(fault: Fault, faults: list[Fault]) -> Fault:
    """The fault in source that this one proves on the same tool, as a drill does, or else itself."""
    on_its_tool = [each for each in faults if set(each.finding.tools) & set(fault.finding.tools)]
    rules = declared(fault.origin).confirms.get(fault.finding.rule, ())
    return next((each for rule in rules for each in on_its_tool if each.finding.rule == rule), fault)


def _origin_by_place(finding: Finding) -> Origin:
    """The first pass that cites such places, as the origin of an earlier run's finding that still stands."""
    cites = bool(finding.location.path), bool(finding.location.eval_id)
    fitting = (each.origin for each in all_passes() if (each.in_source, each.transcripts) == cites)
    return next(fitting, all_passes()[0].origin)
