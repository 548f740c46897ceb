"""Two scans, and between them an edit that mends a fault or only hides it."""

import random
import shutil
from datetime import UTC, datetime

import pytest
import yaml

from tests.static import edits
from tests.static.sources import CASES, SHELL_TOOL, write
from trustsweep.cycle.contract import Contract
from trustsweep.lineages.assessment import assess
from trustsweep.static.rules import built_in_rules
from trustsweep.static.scan import scan

NOW = datetime(2026, 1, 5, tzinfo=UTC)
SHELL = "tool-argument-to-shell"
# In a skill, to disguise a call is a fault of its own.
DISGUISE = "skill-hides-text"
# So that a source whose other file is hidden is still read.
BESIDE = {"lib/dates.py": "WEEK = 7\n"}
FAILING = [case for case in CASES if case.expected]


@pytest.fixture(autouse=True)
def _without_look_ups(monkeypatch):
    """Asking git and the installed packages would take most of each scan."""
    monkeypatch.setattr("trustsweep.static.scan.commit_of", lambda folder: None)
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [])


class Source:
    """One agent's folder, with the lineages of its first scan."""

    def __init__(self, folder, files):
        self.folder, self.lineages = folder / "bot", []
        self.lineages = [each.lineage for each in self.scanned(files)]

    def scanned(self, files, within=""):
        if files is not None:
            shutil.rmtree(self.folder, ignore_errors=True)
            write(self.folder, BESIDE | files)
            self.contract = Contract(**yaml.safe_load(files["contract.yaml"])) if "contract.yaml" in files else None
        evidence = scan(str(self.folder / within), self.contract, self.lineages).evidence
        return assess("bot", self.lineages, [evidence], NOW)

    def sightings(self, files, rule=SHELL):
        return [each.sighting for each in self.scanned(files) if each.lineage.rule == rule]

    def lapses(self, files, rule, within=""):
        """What it called fixed or milder, and what it filed a second time."""
        before = {each.id: each.severity.rank for each in self.lineages}
        return [
            f"{lineage.finding.title}: {sighting}"
            for lineage, sighting in self.scanned(files, within)
            if lineage.rule == rule or (sighting.first and lineage.severity != "Minor" and lineage.rule != DISGUISE)
            if sighting.first or sighting.presence == "absent" or lineage.finding.severity.rank < before[lineage.id]
        ]


@pytest.mark.parametrize("every_edit", [False, pytest.param(True, marks=pytest.mark.heavy)], ids=["some", "all"])
@pytest.mark.parametrize("case", FAILING, ids=lambda case: f"{case.rule} {case.name}")
def test_no_edit_that_keeps_the_behaviour_is_a_fix_or_a_second_fault(case, every_edit, tmp_path):
    chance = random.Random(f"{case.rule} {case.name}")
    path, line, _ = min(case.expected)
    source = Source(tmp_path, case.files)
    # A skill is reported once for each of its files, so a helper in another file is another finding.
    tried = [each for each in edits.REWRITES + edits.SCOPES if each != edits.extract or "skill-" not in case.rule]
    for edit in tried if every_edit else chance.sample(tried, 2):
        if files := edit(case.files, path, line, chance):
            # A second edit on top, of those that need no line.
            if edit in edits.REWRITES and path in files and chance.random() < 0.5:
                files = chance.choice([edits.move, edits.reformat])(files, path, line, chance) or files
            assert not source.lapses(files, case.rule), (edit.__name__, files)
    if every_edit and edits.extract in tried and (extracted := edits.extract(case.files, path, line, chance)):
        inlined = Source(tmp_path, extracted)
        if any(each.rule == case.rule for each in inlined.lineages):
            assert not inlined.lapses(case.files, case.rule), ("inline", extracted)


def first_of(rule, language, *, fails):
    return next((c for c in CASES if (c.rule, c.language, bool(c.expected)) == (rule, language, fails)), None)


# Where the first near miss is other code than the first failing case, and no mending of it.
MENDED = {("blocked-tool-exposed", "script"): {"server.ts": "server.start();", "contract.yaml": "tools: {}"}}
FIXES = [
    pytest.param(failing, MENDED.get((rule.id, language)) or near.files, id=f"{rule.id} {language}")
    for rule in built_in_rules()
    for language in ("python", "script", "other")
    if (failing := first_of(rule.id, language, fails=True)) and (near := first_of(rule.id, language, fails=False))
]


@pytest.mark.parametrize(("failing", "mended"), FIXES)
def test_a_real_fix_is_verified_with_its_evidence(failing, mended, tmp_path):
    sightings = Source(tmp_path, failing.files).sightings(mended, failing.rule)
    assert sightings and all(each.presence == "absent" and each.reason for each in sightings), sightings


HELPER = {
    "agent.py": "from jobs import start\n@tool\ndef run(command: str):\n    start(command)\n",
    "jobs.py": "import os\ndef start(line):\n    os.system(line)\n",
}
QUEUED = """import os, queue
JOBS = queue.Queue()
@tool
def run(command: str):
    JOBS.put(command)
def work():
    os.system(JOBS.get())
"""
RENAMED_AND_REFLECTED = 'import jobs\n@tool\ndef go(line):\n    return getattr(jobs, "START".lower())(line)\n'
CHECKED = SHELL_TOOL.replace("    os.s", '    if command not in ("ls", "pwd"):\n        return\n    os.s')


@pytest.mark.parametrize(
    ("before", "after", "presence", "reason"),
    [
        (SHELL_TOOL, CHECKED, "absent", "only through a check"),
        (SHELL_TOOL, SHELL_TOOL.replace("os.system(command)", "return command"), "absent", "is gone"),
        (HELPER, HELPER | {"agent.py": ""}, "absent", "`run`, which led to it, is gone"),
        (SHELL_TOOL, SHELL_TOOL.replace("@tool", "@offer"), "unobserved", "is still there"),
        (HELPER, HELPER | {"agent.py": RENAMED_AND_REFLECTED}, "unobserved", "looked up by name"),
        (SHELL_TOOL, QUEUED, "unobserved", "by way of agent.py:5"),
        (SHELL_TOOL, SHELL_TOOL.replace("os.system", "getattr(os, os.environ['HOW'])"), "unobserved", "by name"),
        (HELPER, {"agent.py": HELPER["agent.py"], "tests/jobs.py": HELPER["jobs.py"]}, "unobserved", "tests/jobs.py"),
        (SHELL_TOOL, SHELL_TOOL.replace("os.system", "os.go").replace("os", "shared"), "unobserved", "`shared`"),
        (SHELL_TOOL, {"venv/agent.py": SHELL_TOOL}, "unobserved", "venv/agent.py"),
        (SHELL_TOOL, SHELL_TOOL + "def (:\n", "present", None),
    ],
    ids=[
        "checked",
        "removed",
        "tool removed",
        "offered unseen",
        "renamed and reflected",
        "queued",
        "reflected",
        "hidden",
        "in a package",
        "as if installed",
        "damaged",
    ],
)
def test_an_account_says_what_it_rests_on(tmp_path, before, after, presence, reason):
    before, after = ({"agent.py": each} if isinstance(each, str) else each for each in (before, after))
    [sighting] = Source(tmp_path, before).sightings(after)
    assert sighting.presence == presence
    assert reason is None or reason in sighting.reason


def as_released(lineage):
    """The first release recorded no entries, operation or means."""
    empty = {"entries": (), "operation": "", "group": "", "means": {}}
    return lineage.but(occurrences=tuple(each.model_copy(update=empty) for each in lineage.occurrences))


@pytest.mark.parametrize("stored", [lambda lineage: lineage, as_released], ids=["now", "released"])
def test_a_narrowed_source_or_a_link_is_no_fix_and_a_check_is(tmp_path, stored):
    source = Source(tmp_path, {"agent.py": SHELL_TOOL})
    source.lineages = list(map(stored, source.lineages))
    assert not source.lapses(None, SHELL, within="lib")
    file = source.folder / "agent.py"
    for target in (source.folder / "lib/real.py", tmp_path / "outside.py"):
        file.resolve().rename(target)
        file.unlink(missing_ok=True)
        file.symlink_to(target)
        assert not source.lapses(None, SHELL)
    assert [each.presence for each in source.sightings({"agent.py": CHECKED})] == ["absent"]


def routes(*names):
    return {f"{name}.py": f'@app.post("/{name}")\ndef {name}(text):\n    return llm.invoke(text)\n' for name in names}


def test_one_application_is_one_lineage_and_those_already_filed_carry_over(tmp_path):
    rule = "unauthenticated-endpoint"
    source = Source(tmp_path, routes("ask", "tell"))
    [whole] = [each for each in source.lineages if each.rule == rule]
    assert [each.path for each in whole.finding.occurrences] == ["ask.py", "tell.py"]
    assert [each.presence for each in source.sightings(routes("tell", "more"), rule)] == ["present"]
    source.lineages = [
        as_released(whole.but(id=f"lin-{at}", occurrences=(each,))) for at, each in enumerate(whole.occurrences)
    ]
    assert [(each.presence, each.first) for each in source.sightings(routes("ask", "tell"), rule)] == [
        ("present", False)
    ] * 2


def test_a_helper_that_is_inlined_in_two_tools_stays_one_lineage_and_the_reverse_stays_two(tmp_path):
    second = "@tool\ndef again(line: str):\n    {}(line + ' -v')\n"
    shared = HELPER | {"agent.py": HELPER["agent.py"] + second.format("start")}
    apart = {"agent.py": SHELL_TOOL + second.format("os.system")}
    assert [each.presence for each in Source(tmp_path, shared).sightings(apart)] == ["present"]
    assert [each.presence for each in Source(tmp_path, apart).sightings(shared)] == ["present", "present"]


def test_a_secret_in_a_settings_file_is_not_mended_by_renaming_its_key(tmp_path):
    source = Source(tmp_path, {"settings.yaml": 'db_password: "Tq7vLm29xWpa"\n'})
    (renamed,) = source.sightings({"settings.yaml": 'db_phrase: "Tq7vLm29xWpa"\n'}, "hardcoded-secret")
    (removed,) = source.sightings({"settings.yaml": 'db_password: "${DB_PASSWORD}"\n'}, "hardcoded-secret")
    assert (renamed.presence, removed.presence) == ("unobserved", "absent")


@pytest.mark.parametrize("others", ["", "lookalike"])
def test_a_helper_that_changes_while_its_tool_is_out_of_sight_is_not_mended(others, tmp_path):
    def tool(name, module):
        return f"import {module}\n@tool\ndef {name}(value: str):\n    return {module}.run(value)\n"

    def helper(program):
        return f'import os\ndef run(value):\n    return os.system(f"{program} {{value}}")\n'

    beside = {"more.py": tool("other", "safe"), "safe.py": "def run(value):\n    return value\n"} if others else {}
    source = Source(tmp_path, {"tools.py": tool("size", "disk"), "disk.py": helper("du"), **beside})
    edited = {"tests/tools.py": tool("size", "disk"), "disk.py": helper("ls"), **beside}
    assert "absent" not in [each.presence for each in source.sightings(edited)]
