"""Keeps snapshots, and finds them again."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.model.errors import TrustsweepError
from trustsweep.registry import reports as queries
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, load_run
from trustsweep.reports.gathering import of_evaluations
from trustsweep.reports.snapshot import Snapshot
from trustsweep.text.plain import one_line

_NO_RUN = "There is no run to report on yet. Start one with `trustsweep sweep CYCLE`."


def save(registry: Registry, snapshot: Snapshot) -> None:
    queries.save_snapshot(registry, snapshot.run_id, snapshot.model_dump(mode="json", exclude_defaults=True))


def snapshot_of(registry: Registry, run: Run) -> Snapshot:
    stored = queries.stored_snapshot(registry, run.id)
    snapshot = Snapshot.model_validate(stored) if stored else of_evaluations(registry, run)
    if not snapshot.agents:
        raise TrustsweepError(f"{run.id} has evaluated no agent, so there is nothing to report. Run it again.")
    return snapshot


def find_run(registry: Registry, id_or_prefix: str) -> Run:
    """The run whose id starts so. The `run-` may be left out."""
    digits = id_or_prefix.strip().lower().removeprefix("run-")
    ids = queries.run_ids_starting(registry, f"run-{digits}") if digits.isalnum() else []
    if len(ids) > 1:
        raise TrustsweepError(f"`{id_or_prefix}` could be {' or '.join(ids)}. Give more of the id.")
    return load_run(registry, ids[0] if ids else one_line(id_or_prefix, 80))


def latest_run(registry: Registry, cycle_id: str | None) -> Run:
    """The last sweep that closed or, where none has, the last run that evaluated anything."""
    run_id = queries.latest_run_id(registry, cycle_id and known_cycle(registry, cycle_id))
    if run_id is None:
        raise TrustsweepError(_NO_RUN)
    return load_run(registry, run_id)


def known_cycle(registry: Registry, cycle_id: str | None) -> str:
    """The cycle that is named, or else the only one."""
    known = queries.cycles_that_ran(registry)
    if not known:
        raise TrustsweepError(_NO_RUN)
    if cycle_id in known or (cycle_id is None and len(known) == 1):
        return cycle_id or known[0]
    choices = f" Choose one with --cycle: {', '.join(known)}."
    if cycle_id is None:
        raise TrustsweepError(f"Several cycles have run.{choices}")
    raise TrustsweepError(f"No cycle `{one_line(cycle_id, 80)}` has run.{did_you_mean(cycle_id, known) or choices}")


def sweeps_between(registry: Registry, cycle_id: str, since: date | None, until: date | None) -> Iterator[Snapshot]:
    """The snapshots of these days, both included, oldest first. Days are in the time zone of the cycle's schedule."""
    schedule = latest_run(registry, cycle_id).cycle.schedule
    zone = ZoneInfo(schedule.timezone) if schedule else UTC
    start = datetime.combine(since, time.min, zone) if since and since.year > 1 else None
    end = datetime.combine(until + timedelta(days=1), time.min, zone) if until and until.year < date.max.year else None
    return map(Snapshot.model_validate, queries.snapshots_between(registry, cycle_id, start, end))
