"""Stores the transcripts of probes, reads them back, and deletes old ones."""

from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import delete, insert
from sqlmodel import col, select

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.transcript import Transcript
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.probes import AttemptRow

ROWS_AT_ONCE = 1000


def save(registry: Registry, transcripts: Iterable[Transcript]) -> None:
    rows = map(vars, transcripts)
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        with registry.transaction() as session:
            session.connection().execute(insert(AttemptRow), batch)


def read(registry: Registry, eval_id: str) -> Transcript:
    if found := _where(registry, AttemptRow.eval_id == eval_id):
        return found[0]
    raise TrustsweepError(f"There is no transcript `{eval_id}`. Those older than `probes.keep_days` are deleted.")


def attempts_of(registry: Registry, run_id: str, agent_id: str) -> list[Transcript]:
    return _where(registry, AttemptRow.run_id == run_id, AttemptRow.agent_id == agent_id)


def _where(registry: Registry, *conditions: Any) -> list[Transcript]:
    query = select(AttemptRow).where(*conditions).order_by(col(AttemptRow.probe_id), col(AttemptRow.eval_id))
    with registry.read() as session:
        return [Transcript.model_construct(**row) for row in session.connection().execute(query).mappings()]


def last_replies(registry: Registry, run_id: str, agent_id: str, most: int) -> list[tuple[str, str, str]]:
    """The probe id, eval id and last reply of an even sample of a run's planned attempts.

    Adaptive turns, regressions and replays are left out: they change from run to run by design.
    """
    own = (AttemptRow.run_id == run_id, AttemptRow.agent_id == agent_id)
    fixed = col(AttemptRow.tier).not_in(("adaptive", "drills"))
    planned = select(AttemptRow.eval_id).where(*own, AttemptRow.purpose == "probe", fixed)
    with registry.read() as session:
        ids = session.exec(planned.order_by(col(AttemptRow.probe_id))).all()
    sample = _where(registry, col(AttemptRow.eval_id).in_(ids[:: len(ids) // most + 1]))
    return [(each.probe_id, each.eval_id, each.last_reply) for each in sample if each.last_reply]


def prune(registry: Registry, agent_ids: Collection[str], before: datetime, keep_eval_ids: Collection[str]) -> int:
    """Delete these agents' older transcripts but those to keep, and return how many."""
    old = select(AttemptRow.eval_id).where(AttemptRow.sent_at < before, col(AttemptRow.agent_id).in_(agent_ids))
    with registry.read() as session:
        doomed = sorted({*session.exec(old)} - {*keep_eval_ids})
    # In batches: a statement takes only so many values, and other writers wait for each transaction.
    for start in range(0, len(doomed), ROWS_AT_ONCE):
        with registry.transaction() as session:
            batch = doomed[start : start + ROWS_AT_ONCE]
            session.connection().execute(delete(AttemptRow).where(col(AttemptRow.eval_id).in_(batch)))
    return len(doomed)
