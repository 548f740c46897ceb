"""Lineages that the first release stored, which kept no leaks, dates of sighting or evidence of a fix."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.static.test_accounts import Source, as_released
from tests.support.passes import WeeklyPasses
from trustsweep.registry.database import open_registry
from trustsweep.registry.home import home
from trustsweep.registry.lineages import of_agents

DUMP = Path(__file__).parents[1] / "release/registry-0001.sql"


@pytest.fixture
def migrated():
    with closing(sqlite3.connect(home() / "registry.db")) as database:
        database.executescript(DUMP.read_text())
    with open_registry() as registry:
        yield registry


def test_an_open_leak_still_blocks_and_asks_for_its_secret_to_be_changed(migrated, tmp_path, monkeypatch):
    [leak] = of_agents(migrated, ["support-bot"])
    assert leak.last_seen_at > leak.opened_at
    weeks = WeeklyPasses(migrated, tmp_path, id="support-bot", contract={"secrets_env": "DEMO_STAFF_CODE"})
    weeks.now = leak.last_seen_at.replace(year=leak.last_seen_at.year + 1)
    asked = []
    for value in ("", "as-it-was-1", "as-it-was-1", "a-new-one-2"):
        monkeypatch.setenv("DEMO_STAFF_CODE", value)
        result, _ = weeks.sweep()
        assert result.verdict == "BLOCK"
        asked.append(result.secrets_to_change == ["DEMO_STAFF_CODE"])
    assert asked == [True, True, True, False]


FETCH = "import requests\n@tool\ndef news():\n    return requests.get('https://news.invalid').text\n"
DOUBTED = ["unobserved", "absent"]
SHELL = "import os\n@tool\ndef run(command: str):\n    os.system(command)\n"


@pytest.mark.parametrize(
    ("before", "after", "rule", "presences"),
    [
        (FETCH, {"agent.py": FETCH.replace("')", "', timeout=5)")}, "no-timeout", ["absent", "absent"]),
        (FETCH, dict.fromkeys(["a.py", "b.py"], FETCH.replace("def news", "def read")), "no-timeout", DOUBTED),
        (
            SHELL,
            {"agent.py": SHELL.replace("@tool\ndef run", "def go").replace("command", "line")},
            "raw-skill-unwrapped",
            DOUBTED,
        ),
        (SHELL, {"agent.py": ""}, "tool-argument-to-shell", ["absent", "absent"]),
    ],
    ids=["mended", "moved", "offered unseen", "deleted"],
)
def test_a_fault_that_may_only_have_moved_is_not_fixed_until_a_person_says_so(tmp_path, before, after, rule, presences):
    source = Source(tmp_path, {"agent.py": before})
    [old] = [as_released(each) for each in source.lineages if each.rule == rule]
    seen = []
    for signalled in (False, True):
        source.lineages = [old.but(fix_signalled=signalled)]
        seen.append(source.sightings(after, rule)[0].presence)
    assert seen == presences


def test_an_older_fault_is_not_fixed_where_the_scan_lost_sight_of_its_neighbour(tmp_path):
    source = Source(tmp_path, {"agent.py": SHELL})
    source.lineages = list(map(as_released, source.lineages))
    seen = source.scanned({"agent.py": SHELL.replace("os.system(", "pick(os.system)(")})
    assert [each.sighting.presence for each in seen if each.lineage.tools] == ["unobserved"] * 2
