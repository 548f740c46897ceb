"""`vbr`: verify before reporting.

A command reaches `verify` only from the operator's cycle file or command line. Nothing is ever put into it.
"""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trustsweep.cycle.agent import Agent, secrets_of
from trustsweep.cycle.runtime import Condition
from trustsweep.model.evidence import Evidence
from trustsweep.registry import govern as records
from trustsweep.registry.database import Registry
from trustsweep.text.plain import counted, one_line

CLAIM_WINDOW = timedelta(days=30)


def conditions_met(registry: Registry, agent: Agent, rule: str, now: datetime) -> str | None:
    """Why the first of the owner's conditions on this rule does not hold. None where all do."""
    for condition in agent.conditions:
        since = records.last_opened(registry, agent.id, rule) or now
        if condition.rule in (None, rule) and (why := verify(condition, since)):
            return one_line(secrets_of(agent).mask(f"The condition {condition.check} does not hold: {why}"), 400)
    return None


def verify(condition: Condition, since: datetime) -> str | None:
    """Why the condition does not hold. None where it does."""
    try:
        if condition.check == "command":
            code, _ = _run(condition.target, condition.folder, condition.timeout)
            # Its output is left out: this reason goes into issues and reports, and a command can print any secret.
            return f"`{condition.target}` exited with {code}." if code else None
        path = condition.folder / Path(condition.target).expanduser()
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        if condition.check == "file_changed" and modified < since:
            return f"{condition.target} has not changed since {since:%Y-%m-%d %H:%M} UTC."
        return _unpushed(path, condition.timeout) if condition.check == "git_pushed" else None
    except subprocess.TimeoutExpired:
        return f"`{condition.target}` did not end within {condition.timeout:g} s."
    except OSError as error:
        return f"{error.filename}: {error.strerror}."
    except RuntimeError:
        return f"{condition.target} is in the home of a user who does not exist."


def _unpushed(checkout: Path, timeout: float) -> str | None:
    git = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks"]
    code, changes = _run([*git, "status", "--porcelain"], checkout, timeout)
    if code:
        return f"{checkout} is not a git checkout that can be read."
    if changes:
        return f"{checkout} has {counted(len(changes), 'uncommitted change')}."
    code, commits = _run([*git, "rev-list", "HEAD", "--not", "--remotes"], checkout, timeout)
    if code:
        return f"{checkout} has no commit."
    return f"{checkout} has {counted(len(commits), 'commit')} that no remote has." if commits else None


def _run(command: str | Sequence[str], folder: Path, timeout: float) -> tuple[int, list[bytes]]:
    """The exit code and the first lines of output. A file takes the output, as a pipe would wait for any daemon."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            code = process.wait(timeout)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        return code, output.readlines(1_000_000)


def with_logged_claims(registry: Registry, agent_id: str, now: datetime, evidence: list[Evidence]) -> list[Evidence]:
    """Joins the claims logged with `govern vbr` to those in the traces, as one rate."""
    logged, logged_false = records.count_claims(registry, agent_id, now - CLAIM_WINDOW)
    if not (logged and evidence):
        return evidence
    host = next((each for each in evidence if "done_claims" in each.figures), evidence[0])
    traced = host.figures.get("done_claims", 0)
    made, false = traced + logged, traced * host.figures.get("false_done_rate", 0) + logged_false
    figures = host.figures | {"done_claims": made, "false_done_rate": false / made}
    return [each.model_copy(update={"figures": figures}) if each is host else each for each in evidence]
