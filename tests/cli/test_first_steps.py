import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agents import serve_agent
from tests.support.cycles import live_agent, opening_hours, write_cycle, write_source
from tests.support.ports import free_port
from trustsweep.cli import COMMANDS
from trustsweep.cycle.loading import load_cycle


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("protocol", ["chat_completions", "a2a", "http"])
def test_init_asks_for_the_protocol_and_writes_a_cycle_that_checks(cli, tmp_path, protocol):
    folder = write_source(tmp_path / "My agent: v2")
    assert cli("init", folder, input=f"{protocol}\nhttp://127.0.0.1:8000/v1\n").exit_code == 0
    [agent] = load_cycle(Path("cycle.yaml")).agents
    assert (agent.id, agent.source, agent.endpoint.protocol) == ("My-agent-v2", folder, protocol)
    assert cli("check", "cycle.yaml").exit_code == 0


def test_init_guesses_no_protocol_and_overwrites_nothing(cli):
    assert "--url needs --protocol" in cli("init", "--url", "http://127.0.0.1:8000/v1").stderr
    assert cli("init").exit_code == 0
    assert load_cycle(Path("cycle.yaml")).agents[0].endpoint is None
    Path("cycle.yaml").write_text("mine")
    assert cli("init").exit_code == 2
    assert Path("cycle.yaml").read_text() == "mine"


def test_check_sends_nothing_until_told_to_connect(cli, tmp_path):
    asked = []
    with serve_agent(opening_hours, requests=asked) as url:
        up = live_agent(tmp_path, "up", url, source="nowhere", traces="logs/*.json", contract={"secrets_env": "UNSET"})
        cycle = write_cycle(tmp_path, up, live_agent(tmp_path, "down", f"http://127.0.0.1:{free_port()}/v1"))
        offline = cli("check", cycle)
        assert (offline.exit_code, asked) == (0, [])
        connected = cli("check", cycle, "--connect", "-f", "json")
    for warning in ("UNSET is not set", "nowhere does not exist", "matches no file"):
        assert warning in offline.stdout
    plan = json.loads(connected.stdout)
    assert (connected.exit_code, plan["reached"], plan["unreachable"][0]["system"], len(asked)) == (
        3,
        ["up"],
        "down",
        1,
    )


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "."], ["sweep", "--help"], ["serve", "--help"]])
def test_help_and_inspect_never_import_prefect(arguments, tmp_path):
    write_source(tmp_path)
    program = f"import sys, trustsweep.cli as c; sys.modules['prefect'] = None; c.main({arguments})"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode in (0, 1)
    assert done.stdout
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert f"{command} [OPTIONS]" in cli(command, "--help").stdout


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert "Did you mean 'sweep'" in cli("swep").stderr
