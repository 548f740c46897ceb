import json
import os
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.static.sources import CASES, KEY, SHELL_TOOL, write

FORMATS = ["text", "json", "markdown", "sarif"]


def test_the_terminal_shows_the_code_the_path_and_the_fix(cli, tmp_path):
    result = cli("inspect", write(tmp_path, {"agent.py": SHELL_TOOL}))
    for part in ("4 | os.system(command)", "Path: agent.py:3  `command` is a tool argument", "Fix:  Start the program"):
        assert part in result.stdout
    assert result.stdout.splitlines()[-1].startswith("BLOCK  1 Critical")


@pytest.mark.parametrize(
    ("code", "fail_on", "exit_code"),
    [
        (SHELL_TOOL, "block", 1),
        (SHELL_TOOL, "never", 0),
        ("f(verify=False)", "block", 0),
        ("f(verify=False)", "revise", 1),
    ],
)
def test_the_exit_code_follows_the_verdict(cli, tmp_path, code, fail_on, exit_code):
    assert cli("inspect", write(tmp_path, {"agent.py": code}), "--fail-on", fail_on).exit_code == exit_code


@pytest.mark.parametrize("form", FORMATS)
def test_secrets_are_masked_wherever_they_stand(cli, tmp_path, form):
    body = "MIIEvQIBADANBg" * 5
    code = f'''import os
PASSWORD = "plum-Tree-41"
PEM = """-----BEGIN PRIVATE KEY-----
{body}
c2hvcnRUYWlsOTk=
-----END PRIVATE KEY-----"""
NOTE = """Keys:
{KEY}
Password: "fig-Leaf-77"
DB_PASSWORD: oak-Root-12
"""
@tool("{KEY}")
def run(command):
    """Log in with plum-Tree-41."""
    os.system("curl -u plum-Tree-41 https://bob:elm-Bark-93@a.invalid " + command)
    eval(command)  # trustsweep: ignore[code-execution] needs {KEY}
    os.system("curl -H 'Authorization: Bearer 4f9c2a7be01d55aa' " + command)
'''
    files = {"agent.py": code, "requirements.txt": "openai @ https://bob:elm-Bark-93@a.invalid/a.whl\nlangchain"}
    output = cli("inspect", write(tmp_path, files), "-f", form).output
    assert "hardcoded-secret" in output
    secrets = [KEY, body[:20], "c2hvcnRUYWls", "plum-Tree", "fig-Leaf", "oak-Root", "elm-Bark", "4f9c2a7be01d"]
    assert [secret for secret in secrets if secret in output] == []


HOSTILE = "<img src=x> [a](https://a.invalid) ``` | \x1b[2J \u202e @all"


def hostile_source(root):
    code = f"import os\n@tool(name='''{HOSTILE}\n# a''')\ndef run(command):\n    os.system(command)  # {HOSTILE}\n"
    name = "<b>[a](b)\x1b[2J\n# a"
    return write(root, {f"{name}.py": code, f"{name}2.py": "def (:", os.fsdecode(b"caf\xe9.py"): SHELL_TOOL})


@pytest.mark.parametrize("form", FORMATS)
def test_text_from_the_source_cannot_steer_a_terminal(cli, tmp_path, form):
    result = cli("inspect", hostile_source(tmp_path), "-f", form)
    assert result.exit_code == 1
    assert "\x1b" not in result.output and "\u202e" not in result.output
    assert not any(line.startswith("# a") for line in result.output.splitlines())


def test_text_from_the_source_is_not_markup(cli, tmp_path):
    page = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(cli("inspect", hostile_source(tmp_path), "-f", "markdown").stdout)
    )
    assert "&lt;img" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<b>"))
    assert page.count("<h1>") == 1


def test_sarif_meets_githubs_rules(cli, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    files = {f"{at} é/{name}": text for at, case in enumerate(CASES) for name, text in case.files.items()}
    sarif = json.loads(cli("inspect", write(tmp_path / "bot", files), "-f", "sarif").stdout)
    (run,) = sarif["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert (sarif["version"], run["automationDetails"]["id"]) == ("2.1.0", "trustsweep/bot/")
    assert sarif["$schema"] and len(results) > 100
    for rule in rules:
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help"))
        tags = rule["properties"]["tags"]
        assert len(set(tags)) == len(tags) <= 10
        assert isinstance(rule["properties"].get("security-severity"), str) == ("security" in tags)
    for result in results:
        place = result["locations"][0]["physicalLocation"]
        uri, region = place["artifactLocation"]["uri"], place["region"]
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["level"] in ("error", "warning", "note") and result["message"]["text"]
        assert uri.startswith("bot/") and uri.isascii() and " " not in uri
        assert 1 <= region["startLine"] <= region["endLine"] and 1 <= region["startColumn"] <= region["endColumn"]
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in results}) == len(results)
    assert any("codeFlows" in result for result in results)
