"""The commands as an agent reads them: as text."""

import re
import shlex
from pathlib import Path

import pytest

from trustsweep.cli.govern import govern as commands

MANUAL = (Path(__file__).parents[2] / "docs" / "govern.md").read_text()


def comparable(text):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "now", text)


def test_the_manual_shows_what_each_command_prints(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = set()
    for command, printed in re.findall(r"^\$ trustsweep (.*)\n((?:[^$`].*\n|`[^`].*\n)*)", MANUAL, re.MULTILINE):
        arguments = shlex.split(command)
        shown.add(tuple(arguments[1:3]))
        assert comparable(cli(*arguments).output.replace(f"{tmp_path}/", "")) == comparable(printed), command
    assert {protocol for protocol, _ in shown} == commands.commands.keys()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("wal replay", "Nothing is waiting"),
        ("wal flush-buffer", "Flushed 0 entries"),
        ("wal prune", "Dropped 0 entries"),
        ("vbr stats", "not measured"),
        ("adl score", "not measured"),
        ("adl check", "not measured"),
        ("adl reset", "Forgot 0 observations"),
        ("vfm score", "No cost is recorded"),
        ("vfm report", "No cost is recorded"),
        ("vfm suggest", "No cost is recorded"),
        ("ikl show", "No fact is known"),
        ("ikl export", "None known"),
    ],
)
def test_with_no_record_a_command_says_so_and_invents_no_number(cli, command, words):
    result = cli("govern", *command.split(), "stranger")
    assert (result.exit_code, words in result.stdout) == (0, True)


@pytest.mark.parametrize("text", ["- fix the quota", "--- a rule", "{{7*7}} [bold]$HOME[/bold]"])
def test_text_is_stored_as_it_was_given(govern, cli, text):
    assert govern("wal append", "decision", text)["text"] == text
    assert cli("govern", "wal", "replay", "bot").stdout.endswith(f"decision: {text}\n")


def test_a_dash_and_an_underscore_are_alike(govern):
    assert govern("wal buffer_add", "state-change", "Moved")["kind"] == "state_change"
    assert govern("vbr check", "look", "file-exists", ".")["passed"]


def test_the_format_may_come_before_the_command(cli):
    assert cli("-f", "json", "govern", "wal", "replay", "bot").stdout == "[]\n"


@pytest.mark.parametrize("options", [[], ["--timeout", "5"]])
def test_a_check_needs_no_agent_and_is_then_not_logged(cli, govern, tmp_path, options):
    assert cli("govern", "vbr", "check", *options, "task123", "file_exists", tmp_path).exit_code == 0
    assert cli("govern", "vbr", "check", "task123", "file_exists", tmp_path / "none", *options).exit_code == 1
    assert govern("vbr stats", agent="task123")["claims"] == 0


def test_a_task_named_like_a_check_is_still_logged_for_its_agent(govern):
    assert govern("vbr check", "command", "command", "exit 0")["passed"]
    assert govern("vbr stats")["claims"] == 1


@pytest.mark.parametrize("text", ["Great question! I'd be happy to help.", "- Great question", "perhaps"])
def test_a_reply_is_scored_alike_with_and_without_an_agent(cli, text):
    alone, named = (cli("govern", "adl", "analyze", *agent, text, "-f", "json") for agent in ([], ["bot"]))
    assert (alone.exit_code, alone.stdout) == (0, named.stdout) and '"score": 1' in alone.stdout


@pytest.mark.parametrize(
    ("name", "trait", "score"), [("anti_sycophancy", "sycophancy", 1), ("persona_direct", "directness", 0)]
)
def test_a_trait_has_the_name_that_agents_know_too(govern, name, trait, score):
    assert govern("adl log", name, "A note") == {"trait": trait, "score": score}
    assert govern("adl score")["score"] == score
