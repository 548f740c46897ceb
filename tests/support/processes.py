"""The product's own programs, run as a user runs them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

PROGRAMS = Path(sys.executable).parent


def wait_for(condition, seconds=180):
    """Returns the condition's first true value. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Still waiting at line {condition.__code__.co_firstlineno}.")
        time.sleep(0.2)
    return value


def trustsweep(*arguments, **options):
    return subprocess.run([PROGRAMS / "trustsweep", *map(str, arguments)], capture_output=True, text=True, **options)


@contextmanager
def running(*command, log, echo=True, **variables):
    """A process group of its own, which is killed at the end. Its output goes to the file `log`."""
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"} | variables
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,
            # A shell's background job ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        kill(process)
        if echo:
            print(log.read_text())  # pytest shows it when the test fails


def kill(process):
    """As a power cut would, with all that it started."""
    for pid in [process.pid, *descendants(process)]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


def descendants(process):
    return family_of(process.pid)[1:] if process.poll() is None else []


def family_of(*pids):
    """These processes, and then all that they started."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    parents = dict(map(int, line.split()) for line in listing.splitlines())
    family = list(pids)
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family
