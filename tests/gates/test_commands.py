import json
import subprocess
import sys
from pathlib import Path
from uuid import UUID
from xml.etree import ElementTree

import pytest

from tests.support.agents import HANG, serve_agent, serve_http
from tests.support.gates import dataset, profile, serve_echo, stored_bytes, write_gate
from tests.support.prefect_server import without_prefect_settings
from trustsweep.cli import run as command
from trustsweep.gates.execution import execute
from trustsweep.gates.watching import driver_lock
from trustsweep.registry.home import home
from trustsweep.registry.locks import lock

EXAMPLE = Path(__file__).parents[2] / "cycles" / "gates"


@pytest.fixture(autouse=True)
def _without_prefect(monkeypatch, registry):
    """Its server takes seconds to start, so one test alone, in a process of its own, goes through it."""
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setattr(
        command,
        "_drive",
        lambda run_id, stopping=bool, http=None: execute(registry, run_id, stopping=stopping, http=http),
    )


@pytest.fixture
def create(cli, tmp_path):
    def created(profile, dataset):
        profile_file, dataset_file = write_gate(tmp_path, profile, dataset)
        return json.loads(cli("run", "create", "--profile-file", profile_file, "--dataset-file", dataset_file).stdout)[
            "data"
        ]["run_id"]

    return created


@pytest.fixture
def failed_run(cli, create):
    with serve_echo() as url:
        run_id = create(profile(url), dataset("ok", "<b>no</b> ]]> \x1b é"))
        assert cli("run", "watch", run_id, "--no-fail-on-gate").exit_code == 0
    return run_id


@pytest.mark.parametrize("name", ["test", "validate"])
def test_validating_counts_the_work_and_prints_no_header_value(cli, name):
    secretive = profile(headers={"X-Key": "swordfish"}) | {"owner": "me"}
    result = cli("run", name, "--profile", json.dumps(secretive), "--dataset", json.dumps(dataset("a", "b")))
    assert json.loads(result.stdout)["meta"]["executability"] == {
        "expected_execution_count": 2,
        "expected_evaluator_execution_count": 2,
        "unique_evaluator_ref_count": 1,
        "runnable_evaluator_ref_count": 1,
    }
    assert "swordfish" not in result.output
    assert "owner: is not a known key, and is ignored" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["create", "--profile", "{}", "--dataset", "{}"], 1, "profile_id: is required"),
        (["create", "--profile", json.dumps(profile()), "--dataset", "cases: []"], 1, "has no cases"),
        (["create", "--dataset", "{}"], 2, "either --profile-file or --profile"),
        (["watch", "nothing", "--interval-seconds", "0"], 2, "range"),
        *[
            ([name, "nothing"], 1, "There is no gate run")
            for name in ("watch", "status", "results", "export", "cancel")
        ],
    ],
)
def test_a_command_error_exits_1_and_bad_usage_2(cli, arguments, code, words):
    result = cli("run", *arguments)
    assert (result.exit_code, result.stdout, words in result.stderr) == (code, "", True)


def test_a_new_run_waits_for_a_watch(cli, create):
    requests = []
    with serve_echo(requests=requests) as url:
        run_id = create(profile(url), dataset("ok"))
        waiting = cli("run", "status", run_id)
        assert (json.loads(waiting.stdout)["data"]["status"], requests) == ("pending", [])
        assert "Nothing is working on this run" in waiting.stderr
        watched = cli("run", "watch", run_id)
    first, *_, last = map(json.loads, watched.stdout.splitlines())
    assert (UUID(run_id).version, watched.exit_code) == (7, 0)
    assert (first["meta"], last["meta"]) == (
        {"terminal": False, "gate_passed": False},
        {"terminal": True, "gate_passed": True},
    )
    assert last == json.loads(cli("run", "status", run_id).stdout)


def test_only_watch_turns_a_failed_gate_into_an_exit_code(cli, failed_run):
    watched = cli("run", "watch", failed_run)
    assert (watched.exit_code, "case-1: failed" in watched.stderr) == (1, True)
    result = cli("run", "results", failed_run)
    assert result.exit_code == 0
    assert json.loads(result.stdout)["data"]["results"]["status_counts"] == {
        "passed": 1,
        "failed": 1,
        "error": 0,
        "skipped": 0,
    }


def test_each_export_has_every_case(cli, failed_run):
    executions = json.loads(cli("run", "export", failed_run, "--batch-size", 1).stdout)["data"]["executions"]
    assert [each["aggregate"]["dimension_scores"] for each in executions] == [{"quality": 1}, {"quality": 0}]
    assert executions[1]["attempts"][0]["evaluator_results"][0]["evidence"] == {"missing": ["ok"]}

    lines = map(json.loads, cli("run", "export", failed_run, "--format", "jsonl").stdout.splitlines())
    per_case = ["execution", "execution_aggregate", "execution_attempt", "evaluator_result"]
    assert [line["type"] for line in lines] == ["run", "results_summary", *per_case * 2]

    suites = ElementTree.fromstring(cli("run", "export", failed_run, "--format", "junit").stdout)
    assert suites.attrib == {"tests": "2", "failures": "1", "errors": "0"}
    assert "Reply: <b>no</b> ]]> \ufffd é" in suites.find("*/testcase[@name='case-1']/failure").text

    assert cli("run", "export", executions[1]["execution"]["id"], "-f", "text").stdout.startswith("case-1: failed")


def test_a_cancelled_run_never_looks_green(cli, create):
    run_id = create(profile(), dataset("ok"))
    metas = [json.loads(cli("run", "cancel", run_id).stdout)["meta"] for _ in range(2)]
    assert [(each["cancelled"], each["already_cancelled"]) for each in metas] == [(True, False), (False, True)]
    assert cli("run", "watch", run_id, "--no-fail-on-gate").exit_code == 1
    assert 'errors="1"' in cli("run", "export", run_id, "-f", "junit").stdout


def test_a_watch_that_times_out_leaves_the_run_to_be_resumed(cli, create):
    with serve_http(lambda _: HANG) as url:
        run_id = create(profile(url), dataset("ok"))
        result = cli("run", "watch", run_id, "--timeout-seconds", 1)
    assert (result.exit_code, "Timed out" in result.stderr) == (1, True)
    assert not json.loads(cli("run", "status", run_id).stdout)["meta"]["terminal"]


def test_a_second_watch_only_looks_on_until_the_first_is_gone(cli, create, registry):
    requests = []
    with serve_echo(requests=requests) as url:
        run_id = create(profile(url), dataset("ok"))
        with lock(registry, driver_lock(run_id)):
            assert (cli("run", "watch", run_id, "--timeout-seconds", 1).exit_code, requests) == (1, [])
        assert cli("run", "watch", run_id).exit_code == 0


def test_a_watch_that_lacks_a_key_says_which(cli, create):
    result = cli("run", "watch", create(profile(headers={"X-Key": "${AGENT_KEY}"}), dataset("ok")))
    assert (result.exit_code, "AGENT_KEY is not set" in result.stderr) == (1, True)


def test_an_inline_profile_with_a_header_value_is_run_by_create(cli, registry):
    requests = []
    with serve_echo(requests=requests) as url:
        inline = json.dumps(profile(url, headers={"X-Key": "swordfish"}))
        created = cli("run", "create", "--profile", inline, "--dataset", json.dumps(dataset("ok")))
    assert cli("run", "watch", json.loads(created.stdout)["data"]["run_id"]).exit_code == 0
    assert (requests[0].headers["X-Key"], b"swordfish" in stored_bytes(registry)) == ("swordfish", False)


@pytest.mark.heavy
def test_the_example_runs_as_a_prefect_flow_with_no_service(tmp_path, migrate_prefect):
    migrate_prefect(home())

    def trustsweep(*arguments):
        program = [Path(sys.executable).with_name("trustsweep"), "run", *arguments]
        return subprocess.run(program, capture_output=True, text=True, env=without_prefect_settings())

    with serve_agent(lambda _: "Returns are free within 30 days.") as url:
        text = (EXAMPLE / "profile.yaml").read_text().replace("http://127.0.0.1:8000/v1", url)
        created = trustsweep("create", "--profile", text, "--dataset-file", EXAMPLE / "dataset.yaml", "-f", "text")
        watched = trustsweep("watch", created.stdout.strip())
    assert (created.stderr, watched.stderr, watched.returncode) == ("", "", 0)
    assert json.loads(watched.stdout.splitlines()[-1])["data"]["passed_execution_count"] == 3
