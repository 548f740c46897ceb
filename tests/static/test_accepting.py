"""Suppressions and baselines."""

import json
import resource
from datetime import UTC, date, datetime

import pytest

from tests.static.sources import SHELL_TOOL, write
from trustsweep.lineages.assessment import assess
from trustsweep.model.evidence import Severity
from trustsweep.static.findings.baseline import write_baseline, write_decisions
from trustsweep.static.scan import inspect, scan

RULE = "tool-argument-to-shell"
IGNORE = f"trustsweep: ignore[{RULE}]"


def with_body(body):
    return {"agent.py": SHELL_TOOL.replace("os.system(command)", body)}


@pytest.mark.parametrize(
    "files",
    [
        with_body(f"os.system(command)  # {IGNORE} sandboxed"),
        with_body(f"# {IGNORE} sandboxed\n    os.system(command)"),
        with_body(f"os.system(\n        command\n    )  # trustsweep: ignore[ssrf, {RULE}] -- sandboxed"),
        {"a.ts": f'server.tool("a", (x) => require("child_process").exec(x)); /* {IGNORE} sandboxed */'},
    ],
)
def test_a_comment_with_a_reason_sets_a_finding_aside(tmp_path, files):
    scanned = scan(write(tmp_path, files))
    assert scanned.inspection().verdict == "PASS"
    assert [(each.rule, each.reason) for each in scanned.suppressed] == [(RULE, "sandboxed")]
    assert "suppressed: sandboxed" in scanned.evidence.coverage.gaps.values(), "It must not count as fixed."


@pytest.mark.parametrize(
    ("body", "note"),
    [
        (f"os.system(command)  # {IGNORE}", "was not applied"),
        ("os.system(command)  # trustsweep: ignore sandboxed", "was not applied"),
        ("os.system(command)  # trustsweep: ignore[shell] sandboxed", "there is no rule `shell`"),
        (f"print()  # {IGNORE} sandboxed\n    os.system(command)", ""),
    ],
)
def test_any_other_comment_does_not(tmp_path, body, note):
    inspection = inspect(write(tmp_path, with_body(body)))
    assert inspection.verdict == "BLOCK"
    assert note in " ".join(inspection.notes)


@pytest.fixture
def since(cli, tmp_path):
    """The exit code and the rules reported after a change, against a baseline from before it."""

    def run(before, after):
        source, baseline = tmp_path / "source", tmp_path / "baseline.json"
        assert cli("inspect", write(source, {"agent.py": before}), "--write-baseline", baseline).exit_code == 0
        result = cli("inspect", write(source, {"agent.py": after}), "--baseline", baseline, "-f", "json")
        return result.exit_code, [each["rule"] for each in json.loads(result.stdout)["findings"]]

    return run


def test_a_known_finding_may_move(since):
    assert since(SHELL_TOOL, "\n\nx = 1\n" + SHELL_TOOL) == (0, [])


def test_a_second_finding_like_a_known_one_is_new(since):
    assert since(SHELL_TOOL, SHELL_TOOL + "    os.system(command)\n") == (1, [RULE])


def test_a_finding_that_got_worse_is_new(since):
    code, rules = since(SHELL_TOOL.replace("@tool", "@tool(needs_approval=True)"), SHELL_TOOL)
    assert (code, rules[0]) == (1, RULE)


@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
def test_a_file_that_is_no_baseline_is_refused_and_kept(cli, tmp_path, option):
    result = cli("inspect", write(tmp_path, {"agent.py": SHELL_TOOL}), option, tmp_path / "agent.py")
    assert result.exit_code == 2
    assert "is not a baseline" in result.stderr
    assert (tmp_path / "agent.py").read_text() == SHELL_TOOL


def test_a_merge_conflict_in_a_baseline_is_named_by_its_line(cli, tmp_path):
    source = write(tmp_path, {"agent.py": SHELL_TOOL, "known.json": '{"version": 1,\n<<<<<<< HEAD\n"findings": []}'})
    assert "at line 2" in cli("inspect", source, "--baseline", tmp_path / "known.json").stderr


def test_a_baseline_that_cannot_be_written_whole_stays_as_it_was(cli, tmp_path):
    source, baseline = write(tmp_path, {"agent.py": SHELL_TOOL}), tmp_path / "known.json"
    cli("inspect", source, "--write-baseline", baseline)
    before, limits = baseline.read_text(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = cli("inspect", source, "--write-baseline", baseline)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, baseline.read_text(), list(tmp_path.glob(".*.partial"))) == (2, before, [])


def reported(cli, source, *baselines):
    result = cli("inspect", source, *(word for each in baselines for word in ("--baseline", each)), "-f", "json")
    return [each["rule"] for each in json.loads(result.stdout)["findings"]]


@pytest.mark.parametrize(
    "later",
    [
        {"pkg/shell.py": SHELL_TOOL},
        {"agent.py": SHELL_TOOL.replace("def run", "def start")},
        {
            "agent.py": "from jobs import go\n@tool\ndef run(command): go(command)",
            "jobs.py": "import os\ndef go(a): os.system(a)",
        },
    ],
    ids=["file renamed", "function renamed", "moved into a helper"],
)
def test_a_baseline_follows_a_finding_but_not_a_copy(cli, tmp_path, later):
    baseline = tmp_path / "baseline.json"
    cli("inspect", write(tmp_path / "before", {"agent.py": SHELL_TOOL}), "--write-baseline", baseline)
    assert RULE not in reported(cli, write(tmp_path / "after", later), baseline)
    assert RULE in reported(cli, write(tmp_path / "before", {"copy.py": SHELL_TOOL}), baseline)


def test_a_released_baseline_survives_a_renamed_file(cli, tmp_path):
    known = {"rule": RULE, "path": "agent.py", "severity": "Critical", "fingerprint": "87e0d022649fe341"}
    write(tmp_path, {"baseline.json": json.dumps({"version": 1, "findings": [known]})})
    assert RULE not in reported(cli, write(tmp_path / "source", {"shell.py": SHELL_TOOL}), tmp_path / "baseline.json")


@pytest.mark.parametrize(
    ("decision", "holds"),
    [
        ({"state": "dismissed"}, True),
        ({"state": "accepted", "accepted_until": date(2999, 1, 1)}, True),
        ({"state": "accepted", "accepted_until": date(2020, 1, 1)}, False),
        ({"state": "accepted", "accepted_severity": Severity.IMPORTANT}, False),
    ],
    ids=["dismissed", "accepted", "expired", "worse since"],
)
def test_a_decision_from_the_registry_holds_until_it_ends(cli, tmp_path, decision, holds):
    source = write(tmp_path / "source", {"agent.py": SHELL_TOOL})
    found = assess("bot", [], [scan(source).evidence], datetime.now(UTC))
    write_decisions(
        tmp_path / "decided.json", [each.lineage.but(**decision) for each in found if each.lineage.rule == RULE]
    )
    write_baseline(tmp_path / "empty.json", [])
    assert (RULE not in reported(cli, source, tmp_path / "empty.json", tmp_path / "decided.json")) == holds
