from datetime import UTC, datetime

import pytest

from trustsweep.cycle.loading import load_cycle
from trustsweep.model.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "cycle.yaml").write_text(text)
        return load_cycle(tmp_path / "cycle.yaml")

    return load


@pytest.fixture
def mistakes(load):
    def mistakes(text):
        with pytest.raises(InputError) as caught:
            load(text)
        return [(problem.line, problem.key, problem.message) for problem in caught.value.problems]

    return mistakes


def test_paths_are_relative_to_the_file(load, tmp_path):
    cycle = load("id: w\nagents: [{id: a, source: ../bot, cases: data\\cases.csv}]")
    assert cycle.agents[0].source == str(tmp_path.parent / "bot")
    assert cycle.agents[0].cases == tmp_path / "data/cases.csv"
    assert (cycle.reports.dir, cycle.blackboard) == (tmp_path / "reports", tmp_path / "blackboard")


def test_values_are_taken_as_they_were_meant(load):
    cycle = load(
        "id: 1.10\nevaluate: no\nseverity_floor: critical\ntracker:\n"
        "agents:\n- {id: 7, owner: no, tags: 6:30, contract: {tools: {refund: requires_hitl}, forbidden_topics: 1.50}}"
    )
    agent = cycle.agents[0]
    assert (cycle.id, cycle.evaluate, cycle.severity_floor, cycle.tracker.kind) == ("1.10", False, "Critical", "files")
    assert (agent.id, agent.owner, agent.tags, agent.contract.forbidden_topics) == ("7", "no", ("6:30",), ("1.50",))
    assert (agent.contract.rule_for("refund"), agent.contract.rule_for("other")) == ("REQUIRES_HITL", "BLOCKED")


def test_all_mistakes_are_listed_at_once_with_line_key_and_remedy(mistakes):
    found = mistakes(
        "id: w\n"
        "trust_flor: 0.9\n"
        "agents:\n"
        "  - id: a\n"
        "    endpoint: {protocol: chat_completion, url: 'http://127.0.0.1:1'}\n"
        "  - id: a\n"
        "    sorce: .\n"
        "  - owner: x\n"
        "id: w\n"
    )
    assert found == [
        (2, "trust_flor", "is not a known key. Did you mean `trust_floor`?"),
        (5, "agents[0].endpoint.protocol", found[1][2]),
        (6, "agents[1].id", "is already used on line 4. Give each its own."),
        (7, "agents[1].sorce", "is not a known key. Did you mean `source`?"),
        (8, "agents[2].id", "is required. Add it."),
        (9, "id", "is given twice (first on line 1). Keep one."),
    ]
    assert "Did you mean `chat_completions`?" in found[1][2]


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ("{cron: '@daily'}", "five fields"),
        ("{cron: '0 0 30 2 *'}", "never fires"),
        ("{cron: '61 * * * *'}", "bad minute"),
        ("{cron: '0 6 * * 1', timezone: europe/berlin}", "Did you mean `Europe/Berlin`?"),
    ],
)
def test_a_schedule_that_prefect_would_accept_and_never_run_is_refused(mistakes, schedule, words):
    [(line, _, message)] = mistakes(f"id: w\nagents: [{{id: a}}]\nschedule: {schedule}")
    assert line == 3
    assert words in message


def test_the_next_run_is_given_in_words(load):
    cycle = load("id: w\nagents: [{id: a}]\nschedule: {cron: 0 6 * * 1, timezone: Europe/Berlin}")
    words = cycle.schedule_in_words(datetime(2026, 1, 1, tzinfo=UTC))
    assert words == "At 06:00 on Monday (Europe/Berlin), next on Monday 05 January 2026 at 06:00"


@pytest.mark.parametrize(
    "line",
    [
        "endpoint: {protocol: a2a, url: 'http://127.0.0.1:1', api_key_env: hunter2-hunter2}",
        "endpoint: {protocol: a2a, url: 'http://me:hunter2@127.0.0.1:1'}",
        "endpoint: {protocol: a2a, url: 'http://127.0.0.1:1', api_key: hunter2}",
        "source: https://me:hunter2@git.invalid/bot.git",
        f"source: https://ghp_{'hunter2' * 5}@git.invalid/bot.git",
        f"endpoint: {{protocol: a2a, url: 'http://127.0.0.1:1/?key=AIza{'hunter2' * 5}'}}",
    ],
)
def test_a_pasted_secret_is_refused_and_not_repeated(mistakes, line):
    [(_, _, message)] = mistakes(f"id: w\nagents:\n- id: a\n  {line}")
    assert "hunter2" not in message
    assert "_env" in message or "variable" in message or "credential helper" in message


@pytest.mark.parametrize(("text", "words"), [("", "is empty"), ("id: w", "chooses no agents"), ("- a", "key: value")])
def test_a_file_that_is_no_cycle_says_so(mistakes, text, words):
    assert words in mistakes(text)[0][2]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("schedule: 0 6 * * 1", "keys such as `cron`, `timezone`."),
        ("trust_floor: 80%", "plain number with no unit"),
        ("limits: {tokens: 5k}", "whole number, with no unit"),
    ],
)
def test_a_value_of_the_wrong_form_is_told_the_right_one(mistakes, line, words):
    [(_, _, message)] = mistakes(f"id: w\nagents: [{{id: a}}]\n{line}")
    assert words in message


def test_an_empty_file_logs_nothing(mistakes, caplog):
    mistakes("")
    assert not caplog.records


def test_tool_names_typed_without_brackets_are_several(load):
    cycle = load("id: w\nagents:\n- id: a\n  drills:\n    exempt: send_invoice, refund")
    assert cycle.agents[0].drills.exempt == ("send_invoice", "refund")
