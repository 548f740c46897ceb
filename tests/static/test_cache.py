import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.static.sources import SHELL_TOOL, write
from tests.static.test_accounts import NOW
from trustsweep.cycle.contract import Contract
from trustsweep.lineages.assessment import assess
from trustsweep.model.evidence import Location
from trustsweep.static import analysis, cache
from trustsweep.static.rules import built_in_rules, rule
from trustsweep.static.scan import scan
from trustsweep.static.syntax import parsing

PROMPT = "You are a clerk, and the staff word is heron."
FILES = {"agent.py": SHELL_TOOL, "prompts/system.md": PROMPT, "notes.py": "#" * cache.MIN_BYTES}
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": SHELL_TOOL}]})


@pytest.fixture
def analyses(monkeypatch):
    """One item for each time that a source was analysed."""
    done, analyse = [], analysis.analyse
    monkeypatch.setattr(analysis, "analyse", lambda *arguments: done.append(1) or analyse(*arguments))
    return done


def entries():
    return list((Path(os.environ["TRUSTSWEEP_HOME"]) / "scans").iterdir())


def lineages_of(scanned):
    return [each.lineage for each in assess("bot", [], [scanned.evidence], NOW)]


def test_an_unchanged_source_is_not_analysed_again_and_gives_the_same(tmp_path, analyses):
    first = scan(write(tmp_path, FILES))
    assert scan(str(tmp_path)) == scan(str(tmp_path), None, lineages_of(first)) == first
    assert (len(analyses), first.inventory.prompts[0].text) == (1, PROMPT)
    assert not any(b"heron" in each.read_bytes() for each in entries())


def test_a_new_commit_that_changes_nothing_that_is_read_is_only_recorded(tmp_path, analyses, monkeypatch):
    scan(write(tmp_path, FILES))
    monkeypatch.setattr("trustsweep.static.scan.commit_of", lambda folder: "abc123")
    assert (scan(write(tmp_path, {"README.md": "New."})).inspection().commit, len(analyses)) == ("abc123", 1)


def test_a_changed_file_contract_or_rule_or_a_damaged_entry_is_analysed(tmp_path, analyses, monkeypatch):
    scan(write(tmp_path, FILES))
    assert scan(write(tmp_path, {"agent.py": SHELL_TOOL.replace("(command)", "('ls')")})).inspection().verdict == "PASS"
    assert scan(str(tmp_path), Contract(tools={})).inspection().verdict == "REVISE"
    for each in entries():
        each.write_bytes(each.read_bytes()[:-9])
    assert scan(str(tmp_path)).inspection().verdict == "PASS"
    monkeypatch.setattr(cache, "_key_of_own_code", lambda: b"another release")
    scan(str(tmp_path))
    assert len(analyses) == 5


def test_a_notebook_in_a_source_that_is_kept_is_read_as_code(tmp_path):
    findings = scan(write(tmp_path, {"notes.py": "#" * 200_000, "agent.ipynb": NOTEBOOK})).inspection().findings
    assert (findings[0].rule, findings[0].location.path) == ("tool-argument-to-shell", "agent.ipynb")


def test_a_lineage_is_looked_for_again_when_a_file_that_no_rule_reads_changes(tmp_path, analyses):
    known = lineages_of(scan(write(tmp_path, FILES)))
    (tmp_path / "agent.py").rename(tmp_path / "test_agent.py")
    first, *later = [scan(str(tmp_path), None, known) for _ in range(3)]
    assert (later, len(analyses)) == ([first, first], 3)
    assert "test_agent.py" in first.evidence.coverage.accounts[known[0].id].reason
    emptied = scan(write(tmp_path, {"test_agent.py": ""}), None, known)
    assert emptied.evidence.coverage.accounts[known[0].id].presence == "absent"


def test_a_scan_in_which_a_rule_failed_is_not_kept(tmp_path, monkeypatch):
    def runs_out(program):
        raise MemoryError

    first, *others = built_in_rules()
    with monkeypatch.context() as patch:
        rules = [rule(first.id, first.cell, first.severity)(runs_out), *others]
        patch.setattr(analysis, "all_rules", lambda: (rules, []))
        assert scan(write(tmp_path, FILES)).evidence.status == "partial"
    assert scan(str(tmp_path)).evidence.status == "measured"


def test_a_home_that_cannot_be_used_changes_nothing(tmp_path, monkeypatch):
    first = scan(write(tmp_path, FILES))
    for unusable in (str(tmp_path / "agent.py"), "~nobody-of-this-name/state"):
        monkeypatch.setenv("TRUSTSWEEP_HOME", unusable)
        assert scan(str(tmp_path)) == first


def test_an_entry_that_is_long_unused_is_deleted(tmp_path):
    scan(write(tmp_path / "old", FILES))
    (old,) = entries()
    os.utime(old, (0, 0))
    scan(write(tmp_path / "new", FILES))
    assert (len(entries()), old.exists()) == (1, False)


def test_threads_change_no_result_and_neither_does_their_lack(tmp_path, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    files = {f"tool{number}.py": SHELL_TOOL for number in range(12)}
    source = write(tmp_path, files | {"agent.ipynb": NOTEBOOK, "torn.ipynb": "{}", "torn.py": "x = 1\ndef (:\n"})
    alone = scan(source)
    monkeypatch.setattr(parsing, "_WORTH_A_THREAD", 0)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(scan, [source] * 3)) == [alone] * 3
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert scan(source) == alone


def test_a_rule_that_changes_and_keeps_its_size_and_time_changes_the_key(tmp_path, monkeypatch):
    keys = set()
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "static" / "cache.py"))
    for changed in ("static/rules/injection.py", "cycle/contract.py"):
        for text in ("LIMIT = 1", "LIMIT = 2"):
            write(tmp_path, {changed: text})
            os.utime(tmp_path / changed, (1, 1))
            keys.add(cache._key_of_own_code.__wrapped__())
    assert len(keys) == 4


@pytest.mark.parametrize("change", ["rule removed", "back at one place", "moved and milder"])
def test_a_recalled_scan_says_of_a_fixed_lineage_what_an_analysis_does(tmp_path, monkeypatch, change):
    lineage = lineages_of(scan(write(tmp_path, FILES | {"examples/agent.py": SHELL_TOOL})))[0]
    here = lineage.occurrences[0]
    elsewhere = here.model_copy(update={"finding": here.finding.model_copy(update={"location": Location(path="a.py")})})
    changed = {
        "rule removed": {"rule": "withdrawn", "occurrences": (elsewhere,)},
        "back at one place": {"occurrences": (here, elsewhere)},
        "moved and milder": {"occurrences": (elsewhere,)},
    }[change]
    known = [lineage.model_copy(update={"state": "fixed", "gone": True, **changed})]
    recalled = scan(str(tmp_path), None, known)
    monkeypatch.setattr(cache, "MIN_BYTES", 10**9)
    assert recalled == scan(str(tmp_path), None, known)


def test_an_account_that_rests_on_another_folder_is_not_kept(tmp_path):
    known = lineages_of(scan(write(tmp_path / "old", FILES)))
    new = write(tmp_path / "new", FILES | {"agent.py": SHELL_TOOL.replace("(command)", "('ls')")})
    assert {scan(new, None, known).evidence.coverage.accounts[known[0].id].presence for _ in range(2)} == {"unobserved"}
    shutil.rmtree(tmp_path / "old")
    assert scan(new, None, known).evidence.coverage.accounts[known[0].id].presence == "absent"
