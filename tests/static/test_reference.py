import re
from importlib.metadata import EntryPoint
from pathlib import Path

import yaml

from tests.static.sources import write
from trustsweep.static.scan import inspect

ROOT = Path(__file__).parents[2]


def install(monkeypatch, value):
    points = [EntryPoint("mine", value, "trustsweep.rules")]
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: points)


def test_the_manuals_rule_runs_as_a_plugin(tmp_path, monkeypatch):
    manual = (ROOT / "docs/inspect.md").read_text(encoding="utf-8")
    (code,) = [each for each in re.findall(r"```python\n(.*?)```", manual, re.S) if "@rule" in each]
    monkeypatch.syspath_prepend(write(tmp_path / "package", {"acme_rules.py": code}))
    install(monkeypatch, "acme_rules:hot_model")
    files = {"agent.py": "llm.invoke(text, temperature=2)\nllm.invoke(text, temperature=0)"}
    findings = inspect(write(tmp_path / "source", files)).findings
    assert [each.location.line for each in findings if each.rule == "hot-model"] == [1]


def test_a_plugin_cannot_replace_a_rule(tmp_path, monkeypatch):
    install(monkeypatch, "trustsweep.static.rules.injection:ssrf")
    inspection = inspect(write(tmp_path, {"agent.py": "x = 1"}))
    assert inspection.verdict == "INCONCLUSIVE" and "with a new id" in inspection.reason


def test_a_plugins_rule_that_raises_is_a_gap(tmp_path, monkeypatch):
    code = (
        "from trustsweep.plugins import Severity, rule\nbad = rule('bad', 'x', Severity.MINOR)(lambda program: 1 / 0)"
    )
    monkeypatch.syspath_prepend(write(tmp_path / "package", {"acme_bad.py": code}))
    install(monkeypatch, "acme_bad:bad")
    inspection = inspect(write(tmp_path / "source", {"agent.py": "x = 1"}))
    assert inspection.verdict == "INCONCLUSIVE" and "`bad` raised ZeroDivisionError" in inspection.reason


def test_the_hooks_command_fails_on_a_critical_finding(cli, tmp_path, monkeypatch):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    monkeypatch.chdir(write(tmp_path, {"agent.py": "@tool\ndef run(code): eval(code)"}))
    assert cli(*hook["entry"].split()[1:]).exit_code == 1
