"""Gate runs in the registry. Every change locks the run's row first, so nothing is recorded after its end."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlmodel import Session, col, delete, func, insert, select, update

from trustsweep.model.errors import TrustsweepError
from trustsweep.registry.database import Registry
from trustsweep.registry.tables.gates import ExecutionRow as ExecutionRow
from trustsweep.registry.tables.gates import GateAttemptRow
from trustsweep.registry.tables.gates import GateRunRow as GateRunRow

Json = dict[str, Any]

ENDED = ("completed", "failed", "cancelled")

_UNFINISHED = col(ExecutionRow.completed_at).is_(None)


@dataclass(frozen=True)
class Attempted:
    """The columns of a new attempt, and those that it changes in its execution."""

    attempt: Json
    execution: Json


@dataclass(frozen=True)
class Execution:
    """One case of a run, with every attempt at it."""

    row: ExecutionRow
    attempts: list[GateAttemptRow]

    @property
    def results(self) -> list[Json]:
        return self.attempts[-1].results if self.attempts else []


def add_run(registry: Registry, run: GateRunRow, executions: list[Json]) -> None:
    with registry.transaction() as session:
        session.add(run)
        session.flush()
        session.exec(insert(ExecutionRow), params=executions)


def load_run(registry: Registry, run_id: str) -> GateRunRow:
    with registry.read() as session:
        return _run(session, run_id, lock=False)


def run_with_key(registry: Registry, key: str) -> GateRunRow | None:
    with registry.read() as session:
        return session.exec(select(GateRunRow).where(GateRunRow.run_key == key)).first()


def _run(session: Session, run_id: str, *, lock: bool = True) -> GateRunRow:
    if run := session.get(GateRunRow, run_id, with_for_update=lock or None):
        return run
    raise TrustsweepError(f"There is no gate run `{run_id}`. `run create` prints its `run_id`.")


def mark_dispatched(registry: Registry, run_id: str, now: datetime) -> None:
    with registry.transaction() as session:
        _run(session, run_id).dispatched_at = now


def mark_started(registry: Registry, run_id: str, now: datetime) -> None:
    with registry.transaction() as session:
        if (run := _run(session, run_id)).status == "pending":
            run.status, run.started_at, run.updated_at = "running", now, now


def unfinished_chunks(registry: Registry, run_id: str) -> dict[int, datetime | None]:
    """When each chunk's first retry is due, or None where it has a case that was never tried."""
    chunk = col(ExecutionRow.chunk)
    query = select(chunk, func.min(ExecutionRow.attempt_count), func.min(ExecutionRow.retry_after))
    with registry.read() as session:
        rows = session.exec(query.where(ExecutionRow.run_id == run_id, _UNFINISHED).group_by(chunk).order_by(chunk))
        return {number: retry_after if attempts else None for number, attempts, retry_after in rows}


def unfinished_executions(registry: Registry, run_id: str, chunk: int) -> Sequence[ExecutionRow]:
    query = select(ExecutionRow).where(ExecutionRow.run_id == run_id, ExecutionRow.chunk == chunk, _UNFINISHED)
    with registry.read() as session:
        return session.exec(query.order_by(col(ExecutionRow.ordinal))).all()


def record(registry: Registry, run_id: str, batch: Sequence[Attempted], now: datetime) -> bool:
    """Records a batch of results. Returns False, and records nothing, where the run has ended."""
    if not batch:
        return load_run(registry, run_id).status not in ENDED
    ids = [each.execution["id"] for each in batch]
    query = select(ExecutionRow.id, ExecutionRow.attempt_count).where(col(ExecutionRow.id).in_(ids), _UNFINISHED)
    with registry.transaction() as session:
        if (run := _run(session, run_id)).status in ENDED:
            return False
        # A worker that lost its connection has lost its lock too, and another may have taken over its chunk.
        counts = dict(session.exec(query).all())
        if fresh := [each for each in batch if counts.get(each.execution["id"]) == each.attempt["attempt_no"] - 1]:
            session.exec(insert(GateAttemptRow), params=[each.attempt for each in fresh])
            session.exec(update(ExecutionRow), params=[each.execution for each in fresh])
        run.updated_at = now
    return True


def complete(registry: Registry, run_id: str, now: datetime) -> None:
    """Decides the gate, once every execution has ended. One case that did not pass fails it."""
    query = select(ExecutionRow.overall_status).where(ExecutionRow.run_id == run_id).distinct()
    with registry.transaction() as session:
        if (run := _run(session, run_id)).status not in ENDED:
            run.gate_status = "pass" if set(session.exec(query)) == {"passed"} else "fail"
            run.status, run.completed_at, run.updated_at = "completed", now, now


def end_early(
    registry: Registry, run_id: str, status: str, reason: str, now: datetime, redact: Callable[[Json], Json]
) -> int | None:
    """Cancels what is unfinished, and keeps its cases redacted. Returns how many, or None where the run had ended."""
    with registry.transaction() as session:
        if (run := _run(session, run_id)).status in ENDED:
            return None
        run.status, run.gate_status, run.error_message = status, "fail", reason
        run.completed_at = run.updated_at = now
        rows = session.exec(select(ExecutionRow).where(ExecutionRow.run_id == run_id, _UNFINISHED)).all()
        for row in rows:
            row.status, row.completed_at, row.retry_after = "cancelled", now, None
            row.payload = redact(row.payload)
        return len(rows)


def prune(registry: Registry, agent_ids: Collection[str], before: datetime, keep_eval_ids: Collection[str]) -> None:
    """Deletes the cases of these agents' older sweeps, but for those that a lineage cites. Release runs are kept."""
    runs = select(GateRunRow.id).where(col(GateRunRow.agent_id).in_(agent_ids), GateRunRow.created_at < before)
    old = (col(ExecutionRow.run_id).in_(runs), col(ExecutionRow.id).not_in(keep_eval_ids))
    cited = select(ExecutionRow.id).where(ExecutionRow.run_id == GateRunRow.id).exists()
    with registry.transaction() as session:
        attempts = col(GateAttemptRow.execution_id).in_(select(ExecutionRow.id).where(*old))
        session.exec(delete(GateAttemptRow).where(attempts))
        session.exec(delete(ExecutionRow).where(*old))
        session.exec(delete(GateRunRow).where(col(GateRunRow.id).in_(runs.correlate(None)), ~cited))


def totals(registry: Registry, run_id: str) -> Json:
    """Counts and scores over a run's executions."""
    score = col(ExecutionRow.aggregate_score)
    outcome = col(ExecutionRow.overall_status)
    measures: dict[str, Any] = {
        "all": func.count(),
        "ended": func.count(col(ExecutionRow.completed_at)),
        "aggregates": func.count(outcome),
        **{name: func.count().filter(outcome == name) for name in ("passed", "failed", "error", "skipped")},
        "average": func.avg(score),
        "min": func.min(score),
        "max": func.max(score),
        "results": func.sum(ExecutionRow.evaluator_result_count),
        "blocking": func.sum(ExecutionRow.blocking_failure_count),
        "chunks": func.count(col(ExecutionRow.chunk).distinct()).filter(col(ExecutionRow.status) == "cancelled"),
    }
    with registry.read() as session:
        query = select(*measures.values()).where(ExecutionRow.run_id == run_id)
        return dict(zip(measures, session.exec(query).one(), strict=True))


def executions(registry: Registry, run_id: str, batch_size: int = 250) -> Iterator[Execution]:
    """The run's executions in the dataset's order, with one batch in memory at a time."""
    query = select(ExecutionRow).where(ExecutionRow.run_id == run_id).order_by(col(ExecutionRow.ordinal))
    after = -1
    while True:
        with registry.read() as session:
            rows = session.exec(query.where(ExecutionRow.ordinal > after).limit(batch_size))
            batch = _with_attempts(session, list(rows))
        if not batch:
            return
        yield from batch
        after = batch[-1].row.ordinal


def execution_with_id(registry: Registry, execution_id: str) -> Execution | None:
    with registry.read() as session:
        row = session.get(ExecutionRow, execution_id)
        return _with_attempts(session, [row])[0] if row else None


def _with_attempts(session: Session, rows: list[ExecutionRow]) -> list[Execution]:
    found = {row.id: Execution(row, []) for row in rows}
    query = select(GateAttemptRow).where(col(GateAttemptRow.execution_id).in_(found))
    for attempt in session.exec(query.order_by(col(GateAttemptRow.attempt_no))):
        found[attempt.execution_id].attempts.append(attempt)
    return list(found.values())
