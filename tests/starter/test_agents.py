"""Programs, tools, and adding to a cycle."""

import re
import sys
from pathlib import Path

import pytest

from tests.support.agents import serve_app
from tests.support.mcp_server import notes_server
from trustsweep.cycle.loading import load_cycle
from trustsweep.starter.tools import for_listed_tool

AGENT = """
import subprocess
from pydantic_ai import Agent

open("was-run", "w")
helper = Agent("model")
desk = Agent("model")

@desk.tool_plain
def tidy(folder: str):
    return subprocess.run(f"ls {folder}", shell=True)

@desk.tool_plain
def issue_refund(order: str): ...

@desk.tool_plain
def get_order(order: str): ...
"""


def test_a_python_agent_is_found_and_its_tools_get_rules_without_running_it(cli, init):
    Path("desk/src/desk").mkdir(parents=True)
    Path("desk/src/desk/agent.py").write_text(AGENT)
    Path("desk/.venv/bin").mkdir(parents=True)
    Path("desk/.venv/bin/python").symlink_to(sys.executable)
    agent = init("desk", input="python\n\n\n\n")
    assert (agent["endpoint"]["entry"], agent["endpoint"]["python"]) == ("desk.agent:desk", "desk/.venv/bin/python")
    assert agent["contract"]["tools"] == {"tidy": "BLOCKED", "issue_refund": "REQUIRES_HITL", "get_order": "SAFE"}
    assert "# its arguments reach a shell (src/desk/agent.py:" in Path("cycle.yaml").read_text()
    said = cli("check", "cycle.yaml").stdout
    assert "Starts a program" in said and "`desk.agent:desk`" in said and "runs none of it" not in said
    assert not list(Path().rglob("was-run"))


def test_an_mcp_server_gives_its_own_tools(init):
    with serve_app(notes_server().streamable_http_app()) as origin:
        agent = init("--protocol", "mcp", "--url", f"{origin}/mcp")
    assert list(agent["contract"]["tools"]) == ["add", "act"]


def test_a_command_that_nobody_confirmed_is_not_started(cli, init):
    Path("files").mkdir()
    Path("files/server.py").write_text('open("was-run", "w")\nserver = FastMCP("files")\nserver.run()')
    Path("files/library.py").write_text('server = FastMCP("files")')
    endpoint = init("files", "--protocol", "mcp")["endpoint"]
    assert (endpoint["command"], endpoint["folder"]) == (f"{sys.executable} server.py", "files")
    assert "Starts a program" in cli("check", "cycle.yaml").stdout and not list(Path().rglob("was-run"))


@pytest.mark.parametrize(
    ("name", "hints", "rule"),
    [
        ("delete_note", {"readOnlyHint": True}, "REQUIRES_HITL"),
        ("get_note", {"destructiveHint": True}, "REQUIRES_HITL"),
        ("git_diff", {"readOnlyHint": True}, "SAFE"),
        ("frobnicate", {}, "REQUIRES_HITL"),
    ],
)
def test_the_worse_of_a_tools_name_and_its_hints_decides(name, hints, rule):
    assert for_listed_tool(name, hints).rule == rule


@pytest.mark.parametrize(
    "text",
    [
        "id: mine\nagents:\n- id: a   # first\n  owner: |\n    Ann\n\n# The floor\ntrust_floor: 0.9\n",
        "id: mine\r\nagents:\r\n    -   {id: a,   owner: 'Änn'}",
        "id: mine\nagents: [{id: a}]  # inline\n",
        '{"id": "mine", "agents": [\n  {"id": "a"}\n]}\n',
        "id: mine\nagent: {select: all}\n",
        "id: mine\nagents:\nagent: {select: all}\n",
    ],
)
def test_an_agent_is_added_and_the_rest_stays_as_it_was(init, text):
    Path("cycle.yaml").write_bytes(text.encode())
    init("--add", "--id", "b", "--protocol", "a2a", "--url", "https://b.invalid")
    assert load_cycle(Path("cycle.yaml")).agents[-1].endpoint.protocol == "a2a"
    after = iter(Path("cycle.yaml").read_bytes().decode())
    assert all(character in after for character in text)


def test_init_adds_to_its_own_cycle_but_no_agent_twice(cli, init):
    init("--protocol", "none", "--id", "1.10")
    init("--protocol", "none", "--id", "no", "--add")
    assert [agent.id for agent in load_cycle(Path("cycle.yaml")).agents] == ["1.10", "no"]
    assert "already has an agent" in cli("init", "--protocol", "none", "--id", "NO", "--add").stderr


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (AGENT, ["--protocol", "python", "--entry", "agent:desk"]),
        ("", ["--protocol", "a2a", "--url", "https://desk.invalid"]),
    ],
    ids=["tools", "no tools"],
)
def test_each_hint_in_a_new_cycle_works_once_its_mark_is_removed(init, source, options):
    Path("agent.py").write_text(source)
    init(*options)
    cycle = Path("cycle.yaml")
    cycle.write_text(re.sub(r"(?m)^( *)# (?= *[a-z_]+:)", r"\1", cycle.read_text()))
    [agent] = load_cycle(cycle).agents
    assert agent.drills and agent.owner and agent.contract.purpose and agent.contract.forbidden_topics


def test_an_agent_deep_in_a_project_gets_the_projects_python(init):
    Path("shop/src/agents/desk").mkdir(parents=True)
    Path("shop/src/agents/desk/agent.py").write_text(AGENT)
    Path("shop/pyproject.toml").touch()
    Path("shop/.venv/bin").mkdir(parents=True)
    Path("shop/.venv/bin/python").symlink_to(sys.executable)
    assert init("shop/src/agents/desk", "--protocol", "python")["endpoint"]["python"] == "shop/.venv/bin/python"
