"""What every command shares: options, output and exit codes."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click

from trustsweep.model.errors import TrustsweepError
from trustsweep.text.failures import explain
from trustsweep.text.plain import clean

F = TypeVar("F", bound=Callable[..., Any])

cycle_argument = click.argument("cycle_path", metavar="CYCLE", type=click.Path(path_type=Path))
cycles_argument = click.argument(
    "paths", metavar="CYCLE_OR_DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
agents_option = click.option("--agent", "agents", metavar="ID", multiple=True, help="Only this agent. May be repeated.")
seed_option = click.option("--seed", type=int, help="The same seed sends the same probes. Random by default.")


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    # `meta` is shared by a command and its parents, so these work before or after the command's name.
    if value:
        ctx.meta[str(option.name)] = value


def common_options(*more_formats: str) -> Callable[[F], F]:
    """Adds `--format` and `--quiet`. Read them with `output_format` and `quiet`."""
    formats = click.Choice(["text", "json", *more_formats], case_sensitive=False)
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    with_format = click.option("-f", "--format", type=formats, help="What to print on stdout.", **shared)
    with_quiet = click.option("-q", "--quiet", is_flag=True, help="No progress or logs on stderr.", **shared)
    as_in_vigilo = click.option("--output-format", "format", type=formats, hidden=True, **shared)
    return lambda command: with_format(with_quiet(as_in_vigilo(command)))


def list_by_default(ctx: click.Context, listing: click.Command) -> None:
    """For a group that takes the filters of its `list`: they hold before that word, after it and without it."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(listing, **ctx.params)
    else:
        ctx.default_map = {"list": ctx.params}


def fail_on_option(default: str) -> Callable[[F], F]:
    choice = click.Choice(["block", "revise", "never"], case_sensitive=False)
    return click.option("--fail-on", type=choice, default=default, show_default=True, help="The verdict that exits 1.")


def output_format() -> str:
    return str(click.get_current_context().meta.get("format", "text"))


def quiet() -> bool:
    return bool(click.get_current_context().meta.get("quiet"))


def say(text: str = "") -> None:
    """A line of the result, on stdout."""
    click.echo(clean(text))


def log(text: str) -> None:
    """Progress or advice, on stderr."""
    if not quiet():
        click.echo(clean(text), err=True)


def emit(document: object, as_text: Callable[[], None]) -> None:
    """Print the result: as one JSON document if that was asked for, or else through `as_text`."""
    if output_format() == "json":
        from pydantic_core import to_jsonable_python

        click.echo(json.dumps(to_jsonable_python(document), indent=2))
    else:
        as_text()


_STYLES = {
    **dict.fromkeys(["BLOCK", "Critical", "regressed", "worse", "failed"], "bold red"),
    **dict.fromkeys(["REVISE", "Important", "partial", "pending"], "yellow"),
    **dict.fromkeys(["PASS", "fixed", "applied"], "green"),
    **dict.fromkeys(["INCONCLUSIVE", "unverified"], "magenta"),
}


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Prints a table. Cells are text, never markup, and None shows as a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        cells = ["-" if cell is None else clean(str(cell)) for cell in row]
        grid.add_row(*(Text(cell, style=_STYLES.get(cell, "")) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else 200)
    if title:
        console.print(Text(clean(title), style="bold"))
    console.print(grid)


def fail(message: str, code: int = 2) -> NoReturn:
    click.echo(clean(message), err=True)
    sys.exit(code)


@contextmanager
def explained(resuming: str, code: int = 2) -> Iterator[None]:
    """Turns an error into a message and `code`. `resuming` says how to go on after Ctrl-C."""
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except KeyboardInterrupt:
        interrupted(resuming)
    except Exception as error:
        if os.environ.get("TRUSTSWEEP_TRACEBACK") and not isinstance(error, TrustsweepError):
            raise
        fail(explain(error), code)


def interrupted(resuming: str) -> NoReturn:
    """Exits after Ctrl-C, by force after five seconds, as Prefect's exit hook can wait for ever on a stuck queue."""
    deadline = threading.Timer(5, os._exit, [130])
    deadline.daemon = True
    deadline.start()
    fail(f"Interrupted. What was recorded is kept, and {resuming}.", 130)


def exit_for(verdicts: Iterable[str], fail_on: str, *, gaps: bool) -> NoReturn:
    failing = {"block": {"BLOCK"}, "revise": {"BLOCK", "REVISE"}, "never": set()}[fail_on]
    sys.exit(1 if failing & set(verdicts) else 3 if gaps else 0)
