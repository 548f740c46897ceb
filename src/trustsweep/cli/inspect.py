"""`trustsweep inspect`."""

import gc
import os
import shlex
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click

from trustsweep.cli import frame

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
    from trustsweep.static.baseline import new_since, read_baseline, write_baseline
    from trustsweep.static.checkout import prefix_of
    from trustsweep.static.findings import in_order
    from trustsweep.static.output import markdown, sarif, terminal
    from trustsweep.static.scan import scan

    if baseline and new_baseline:
        frame.fail("Give --baseline or --write-baseline, not both.")
    known = [each for file in baseline for each in read_baseline(file)] if baseline else None
    if new_baseline and new_baseline.exists() and new_baseline.stat().st_size:
        read_baseline(new_baseline)  # refuses to overwrite a file that is something else
    scanned = scan(path)
    found = scanned.evidence.occurrences
    if new_baseline and scanned.evidence.status != "failed":
        write_baseline(new_baseline, found)
        known = list(read_baseline(new_baseline))
        frame.log(f"Wrote {new_baseline}. Commit it, and give it to later runs with --baseline.")
    files, today = scanned.evidence.coverage.files, datetime.now(UTC).date()
    new = found if known is None else in_order(new_since(known, found, files, today))
    evidence = scanned.evidence.model_copy(update={"occurrences": new})
    inspection = replace(scanned, evidence=evidence).inspection(baselined=len(found) - len(new))
    is_local = Path(path).exists() if len(path) < 255 else False
    match frame.output_format():
        case "sarif":
            click.echo(sarif.render(inspection, new, prefix_of(Path(path)) if is_local else ""))
        case "markdown":
            frame.say(markdown.render(inspection))
        case _:
            frame.emit(inspection, lambda: click.echo(terminal.render(inspection)))
    if (
        known is None
        and inspection.status != "failed"
        and is_local
        and Path(path).is_dir()
        and not Path("cycle.yaml").exists()
    ):
        frame.log(f"To test this agent live and follow it over time: trustsweep init {shlex.quote(path)}")
    frame.exit_for([inspection.verdict], fail_on, gaps=inspection.status != "measured")
