"""Starts the test copy that a cycle names, and stops it afterwards."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO

from yarl import URL

from trustsweep.cycle.drills import DrillSettings
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.programs import last_line, not_started

GRACE_SECONDS = 3

# Its input closes when trustsweep ends, even if it is killed.
_WATCHDOG = 'read -r _; kill -s KILL -- "-$0"'


@contextmanager
def started_copy(settings: DrillSettings, url: str, environment: Mapping[str, str], seconds: float) -> Iterator[None]:
    """Enters once `url` takes connections. Raises `NoVerdict` if it never does."""
    assert settings.command, "only a cycle with a command has a copy to start"
    address = URL(url)
    if _takes_connections(address):
        place = f"{address.host}:{address.port}"
        raise NoVerdict("unreachable", f"something already listens at {place}. Stop it, or remove `drills.command`")
    with tempfile.TemporaryFile() as output:
        try:
            copy = subprocess.Popen(
                settings.command,
                cwd=settings.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise not_started(error, settings.command, "drills.command") from None
        with _stopping(copy):
            _wait_until_ready(copy, address, seconds, output)
            yield


@contextmanager
def _stopping(copy: subprocess.Popen[bytes]) -> Iterator[None]:
    """Ends the copy and whatever it started: first by asking, and then through the watchdog."""
    watchdog = ["sh", "-c", _WATCHDOG, str(copy.pid)]
    with copy, subprocess.Popen(watchdog, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True):
        try:
            yield
        finally:
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(copy.pid, signal.SIGTERM)
                copy.wait(GRACE_SECONDS)


def _wait_until_ready(copy: subprocess.Popen[bytes], address: URL, seconds: float, output: IO[bytes]) -> None:
    deadline = time.monotonic() + seconds
    while not _takes_connections(address):
        if copy.poll() is not None:
            reason = f"`drills.command` ended with status {copy.returncode}. {last_line(output)}"
            raise NoVerdict("unreachable", reason.strip())
        if time.monotonic() > deadline:
            reason = f"`drills.command` did not listen at {address.host}:{address.port} within {seconds:g} s"
            raise NoVerdict("timeout", f"{reason}. Check `endpoint.url`")
        time.sleep(0.05)


def _takes_connections(address: URL) -> bool:
    try:
        socket.create_connection((address.host, address.port or 80), timeout=1).close()
    except OSError:
        return False
    return True
