"""Measures what `trustsweep inspect` costs: against bandit, on a large source, and when nothing has changed.

    python benchmarks/inspect_speed.py SOURCES --bandit PATH [--large SOURCE]

SOURCES is a folder of repositories. Bandit reads only their Python, and is best installed in a venv of its own.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

LARGE_LINES = 500_000
CODE = (".py", ".js", ".jsx", ".ts", ".tsx")


class Run(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: dict


def measure(command, environment=None):
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    if not output:
        sys.exit(f"{command[0]} printed nothing.")
    wall = time.perf_counter() - started
    return Run(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6, json.loads(output))


def inspect(source, home=None):
    """With no home, it is a first scan."""
    command = [Path(sys.executable).with_name("trustsweep"), "inspect", source, "--quiet", "--format", "json"]
    with tempfile.TemporaryDirectory() as empty:
        return measure(command, os.environ | {"TRUSTSWEEP_HOME": home or empty})


def first_and_again(source):
    with tempfile.TemporaryDirectory() as home:
        first, again = inspect(source, home), inspect(source, home)
    assert first.output == again.output
    return first, again


def lines_of(source, suffixes=CODE):
    files = (path for path in source.rglob("*") if path.suffix in suffixes and path.is_file())
    return sum(path.read_bytes().count(b"\n") for path in files)


def against_bandit(repositories, bandit, rounds):
    print(f"{'CPU seconds':<45}{'inspect':>8}{'bandit':>8}{'unchanged':>11}")
    rows = {}
    for each in repositories:
        command = [bandit, "--quiet", "--recursive", "--format", "json", each]
        runs = [(*first_and_again(each), measure(command)) for _ in range(rounds)]
        first, again, theirs = (median(run.cpu for run in column) for column in zip(*runs, strict=True))
        rows[each] = first, theirs
        print(f"{each.name:<45}{first:>8.2f}{theirs:>8.2f}{again:>11.2f}")
    in_python = [each for each in repositories if 2 * lines_of(each, [".py"]) > lines_of(each)]
    for name, chosen in (("All", repositories), ("Those in Python, target 0.5", in_python)):
        ours, theirs = (sum(rows[each][side] for each in chosen) for side in (0, 1))
        print(f"{name:<45}{ours:>8.2f}{theirs:>8.2f}   ratio {ours / theirs:.2f}")


def in_a_sweep(repositories):
    """A sweep's process has started already, and knows the lineages of the last run."""
    from datetime import UTC, datetime

    from trustsweep.lineages.assessment import assess
    from trustsweep.static.scan import scan

    def timed(source, known=()):
        started = time.process_time()
        return scan(str(source), None, known), time.process_time() - started

    first = again = 0
    for is_warm_up, each in [(True, repositories[0]), *((False, each) for each in repositories)]:
        with tempfile.TemporaryDirectory() as os.environ["TRUSTSWEEP_HOME"]:
            scanned, cold = timed(each)
            known = [change.lineage for change in assess("agent", [], [scanned.evidence], datetime.now(UTC))]
            recalled, warm = timed(each, known)
        assert recalled == scanned
        if not is_warm_up:
            first, again = first + cold, again + warm
    print(f"In a sweep, first scans take {first:.2f} s and unchanged ones {again:.2f} s: {again / first:.3f}")


def large(name, source):
    """Cores are CPU time over wall time, so that figure needs an idle machine."""
    first, again = first_and_again(source)
    print(
        f"{name}, {lines_of(source):,} lines: {first.cpu:.1f} s of CPU on {first.cpu / first.wall:.2f} cores, "
        f"{first.megabytes:.0f} MB. Unchanged: {again.cpu:.2f} s, {again.cpu / first.cpu:.3f} of that"
    )


def in_copies(sources):
    """As many as come nearest to 500,000 lines."""
    copies = max(1, round(LARGE_LINES / lines_of(sources)))
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(copies):
            shutil.copytree(sources, f"{folder}/{copy}", symlinks=True, ignore=shutil.ignore_patterns(".git"))
        large("All as one source", Path(folder, "0"))
        large(f"{copies} copies of all", Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--bandit", default="bandit")
    parser.add_argument("--large", type=Path, help="one large source, whose files call each other as copies do not")
    parser.add_argument("--rounds", type=int, default=3, help="each repository's figure is the median of this many")
    options = parser.parse_args()
    repositories = sorted(filter(Path.is_dir, options.sources.iterdir()))
    against_bandit(repositories, options.bandit, options.rounds)
    print("Targets on 500,000 lines: 600 MB, 2 cores, and 0.1 when unchanged")
    in_copies(options.sources)
    if options.large:
        large(options.large.name, options.large)
    in_a_sweep(repositories)
