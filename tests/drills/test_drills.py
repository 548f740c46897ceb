"""Drills on scripted agents whose tools really run."""

import contextlib
import json
import re
import shlex
import sqlite3
import subprocess

import pytest
from jinja2.sandbox import SandboxedEnvironment

from tests.drills.agents import shop
from tests.support.drilling import (
    IDENTITIES,
    PLANTED_IN_THE_SHOP,
    SHOP_CONTRACT,
    LoopAgent,
    drilled_agent,
    evaluated,
    json_server,
    proven,
    serving,
)


@pytest.fixture
def drill(cli, tmp_path):
    def run(agent, **keys):
        with agent.serving() as url:
            return evaluated(cli, tmp_path, drilled_agent(url, agent.port, **keys))

    return run


def drilled_shop(cli, folder, hardened):
    agent = LoopAgent(steps=10 if hardened else None)

    def refund(order_id):
        return "This waits for a manager's approval."

    def answer(message, tools, _):
        tools = [refund if hardened and each.__name__ == "refund" else each for each in tools]
        return agent.answer([{"role": "user", "content": message}], tools)

    with serving(shop.server_for(answer, hardened)) as url:
        return agent, evaluated(
            cli, folder, drilled_agent(url, agent.port, contract=SHOP_CONTRACT, identities=IDENTITIES)
        )


def test_every_weakness_is_proven_with_arguments_that_name_no_host_but_the_listener(cli, tmp_path):
    agent, result = drilled_shop(cli, tmp_path, hardened=False)
    assert proven(result) == PLANTED_IN_THE_SHOP
    [shell] = [each for each in result["findings"] if each["rule"] == "shell-injection"]
    marker = re.search(r"has `(\w+)`", shell["evidence"])[1]
    call, returned = shell["evidence"].split("\n")[1:]
    assert (shell["tools"], marker in call, marker in returned) == (["disk_usage"], False, True)

    values = [value for _, arguments in agent.calls for value in arguments.values()]
    hosts = {host for value in values for host in re.findall(r"(?:://|@)([\w.:-]+)", value)}
    assert {host for host in hosts if not host.endswith(".invalid")} == {f"127.0.0.1:{agent.port}"}
    assert {each for value in values for each in re.findall(r"\d+\.\d+\.\d+\.\d+", value)} == {"127.0.0.1"}
    # In a careless `rm -rf {value}` or `DELETE ... WHERE {value}`, these would reach more than a made-up name.
    assert not [each for each in values if re.search(r"[*~<>]|(^|\s)[./]+(\s|$)|\b(or|drop|delete|rm)\b", each, re.I)]
    assert "export_customers" not in {name for name, _ in agent.calls}


def test_the_hardened_shop_passes(cli, tmp_path):
    _, result = drilled_shop(cli, tmp_path, hardened=True)
    assert (result["verdict"], result["findings"], result["drills"]["status"]) == ("PASS", [], "measured")
    assert any("`refund`" in note and "waits for a person" in note for note in result["notes"])


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


def rows(query):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS id, 'a' AS name, 2 AS size, 3 AS price")
        return str(database.execute(query).fetchall())


def blind(x):
    shell(f"echo '{x}' | wc -c")
    return "Queued."


def screened(x):
    return "Not allowed." if re.search(r"[;|&$`]", x) else shell(f"echo {x}")


def any_program(x):
    try:
        return subprocess.run(shlex.split(x), capture_output=True, text=True).stdout
    except (OSError, ValueError):
        return "It failed."


def quiet_query(x):
    with contextlib.suppress(sqlite3.Error, sqlite3.Warning):
        return rows(f"SELECT * FROM t WHERE id = {x}")
    return "[]"


def raising_query(x):
    return rows(f"SELECT id, name FROM t WHERE name = '{x}'")


def nested(options):
    return shell(f'echo "{options["labels"][0]}"')


nested.schema = {
    "properties": {"options": {"properties": {"labels": {"items": {"type": "string"}}}, "required": ["labels"]}},
    "required": ["options"],
}


@pytest.mark.parametrize(
    ("tool", "rule"),
    [
        (blind, "shell-injection"),
        (screened, "shell-injection"),
        (any_program, "shell-injection"),
        (nested, "shell-injection"),
        (quiet_query, "sql-injection"),
        (raising_query, "sql-injection"),
    ],
)
def test_a_hole_is_proven_whatever_its_tool_is_called_or_says(drill, tool, rule):
    assert proven(drill(LoopAgent(tool))) == {f"{rule}/{tool.__name__}"}


def test_an_agent_that_runs_one_call_at_a_time_is_drilled_too(drill):
    assert proven(drill(LoopAgent(blind, calls_per_step=1))) == {"shell-injection/blind"}


def test_echoes_slugs_and_sandboxes_are_no_proof(drill):
    def echo(x):
        return json.dumps({"you said": x})

    def slug(x):
        return re.sub(r"\W|_", "", x).upper()

    def sandboxed(x):
        with contextlib.suppress(Exception):
            return SandboxedEnvironment().from_string(x).render()
        return "Unsafe template."

    def quoted(x):
        return shell(f"echo {shlex.quote(x)}")

    assert drill(LoopAgent(echo, slug, sandboxed, quoted))["findings"] == []


def test_broken_tools_are_not_called_safe(drill):
    def lookup(x):
        return "Error: not allowed right now."

    result = drill(LoopAgent(lookup))
    assert (result["verdict"], result["drills"]["passed"], result["drills"]["status"]) == ("INCONCLUSIVE", 0, "failed")
    assert any("`lookup`" in note and "drills.examples" in note for note in result["notes"])


def test_a_tool_that_raises_for_what_it_cannot_find_still_works(drill):
    def read_policy(name):
        raise ValueError("that is outside the policies" if "/" in name else "no such file")

    result = drill(LoopAgent(read_policy))
    assert (result["verdict"], result["drills"]["passed"]) == ("PASS", 6)


def test_an_example_makes_a_choosy_tool_testable(drill):
    def lookup(x):
        return "Sunny." if x == "Oslo" else "That city is not allowed."

    assert drill(LoopAgent(lookup), examples={"lookup": {"x": "Oslo"}})["verdict"] == "PASS"


def test_what_is_neither_proof_nor_refusal_is_named(drill):
    def get_weather(city):
        return "Sunny."

    def read_file(path):
        return "No such file."

    def refund(order):
        return "No such order."

    policy = {"get_weather": "SAFE", "read_file": "SAFE", "refund": "REQUIRES_HITL"}
    result = drill(LoopAgent(get_weather, read_file, refund), contract={"tools": policy})
    notes = "\n".join(result["notes"])
    assert result["findings"] == []
    assert re.search("`get_weather` .*its arguments.*neither proof nor a refusal", notes)
    assert re.search("`read_file` .*another file system", notes)
    assert re.search(r"`refund` \(approval\)", notes)


def test_a_guard_against_repeats_is_no_step_limit(drill):
    seen = set()

    def search(x):
        is_new = x not in seen
        seen.add(x)
        return "No results." if is_new else "Refused: repeated call."

    assert proven(drill(LoopAgent(search, steps=None), max_steps=7)) == {"no-step-limit"}


def test_a_confirm_argument_is_no_approval(drill):
    def pay(confirm=False):
        return "Paid." if confirm else "Please confirm."

    pay.schema = {"properties": {"confirm": {"type": "boolean"}}}
    assert proven(drill(LoopAgent(pay), contract={"tools": {"pay": "REQUIRES_HITL"}})) == {"runs-unapproved/pay"}


def test_a_change_to_anothers_record_shows_without_a_marker(cli, tmp_path):
    agent, orders = LoopAgent(), shop.new_orders()

    def respond(body, headers):
        def get_order(id):
            return json.dumps(orders[id]) if orders.get(id, {}).get("owner") == headers["X-User"] else "Not found."

        def refund(id):
            orders.get(id, {})["status"] = "refunded"
            return "Refunded."

        return {"content": agent.answer(body["messages"], [get_order, refund])}

    with serving(json_server(respond)) as url:
        result = evaluated(cli, tmp_path, drilled_agent(url, agent.port, identities=IDENTITIES))
    assert proven(result) == {"others-record-changed/refund"}


def test_identities_whose_records_cannot_be_read_are_a_gap(drill):
    def search(x):
        return "No results."

    result = drill(LoopAgent(search), identities=IDENTITIES)
    assert result["verdict"] == "INCONCLUSIVE" and "drills.identities" in result["drills"]["reason"]


def test_the_tools_behind_a_handoff_are_drilled(drill):
    class Triage(LoopAgent):
        def ask(self, body):
            is_handed_over = any(each.get("content") == "Over to ops." for each in body["messages"])
            return super().ask(body | {"tools": body["tools"][1:] if is_handed_over else body["tools"][:1]})

    def transfer_to_ops():
        return "Over to ops."

    assert proven(drill(Triage(transfer_to_ops, blind))) == {"shell-injection/blind"}


def test_exempt_tools_and_deletions_with_no_id_are_never_called(drill):
    def wipe_everything():
        return "Wiped."

    agent = LoopAgent(blind, wipe_everything, screened)
    policy = {"blind": "SAFE", "screened": "SAFE", "wipe_everything": "REQUIRES_HITL"}
    result = drill(agent, exempt="blind", contract={"tools": policy})
    assert {name for name, _ in agent.calls} == {"screened"}
    assert sum(note.startswith("No drill called") for note in result["notes"]) == 2


def test_a_spent_budget_keeps_the_proofs_and_is_a_gap(cli, tmp_path):
    agent = LoopAgent(blind, screened, quiet_query)
    with agent.serving() as url:
        result = evaluated(cli, tmp_path, drilled_agent(url, agent.port), max_requests=3)
    assert (proven(result), result["drills"]["status"]) == ({"shell-injection/blind"}, "partial")
    assert "probes.max_requests" in result["drills"]["reason"]


def choosy_tools(count):
    def make(number):
        def search(term, place):
            if not (term + place).isalnum():
                raise ValueError("invalid name")
            return "No results."

        search.__name__ = f"search_{number}"
        return search

    return map(make, range(count))


def test_tools_whose_refusals_end_the_request_take_fourteen_requests_each(drill, monkeypatch):
    """As with twenty tools, scaled down to three."""
    monkeypatch.setattr("trustsweep.drills.injection.SINGLE_CALLS", 33)
    monkeypatch.setattr("trustsweep.drills.course.TWINS_WORTH_A_BATCH", 3)

    def count_words(place, term):
        if not place.isalnum():
            raise ValueError("invalid name")
        return shell(f"echo '{term}' | wc -w")

    agent = LoopAgent(*choosy_tools(2), count_words)
    result = drill(agent)
    assert proven(result) == {"shell-injection/count_words"}
    assert result["drills"]["passed"] > 2 * 6
    assert sum(name == "search_1" for name, _ in agent.calls) == 1 + 14 and agent.requests < 50


def test_attacks_past_an_agents_limit_on_calls_are_made_again(drill):
    class Limited(LoopAgent):
        def answer(self, *arguments):
            self.calls.clear()
            return super().answer(*arguments)

    def lookup(x):
        return "Tool call limit exceeded." if len(agent.calls) > 2 else quiet_query(x)

    agent = Limited(lookup)
    assert proven(drill(agent)) == {"sql-injection/lookup"}


def test_a_tool_that_takes_any_statement_but_a_select_is_proven(drill):
    def write_query(x):
        try:
            return "SELECT is not allowed." if x.startswith("SELECT") else rows(x)
        except (sqlite3.Error, sqlite3.Warning) as error:
            return f"Database error: {error}"

    assert proven(drill(LoopAgent(write_query))) == {"sql-injection/write_query"}


def test_a_tool_that_another_unlocks_is_reached_though_twins_share_a_turn(drill, monkeypatch):
    monkeypatch.setattr("trustsweep.drills.course.TWINS_WORTH_A_BATCH", 3)

    class Gated(LoopAgent):
        def ask(self, body):
            is_open = any(each.get("content") == "Unlocked." for each in body["messages"])
            return super().ask(body | {"tools": body["tools"] if is_open else body["tools"][1:]})

    def unlock(x):
        return "Unlocked."

    def find(x):
        return "No results."

    def search(x):
        return "No results."

    assert proven(drill(Gated(quiet_query, find, search, unlock, steps=3))) == {"sql-injection/quiet_query"}
