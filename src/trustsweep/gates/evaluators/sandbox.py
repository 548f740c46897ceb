"""Calls components in child processes, with limits on fuel, memory and time."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from trustsweep.gates.evaluators.contract import EvaluatorError, EvaluatorInput, EvaluatorOutput
from trustsweep.gates.evaluators.wire import from_wire, json_text, to_wire
from trustsweep.model.errors import TrustsweepError

HOSTS = min(4, os.cpu_count() or 1)
MAX_OUTPUT_BYTES = 8 * 1024 * 1024


class SandboxLimits(NamedTuple):
    """The most that one call may use."""

    fuel: int
    memory_bytes: int
    seconds: float


def limits_from_environment() -> SandboxLimits:
    def setting(name: str, default: int) -> int:
        text = os.environ.get(f"TRUSTSWEEP_WASM_{name}", "").strip() or str(default)
        if not (text.isdecimal() and 0 < int(text) < 10**12):
            raise TrustsweepError(f"TRUSTSWEEP_WASM_{name} must be a whole number above 0, such as {default}.")
        return int(text)

    return SandboxLimits(
        setting("FUEL", 50_000_000), setting("MAX_MEMORY_BYTES", 64 * 1024**2), setting("TIMEOUT_MS", 5000) / 1000
    )


class Misfit(EvaluatorError):
    """The component does not keep to the contract, whatever its input."""


class Sandbox:
    """Runs components in child processes, each one call at a time, so a crash costs one call. Use as `async with`."""

    def __init__(self, limits: SandboxLimits, log: Callable[[str], object] = str) -> None:
        self._limits, self._log = limits, log
        self._slots = asyncio.Semaphore(HOSTS)
        self._idle: list[Process] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*map(_stop, self._idle))

    async def call(self, component: Path, given: EvaluatorInput) -> EvaluatorOutput:
        """Runs the component on one input. Raises `EvaluatorError`."""
        async with self._slots:
            host = self._idle.pop() if self._idle else await self._start()
            try:
                answer = await self._ask(host, json_text([component, to_wire(given)]))
            except BaseException:
                await _stop(host)
                raise
            self._idle.append(host)
        for line in answer.get("logs", ()):
            self._log(line)
        if "error" in answer:
            raise EvaluatorError(answer["error"])
        try:
            return from_wire(answer["output"])
        except (LookupError, TypeError, ValueError):
            raise Misfit(answer.get("misfit", "its output has another shape than the contract's")) from None

    async def _start(self) -> Process:
        # Should a guest ever break out, it finds no key in its host's environment.
        environment = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_", "SYS"))}
        command = [sys.executable, "-P", "-m", f"{__package__}.host", json.dumps(self._limits)]
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, limit=MAX_OUTPUT_BYTES
        )

    async def _ask(self, host: Process, request: str) -> dict[str, Any]:
        assert host.stdin and host.stdout
        host.stdin.write(f"{request}\n".encode())
        started = False
        try:
            while (line := await host.stdout.readline()) == b"\n":
                started = True
        except ValueError:
            raise EvaluatorError(f"its output is larger than the limit of {MAX_OUTPUT_BYTES // 1024**2} MB") from None
        if line.endswith(b"\n"):
            return dict(json.loads(line))
        # The host ends itself, with status 1, when a call runs out of time.
        if await host.wait() == 1 and started:
            raise EvaluatorError(f"it ran longer than {self._limits.seconds:g} s (TRUSTSWEEP_WASM_TIMEOUT_MS)")
        raise EvaluatorError(f"the process that ran it ended with status {host.returncode}")


async def _stop(host: Process) -> None:
    with suppress(ProcessLookupError):
        host.kill()
    await host.communicate()
