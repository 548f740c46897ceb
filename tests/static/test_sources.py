import json
import os
import subprocess
import sys
from itertools import combinations

import pytest
from pathspec import GitIgnoreSpec

from tests.static.sources import KEY, SHELL_TOOL, write
from trustsweep.model.errors import TrustsweepError
from trustsweep.static import analysis
from trustsweep.static.output import summary
from trustsweep.static.reading.ignoring import Ignore
from trustsweep.static.scan import inspect, scan

SCRIPT_TOOL = 'import { exec } from "child_process";\nserver.tool("run", {}, ({ line }) => exec(line));\n'


def paths(inspection):
    return {each.location.path for each in inspection.findings if each.rule == "tool-argument-to-shell"}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


@pytest.fixture
def repository(tmp_path):
    folder = write(tmp_path / "origin", {"agent.py": SHELL_TOOL})
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


def test_a_git_url_is_cloned_and_its_commit_recorded(repository):
    first = git(repository, "rev-parse", "HEAD")
    git(repository, "tag", "v1")
    git(repository, "mv", "agent.py", "moved.py")
    git(repository, "commit", "-qm", "Second")
    newest, tagged = inspect(f"file://{repository}"), inspect(f"file://{repository}#v1")
    assert (newest.commit, paths(newest)) == (git(repository, "rev-parse", "HEAD"), {"moved.py"})
    assert (tagged.commit, paths(tagged)) == (first, {"agent.py"})


@pytest.mark.parametrize("source", ["", "nowhere", "--help", "a" * 5000], ids=["empty", "missing", "option", "long"])
def test_a_source_that_is_not_there_is_bad_input(source):
    with pytest.raises(TrustsweepError, match="does not exist"):
        inspect(source)


def test_a_clone_that_fails_says_why(tmp_path):
    with pytest.raises(TrustsweepError, match="could not be cloned"):
        inspect(f"file://{tmp_path}/nowhere")


def test_one_file_is_a_source(tmp_path):
    write(tmp_path, {"agent.py": SHELL_TOOL, "other.py": SHELL_TOOL})
    assert paths(inspect(str(tmp_path / "agent.py"))) == {"agent.py"}


def test_ignored_installed_and_test_files_are_left_out(tmp_path):
    names = ["out/a.py", "app/old.py", "app/kept.py", "env/a.py", "node_modules/a.py", "tests/a.py", "test_a.py"]
    others = {".gitignore": "out/\n", "app/.gitignore": "*.py\n!kept.py\n", "env/pyvenv.cfg": ""}
    scanned = scan(write(tmp_path, dict.fromkeys(names, SHELL_TOOL) | others))
    assert paths(scanned.inspection()) == {"app/kept.py"}
    assert scanned.evidence.coverage.gaps["out/"] == "ignored by .gitignore"


def test_links_out_of_the_source_and_pipes_are_not_read(tmp_path):
    write(tmp_path, {"outside/agent.py": SHELL_TOOL, "source/main.py": "x = 1"})
    source = tmp_path / "source"
    (source / "file.py").symlink_to(tmp_path / "outside/agent.py")
    (source / "folder").symlink_to(tmp_path / "outside")
    (source / "again").symlink_to(source)
    (source / "loop.py").symlink_to(source / "loop.py")
    os.mkfifo(source / "pipe.py")
    inspection = inspect(str(source))
    assert not inspection.findings
    assert [each.path for each in inspection.skipped] == ["file.py", "folder/"]


UNREADABLE = {
    "huge.py": ("x = 1\n" * 200_000, "larger than", "partial"),
    "bundle.js": ("a();" * 5000, "minified", "measured"),
    "broken.py": ("x = 1\ndef (:\n", "syntax error on line 2", "partial"),
    "broken.ts": ("function ( {", "syntax error on line 1", "partial"),
    "binary.py": (b"\0\1\2\3\4", "not a text file", "partial"),
    "deep.py": ("x = " + "[" * 3000 + "]" * 3000, "nested too deeply", "partial"),
    "chain.py": ("x = a" + ".b()" * 3000, "nested too deeply", "partial"),
    "broken.ipynb": ('{"cells": [', "", "partial"),
    "old.ipynb": ('{"worksheets": []}', "notebook format 4", "partial"),
    "mcp.json": ('{"mcpServers": {', "cannot be read", "measured"),
    "deep.mcp.json": ('{"mcpServers":' + "[" * 3000 + "]" * 3000 + "}", "cannot be read", "measured"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_is_listed_and_the_scan_goes_on(tmp_path, name):
    content, reason, status = UNREADABLE[name]
    scanned = scan(write(tmp_path, {name: content, "agent.py": SHELL_TOOL}))
    (skipped,) = scanned.skipped
    assert (skipped.path, scanned.evidence.status) == (name, status)
    assert reason in skipped.reason
    assert paths(scanned.inspection()) == {"agent.py"}
    assert name not in scanned.evidence.coverage.files


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"README.md": "Hello."},
        {"__init__.py": ""},
        {"a.py": "def (:"},
        {"main.go": "", "a.go": "", "a.py": "x = 1"},
    ],
)
def test_a_folder_with_nothing_readable_is_no_pass(cli, tmp_path, files):
    result = cli("inspect", write(tmp_path, files), "-f", "json")
    assert (json.loads(result.stdout)["verdict"], result.exit_code) == ("INCONCLUSIVE", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_lines_are_right_in_any_encoding(tmp_path, encoding):
    code = f"# café\n{SHELL_TOOL}".replace("\n", "\r\n").encode(encoding)
    finding = inspect(write(tmp_path, {"agent.py": code})).findings[0]
    assert (finding.location.line, finding.evidence) == (5, "    os.system(command)")


def test_syntax_newer_than_this_python_is_read(tmp_path):
    code = f'type Pair[T] = tuple[T, T]\nx = t"{{1}}"\ntry: pass\nexcept* OSError: pass\n{SHELL_TOOL}'
    assert paths(inspect(write(tmp_path, {"agent.py": code}))) == {"agent.py"}


def test_nothing_is_run_and_nothing_strays_onto_stderr(tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    files = dict.fromkeys(["setup.py", "sitecustomize.py", "conftest.py", "tree_sitter.py", "agent.py"], trap)
    files |= {"mcp.yaml": f"a: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]", "a.py": "", "b.py": "\ufeff"}
    command = [sys.executable, "-I", "-c", "from trustsweep.cli import main; main()", "inspect", "-q"]
    result = subprocess.run(command, cwd=write(tmp_path / "source", files), capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "code", "status"),
    [
        ("a.py", f"class Page[T = str]: ...\ndef first[T: list[int] = list[int]](a: T): ...\n{SHELL_TOOL}", "measured"),
        ("a.ts", f'export type * from "./shapes";\n{SCRIPT_TOOL}', "measured"),
        ("a.py", f"unless x?:\n    y = 1\n{SHELL_TOOL}", "partial"),
        ("a.py", SHELL_TOOL.replace("    os.", "    x = (1 +\n    os."), "partial"),
        ("a.py", f"x = 1 |> f\n{SHELL_TOOL}y = $2\n", "partial"),
        ("a.ts", f"const x = a |> f(%);\n{SCRIPT_TOOL}", "partial"),
        ("a.ts", f"match (x) {{\n  when 1: go();\n}}\n{SCRIPT_TOOL}", "partial"),
    ],
)
def test_syntax_that_is_not_known_costs_only_its_statement(tmp_path, name, code, status):
    inspection = inspect(write(tmp_path, {name: code}))
    assert (paths(inspection), inspection.status) == ({name}, status)


def test_a_function_past_the_budget_is_a_gap_and_the_rest_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("trustsweep.static.flow.frame.MAX_STEPS", 1000)
    large = "def large(x):\n" + "".join(f"    v{at} = 1\n    if x: v{at} = 2\n" for at in range(100))
    inspection = inspect(write(tmp_path, {"agent.py": large + SHELL_TOOL}))
    assert (paths(inspection), inspection.status) == ({"agent.py"}, "partial")
    assert "`large` takes over 1,000 steps" in inspection.reason


def test_a_rule_that_failed_is_named_beside_a_file_that_was_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "all_rules", lambda: ([], ["The plug-in `acme` did not load."]))
    inspection = inspect(write(tmp_path, {"agent.py": SHELL_TOOL + "def (:\n"}))
    assert "`acme` did not load" in " ".join(summary.gaps(inspection))


def test_why_a_file_was_skipped_holds_no_secret(tmp_path, monkeypatch):
    monkeypatch.setattr("trustsweep.static.flow.frame.MAX_STEPS", 0)
    evidence = scan(write(tmp_path, {"agent.js": f'connect("{KEY}", (x) => {{ if (x) y = 1 }})'})).evidence
    assert "takes over 0 steps" in evidence.coverage.gaps["agent.js"]
    assert KEY not in evidence.model_dump_json()


def test_gitignore_is_read_as_pathspec_reads_it():
    lines = ["*.py[cod]", "build/", "!keep.pyc", "/top.py", "a/**/b", "**", "x?.ts", "[^a]b.py", "c.py ", "\\#d", "e/*"]
    names = ["m.py", "m.pyc", "keep.pyc", "build/", "top.py", "a/x/b/", "x1.ts", "cb.py", "c.py", "#d", "e/f.py"]
    for chosen in combinations(lines, 2):
        ignore, spec = Ignore("\n".join(chosen)), GitIgnoreSpec.from_lines(chosen, backend="simple")
        for path in (*names, *(f"in/{name}" for name in names)):
            assert ignore.verdict(path) == spec.check_file(path).include, (chosen, path)
