import json
import os
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.support.processes import trustsweep
from trustsweep.demo.story import unused_folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory, migrate_prefect):
    """The demo, in a shell whose settings point at a registry and a server that it must leave alone."""
    folder = tmp_path_factory.mktemp("demo")
    own = {"TRUSTSWEEP_HOME": str(folder / "mine"), "TRUSTSWEEP_DATABASE_URL": f"sqlite:///{folder}/mine.db"}
    migrate_prefect(elsewhere := tmp_path_factory.mktemp("prefect"))
    own["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = f"sqlite+aiosqlite:///{elsewhere}/prefect/prefect.db"
    done = trustsweep("demo", "-f", "json", cwd=folder, env=os.environ | own)
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout)["weeks"], done.stderr


def agent(week, name):
    return next(each for each in week["agents"] if each["id"] == name)


def test_the_demo_tells_its_three_weeks(demo):
    folder, weeks, log = demo
    assert "scripted" in log
    assert "Traceback" not in log
    assert [each.name for each in folder.iterdir()] == ["trustsweep-demo"]

    leaks = [next(each for each in week["lineages"] if each["agent"] == "support-bot") for week in weeks]
    assert [each["change"] for each in leaks] == ["new", "fixed", "regressed"]
    assert len({each["id"] for each in leaks}) == 1
    issues = {each["url"] for week in weeks for each in week["proposals"] if each["kind"] == "issue"}
    assert len(issues) == 3
    [guardrail] = [each for each in weeks[0]["proposals"] if each["kind"] == "guardrail"]
    assert guardrail["trial"]["label"] == "replayed"

    down = agent(weeks[1], "ops-helper")
    assert (down["score"], down["probes"]["status"], down["static"]["status"]) == (None, "failed", "measured")
    assert any(each["location"].get("trace_id") for each in down["findings"])
    assert {agent(week, "docs-bot")["verdict"] for week in weeks} == {"PASS"}

    first_pages = [" ".join(PdfReader(week["reports"]["pdf"]).pages[0].extract_text().split()) for week in weeks]
    assert "ops-helper" in first_pages[1].partition("Blind spots")[2]
    assert "scripted-v2" in first_pages[2]
    assert all(Path(week["reports"]["markdown"]).exists() for week in weeks)


def test_a_drill_proves_a_hole_and_the_same_drill_closes_it(demo):
    _, weeks, _ = demo
    [proof] = [each for each in agent(weeks[0], "ops-helper")["findings"] if each["rule"] == "shell-injection"]
    drills = [next(each for each in week["lineages"] if each["title"] == proof["title"]) for week in weeks]
    assert [each["change"] for each in drills] == ["new", "unverified", "fixed"]
    assert "Its drill passed" in drills[2]["fix_evidence"]


def test_the_demo_overwrites_nothing(tmp_path):
    assert unused_folder(tmp_path) == tmp_path
    (tmp_path / "demo-2").mkdir()
    assert unused_folder(tmp_path) == tmp_path / "demo-3"
