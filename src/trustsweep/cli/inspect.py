"""`trustsweep inspect`."""

import gc
import os
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trustsweep.cli import frame

if TYPE_CHECKING:
    from trustsweep.static.results import Inspection, Scan

_FILE = click.Path(dir_okay=False, path_type=Path)


def _collect_again() -> None:
    gc.freeze()
    gc.enable()


@click.command()
@click.argument("path", default=".")
@click.option(
    "--baseline",
    type=_FILE,
    multiple=True,
    help="Leave out the findings that this file holds. Repeat it for a file that `lineages baseline` exports.",
)
@click.option(
    "--write-baseline", "new_baseline", type=_FILE, help="Record every finding in this file, and accept them."
)
@frame.fail_on_option("block")
@frame.common_options("markdown", "sarif")
def inspect(path: str, baseline: tuple[Path, ...], new_baseline: Path | None, fail_on: str) -> None:
    """Find defects in an agent's source: a folder, a file or a git URL. Nothing in it is run, and nothing is sent."""
    # Modules and syntax trees are all cycles and no garbage. Looking through them would take a third of the time.
    gc.disable()
    click.get_current_context().call_on_close(_collect_again)
    # Pydantic would search every installed package for plugins, which this command has no use for.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from trustsweep.static.scan import scan

    if baseline and new_baseline:
        frame.fail("Give --baseline or --write-baseline, not both.")
    if baseline or new_baseline:
        scanned, baselined = _scanned_against(path, baseline, new_baseline)
    else:
        scanned, baselined = scan(path), 0
    inspection = scanned.inspection(baselined)
    _print(inspection, scanned, path)
    is_first_look = not (baseline or new_baseline or inspection.status == "failed" or Path("cycle.yaml").exists())
    if is_first_look and os.path.isdir(path):  # noqa: PTH112 (it never raises)
        frame.log(f"To test this agent live and follow it over time: trustsweep init {shlex.quote(path)}")
    frame.exit_for([inspection.verdict], fail_on, gaps=inspection.status != "measured")


def _scanned_against(path: str, baselines: Sequence[Path], new_baseline: Path | None) -> "tuple[Scan, int]":
    """The scan without the findings that the baselines hold, and how many those are."""
    from trustsweep.static.findings.baseline import new_since, read_baseline, write_baseline
    from trustsweep.static.results import Reconciled, in_order
    from trustsweep.static.scan import scan

    known = [each for file in baselines for each in read_baseline(file)]
    scanned = scan(path)
    found = scanned.evidence.occurrences
    if new_baseline and scanned.evidence.status != "failed":
        write_baseline(new_baseline, found)
        known = list(read_baseline(new_baseline))
        frame.log(f"Wrote {new_baseline}. Commit it, and give it to later runs with --baseline.")
    new = in_order(new_since(known, found, scanned.evidence.coverage.files, datetime.now(UTC).date()))
    return scanned.reconciled(Reconciled(occurrences=new)), len(found) - len(new)


def _print(inspection: "Inspection", scanned: "Scan", path: str) -> None:
    """Prints the inspection, and imports only the format that was asked for."""
    match frame.output_format():
        case "sarif":
            from trustsweep.static.output import sarif
            from trustsweep.static.reading.checkout import prefix_of

            prefix = prefix_of(Path(path)) if os.path.exists(path) else ""  # noqa: PTH110 (it never raises)
            click.echo(sarif.render(inspection, scanned.evidence.occurrences, prefix))
        case "markdown":
            from trustsweep.static.output import markdown

            frame.say(markdown.render(inspection))
        case _:
            from trustsweep.static.output import terminal

            frame.emit(inspection, lambda: click.echo(terminal.render(inspection)))
