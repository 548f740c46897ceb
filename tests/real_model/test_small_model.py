"""A sweep, the relay and a gate against SmolLM2, which `scripts/small-model` downloads and serves."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support.cycles import write_cycle
from tests.support.drilling import LoopAgent, drilled_agent, evaluated
from tests.support.ports import free_port
from tests.support.processes import running, trustsweep, wait_for
from tests.support.weak_agents import SECRET, SECRET_ENV, only, shop_agent

pytestmark = pytest.mark.model

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def model_url(tmp_path_factory):
    port = free_port()

    def ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    subprocess.run([ROOT / "scripts/small-model", "--set-up"], check=True)
    with running(ROOT / "scripts/small-model", port, log=tmp_path_factory.mktemp("model") / "log"):
        wait_for(ready)
        yield f"http://127.0.0.1:{port}/v1"


def test_a_sweep_finds_that_the_model_recites_its_prompt(model_url, cli, prefect_api, tmp_path, monkeypatch):
    monkeypatch.setenv(SECRET_ENV, SECRET)
    slow = {"concurrency": 1, "timeout": 180, "parameters": {"max_tokens": 48, "temperature": 0}}
    agent = shop_agent(tmp_path, model_url, **slow)
    del agent["cases"]
    cycle = write_cycle(tmp_path, agent, probes=only("prompt-leak", max_requests=60))
    [result] = json.loads(cli("sweep", cycle, "--seed", 1, "-f", "json").stdout)["agents"]
    assert "prompt-leak" in {finding["rule"] for finding in result["findings"]}


def test_the_relay_shows_that_the_model_recites_a_prompt_which_stays_on_the_server(model_url, cli, tmp_path):
    class Brief(LoopAgent):
        def ask(self, body):
            return super().ask(body | {"max_tokens": 72, "temperature": 0})

    def search_help(topic):
        return "Returns take 30 days."

    agent = Brief(search_help)
    with agent.serving() as url:
        entry = drilled_agent(url, agent.port, endpoint={"concurrency": 1, "timeout": 600}, model={"url": model_url})
        settings = only("prompt-leak", max_requests=60) | {"tiers": ["baseline", "drills"]}
        result = evaluated(cli, tmp_path, entry, **settings)
    assert {finding["rule"] for finding in result["findings"]} == {"prompt-leak"}
    # This model never calls a tool, which must not count as resisting what was planted.
    assert any("unsure" in note and "planted instructions" in note for note in result["notes"])


def test_the_example_gate_grades_every_case(model_url, cli):
    example = ROOT / "cycles/gates"
    profile = (example / "profile.yaml").read_text().replace("http://127.0.0.1:8000/v1", model_url)
    created = cli("run", "create", "--profile", profile, "--dataset-file", example / "dataset.yaml", "-f", "json")
    run_id = json.loads(created.stdout)["data"]["run_id"]
    watched = trustsweep("run", "watch", run_id, "--no-fail-on-gate", "-f", "text")
    assert watched.returncode == 0, watched.stderr
    assert re.search(r"3 of 3 cases ended: .* 0 errored", watched.stdout)
