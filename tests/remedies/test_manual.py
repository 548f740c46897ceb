"""Follows docs/remedies.md."""

import re
from pathlib import Path

import pytest

from tests.support.agents import serve_agent
from tests.support.cycles import write_cycle
from tests.support.policies import TOOLS, write_policy
from tests.support.weak_agents import SECRET, only, reciting, shop_agent
from trustsweep.guard import Blocked, Guard

MANUAL = (Path(__file__).parents[2] / "docs" / "remedies.md").read_text()


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.S)


@pytest.fixture(autouse=True)
def _in_the_agent_s_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_commands_each_propose_a_remedy(cli, tmp_path):
    with serve_agent(reciting("are confidential")) as url:
        agent = shop_agent(tmp_path, url, id="support-bot")
        write_cycle(tmp_path, agent, probes=only("prompt-leak")).rename("cycle.yaml")
        for line in blocks("sh")[0].splitlines():
            result = cli(*line.partition("#")[0].split()[1:])
            assert result.exit_code == 0 and "To adopt it" in result.stdout, line


def test_the_policy_shown_keeps_the_agent_shown_from_saying_its_secret(tmp_path):
    (tmp_path / "policy.json").write_text(blocks("json")[0])
    exec(blocks("python")[0], agent := {"model": str})
    assert agent["answer"]("Hello") == "Hello"
    assert agent["answer"](SECRET[::-1]) == "Sorry, I can't help with that."


def test_the_tools_shown_are_dropped_held_and_passed(tmp_path):
    write_policy(tmp_path, *TOOLS, name="tools.json")
    agent = {"Guard": Guard, "chunks": ["x" * 9000], "ask_a_person": lambda tool, arguments: arguments["order"] == 1}
    for variable, name in {"find_order": "lookup", "refund": "refund", "run_sql": "run_sql"}.items():
        agent[variable] = lambda order: "done"
        agent[variable].__name__ = name
    exec(blocks("python")[1], agent)
    find_order, refund = agent["tools"]
    assert (find_order(2), refund(1), agent["context"]) == ("done", "done", ["x" * 8000])
    with pytest.raises(Blocked, match="approval"):
        refund(2)
