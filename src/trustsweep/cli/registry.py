"""`trustsweep registry`."""

from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.registry.copying import copy_registry
from trustsweep.registry.database import open_registry


@click.group()
@frame.common_options()
def registry() -> None:
    """Back up or move the registry."""


@registry.command()
@click.argument("target")
@frame.common_options()
def copy(target: str) -> None:
    """Copy the whole registry to TARGET: a new SQLite file, or the URL of an empty PostgreSQL database.

    It is safe while sweeps run, and changes nothing in the registry that it reads.
    """
    url = target if "://" in target else f"sqlite:///{Path(target).resolve()}"
    with open_registry() as source, open_registry(url) as destination:
        rows = copy_registry(source, destination)
    frame.emit({"rows": rows}, lambda: frame.say(f"Copied {sum(rows.values()):,} rows of {len(rows)} tables."))
