"""The close beat: stores a run as it stands, and writes its reports."""

import re
from contextlib import suppress
from pathlib import Path

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.results import SweepResult
from trustsweep.registry.database import Registry
from trustsweep.registry.home import home
from trustsweep.registry.runs import Run, load_run, record_outages
from trustsweep.reports import files, gathering, store
from trustsweep.reports.delivery import undelivered
from trustsweep.reports.formats import Rendering
from trustsweep.reports.snapshot import Snapshot
from trustsweep.text.files import write_whole

DRY_RUNS_KEPT = 20


def close(registry: Registry, run: Run, result: SweepResult) -> dict[str, Path]:
    """Stores the run's snapshot and writes its reports, and is safe to repeat. A failure is recorded as an outage."""
    snapshot = gathering.of_sweep(registry, run, result, undelivered(registry, run))
    store.save(registry, snapshot)
    written = files.write(snapshot, run.cycle.reports)
    record_outages(registry, run.id, written.outages)
    if run.dry:
        _keep_dry_run(snapshot, run)
    return written.paths


def stored_pdf(registry: Registry, run_id: str, owner: str | None = None) -> bytes:
    if re.fullmatch(r"run-\w+", run_id) and (kept := _dry_runs() / f"{run_id}.pdf").is_file():
        return kept.read_bytes()
    run = load_run(registry, run_id)
    snapshot = store.snapshot_of(registry, run)
    return _pdf(snapshot.of_owner(owner) if owner else snapshot, run)


def _pdf(snapshot: Snapshot, run: Run) -> bytes:
    return files.rendered(Rendering(snapshot, run.cycle.reports), "pdf", outages=[])


def _dry_runs() -> Path:
    return home() / "dry-runs"


def _keep_dry_run(snapshot: Snapshot, run: Run) -> None:
    """Keeps a dry run's PDF for the link in Prefect's UI, since such a run leaves nothing in the registry."""
    with suppress(OSError, TrustsweepError):  # the run's own reports have met, and named, the same trouble
        write_whole(_dry_runs() / f"{run.id}.pdf", _pdf(snapshot, run))
        newest_first = sorted(_dry_runs().glob("*.pdf"), key=lambda path: -path.stat().st_mtime)
        for path in newest_first[DRY_RUNS_KEPT:]:
            path.unlink()
