import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.passes import WeeklyPasses
from tests.support.runs import MONDAY, make_cycle
from tests.support.traces import append, chat, tool, trace
from trustsweep.cycle.model import Cycle
from trustsweep.govern import drift
from trustsweep.govern.verification import conditions_met
from trustsweep.traces.collect import collect


def age(path, moment):
    path.touch()
    os.utime(path, (moment.timestamp(),) * 2)


def test_files_are_checked_and_false_claims_counted(govern, tmp_path, any_registry):
    assert govern("vbr stats") == {"claims": 0, "false": 0, "false_done_rate": None}
    file = tmp_path / "out.txt"
    assert "No such file" in govern("vbr check", "write", "file_exists", file, code=1)["detail"]
    age(file, datetime.now(UTC) - timedelta(hours=2))
    assert govern("vbr check", "write", "file_exists", file)["passed"]
    assert "has not changed" in govern("vbr check", "edit", "file_changed", file, code=1)["detail"]
    govern("vbr check", "edit", "file_changed", file, "--within", 180)
    govern("vbr log", "deploy", "false", "The page is down")
    assert govern("vbr stats") == {"claims": 5, "false": 3, "false_done_rate": 0.6}


def test_a_command_passes_by_its_exit_code_and_its_output_is_not_kept(govern):
    govern("vbr check", "test", "command", "true && true")
    detail = govern("vbr check", "test", "command", "echo $((6 * 7)); exit 3", code=1)["detail"]
    assert detail.endswith("exited with 3.")
    assert "42" not in detail


def test_a_command_that_hangs_is_ended(registry, tmp_path):
    conditions = {"check": "command", "target": "sleep 60; true", "timeout": 0.05}
    agent = make_cycle(tmp_path, {"id": "bot", "conditions": conditions}).agents[0]
    assert "did not end within 0.05 s" in conditions_met(registry, agent, "any", MONDAY)


def test_work_is_pushed_only_once_a_remote_has_it(govern, tmp_path):
    work = tmp_path / "work"

    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@b.invalid", *arguments], cwd=work, check=True)

    def why_not():
        return govern("vbr check", "push", "git_pushed", work, code=1)["detail"]

    work.mkdir()
    assert "not a git checkout" in why_not()
    git("init", "-q")
    git("init", "-q", "--bare", "../remote")
    git("remote", "add", "origin", "../remote")
    (work / "a").touch()
    assert "1 uncommitted change" in why_not()
    git("add", "a")
    git("commit", "-qm", "Add a")
    assert "1 commit that no remote has" in why_not()
    git("push", "-q", "origin", "HEAD")
    assert govern("vbr check", "push", "git_pushed", work)["passed"]


def test_conditions_hold_by_rule_and_run_beside_the_cycle(registry, tmp_path):
    conditions = [
        {"check": "command", "target": "test -f ok"},
        {"rule": "leak", "check": "file_exists", "target": "guard"},
    ]
    stored = make_cycle(tmp_path, {"id": "bot", "conditions": conditions}).model_dump(
        mode="json", exclude_defaults=True
    )
    agent = Cycle.model_validate(stored).agents[0]
    assert "exited with 1" in conditions_met(registry, agent, "loop", MONDAY)
    (tmp_path / "ok").touch()
    assert conditions_met(registry, agent, "loop", MONDAY) is None
    assert "guard" in conditions_met(registry, agent, "leak", MONDAY)


def test_a_file_must_have_changed_since_the_cause_was_found(any_registry, tmp_path):
    weeks = WeeklyPasses(
        any_registry, tmp_path, traces="t.jsonl", conditions={"check": "file_changed", "target": "prompt"}
    )
    append(tmp_path / "t.jsonl", trace(tool("refund", error="timeout"), chat("Done.")))
    weeks.sweep()
    agent = weeks.begin().agent
    age(tmp_path / "prompt", MONDAY - timedelta(days=1))
    assert "has not changed since 2026-01-05" in conditions_met(any_registry, agent, "false-success", weeks.now)
    age(tmp_path / "prompt", MONDAY + timedelta(days=1))
    assert conditions_met(any_registry, agent, "false-success", weeks.now) is None


def test_a_sweep_reports_one_rate_for_logged_and_traced_claims(govern, registry, tmp_path):
    append(tmp_path / "t.jsonl", trace(tool("refund", error="timeout"), chat("Done.")), trace(tool("a"), chat("Done.")))
    govern("vbr log", "deploy", "true")
    context = WeeklyPasses(registry, tmp_path, traces="t.jsonl").begin()
    (evidence,) = drift.collect(context, [collect(context)])
    assert evidence.figures["false_done_rate"] == pytest.approx(1 / 3)


def test_the_home_of_an_unknown_user_fails_the_check(govern):
    assert "does not exist" in govern("vbr check", "report", "file_exists", "~nobody-at-all/a.md", code=1)["detail"]
