"""`trustsweep report`."""

from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.registry.database import open_registry
from trustsweep.reports.closing import write


@click.command()
@click.argument("run_id")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="reports", help="The folder.")
@frame.common_options()
def report(run_id: str, out: Path) -> None:
    """Render a stored run again."""
    with open_registry() as registry:
        paths = write(registry, run_id, out)
    frame.emit(paths, lambda: frame.say("\n".join(map(str, paths.values()))))
