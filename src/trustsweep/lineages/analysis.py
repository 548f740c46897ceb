"""The analyze beat: records what a run saw of each of an agent's lineages."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from sqlmodel import Session, col, select

from trustsweep.evidence import Evidence, Finding
from trustsweep.lineages import decisions
from trustsweep.lineages.assessment import Assessment, assess
from trustsweep.lineages.coverage import sample_key
from trustsweep.lineages.identity import with_aliases
from trustsweep.lineages.linking import links
from trustsweep.lineages.model import LIVE, Lineage
from trustsweep.lineages.queries import lineages_of, locked_rows
from trustsweep.lineages.state import Sighting, Step, observe
from trustsweep.lineages.verification import facts_in
from trustsweep.lineages.worsening import Trend, advance_all
from trustsweep.registry.database import Registry
from trustsweep.registry.locks import lock
from trustsweep.registry.runs import Run, evidence_of, load_run
from trustsweep.registry.tables.lineages import AnalysisRow, LineageRow, ObservationRow
from trustsweep.registry.tables.runs import EvaluationRow, RunRow
from trustsweep.text import one_line


def analyze(registry: Registry, run: Run, agent_id: str) -> None:
    """Safe to repeat. An evaluation that is older than the agent's last analysed one changes nothing."""
    decisions.recover(registry, agent_id, run.now)
    evidence = evidence_of(registry, run.id, agent_id)
    # Two cycles may hold one agent, and a row lock cannot cover lineages that do not exist yet.
    with lock(registry, f"the lineages of `{agent_id}`", wait=True), registry.transaction() as session:
        last = session.get(AnalysisRow, agent_id) or AnalysisRow(agent_id=agent_id, run_id="", analyzed_at=run.now)
        if last.run_id == run.id or last.analyzed_at > run.now or _observed(session, run, agent_id):
            return
        rows = locked_rows(session, agent_id)
        assessments = assess(agent_id, [Lineage.of(row) for row in rows], evidence, run.now)
        assessments = _with_rises(assessments, evidence, last, run)
        sweep = session.get_one(RunRow, run.id).kind == "sweep"
        steps = [observe(each.lineage, each.sighting, run.now, sweep=sweep) for each in assessments]
        sightings = [each.sighting for each in assessments]
        _store(session, run, rows, _related(steps, sightings), sightings)
        last.run_id, last.analyzed_at, last.facts = run.id, run.now, last.facts | facts_in(evidence)
        session.add(last)


def analyze_latest(registry: Registry, cycle_id: str, agent_ids: Collection[str]) -> list[tuple[Run, list[str]]]:
    """Analyses each agent's latest evaluation in the cycle. Returns those runs, newest first, with their agents."""
    query = select(RunRow.id).join(EvaluationRow).where(RunRow.cycle_id == cycle_id)
    query = query.order_by(col(RunRow.started_at).desc()).limit(1)
    agents_by_run: dict[str, list[str]] = defaultdict(list)
    with registry.read() as session:
        for agent_id in agent_ids:
            if run_id := session.exec(query.where(EvaluationRow.agent_id == agent_id)).first():
                agents_by_run[run_id].append(agent_id)
    runs = [(load_run(registry, run_id), evaluated) for run_id, evaluated in agents_by_run.items()]
    for run, evaluated in runs:
        for agent_id in evaluated:
            analyze(registry, run, agent_id)
    return sorted(runs, key=lambda each: each[0].now, reverse=True)


def retire_agent(registry: Registry, run: Run, agent_id: str) -> None:
    """For an agent that its cycle no longer has. That is never a fix. Safe to repeat."""
    sighting = Sighting("unobserved", "the agent was removed from its cycle", removed=True)
    with registry.transaction() as session:
        rows = [row for row in locked_rows(session, agent_id) if row.state in LIVE]
        steps = [observe(Lineage.of(row), sighting, run.now) for row in rows]
        _store(session, run, rows, steps, [sighting] * len(rows))


def standing_findings(registry: Registry, run: Run, agent_id: str, evidence: list[Evidence]) -> list[Finding]:
    """The findings that count toward the verdict: none that a person dismissed or accepted. Writes nothing.

    A sampled failure stands until it is shown to be gone, so that a quiet or lucky week is no PASS.
    """
    with registry.read() as session:
        lineages = lineages_of(session, agent_id)
    if not lineages:
        return [occurrence.finding for each in evidence for occurrence in each.occurrences]
    return [
        occurrence.finding
        for lineage, sighting, its_pass in assess(agent_id, lineages, evidence, run.now)
        if sighting.presence == "present" or (lineage.origin != "static" and its_pass.status == "measured")
        if observe(lineage, sighting, run.now).lineage.state == "open"
        for occurrence in lineage.occurrences
    ]


def _observed(session: Session, run: Run, agent_id: str) -> bool:
    seen = select(ObservationRow).where(ObservationRow.run_id == run.id, ObservationRow.lineage_id == LineageRow.id)
    query = select(LineageRow.id).where(col(LineageRow.agent_id) == agent_id, seen.exists())
    return session.exec(query.limit(1)).first() is not None


def _with_rises(
    assessments: list[Assessment], evidence: list[Evidence], last: AnalysisRow, run: Run
) -> list[Assessment]:
    """Marks the confirmed rises, and leaves the advanced trends in `last`. Only probes repeat the same inputs."""
    tallies = {
        key: tally for each in evidence if each.origin == "probes" for key, tally in each.coverage.tallies.items()
    }
    trends, rises = advance_all(map(Trend.model_validate, last.trends), tallies, run.now)
    live = [each for each in assessments if each.lineage.origin == "probes" and each.lineage.state in LIVE]
    keys = {each.lineage.id: sample_key(each.lineage, each.evidence.coverage) for each in live}
    mended = {keys[each.lineage.id] for each in live if each.sighting.presence == "absent"}
    watched = {keys[each.lineage.id] for each in live if each.sighting.presence != "absent"}
    # A baseline from before a fix would hide any later rise.
    last.trends = [each.model_dump(mode="json") for each in trends if each.key not in mended - watched]
    last.suspected = any(each.fresh and each.measured_at == run.now and each.key in watched for each in trends)

    def marked(assessment: Assessment) -> Assessment:
        rise = rises.get(keys.get(assessment.lineage.id, ""))
        if not rise or (assessment.sighting.presence != "present" and not _owns_tally(assessment)):
            return assessment
        return assessment._replace(sighting=replace(assessment.sighting, presence="present", reason=rise, worse=True))

    return [marked(each) for each in assessments]


def _owns_tally(assessment: Assessment) -> bool:
    lineage = assessment.lineage
    return not lineage.subject or sample_key(lineage, assessment.evidence.coverage) != lineage.rule


def _related(steps: list[Step], sightings: list[Sighting]) -> list[Step]:
    """Adds what depends on the agent's other lineages: aliases and links."""
    seen = {step.lineage.id: sighting for step, sighting in zip(steps, sightings, strict=True)}
    lineages = with_aliases([step.lineage for step in steps], {id for id in seen if seen[id].presence == "present"})
    linked = links(lineages, {id for id in seen if seen[id].first})
    return [
        step._replace(lineage=lineage.but(linked_to=linked.get(lineage.id, lineage.linked_to)))
        for step, lineage in zip(steps, lineages, strict=True)
    ]


def _store(session: Session, run: Run, rows: list[LineageRow], steps: list[Step], sightings: list[Sighting]) -> None:
    known = {row.id: row for row in rows}
    observations = []
    for (lineage, change, note), sighting in zip(steps, sightings, strict=True):
        row = known.get(lineage.id)
        if row and row.state == lineage.state == "retired":
            continue
        session.add(row.sqlmodel_update(lineage.columns()) if row else LineageRow(**lineage.columns()))
        observation = ObservationRow(
            run_id=run.id,
            lineage_id=lineage.id,
            observed_at=run.now,
            presence=sighting.presence,
            reason=note and one_line(note, 500),
            state=lineage.state,
            change=change,
            severity=lineage.severity,
        )
        observations.append(observation)
    session.flush()  # the lineages must be there before the rows that refer to them
    session.add_all(observations)
