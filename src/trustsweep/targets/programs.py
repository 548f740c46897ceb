"""Starts and stops the programs that a cycle names."""

import asyncio
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from trustsweep.cycle.agent import Agent, variables_named
from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.model import Cycle
from trustsweep.targets.base import Unusable
from trustsweep.targets.response import MAX_REPLY_BYTES

START_SECONDS = 120
"""The least time that a program is given to start, whatever the endpoint's `timeout`."""


def environment_of(endpoint: Endpoint) -> dict[str, str]:
    """The variables of an agent's program: the sweep's, less those of its registry and Prefect, and then its own."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("TRUSTSWEEP_DATABASE", "PREFECT_"))
    }
    secret = {name: os.environ.get(variable, "").strip() for name, variable in endpoint.variables_env.items()}
    return {name: value for name, value in (inherited | endpoint.env | secret).items() if value}


def without_sweep_secrets(cycle: Cycle, agent: Agent) -> Agent:
    """The agent, with the credentials of trackers and mail kept from its program: a probe may make it print them."""
    endpoint = agent.endpoint
    is_started_for_drills = agent.drills and agent.drills.command
    if endpoint is None or (endpoint.url and not is_started_for_drills):
        return agent
    sections = (cycle.tracker, cycle.reports, *(each.tracker for each in cycle.agents))
    withheld = dict.fromkeys(set(variables_named(sections)) - set(agent.contract.secrets_env), "")
    return agent.model_copy(update={"endpoint": endpoint.model_copy(update={"env": withheld | endpoint.env})})


async def start_program(
    command: Sequence[str], folder: Path | None, environment: Mapping[str, str] | None = None, *, key: str
) -> Process:
    """Starts a program with pipes, in a process group of its own. An error names the cycle's `key`."""
    try:
        return await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env=environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=MAX_REPLY_BYTES,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise not_started(error, command, key) from None


def last_line(output: IO[bytes]) -> str:
    """The last line that a program wrote to this file, which usually says why it ended."""
    output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
    return output.read().decode(errors="replace").strip().rpartition("\n")[2]


def not_started(error: Exception, command: Sequence[str], key: str) -> Unusable:
    name, why = getattr(error, "filename", None) or command[0], getattr(error, "strerror", None) or error
    return Unusable("unreachable", f"cannot start the program ({name}: {why}). Check `{key}` and `folder`")


async def stop_program(process: Process, *, grace: float = 2) -> None:
    """Closes its input and gives it `grace` seconds to end. Then ends it, and whatever it started."""
    assert process.stdin is not None
    process.stdin.close()
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), grace)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # `wait` also waits for the pipes, which may be full, or held by a process that left the group.
        for descriptor in (1, 2):
            process._transport.get_pipe_transport(descriptor).close()  # type: ignore[attr-defined]
    await process.wait()
