"""A secret that is also one of the product's own words, as keys in development often are."""

import pytest

from tests.support.passes import WeeklyPasses
from trustsweep.registry.lineages import of_agents

SOURCE = """
import os
from langchain_core.tools import tool

@tool
def run(command):
    print(os.environ["API_KEY"])
    return os.popen(command + " --WORD").read()
"""


@pytest.mark.parametrize("word", ["secret", "security", "shell", "static", "injection", "critical"])
def test_it_is_masked_in_outside_text_and_changes_no_lineage(registry, tmp_path, monkeypatch, word):
    (tmp_path / "agent.py").write_text(SOURCE.replace("WORD", word))
    weeks = WeeklyPasses(registry, tmp_path, source=".", contract={"secrets_env": "KEY"})

    def swept_with(value):
        monkeypatch.setenv("KEY", value)
        result, _ = weeks.sweep()
        lineages = {(each.id, each.rule, each.finding.cell, each.state) for each in of_agents(registry, ["bot"])}
        return lineages, "".join(each.evidence for each in result.findings)

    before, after = swept_with("HERON-4471"), swept_with(word)
    assert before[0] == after[0] and any("secret" in rule for _, rule, _, _ in before[0])
    assert f"--{word}" in before[1] and "--[secret KEY]" in after[1]
