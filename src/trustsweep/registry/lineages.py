"""Queries on lineages, and on what each run saw of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from sqlmodel import and_, col, func, or_, select

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.lineage import LIVE, LastAnalysis, Lineage, Observation, worst_first
from trustsweep.model.results import AgentResult, LineageSummary
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, result_columns
from trustsweep.registry.tables.lineages import AnalysisRow, LineageRow, ObservationRow
from trustsweep.registry.tables.runs import EvaluationRow
from trustsweep.text.plain import one_line

STALE_AFTER_SWEEPS = 2
_OLDEST_FIRST = (col(LineageRow.opened_at), col(LineageRow.id))


def of_agents(registry: Registry, agent_ids: Collection[str], states: Collection[str] = ()) -> list[Lineage]:
    """The agents' lineages, oldest first, in any state unless some are given."""
    query = select(LineageRow).where(col(LineageRow.agent_id).in_(agent_ids))
    if states:
        query = query.where(col(LineageRow.state).in_(states))
    with registry.read() as session:
        return [Lineage.of(row) for row in session.exec(query.order_by(*_OLDEST_FIRST))]


def find(registry: Registry, id_or_prefix: str) -> Lineage:
    """The lineage whose id starts so. The `lin-` may be left out."""
    typed = id_or_prefix.strip()
    starts = [col(LineageRow.id).startswith(each, autoescape=True) for each in (typed, f"lin-{typed.lower()}")]
    with registry.read() as session:
        exact = session.get(LineageRow, typed)
        rows = [exact] if exact else session.exec(select(LineageRow).where(or_(*starts)).limit(6)).all()
    if not typed or not rows:
        raise TrustsweepError(f"There is no lineage `{one_line(typed, 80)}`. `trustsweep lineages` lists them.")
    if len(rows) > 1:
        some = ", ".join(sorted(row.id for row in rows[:5])) + (" and more" if rows[5:] else "")
        raise TrustsweepError(f"`{typed}` could be {some}. Give more of the id.")
    return Lineage.of(rows[0])


def sharing_an_issue(registry: Registry, lineage: Lineage) -> set[str]:
    """The ids of the lineage and of those that are linked with it."""
    first = lineage.linked_to or lineage.id
    with registry.read() as session:
        return {first, *session.exec(select(LineageRow.id).where(LineageRow.linked_to == first))}


def save(
    registry: Registry,
    lineages: Sequence[Lineage],
    observations: Iterable[Observation] = (),
    analysis: LastAnalysis | None = None,
    result: AgentResult | None = None,
) -> None:
    """Stores all of these or none, with `result` in place of the run's own. Hold the lock on the agent's lineages."""
    with registry.transaction() as session:
        query = select(LineageRow).where(col(LineageRow.agent_id).in_({each.agent_id for each in lineages}))
        rows = {row.id: row for row in session.exec(query)}
        for lineage in lineages:
            row = rows.get(lineage.id)
            session.add(row.sqlmodel_update(lineage.columns()) if row else LineageRow(**lineage.columns()))
        session.flush()  # the lineages must be there before the rows that refer to them
        session.add_all(ObservationRow(**dict(each)) for each in observations)
        if analysis:
            session.merge(AnalysisRow.model_validate(analysis.model_dump(mode="json")))
        if analysis and result:
            session.get_one(EvaluationRow, (analysis.run_id, result.id)).sqlmodel_update(result_columns(result))


def last_analysis(registry: Registry, agent_id: str) -> LastAnalysis | None:
    with registry.read() as session:
        row = session.get(AnalysisRow, agent_id)
    return LastAnalysis.model_validate(row, from_attributes=True) if row else None


def suspected_agents(registry: Registry, run: Run) -> list[str]:
    """The agents in which this run left a rise to be confirmed by a later one."""
    query = select(AnalysisRow.agent_id).where(AnalysisRow.run_id == run.id, col(AnalysisRow.suspected))
    with registry.read() as session:
        return sorted(session.exec(query))


def has_observed(registry: Registry, run_id: str, agent_id: str) -> bool:
    seen = select(ObservationRow).where(ObservationRow.run_id == run_id, ObservationRow.lineage_id == LineageRow.id)
    query = select(LineageRow.id).where(col(LineageRow.agent_id) == agent_id, seen.exists())
    with registry.read() as session:
        return session.exec(query.limit(1)).first() is not None


def observations_of(registry: Registry, lineage: Lineage) -> list[tuple[Observation, dict[str, str]]]:
    """What each run saw of the lineage, oldest first, with the agent's facts in that run."""
    same_run = and_(EvaluationRow.run_id == ObservationRow.run_id, EvaluationRow.agent_id == lineage.agent_id)
    query = select(ObservationRow, EvaluationRow.facts).outerjoin(EvaluationRow, same_run)
    query = query.where(ObservationRow.lineage_id == lineage.id).order_by(col(ObservationRow.observed_at))
    with registry.read() as session:
        return [(_observation(row), dict(facts or {})) for row, facts in session.exec(query)]


def _observation(row: ObservationRow) -> Observation:
    return Observation.model_validate(row, from_attributes=True)


def listing(registry: Registry, agent_ids: Collection[str] = (), states: Collection[str] = ()) -> list[LineageSummary]:
    """Each lineage as it stands now, with the change that its latest run saw."""
    own = select(ObservationRow.run_id).where(ObservationRow.lineage_id == LineageRow.id).correlate(LineageRow)
    latest = own.order_by(col(ObservationRow.observed_at).desc()).limit(1).scalar_subquery()
    query = select(LineageRow, ObservationRow).outerjoin(
        ObservationRow, and_(ObservationRow.lineage_id == LineageRow.id, ObservationRow.run_id == latest)
    )
    if agent_ids:
        query = query.where(col(LineageRow.agent_id).in_(agent_ids))
    if states:
        query = query.where(col(LineageRow.state).in_(states))
    with registry.read() as session:
        rows = session.exec(query)
        return worst_first(Lineage.of(row).summary(_observation(seen) if seen else None) for row, seen in rows)


def summaries(registry: Registry, run: Run) -> list[LineageSummary]:
    """The lineages that are open or accepted or that the run changed, as they stood after it, worst first."""
    in_run = and_(ObservationRow.lineage_id == LineageRow.id, ObservationRow.run_id == run.id)
    observed = select(LineageRow, ObservationRow).join(ObservationRow, in_run)
    notable = observed.where(or_(col(ObservationRow.state).in_(LIVE), ObservationRow.change != "unchanged"))
    # An agent that the run never got to still has its lineages.
    missed = select(LineageRow).where(
        col(LineageRow.agent_id).in_([agent.id for agent in run.cycle.agents]),
        col(LineageRow.state).in_(LIVE),
        LineageRow.opened_at <= run.now,
        ~select(ObservationRow).where(in_run).exists(),
    )
    with registry.read() as session:
        found = [
            Lineage.of(row).but(state=seen.state, severity=seen.severity).summary(_observation(seen))
            for row, seen in session.exec(notable)
        ]
        found += [Lineage.of(row).summary(None) for row in session.exec(missed)]
    return worst_first(found)


def stale(registry: Registry, run: Run) -> list[str]:
    """Lineages that the last two sweeps, or more, have left open. Oldest first."""
    query = select(LineageRow.id).where(
        col(LineageRow.agent_id).in_([agent.id for agent in run.cycle.agents]),
        LineageRow.state == "open",
        LineageRow.open_sweeps >= STALE_AFTER_SWEEPS,
    )
    with registry.read() as session:
        return list(session.exec(query.order_by(*_OLDEST_FIRST)))


def open_by_agent(registry: Registry) -> Counter[str]:
    query = select(LineageRow.agent_id, func.count()).where(LineageRow.state == "open").group_by(LineageRow.agent_id)
    with registry.read() as session:
        return Counter(dict(session.exec(query).all()))


def cited_transcripts(registry: Registry, agent_ids: Collection[str]) -> set[str]:
    """The eval ids that are the evidence of open and accepted lineages."""
    query = select(LineageRow.occurrences).where(
        col(LineageRow.agent_id).in_(agent_ids), col(LineageRow.state).in_(LIVE)
    )
    with registry.read() as session:
        cited = {each["finding"]["location"].get("eval_id") for stored in session.exec(query) for each in stored}
    return cited - {None}
