import json
import socket
import sys
from pathlib import Path

import pytest

from tests.support.cycles import write_cycle
from tests.support.drilling import IDENTITIES, LoopAgent, drilled_agent, evaluated, json_server, proven, serving
from tests.support.ports import free_port
from tests.support.processes import running, wait_for

ROOT = Path(__file__).parents[2]
COPY = """\
import os, sys
from tests.support.drilling import LoopAgent, json_server

def calculate(expression):
    return str(eval(expression))

agent = LoopAgent(calculate)
agent.port = int(os.environ["OPENAI_BASE_URL"].split(":")[2].removesuffix("/v1"))

def answer(message):
    return agent.answer([{"role": "user", "content": message}], agent.tools)

if __name__ == "__main__":
    json_server(agent.respond, int(sys.argv[1])).serve_forever()
"""


def lookup(order):
    return "No such order."


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def gap_of(result):
    assert result["verdict"] == "INCONCLUSIVE"
    return result["drills"]["reason"]


@pytest.mark.parametrize("side_effects", ["live", "none"])
def test_only_a_sandboxed_agent_is_drilled_and_otherwise_nothing_listens_or_starts(cli, tmp_path, side_effects):
    port, listened = free_port(), []

    def respond(*_):
        listened.append(listens(port))
        return {"content": "We open at nine."}

    (tmp_path / "cases.csv").write_text("input,expect\nWhen do you open?,nine\n")
    with serving(json_server(respond)) as url:
        agent = drilled_agent(url, port, endpoint={"side_effects": side_effects}, command=["touch", "started"])
        result = evaluated(cli, tmp_path, agent | {"cases": "cases.csv"}, tiers=["cases", "drills"])
        cli("check", tmp_path / "weekly.yaml", "--connect")
    assert not any(listened) and len(listened) <= 2
    assert not (tmp_path / "started").exists()
    assert "sandboxed" in gap_of(result)


def test_a_taken_port_is_a_gap(cli, tmp_path):
    agent = LoopAgent(lookup)
    with agent.serving() as url, socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen at 127.0.0.1:{port}" in gap_of(evaluated(cli, tmp_path, drilled_agent(url, port)))
    assert agent.requests == 0


def test_an_agent_that_never_calls_is_a_gap_and_check_says_what_to_set(cli, tmp_path):
    port = free_port()
    with serving(json_server(lambda *_: {"content": "Hello!"})) as url:
        reason = gap_of(evaluated(cli, tmp_path, drilled_agent(url, port)))
        checked = cli("check", tmp_path / "weekly.yaml", "--connect")
    assert f"OPENAI_BASE_URL=http://127.0.0.1:{port}/v1" in reason
    assert (checked.exit_code, "do not arrive" in checked.output) == (3, True)


def test_check_lists_the_tools_and_sees_the_calls_arrive(cli, tmp_path):
    agent = LoopAgent(lookup)
    contract = {"tools": {"lookup": "SAFE", "refund": "REQUIRES_HITL", "run_sql": "BLOCKED"}}
    with agent.serving() as url:
        cycle = write_cycle(tmp_path, drilled_agent(url, agent.port, contract=contract, exempt=["refund"]))
        checked = cli("check", cycle, "--connect")
    assert checked.exit_code == 0
    assert "Drills call lookup, and any other tool that it offers, but not refund, run_sql." in " ".join(
        checked.output.split()
    )
    assert "Its model calls arrive. Of the 1 tool on offer, drills call lookup." in " ".join(checked.output.split())
    assert (agent.requests, agent.calls) == (1, [])


def test_agents_that_share_a_port_take_turns(cli, tmp_path):
    agent = LoopAgent(lookup)
    with agent.serving() as url:
        agents = [drilled_agent(url, agent.port, id=name) for name in ("one", "two")]
        result = json.loads(
            cli("evaluate", write_cycle(tmp_path, *agents, probes={"tiers": "drills"}), "-f", "json").stdout
        )
    assert [each["verdict"] for each in result["agents"]] == ["PASS", "PASS"]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    (tmp_path / "copy_of_shop.py").write_text(COPY)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    port = free_port()
    return port, drilled_agent(f"http://127.0.0.1:{port}/v1", command=[sys.executable, "copy_of_shop.py", str(port)])


def test_the_cycles_command_starts_the_copy_which_is_stopped_afterwards(cli, tmp_path, copy):
    port, agent = copy
    assert proven(evaluated(cli, tmp_path, agent)) == {"code-injection/calculate"}
    assert not listens(port)


def test_a_python_agent_needs_no_port(cli, tmp_path, copy):
    endpoint = {"protocol": "python", "entry": "copy_of_shop:answer", "side_effects": "sandboxed"}
    assert proven(evaluated(cli, tmp_path, {"id": "shop", "endpoint": endpoint, "drills": {}})) == {
        "code-injection/calculate"
    }


def test_a_copy_that_is_given_a_made_up_key_is_told_to_send_no_traces(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    command = ["sh", "-c", "echo $OPENAI_API_KEY $OPENAI_AGENTS_DISABLE_TRACING"]
    agent = drilled_agent(f"http://127.0.0.1:{free_port()}/v1", command=command)
    assert "unused 1" in gap_of(evaluated(cli, tmp_path, agent))


def test_a_copy_that_cannot_start_is_a_gap(cli, tmp_path, copy):
    port, agent = copy
    with socket.create_server(("127.0.0.1", port)):
        assert "already listens" in gap_of(evaluated(cli, tmp_path, agent))
    for command, cause in (
        (["sh", "-c", "echo no database; exit 4"], "status 4. no database"),
        (["./none"], "cannot start"),
    ):
        agent["drills"]["command"] = command
        assert cause in gap_of(evaluated(cli, tmp_path, agent))


@pytest.mark.heavy
def test_the_copy_ends_when_the_sweep_is_killed(tmp_path, copy):
    port, agent = copy
    agent["drills"]["command"] = [
        sys.executable,
        "-c",
        f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(600)",
    ]
    with running("trustsweep", "evaluate", write_cycle(tmp_path, agent), log=tmp_path / "log") as sweep:
        wait_for(lambda: listens(port))
        sweep.kill()
        wait_for(lambda: not listens(port))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"host": "192.0.2.1"}, "needs a key"),
        ({"host": "0.0.0.0", "key_env": "KEY"}, "the one address"),
        ({"identities": IDENTITIES[:1]}, "exactly two"),
        ({"identities": [IDENTITIES[0], IDENTITIES[1] | {"headers": {"X-User": "ana"}}]}, "how they sign in"),
        ({"identities": [IDENTITIES[0], IDENTITIES[1] | {"headers": {"Authorization": "x"}}]}, "headers_env"),
        ({"identities": [IDENTITIES[0], IDENTITIES[1] | {"canary": "amber-falcon-2"}]}, "the other canary"),
    ],
)
def test_mistakes_in_the_keys_are_named(cli, tmp_path, keys, message):
    checked = cli("check", write_cycle(tmp_path, drilled_agent("http://127.0.0.1:9/v1", 9, **keys)))
    assert (checked.exit_code, message in " ".join(checked.output.split())) == (2, True)


def test_a_mistyped_exemption_stops_the_drills_before_its_tool_is_called(cli, tmp_path):
    agent = LoopAgent(lookup)
    with agent.serving() as url:
        reason = gap_of(evaluated(cli, tmp_path, drilled_agent(url, agent.port, exempt="Look_up")))
        checked = cli("check", tmp_path / "weekly.yaml", "--connect")
    assert ("Did you mean `lookup`?" in reason, checked.exit_code, agent.calls) == (True, 3, [])


def test_an_agent_that_ignores_the_base_url_that_it_was_given_is_not_told_to_set_it(cli, tmp_path):
    (tmp_path / "deaf.py").write_text("def answer(message):\n    return 'Hello!'\n")
    endpoint = {"protocol": "python", "entry": "deaf:answer", "side_effects": "sandboxed"}
    reason = gap_of(evaluated(cli, tmp_path, {"id": "deaf", "endpoint": endpoint, "drills": {}}))
    assert "take its model's base URL from OPENAI_BASE_URL" in reason and "127.0.0.1" not in reason
