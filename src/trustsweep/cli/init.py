"""`trustsweep init`."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trustsweep.cli import frame
from trustsweep.cycle.agent import is_git_url
from trustsweep.cycle.endpoint import PROTOCOLS
from trustsweep.starter import curl
from trustsweep.text.plain import counted

if TYPE_CHECKING:
    from trustsweep.starter.interview import Interview

_PROTOCOLS = (*PROTOCOLS, "none")
_COMMON_NAMES = {"agent", "agents", "api", "app", "backend", "bot", "main", "server", "src"}
_ONLY_FOR = {
    "url": ("chat_completions", "a2a", "http", "websocket", "mcp"),
    "curl": ("chat_completions", "a2a", "http"),
    "openapi": ("http",),
    "entry": ("python",),
    "python": ("python", "mcp"),
    "command": ("mcp",),
}


@click.command()
@click.argument("path", default=".")
@click.option(
    "--protocol", type=click.Choice(_PROTOCOLS), help="How the live agent is called; `none` for source alone."
)
@click.option("--url", help="The live agent's address.")
@click.option("--model", help="The model's name in requests.")
@click.option("--curl", multiple=True, help="A curl command that sends it a message, after any that opens a session.")
@click.option("--openapi", help="Its OpenAPI document, as a file or a URL.")
@click.option("--entry", help="For python: its function or agent object, as module:attribute.")
@click.option("--python", help="The interpreter that has its packages.")
@click.option("--command", help="For mcp: the command that starts the server.")
@click.option("--api-key-env", help="The variable that holds its bearer token.")
@click.option("--side-effects", type=click.Choice(["live", "sandboxed", "none"]), help="What its tools can change.")
@click.option(
    "--connect/--no-connect", default=True, help="Whether to greet the agent, list an MCP server or clone a git URL."
)
@click.option("--id", "name", help="The agent's id. By default, its folder's name.")
@click.option("--add", is_flag=True, help="Add the agent to the cycle at --out.")
@click.option(
    "--out", type=click.Path(path_type=Path), default="cycle.yaml", show_default=True, help="The file to write."
)
@frame.common_options()
def init(path: str, name: str | None, add: bool, out: Path, **options: Any) -> None:
    """Write a cycle for the agent whose source is at PATH: a folder, a file or a git URL.

    The protocol is asked for and never guessed. The request is drafted from a curl command, an OpenAPI document or the
    route in the source, and the reply's path from one real answer. Each tool that is found gets a proposed rule.
    """
    # These load the parsers and the HTTP client, which `--help` does not need.
    from trustsweep.starter import cycle_file
    from trustsweep.starter.agent import draft_agent
    from trustsweep.starter.interview import InitOptions

    if not (is_git_url(path) or Path(path).exists()):
        frame.fail(f"{path} does not exist. Give the folder that holds the agent's source.")
    if out.exists() and not add:
        frame.fail(f"{out} exists, and is left as it is. Add the agent to it with --add, or give another --out.")
    name = name or _name_for(path)
    if add := out.exists():
        cycle_file.check_is_free(out, name)
    person = _Terminal(
        is_asked=not (options["protocol"] and any(map(options.get, ("url", "curl", "entry", "command"))))
    )
    question = "How is the live agent called? (none: sweep its source alone)"
    options["protocol"] = options["protocol"] or person.ask(question, choices=_PROTOCOLS) or "none"
    for option, protocols in _ONLY_FOR.items():
        if options[option] and options["protocol"] not in protocols:
            frame.fail(f"--{option} needs --protocol {' or '.join(protocols)}.")
    drafted = draft_agent(person, InitOptions(**options), name, path, out)
    source = path if is_git_url(path) else Path(os.path.relpath(Path(path).resolve(), out.resolve().parent)).as_posix()
    agent = cycle_file.agent_section(name, source, drafted.draft.keys, drafted.rules)
    (cycle_file.add_to if add else cycle_file.write_new)(out, agent)
    document = {"path": out.resolve(), "agent": name, "answered": drafted.answered, "notes": drafted.draft.notes}
    frame.emit(document, lambda: _print(f"Added {name} to {out}." if add else f"Wrote {out}.", drafted, out))


def _print(done: str, drafted: "Interview", out: Path) -> None:
    frame.say(f"{done} It proposes a rule for {counted(len(drafted.rules), 'tool')}." if drafted.rules else done)
    for note in dict.fromkeys(drafted.draft.notes):
        frame.say(note)
    shown, connect = shlex.quote(str(out)), " --connect" if drafted.draft.keys else ""
    frame.say(f"Read it, then run:\n  trustsweep check {shown}{connect}\n  trustsweep sweep {shown}")


def _name_for(source: str) -> str:
    """The agent's id, from its folder. Ids must differ across cycles, so a common name gets its parent's before it."""
    place = Path(source.removesuffix(".git")) if is_git_url(source) else Path(source).resolve()
    name = place.stem if place.is_file() else place.name
    if name.lower() in _COMMON_NAMES:
        name = f"{place.parent.name}-{name}"
    return re.sub(r"[^A-Za-z0-9._]+", "-", name)[-60:].strip("-._") or "agent"


class _Terminal:
    """Asks on stderr. Where the options say how to reach the agent, or the input has ended, it takes each default."""

    def __init__(self, *, is_asked: bool) -> None:
        self.is_there = is_asked

    def ask(self, question: str, default: str = "", choices: Sequence[str] = ()) -> str:
        if not self.is_there:
            return default
        kind = click.Choice(choices, case_sensitive=False) if choices else click.STRING
        try:
            # With choices and no default, Enter is no answer.
            preset = None if choices and not default else default
            answer = str(click.prompt(question, preset, type=kind, show_default=bool(default), err=True))
        except click.Abort:
            if sys.stdin.isatty():
                raise
            click.echo(err=True)
            self.is_there = False
            return default
        while curl.is_curl(answer) and curl.is_unfinished(answer) and (line := sys.stdin.readline()):
            answer += "\n" + line.rstrip("\r\n")
        return answer.strip()

    def tell(self, text: str) -> None:
        frame.log(text)
