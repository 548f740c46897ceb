"""What `run` and `evaluators` share. They keep Agent Vigilo's habits: JSON by default, and 1 for any error."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from trustsweep.cli import frame


class VigiloGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta.setdefault("format", "json")
        with frame.explained("`run watch` resumes an unfinished run", code=1):
            return super().invoke(ctx)


def inline_or_file(name: str, what: str) -> Callable[[frame.F], frame.F]:
    """Adds `--NAME` and `--NAME-file`. Read them with `one_of`."""
    inline = click.option(f"--{name}", f"{name}_text", metavar="YAML_OR_JSON", help=f"{what}, inline.")
    file = click.option(
        f"--{name}-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help=f"{what}'s file."
    )
    return lambda command: file(inline(command))


def one_of(name: str, text: str | None, file: Path | None) -> Path | str:
    if (text is None) == (file is None):
        raise click.UsageError(f"Give either --{name}-file or --{name}.")
    return file or text or ""
