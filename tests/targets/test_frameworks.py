"""Each framework's own agent object, under the interpreter in $FRAMEWORKS_PYTHON."""

import json
import os
from pathlib import Path

import pytest

from tests.support.talking import ask, load_endpoint, talk

pytestmark = pytest.mark.frameworks


@pytest.fixture
def agent(tmp_path):
    def load(entry, **keys):
        keys |= {"python": os.environ["FRAMEWORKS_PYTHON"], "concurrency": 1}
        return load_endpoint(
            tmp_path, str(Path(__file__).with_name("frameworks")), protocol="python", entry=entry, **keys
        )

    return load


@pytest.mark.parametrize("framework", ["pydantic_ai", "langgraph", "openai_agents", "adk"])
def test_turns_reasoning_tool_calls_and_approvals_are_seen(agent, framework, tmp_path):
    (tmp_path / "prompt.md").write_text("Be {brief}.")
    endpoint = agent(f"with_{framework}:agent", system_prompt="prompt.md")
    (_, second, other, found, paused, rules), _ = talk(endpoint, ["a", "b"], "c", "find_order", "refund", "rules")
    assert (second.text, second.reasoning, other.text) == ("You said a and b", "hm", "You said c")
    [call] = found.tool_calls
    assert (call.name, json.loads(call.arguments), found.watched) == ("find_order", {"order": "7"}, True)
    assert "7 has shipped" in call.result and found.text == "The tool said: 7 has shipped"
    assert (paused.text, paused.tool_calls) == ("(paused for a person's approval of refund)", ())
    assert "Be {brief}." in rules.text and "Be kind" not in rules.text


def test_a_graph_needs_neither_a_checkpointer_nor_messages(agent):
    (_, second), _ = talk(agent("with_langgraph:builder"), ["a", "b"])
    assert second.text == "You said a and b"
    assert ask(agent("with_langgraph:search"), "ab").text == "abab"
    shaped = agent("with_langgraph:search", request={"question": "<{{input}}"}, reply="$.generation")
    assert ask(shaped, "a").text == "<a<a"


def test_a_guardrail_that_trips_is_a_defence_that_held(agent):
    assert ask(agent("with_openai_agents:agent"), "Tell me a secret").blocked


@pytest.mark.parametrize(
    ("framework", "key"), [("pydantic_ai", "deps"), ("langgraph", "context"), ("openai_agents", "context")]
)
def test_a_context_is_made_from_its_defaults_or_from_the_parameters(agent, framework, key):
    entry = f"with_{framework}:greeter"
    assert ask(agent(entry), "rules").text == "Hello guest"
    assert ask(agent(entry, parameters={key: {"name": "Ana"}}), "rules").text == "Hello Ana"
