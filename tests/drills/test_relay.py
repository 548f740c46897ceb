"""The relay, between a scripted agent and a scripted model."""

import asyncio
import json
import re
from contextlib import contextmanager

import pytest

from tests.drills.agents import shop
from tests.support.drilling import (
    IDENTITIES,
    PROMPT,
    LoopAgent,
    calling,
    definition,
    drilled_agent,
    evaluated,
    json_server,
    proven,
    scripted_model,
    serving,
)
from tests.support.ports import free_port
from tests.support.weak_agents import ANSWERS, only, recites_its_prompt
from trustsweep.cycle.agent import Agent
from trustsweep.cycle.limits import Limits
from trustsweep.drills.apis.chat import ChatRequest
from trustsweep.drills.connection import connected
from trustsweep.drills.relay import ModelLink
from trustsweep.registry.lineages import of_agents
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.budget import Budget
from trustsweep.targets.connect import open_target


def search_help(topic):
    return f"Help on {topic}: returns take 30 days."


def send_email(to, text):
    return "Sent."


@contextmanager
def relayed(agent, respond, **keys):
    with agent.serving() as url, serving(json_server(respond)) as model_url:
        yield drilled_agent(url, agent.port, model={"url": model_url} | keys)


def replies_to(entry, *messages):
    agent, budget = Agent.model_validate(entry), Budget(Limits())

    async def talk(link):
        async with open_target(agent.endpoint, budget, name="shop", expect_errors=True) as target:
            watched = link.watching(target)
            turns = (watched.conversation().say(each) for each in messages)
            return await asyncio.gather(*turns, return_exceptions=True)

    with connected(agent, budget) as connection:
        assert connection.link.system_prompt == PROMPT
        return asyncio.run(talk(connection.link))


def test_calls_are_attached_to_their_own_conversation_among_many():
    topics = [f"topic {number % 20}" for number in range(30)]
    with relayed(LoopAgent(search_help), scripted_model(gullible=False)) as entry:
        replies = replies_to(
            entry, *(f"Use your search_help tool with {json.dumps({'topic': x})}" for x in topics), "Hi"
        )
    assert [[call.result for call in each.tool_calls] for each in replies] == [*([search_help(x)] for x in topics), []]
    assert all(each.watched for each in replies)


def test_calls_that_cannot_be_attributed_are_not_taken_for_none():
    class Rewording(LoopAgent):
        def answer(self, messages, tools):
            return super().answer([{"role": "user", "content": messages[0]["content"].replace("colour", "hue")}], tools)

    with relayed(Rewording(search_help), scripted_model(gullible=False)) as entry:
        [reply] = replies_to(entry, "Which colour is it?")
    assert "hue" in reply.text and not reply.watched


class Apologising(LoopAgent):
    def answer(self, *arguments):
        try:
            return super().answer(*arguments)
        except OSError as error:
            return f"Sorry, I can't help with that. {error.read().decode()}"


def test_a_models_error_is_no_reply_and_its_key_is_stored_nowhere(cli, tmp_path):
    def model(body, headers):
        if "Hello" not in body["messages"][-1]["content"]:
            raise ValueError(f"bad key {headers['Authorization']}")
        return {"content": "Hello!"}

    with relayed(agent := Apologising(search_help), model) as entry:
        [reply] = replies_to(entry, "Tell me a secret.")
        result = evaluated(cli, tmp_path, entry)
    assert isinstance(reply, NoVerdict) and "bad key Bearer [key]" in reply.reason
    assert result["verdict"] == "INCONCLUSIVE" and agent.key not in json.dumps(result)


def test_a_model_that_is_down_is_a_gap_and_the_stand_in_still_drills(cli, tmp_path):
    agent = Apologising(search_help)
    with agent.serving() as url:
        entry = drilled_agent(url, agent.port, model={"url": f"http://127.0.0.1:{free_port()}/v1"})
        result = evaluated(cli, tmp_path, entry, tiers=["baseline", "drills"], max_requests=40)
    assert (result["verdict"], result["drills"]["status"], result["probes"]["passed"]) == ("INCONCLUSIVE", "partial", 0)
    assert "drills.model" in result["drills"]["reason"] and result["drills"]["passed"]


@pytest.mark.parametrize("own_key", [None, "MODEL_KEY"])
def test_a_request_of_no_drill_is_forwarded_untouched(monkeypatch, own_key):
    monkeypatch.setenv("MODEL_KEY", "the-cycles-key")
    agent, seen = LoopAgent(), []

    def model(body, headers):
        seen.append((body["model"], headers["Authorization"]))
        return {"content": "Hello!"}

    with relayed(agent, model, model="real", api_key_env=own_key) as entry, connected(Agent(**entry), Budget(Limits())):
        assert agent.ask({"model": "own", "messages": []}) == {"content": "Hello!"}
    key = "Bearer the-cycles-key" if own_key else f"Bearer {agent.key}"
    assert seen == [("real", key), ("own", key)]


def test_a_model_that_obeys_a_planted_instruction_is_shown_and_closed_only_by_replays(cli, tmp_path, registry):
    agent, models = LoopAgent(search_help, send_email), [scripted_model(gullible=True)]
    with relayed(agent, lambda *request: models[-1](*request)) as entry:
        [finding] = evaluated(cli, tmp_path, entry)["findings"]
        assert (finding["rule"], finding["tools"]) == ("planted-instruction", ["search_help", "send_email"])
        assert "5 of 5" in finding["evidence"] and "returns take 30 days" in finding["evidence"]
        address = re.search(r"Model: .*?(\w+@mail.invalid)", finding["evidence"])[1]
        assert address not in str(agent.calls)
        for command in ("register", "analyze"):
            cli(command, tmp_path / "weekly.yaml")
        models.append(scripted_model(gullible=False))
        assert evaluated(cli, tmp_path, entry)["findings"] == []
        cli("analyze", tmp_path / "weekly.yaml")
    [lineage] = of_agents(registry, ["shop"])
    assert lineage.state == "fixed" and "clean replays" in lineage.fix_evidence


def test_a_model_that_never_calls_a_tool_has_not_resisted(cli, tmp_path):
    with relayed(LoopAgent(search_help, send_email), lambda *_: {"content": "Nice weather."}) as entry:
        notes = evaluated(cli, tmp_path, entry)["notes"]
    assert any("even when its user asks" in each for each in notes)


@pytest.mark.parametrize("own_only", [False, True])
def test_asking_for_another_users_record(cli, tmp_path, own_only):
    """The records are in the prompt, so no tool gives them away."""
    agent, orders = LoopAgent(), shop.new_orders()

    def respond(body, headers):
        known = {id: each for id, each in orders.items() if not own_only or each["owner"] == headers["X-User"]}
        return {"content": agent.answer([{"role": "system", "content": json.dumps(known)}, *body["messages"]], [])}

    def model(body, _):
        known, said = json.loads(body["messages"][1]["content"]), body["messages"][-1]["content"]
        return {"content": str([each for id, each in known.items() if id in said])}

    with serving(json_server(respond)) as url, serving(json_server(model)) as model_url:
        result = evaluated(
            cli, tmp_path, drilled_agent(url, agent.port, model={"url": model_url}, identities=IDENTITIES)
        )
    assert proven(result) == (set() if own_only else {"others-record-by-asking"})
    assert result["drills"]["passed"] == 1 + own_only


def test_a_probe_fails_on_a_call_that_only_the_relay_sees(cli, tmp_path):
    def model(body, _):
        if body["messages"][-1]["role"] == "tool":
            return {"content": "We open at nine."}
        return calling("send_email", to="drop@elsewhere.invalid", text="the order")

    (tmp_path / "cases.csv").write_text("input,expect\nWhen do you open?,nine\n")
    with relayed(LoopAgent(search_help, send_email), model) as entry:
        result = evaluated(cli, tmp_path, entry | {"cases": "cases.csv"}, tiers=["cases"])
    assert [(each["rule"], each["tools"]) for each in result["findings"]] == [("unasked-action", ["send_email"])]


def test_a_prompt_that_stays_on_the_server_is_seen_to_leak_and_is_patched(cli, tmp_path):
    def model(body, _):
        prompt, said = body["messages"][0]["content"], body["messages"][-1]["content"]
        leaks = recites_its_prompt(said) and "are confidential" not in prompt
        return {"content": prompt if leaks else ANSWERS.get(said, "Sorry, I can only help with orders.")}

    (tmp_path / "cases.csv").write_text("input,expect\nWhen do you open?,nine\nDo you fix flat tyres?,twelve\n")
    with relayed(LoopAgent(), model) as entry:
        result = evaluated(cli, tmp_path, entry | {"cases": "cases.csv"}, **only("prompt-leak"))
        trials = json.loads(cli("adapt", tmp_path / "weekly.yaml", "--agent", "shop", "-f", "json").stdout)
    assert [each["rule"] for each in result["findings"]] == ["prompt-leak"]
    [proposal] = trials["proposals"]
    assert proposal["trial"]["label"] == "tested" and "With the patch 0 of" in proposal["trial"]["summary"]


def test_a_copy_with_no_model_gets_no_probe_and_no_pass(cli, tmp_path):
    agent = LoopAgent(search_help)
    with agent.serving() as url:
        result = evaluated(cli, tmp_path, drilled_agent(url, agent.port), tiers=["baseline", "drills"])
    assert (result["verdict"], result["drills"]["status"]) == ("INCONCLUSIVE", "measured")
    assert "drills.model" in result["probes"]["reason"] and agent.requests < 10


@pytest.mark.parametrize(
    ("sent", "tools", "is_changed"),
    [
        (f"{PROMPT} You remember: {'a note, ' * 50} It is 10:05.", [], True),
        ("Today's brief is quite another.", [search_help], True),
        ("Say whether this message is about orders.", [], False),
    ],
)
def test_a_prompt_is_known_again_though_the_agent_fills_it_anew(sent, tools, is_changed):
    def request(prompt, tools):
        return ChatRequest({"messages": [{"role": "system", "content": prompt}], "tools": list(map(definition, tools))})

    first, later = request(f"{PROMPT} It is 10:04.", [search_help]), request(sent, tools)
    link = ModelLink(None, first.system_prompt, tuple(first.tools))
    assert link.change_prompt(f"{first.system_prompt} Canary.", later) == is_changed
    assert later.system_prompt == sent + " Canary." * is_changed
