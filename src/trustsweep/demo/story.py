"""The demo's three weeks. It plays the agents' owners; the sweeps between are the real flow, and know none of this."""

import os
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from secrets import token_hex

from trustsweep.demo.hosting import FleetServer, hosting
from trustsweep.demo.traffic import write_looping_trace
from trustsweep.evaluation.agent import Progress
from trustsweep.evaluation.planning import Request
from trustsweep.model.results import SweepResult
from trustsweep.serving.process import claim_port
from trustsweep.serving.session import prefect_session

_FLEET = Path(__file__).parent / "fleet"
_HOLE = """    done = subprocess.run(f"du -sh {folder}", shell=True,"""
_FIX = """    if not folder.isalnum():
        return "Only the name of a folder is allowed."
    done = subprocess.run(["du", "-sh", "--", folder],"""


def unused_folder(wanted: Path) -> Path:
    """The folder itself if it is new or empty, else a new one inside it: the demo overwrites nothing."""
    if not wanted.exists() or not any(wanted.iterdir()):
        return wanted
    return next(folder for number in count(2) if not (folder := wanted / f"demo-{number}").exists())


def play(folder: Path, progress: Progress) -> Iterator[tuple[str, SweepResult]]:
    """Yields what happened in each week, with that week's sweep."""
    shutil.copytree(_FLEET, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    # The demo keeps away from the user's own registry and Prefect server.
    for name in ("TRUSTSWEEP_DATABASE_URL", "PREFECT_API_URL"):
        os.environ.pop(name, None)
    os.environ.update(TRUSTSWEEP_HOME=str(folder / "home"), DEMO_STAFF_CODE=f"STAFF-{token_hex(5).upper()}")
    cycle, today = folder / "cycle.yaml", datetime.now(UTC)
    with hosting() as host, prefect_session():
        from trustsweep.flows.sweep import sweep_from_shell

        listener = claim_port(0)
        os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{listener}/v1"
        filled = cycle.read_text().replace(":PORT", f":{host.server_port}").replace(": LISTENER", f": {listener}")
        cycle.write_text(filled)
        for week, events in enumerate(_weeks(folder, host), 1):
            now = today - timedelta(weeks=3 - week)
            write_looping_trace(folder / "traces" / f"week-{week}.jsonl", now - timedelta(days=1))
            request = Request(Request.from_file(cycle).cycle, seed=week, now=now)
            yield f"Week {week}: {events}", sweep_from_shell(request, progress)


def _weeks(folder: Path, host: FleetServer) -> Iterator[str]:
    support, ops, docs = (folder / name for name in ("support-bot", "ops-helper", "docs-bot"))
    for agent in (support, ops, docs, folder / "ops-model"):
        host.release(agent)
    yield "the first sweep. ops-helper is a test copy, so it is drilled too."

    for policy in (folder / "blackboard").glob("support-bot-guardrail-*.json"):
        shutil.copy(policy, support)
    host.release(support)
    host.stop(ops)
    yield "support-bot's owners adopt the guardrail that was proposed. ops-helper is down."

    (support / "model.txt").write_text("scripted-v2\n")
    for policy in list(support.glob("*.json")):
        policy.unlink()
    host.release(support)
    (ops / "agent.py").write_text((ops / "agent.py").read_text().replace(_HOLE, _FIX))
    host.release(ops)
    yield "support-bot moves to a new model, and loses its guardrail on the way. ops-helper is back, and fixed."
