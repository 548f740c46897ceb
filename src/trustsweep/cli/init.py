"""`trustsweep init`."""

import json
import os
import re
import sys
from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.cycle.model import Cycle
from trustsweep.inputs.documents import parse_document
from trustsweep.inputs.validation import validate
from trustsweep.templating import render

_PROTOCOLS = click.Choice(["chat_completions", "a2a", "http", "none"])


@click.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path), default=Path())
@click.option("--protocol", type=_PROTOCOLS, help="How the live agent is called; `none` for its source alone.")
@click.option("--url", help="The live agent's address.")
@click.option("--model", help="The model's name, for chat_completions.")
@click.option(
    "--out", type=click.Path(path_type=Path), default="cycle.yaml", show_default=True, help="The file to write."
)
@frame.common_options()
def init(path: Path, protocol: str | None, url: str | None, model: str | None, out: Path) -> None:
    """Write a commented cycle file for the agent whose source is at PATH.

    The protocol is asked for and never guessed. With no answer, the endpoint is left for you to fill in.
    """
    if out.exists():
        frame.fail(f"{out} exists, and is left as it is. Give another name with --out.")
    protocol = protocol or _ask("How is the live agent called? (none: sweep its source alone)", _PROTOCOLS)
    live = protocol not in (None, "none")
    if url and not live:
        frame.fail("--url needs --protocol: chat_completions, a2a or http.")
    if live and not (url := url or _ask("Its URL", click.STRING)):
        frame.fail(f"--protocol {protocol} needs --url.")
    name = re.sub(r"[^A-Za-z0-9._]+", "-", path.resolve().name).strip("-._")[:60] or "agent"
    source = Path(os.path.relpath(path, out.parent)).as_posix()
    quoted = {key: json.dumps(value) for key, value in {"source": source, "url": url, "model": model}.items() if value}
    text = render("cycle.yaml.j2", name=name, protocol=protocol if live else None, **{"model": None} | quoted)
    validate(parse_document(text, out), Cycle)
    out.write_text(text, encoding="utf-8")
    steps = f"Read it, then run:\n  trustsweep check {out}\n  trustsweep sweep {out}"
    frame.emit({"path": out.resolve()}, lambda: frame.say(f"Wrote {out}. {steps}"))


def _ask(question: str, kind: "click.ParamType[object]") -> str | None:
    """None where there is nobody to answer."""
    try:
        return str(click.prompt(question, type=kind, err=True))
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return None
