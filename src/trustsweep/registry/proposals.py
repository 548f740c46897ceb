"""Reads and changes proposals."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import and_, col, func, or_, select

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.lineage import LIVE, Lineage, Observation
from trustsweep.model.proposals import REJECTIONS, DecisionSummary, Outcome, Proposal, ProposalDetail
from trustsweep.model.results import ProposalKind, ProposalSummary
from trustsweep.registry import journal
from trustsweep.registry.database import Registry
from trustsweep.registry.ids import new_id
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.lineages import LineageRow, ObservationRow
from trustsweep.registry.tables.proposals import ProposalRow

UNSETTLED = ~col(ProposalRow.settled)


def in_scope(run: Run) -> ColumnElement[bool]:
    """The proposals that a run may change: its agents', its trackers', and those of agents that left its fleet."""
    agent, own = col(ProposalRow.agent_id), col(ProposalRow.cycle_id) == run.cycle.id
    return or_(
        agent.in_([each.id for each in run.cycle.agents]), own if run.whole_fleet else and_(own, agent.is_(None))
    )


def _where(registry: Registry, *conditions: ColumnElement[bool], **columns: object) -> list[Proposal]:
    """The proposals that meet the conditions, oldest first."""
    query = select(ProposalRow).where(*conditions).filter_by(**columns)
    with registry.read() as session:
        rows = session.exec(query.order_by(col(ProposalRow.created_at), ProposalRow.id))
        return [Proposal.model_validate(row) for row in rows]


def unsettled(registry: Registry, run: Run, **columns: object) -> list[Proposal]:
    return _where(registry, in_scope(run), UNSETTLED, **columns)


def of_lineages(registry: Registry, lineage_ids: Collection[str]) -> list[Proposal]:
    return _where(registry, col(ProposalRow.lineage_id).in_(lineage_ids))


def open_stages(registry: Registry, agent_ids: Collection[str]) -> list[Proposal]:
    return _where(registry, col(ProposalRow.agent_id).in_(agent_ids), kind="stage", outcome="open")


def find_one(registry: Registry, **columns: object) -> Proposal | None:
    return next(iter(_where(registry, **columns)), None)


def find(registry: Registry, prefix: str) -> Proposal:
    """The one proposal whose id starts so, with or without `prop-`."""
    digits = prefix.strip().lower().removeprefix("prop-")
    found = _where(registry, col(ProposalRow.id).startswith(f"prop-{digits}")) if digits.isalnum() else []
    if not found:
        raise TrustsweepError(f"There is no proposal `{prefix}`. `trustsweep proposals list` gives their ids.")
    if len(found) > 1:
        candidates = " or ".join(sorted(each.id for each in found)[:5])
        raise TrustsweepError(f"`{prefix}` could be {candidates}. Give more of the id.")
    return found[0]


def detail(registry: Registry, proposal: Proposal) -> ProposalDetail:
    decisions = [DecisionSummary(at=each.created_at, text=each.text) for each in journal.about(registry, proposal.id)]
    shown = dict(proposal.summary())
    return ProposalDetail(**shown, details=proposal.details, change=proposal.change, decisions=decisions)


def summaries(registry: Registry, run: Run) -> list[ProposalSummary]:
    """The proposals whose fault still stands, and those that this run changed."""
    return _worst_first(_where(registry, in_scope(run), or_(UNSETTLED, col(ProposalRow.changed_in) == run.id)))


def listing(registry: Registry, **columns: str | Collection[str]) -> list[ProposalSummary]:
    """Every proposal that has one of the values that are given for each column. Those that have ended come last."""
    wanted = {name: [values] if isinstance(values, str) else values for name, values in columns.items() if values}
    found = _where(registry, *(col(getattr(ProposalRow, name)).in_(values) for name, values in wanted.items()))
    return sorted(_worst_first(found), key=lambda each: each.state in ("applied", "rejected"))


def _worst_first(proposals: list[Proposal]) -> list[ProposalSummary]:
    def order(each: Proposal) -> tuple[object, ...]:
        return -(each.severity.rank if each.severity else 0), each.created_at, each.agent_id or "", each.title

    return [each.summary() for each in sorted(proposals, key=order)]


def action_rate(registry: Registry, run: Run) -> float | None:
    """(approved + applied) / proposed, over the cycle's proposals that were filed before this run."""
    acted_on = func.count().filter(col(ProposalRow.state).in_(["approved", "applied"]))
    query = select(acted_on, func.count()).where(
        ProposalRow.cycle_id == run.cycle.id, col(ProposalRow.filed_at) <= run.now, ProposalRow.filed_in != run.id
    )
    with registry.read() as session:
        acted, proposed = session.exec(query).one()
    return acted / proposed if proposed else None


def create(registry: Registry, run: Run, kind: ProposalKind, **fields: Any) -> Proposal:
    proposal = Proposal(id=new_id("prop"), cycle_id=run.cycle.id, kind=kind, created_at=run.now, **fields)
    with registry.transaction() as session:
        session.add(ProposalRow(**proposal.model_dump()))
    return proposal


def update(registry: Registry, run: Run | None, proposal: Proposal, **fields: object) -> None:
    """Change a proposal, both in the registry and in place, and work out its state anew."""
    if all(getattr(proposal, name) == value for name, value in fields.items()):
        return
    with registry.transaction() as session:
        # A person may have decided on the command line since the proposal was read.
        row = session.get_one(ProposalRow, proposal.id, with_for_update=True)
        changed = Proposal.model_validate(row).model_copy(update=fields)
        if "decision" not in fields and changed.decision in REJECTIONS and changed.standing == "rejected":
            changed.reason = row.reason
        changed.state = changed.due_state()
        if (changed.state, changed.outcome) != (row.state, row.outcome):
            changed.settled, changed.changed_in = False, run.id if run else None
        row.sqlmodel_update(dict(changed))
    vars(proposal).update(changed)


def set_outcome(registry: Registry, run: Run, proposal: Proposal, outcome: Outcome, reason: str | None) -> None:
    if outcome == proposal.outcome and reason is None:
        return
    # The approval was of a fix that has now been made. A regression needs its own.
    spent = outcome == "fixed" and proposal.decision in ("approved", "closed", "closed_again")
    update(registry, run, proposal, outcome=outcome, reason=reason, **({"decision": None} if spent else {}))


def mark_filed(registry: Registry, run: Run, proposal: Proposal, url: str) -> None:
    first = {} if proposal.filed_at else {"filed_at": run.now, "filed_in": run.id}
    waited = {"reason": None} if first and proposal.outcome == "open" else {}
    update(registry, run, proposal, url=url, **first, **waited)


def lineages_in_play(registry: Registry, run: Run) -> list[Lineage]:
    """The run's live lineages, those with an unsettled proposal, and all that are linked to either. Oldest first."""
    lineage, root = col(LineageRow.id), func.coalesce(LineageRow.linked_to, LineageRow.id)
    live = and_(
        col(LineageRow.agent_id).in_([agent.id for agent in run.cycle.agents]),
        col(LineageRow.state).in_(LIVE),
    )
    proposed = select(ProposalRow.lineage_id).where(in_scope(run), UNSETTLED)
    roots = select(root).where(or_(live, lineage.in_(proposed))).correlate(None)
    query = select(LineageRow).where(or_(lineage.in_(roots), col(LineageRow.linked_to).in_(roots)))
    with registry.read() as session:
        return [Lineage.of(row) for row in session.exec(query.order_by(col(LineageRow.opened_at), lineage))]


def lineages_behind(registry: Registry, proposal: Proposal, states: Collection[str]) -> Sequence[str]:
    """The ids of its own lineage and of those that are linked to it."""
    if proposal.lineage_id is None:
        return []
    shared = or_(LineageRow.id == proposal.lineage_id, LineageRow.linked_to == proposal.lineage_id)
    with registry.read() as session:
        return session.exec(select(LineageRow.id).where(shared, col(LineageRow.state).in_(states))).all()


def observations_in(registry: Registry, run: Run) -> dict[str, Observation]:
    """What the run saw of each lineage, by its id."""
    with registry.read() as session:
        rows = session.exec(select(ObservationRow).filter_by(run_id=run.id))
        return {row.lineage_id: Observation.model_validate(row, from_attributes=True) for row in rows}
