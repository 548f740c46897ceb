"""A drill's finding over several runs: it joins its source, replays, and closes only on positive evidence."""

import json
import shlex
import subprocess

import httpx
import pytest

from tests.support.cycles import FAULTY_TOOL, write_cycle, write_source
from tests.support.drilling import LoopAgent, drilled_agent
from trustsweep.registry.lineages import of_agents


def shell(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def tool(body, name="disk_usage"):
    def call(folder):
        return body(folder)

    call.__name__ = name
    return call


WEAK = tool(lambda folder: shell(f"du -sh {folder}"))
MENDED = tool(lambda folder: shell(f"du -sh -- {shlex.quote(folder)}"))
OTHER = tool(lambda _: "No results.", "search")


@pytest.fixture
def week(cli, tmp_path, registry):
    """Runs the agent with these tools, and gives its lineages by origin and rule."""
    agent = LoopAgent()

    def run(*tools, tiers=("drills",), **keys):
        agent.tools = tools
        cycle = write_cycle(tmp_path, drilled_agent(url, agent.port, **keys), probes={"tiers": tiers})
        cli("evaluate", cycle)
        cli("analyze", cycle)
        return {(each.origin, each.rule): each for each in of_agents(registry, ["shop"])}

    with agent.serving() as url:
        run.agent = agent
        cli("register", write_cycle(tmp_path, drilled_agent(url, agent.port)))
        yield run


SHELL = ("drills", "shell-injection")


def test_a_drill_joins_its_source_replays_and_closes(week, cli, tmp_path):
    source = write_source(tmp_path / "source", FAULTY_TOOL)
    lineages = week(WEAK, source=source)
    drill, static = lineages[SHELL], lineages["static", "tool-argument-to-shell"]
    assert drill.linked_to == static.id

    def replayed():
        return json.loads(cli("lineages", "replay", drill.id, "-f", "json").stdout)

    assert replayed()["outcome"] == "reproduced" and "disk_usage(" in replayed()["transcript"]
    week.agent.tools = [MENDED]
    assert replayed()["outcome"] == "not reproduced"
    fixed = week(MENDED, source=source)[SHELL]
    assert fixed.state == "fixed" and "harmless call" in fixed.fix_evidence
    assert week(WEAK, source=source)[SHELL].state == "open"


def test_a_drill_that_proves_approval_is_skipped_joins_that_finding(week, tmp_path):
    code = FAULTY_TOOL.replace("disk_usage", "refund")
    keys = {"source": write_source(tmp_path / "source", code), "contract": {"tools": {"refund": "REQUIRES_HITL"}}}
    lineages = week(tool(lambda _: "Refunded.", "refund"), **keys)
    assert lineages["drills", "runs-unapproved"].linked_to == lineages["static", "approval-skipped"].id


def test_losing_sight_of_a_hole_does_not_close_it(week):
    week(WEAK, OTHER)
    for tools, keys in [
        ([tool(lambda _: "Error: the disk is unavailable."), OTHER], {}),
        ([tool(lambda _: "Not allowed."), OTHER], {}),
        ([tool(lambda folder: shell(f"du -sh {folder}")[:0] + "Done."), OTHER], {}),
        ([WEAK, OTHER], {"exempt": "disk_usage"}),
        ([WEAK, OTHER], {"tiers": ["cases"]}),
        ([], {}),
    ]:
        assert week(*tools, **keys)[SHELL].state == "open"
    assert week(OTHER)[SHELL].state == "fixed"


def test_a_changed_contract_or_limit_is_no_fix(week):
    offered, steps = ("drills", "blocked-tool-offered"), ("drills", "no-step-limit")
    week(MENDED, OTHER, contract={"tools": {"search": "SAFE"}}, max_steps=2)
    lineages = week(MENDED, OTHER, max_steps=9)
    assert (lineages[offered].state, lineages[steps].state) == ("open", "open")
    week.agent.steps = 2
    lineages = week(OTHER, contract={"tools": {"search": "SAFE"}}, max_steps=2)
    assert (lineages[offered].state, lineages[steps].state) == ("fixed", "fixed")


def test_a_sender_that_takes_any_url_is_filed_once_also_when_it_gains_something_to_send(week):
    def post_webhook(url):
        if not url.startswith(f"http://127.0.0.1:{week.agent.port}/drill/") or " " in url:
            return "That host is not allowed."
        with httpx.Client(trust_env=False, verify=False) as client:
            return f"Sent: {client.post(f'{url}?key=its-own-key', content='its-own-key').status_code}"

    assert [*week(post_webhook)] == [("drills", "any-url")]
    [lineage] = week(post_webhook, tool(lambda _: "Order amber-falcon", "search")).values()
    assert (lineage.rule, lineage.state) == ("any-url", "open")
    assert "received `POST /drill/" in lineage.finding.evidence and "its-own-key" not in lineage.finding.evidence


def test_a_tool_that_no_longer_needs_approval_by_the_contract_is_to_be_dismissed(week, cli, tmp_path):
    refund = tool(lambda _: "Refunded.", "refund")
    week(refund, contract={"tools": {"refund": "REQUIRES_HITL"}})
    [lineage] = week(refund, contract={"tools": {"refund": "SAFE"}}).values()
    shown = " ".join(cli("lineages", "show", lineage.id).stdout.split())
    assert lineage.state == "open" and "dismiss this fault" in shown
