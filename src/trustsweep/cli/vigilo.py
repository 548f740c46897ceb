"""What `run` and `evaluators` share. They keep Agent Vigilo's habits: JSON by default, and 1 for any error."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from trustsweep.cli import frame
from trustsweep.errors import TrustsweepError
from trustsweep.failures import explain


class VigiloGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta.setdefault("format", "json")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            frame.interrupted("`run watch` resumes an unfinished run")
        except Exception as error:
            if os.environ.get("TRUSTSWEEP_TRACEBACK") and not isinstance(error, TrustsweepError):
                raise
            frame.fail(explain(error), 1)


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
