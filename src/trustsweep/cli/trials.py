"""What `protect` and `adapt` share."""

import shlex
import sys
from pathlib import Path
from typing import NoReturn

import click

from trustsweep.cli import frame
from trustsweep.cli.progress import showing_progress
from trustsweep.evaluation.planning import Request
from trustsweep.proposals.trials.agent_trials import Kind
from trustsweep.proposals.trials.on_demand import Trials, try_now
from trustsweep.registry.database import open_registry
from trustsweep.remedies.prompt_file import ON_THE_SERVER
from trustsweep.text.plain import counted

agent_option = click.option("--agent", metavar="ID", required=True, help="The agent whose open lineages are tried.")

_NOUNS = {"guardrail": "a guardrail policy", "prompt_patch": "a prompt patch"}


def run_trials(cycle_path: Path, agent: str, kind: Kind) -> NoReturn:
    request = Request.from_file(cycle_path, agents=[agent])
    with open_registry() as registry, showing_progress() as progress:
        trials = try_now(registry, request, kind, progress, frame.log)
    frame.emit(trials, lambda: _print(trials, kind))
    sys.exit(3 if trials.untried or trials.unreachable else 0)


def _adoption(kind: Kind, file: Path, change: str) -> str:
    if kind == "guardrail":
        return f"  To adopt it, copy the guard with `trustsweep guard FOLDER`, and use Guard.load({str(file)!r})"
    added = (line[1:] for line in change.partition("\n@@")[2].splitlines() if line.startswith("+"))
    if f"b/{ON_THE_SERVER}" in change.partition("\n@@")[0]:
        return f"  It adds:{' '.join(added)}\n  To adopt it, make that change in the prompt on the agent's server."
    return f"  It adds:{' '.join(added)}\n  To adopt it, in the prompt's repository: git apply {shlex.quote(str(file))}"


def _print(trials: Trials, kind: Kind) -> None:
    for each in trials.proposals:
        frame.say(f"{each.state.capitalize() if each.change else 'Not offered'}: {each.title} ({each.id})")
        frame.say(f"  For {each.lineage}: {each.cause}")
        if each.trial:
            frame.say(f"  Trial ({each.trial.label}): {each.trial.summary}")
        if each.url and each.url.startswith("http"):
            frame.say(f"  {each.url}")
        if each.file:
            frame.say(_adoption(kind, each.file, each.change or ""))
        frame.say()
    for missed in trials.untried:
        frame.say(f"Not tried for {missed.lineage}: {missed.title}\n  {missed.reason}\n")
    for outage in trials.unreachable:
        frame.say(f"{outage.system}: {outage.reason}")
    if trials.proposals:
        frame.say(f"Nothing was applied. The trials sent {counted(trials.spend.requests, 'request')}.")
    elif not (trials.untried or trials.unreachable):
        frame.say(f"{trials.agent} has no open lineage that {_NOUNS[kind]} could mend.")
