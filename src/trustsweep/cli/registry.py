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
    with open_registry() as source, open_registry(target if "://" in target else _new_file(target)) as destination:
        rows = copy_registry(source, destination)
    frame.emit({"rows": rows}, lambda: frame.say(f"Copied {sum(rows.values()):,} rows of {len(rows)} tables."))


def _new_file(target: str) -> str:
    """The URL of a new SQLite file. One with content is refused, since opening it would create tables in it."""
    path = Path(target).resolve()
    if path.exists() and (path.is_dir() or path.stat().st_size):
        frame.fail(f"{target} is not empty, and is left as it is. Give a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    return f"sqlite:///{path}"
