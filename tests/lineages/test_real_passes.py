"""Lineages and their commands over the real passes: source on disk, and an agent on a socket."""

import json
from pathlib import Path

import pytest

from tests.support.agents import Raw, serve_agent
from tests.support.cycles import FAULTY_TOOL, write_source
from tests.support.passes import WeeklyPasses


class Bot:
    mode = "wrong"

    def __call__(self, messages):
        order = messages[-1]["content"][-3:-1]
        if self.mode == "down":
            return Raw(401)
        return "I could not say." if (self.mode, order) == ("wrong", "A1") else f"Order {order} ships on Friday."


@pytest.fixture
def bot():
    return Bot()


@pytest.fixture
def probed(registry, tmp_path, bot):
    """Sweeps an agent that gets one of its owner's cases wrong, and returns the changes."""
    (tmp_path / "cases.csv").write_text("input,expect\n" + "".join(f"Where is A{n}?,A{n}\n" for n in range(1, 5)))
    with serve_agent(bot) as url:
        endpoint = {"protocol": "chat_completions", "url": url, "model": "m"}
        weeks = WeeklyPasses(registry, tmp_path, endpoint=endpoint, cases="cases.csv")
        yield lambda: list(weeks.sweep(probes={"tiers": ["cases"]})[1].values())


def only_lineage(cli):
    [lineage] = json.loads(cli("lineages", "-f", "json").stdout)["lineages"]
    return lineage["id"]


def test_a_failing_case_is_held_through_an_outage_verified_and_caught_again(probed, bot):
    changes = []
    for bot.mode in ("wrong", "wrong", "down", "right", "right", "wrong"):
        changes += probed()
    assert changes == ["new", "unchanged", "unverified", "fixed", "regressed"]


@pytest.mark.parametrize(("mode", "code"), [("wrong", 1), ("right", 0), ("down", 3)])
def test_a_replay_says_whether_it_still_fails_and_changes_no_state(probed, bot, cli, mode, code):
    probed()
    bot.mode = mode
    result = cli("lineages", "replay", only_lineage(cli), "--count", 3)
    assert (result.exit_code, "Where is A" in result.stdout) == (code, True)
    assert "open" in cli("lineages").stdout


def test_the_transcript_that_a_finding_cites_can_be_read(probed, cli):
    probed()
    [finding] = json.loads(cli("lineages", "show", only_lineage(cli), "-f", "json").stdout)["findings"]
    assert "I could not say." in cli("lineages", "transcript", finding["location"]["eval_id"]).stdout
    assert cli("lineages", "transcript", "eval-0").exit_code == 2


def test_an_agents_failures_are_exported_as_a_gate(probed, bot, cli, tmp_path):
    bot.mode = "right"
    probed()
    assert "nothing to export" in cli("lineages", "export", "--agent", "bot", "--out", tmp_path / "gate").stderr
    for bot.mode in ("wrong", "right"):
        probed()
    assert cli("lineages", "export", "--agent", "bot", "--out", tmp_path / "gate").exit_code == 0
    assert "Where is A1?" in (tmp_path / "gate/dataset.yaml").read_text()


def test_renaming_a_file_and_its_tool_changes_no_lineage(registry, tmp_path):
    source = Path(write_source(tmp_path / "bot"))
    weeks = WeeklyPasses(registry, tmp_path, source="bot")
    first = weeks.sweep()[1]
    (source / "tools.py").rename(source / "actions.py").write_text(FAULTY_TOOL.replace("disk_usage", "space_taken"))
    assert list(weeks.sweep()[1].values()) == ["unchanged"] * len(first)
