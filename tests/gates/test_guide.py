"""Follows docs/evaluators.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gates import binding, dataset, group, profile, run_gate, serve_echo
from trustsweep.gates.evaluators.builtin import BUILT_IN

DOCS = Path(__file__).parents[2] / "docs"
GUIDE, REFERENCE = (DOCS / "evaluators.md").read_text(), (DOCS / "gate-reference.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", GUIDE, re.S)[1]


@pytest.mark.parametrize("ref", BUILT_IN)
def test_each_built_in_evaluator_is_documented_with_its_keys(ref):
    (row,) = [line for line in REFERENCE.splitlines() if line.startswith(f"| `{ref}`")]
    assert all(f"`{key}" in row for key in BUILT_IN[ref].needs)


@pytest.mark.heavy
def test_a_python_function_becomes_an_evaluator_that_gates_a_run(registry, tmp_path):
    (tmp_path / "app.py").write_text(block("python"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", block("sh")], cwd=tmp_path, env=environment, text=True)
    (result,) = json.loads(printed[printed.rindex("\n{") :])["data"]["normalized_results"]
    assert (result["status"], result["reason"]) == ("failed", "5 words, over the limit of 3")

    concise = group(binding("acme/concise:1.0.0", config={"max_words": 3}))
    broken = group(
        binding("acme/concise:1.0.0", config={"max_words": "many"}), id="broken", applies_to={"task_type": "other"}
    )
    cases = dataset("Hello", "Well hello there my friend", "Hello")
    cases["cases"][2]["task_type"] = "other"
    with serve_echo() as url:
        _, executions = run_gate(registry, tmp_path, profile(url, concise, broken), cases)
    assert [each.row.overall_status for each in executions] == ["passed", "failed", "error"]
