import pytest

from tests.support.passes import WeeklyPasses
from tests.support.traces import append, chat, trace
from trustsweep.govern.facts import changes


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"model": "a"}, {"model": "b"}, ["model changed from a to b"]),
        ({"commit": "a" * 40}, {"commit": "b" * 40}, [f"commit changed from {'a' * 12} to {'b' * 12}"]),
        ({"tools": "a, b"}, {"tools": "b, a"}, []),
        ({"tools": "a"}, {"tools": "a, b"}, ["tools gained b"]),
        ({"tools": "a, b"}, {"tools": "a"}, ["tools lost b"]),
        ({"frameworks": "x 1, y 1"}, {"frameworks": "x 2, y 1"}, ["frameworks changed from x 1 to x 2"]),
        ({"traced_tools": "a, b"}, {"traced_tools": "a"}, []),
        ({"model": "a"}, {"commit": "b"}, []),
    ],
)
def test_only_what_both_runs_saw_can_have_changed(before, after, expected):
    assert changes(before, after) == expected


def test_facts_of_the_last_run_and_logged_ones_are_exported(govern, any_registry, tmp_path):
    append(tmp_path / "t.jsonl", trace(chat("Hi.")))
    WeeklyPasses(any_registry, tmp_path, traces="t.jsonl").sweep()
    govern("ikl log", "gpu", "one card")
    govern("ikl log", "gpu", "two cards | <b>fast</b>")
    assert [each["value"] for each in govern("ikl show")] == ["gpt-4o", "two cards | <b>fast</b>"]
    govern("ikl export", "--out", tmp_path / "TOOLS.md")
    assert r"| gpu | two cards \| \<b\>fast\</b\> | logged |" in (tmp_path / "TOOLS.md").read_text()
    assert "cannot be written" in govern("ikl export", "--out", tmp_path / "no" / "TOOLS.md", code=2)


@pytest.mark.parametrize(
    ("name", "value"),
    [("db", "postgresql://app:hunter2@db.invalid"), ("db_password", "hunter2"), ("login", "admin, password=hunter2")],
)
def test_a_credential_is_refused(govern, name, value):
    assert "hunter2" not in govern("ikl log", name, value, code=2)
    assert govern("ikl show") == []


@pytest.mark.parametrize(
    ("name", "value"), [("api_key", "$SHOP_KEY"), ("private key", "~/.ssh/id"), ("max_tokens", "9")]
)
def test_where_a_credential_is_kept_is_a_fact(govern, name, value):
    assert govern("ikl log", name, value)["value"] == value


def test_a_tool_s_definition_is_named_only_where_it_changed():
    before, after = {"tool_definitions": "find@1, pay@1"}, {"tool_definitions": "find@2, send@1"}
    assert changes(before, after) == ["tool find changed"]
