import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.agents import Raw, serve_http
from tests.support.gates import BRIEF, binding, dataset, group, profile, publish_brief, write_gate
from trustsweep.registry import gates as store
from trustsweep.registry.database import open_registry

PROGRAMS = Path(sys.executable).parent


def trustsweep(*arguments):
    return subprocess.check_output([PROGRAMS / "trustsweep", *arguments], text=True)


@contextmanager
def worker(name, folder):
    """As on a machine of its own: it has another home, and its own value for the profile's variable."""
    own = {"TRUSTSWEEP_HOME": str(folder / name), "WORKER": name, "PREFECT_WORKER_QUERY_SECONDS": "1"}
    command = [PROGRAMS / "prefect", "worker", "start", "--pool", "gates", "--limit", "1", "--install-policy", "never"]
    with subprocess.Popen(command, env=os.environ | own, cwd=folder, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.heavy
def test_two_workers_that_share_only_postgresql_split_a_run(postgres_url, prefect_api, tmp_path, monkeypatch):
    requests, both_have_called = [], threading.Event()

    def respond(_):
        if len({each.headers["X-Worker"] for each in requests}) == 2:
            both_have_called.set()
        both_have_called.wait(200)  # so that the first to start cannot finish alone
        return Raw(body="Hello")

    monkeypatch.setenv("TRUSTSWEEP_DATABASE_URL", postgres_url)
    (cycle := tmp_path / "weekly.yaml").write_text("id: gated\nagents: [{id: bot, source: .}]")
    with (
        open_registry() as registry,
        serve_http(respond, requests=requests) as url,
        ExitStack() as stack,
    ):
        publish_brief(registry)
        trustsweep("deploy", cycle, "--pool", "gates")
        gate = profile(url, group(binding(BRIEF)), headers={"X-Worker": "${WORKER}"}, request_timeout_secs=300)
        profile_file, dataset_file = write_gate(tmp_path, gate, dataset(*["Hi"] * 400))
        run_id = trustsweep(
            "run", "create", "--profile-file", profile_file, "--dataset-file", dataset_file, "-f", "text"
        ).strip()
        profile_file.unlink()
        for name in ("first", "second"):
            stack.enter_context(worker(name, tmp_path))
        # The watch lacks the variable, so it only looks on.
        watched = trustsweep("run", "watch", run_id, "--interval-seconds", "1", "--timeout-seconds", "300")
        workers = {attempt.worker_id for each in store.executions(registry, run_id) for attempt in each.attempts}
    assert json.loads(watched.splitlines()[-1])["data"]["passed_execution_count"] == len(requests) == 400
    assert len(workers) == 2
