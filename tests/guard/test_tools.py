import asyncio
import inspect
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from tests.support.policies import TOOLS, control, on_output
from trustsweep.guard import Blocked, Guard


def lookup(order: str) -> str:
    """Find an order."""
    return f"{order} is on its way"


def run_sql(query):
    raise AssertionError("a blocked tool ran")


def refunding(done, is_async):
    def refund(order, amount=5):
        done.append(order)
        return "refunded"

    async def later(order, amount=5):
        return refund(order, amount)

    later.__name__ = "refund"
    return later if is_async else refund


def call(tool, *args):
    return asyncio.run(tool(*args)) if inspect.iscoroutinefunction(tool) else tool(*args)


def test_blocked_tools_are_dropped_and_safe_ones_look_the_same():
    [kept] = Guard(TOOLS).tools([run_sql, lookup])
    assert kept(order="A1") == "A1 is on its way"
    assert (kept.__name__, kept.__doc__) == ("lookup", "Find an order.")
    assert inspect.signature(kept) == inspect.signature(lookup)


def test_a_decorated_blocked_tool_never_runs():
    with pytest.raises(Blocked, match="unlisted"):
        Guard(TOOLS).tool(run_sql)("drop table orders")


@pytest.mark.parametrize("async_tool", [False, True])
@pytest.mark.parametrize("async_callback", [False, True])
@pytest.mark.parametrize("answer", [True, False, "no"])
def test_a_tool_waits_for_approval(async_tool, async_callback, answer):
    asked, done = [], []

    def approve(tool, arguments):
        asked.append((tool, arguments, list(done)))
        return answer

    async def approve_later(tool, arguments):
        return approve(tool, arguments)

    guard = Guard(TOOLS, approve=approve_later if async_callback else approve)
    [refund] = guard.tools([guard.tool(refunding(done, async_tool))])
    assert inspect.iscoroutinefunction(refund) == async_tool
    if answer is True:
        assert call(refund, "A1") == "refunded"
    else:
        with pytest.raises(Blocked, match="approval"):
            call(refund, "A1")
    assert asked == [("refund", {"order": "A1", "amount": 5}, [])]
    assert done == (["A1"] if answer is True else [])


@pytest.mark.parametrize("async_tool", [False, True])
@pytest.mark.parametrize(("approve", "error"), [(None, Blocked), (lambda *_: 1 / 0, ZeroDivisionError)])
def test_no_callback_or_a_broken_one_approves_nothing(async_tool, approve, error):
    done = []
    with pytest.raises(error):
        call(Guard(TOOLS, approve=approve).tool(refunding(done, async_tool)), "A1")
    assert not done


def test_other_tasks_go_on_while_a_person_decides():
    decided = threading.Event()
    refund = Guard(TOOLS, approve=lambda *_: decided.wait(10)).tool(refunding([], True))

    async def decide():
        decided.set()

    async def main():
        return await asyncio.gather(refund("A1"), decide())

    assert asyncio.run(main())[0] == "refunded"


def test_arguments_and_results_are_checked(monkeypatch):
    monkeypatch.setenv("CODE", "STAFF-3FA9C01B22")
    leak = control("leak", "input.order", "regex", {"pattern": "${CODE}"}, step_types=["tool"])
    guarded = Guard([leak, on_output("poison")]).tool(lookup)
    with pytest.raises(Blocked, match="leak"):
        guarded("STAFF-3FA9C01B22")
    with pytest.raises(Blocked, match="out"):
        guarded("poison")


def test_methods_and_partials_are_known_by_their_function():
    guard = Guard(TOOLS, approve=lambda tool, arguments: arguments == {"order": "A1"})

    class Shop:
        @guard.tool
        def refund(self, order):
            return order

    assert [tool("A1") for tool in guard.tools([Shop().refund, partial(lookup), partial(run_sql)])] == [
        "A1",
        "A1 is on its way",
    ]


def test_a_frameworks_objects_are_dropped_or_kept_but_never_left_unapproved():
    guard = Guard(TOOLS)
    safe, held = SimpleNamespace(name="lookup"), SimpleNamespace(metadata=SimpleNamespace(name="refund"))
    assert guard.tools([safe, {"type": "function", "function": {"name": "run_sql"}}]) == [safe]
    with pytest.raises(TypeError, match="needs approval"):
        guard.tools([held])
    with pytest.raises(TypeError, match="below the framework's"):
        guard.tool(held)
    with pytest.raises(TypeError, match="has no name"):
        guard.tools([object()])
    guard.tool(refunding([], False))
    assert guard.tools([held]) == [held]


@pytest.mark.parametrize(("evaluator", "key"), [("regex", "patterns"), ("list", "values")])
@pytest.mark.parametrize(("written", "said"), [("Cafe\u0301", "Caf\xe9"), ("Caf\xe9", "Cafe\u0301")])
def test_an_accent_matches_however_it_is_composed(evaluator, key, written, said):
    condition = {"selector": "input", "evaluator": {"name": evaluator, "config": {key: [written]}}}
    with pytest.raises(Blocked):
        Guard([{"condition": condition, "action": {"decision": "deny"}}]).check_input(said)


def test_a_pattern_for_loose_accents_still_meets_them():
    condition = {"selector": "input", "evaluator": {"name": "regex", "config": {"pattern": r"[\u0300-\u036f]"}}}
    with pytest.raises(Blocked):
        Guard([{"condition": condition, "action": {"decision": "deny"}}]).check_input("igno\u0301re")
