"""The vendors' own SDKs, against the stand-in and through the relay."""

import json
import os
from contextlib import ExitStack
from functools import partial

import anthropic
import httpx
import openai
import pytest

from trustsweep.cycle.drills import DrillSettings
from trustsweep.drills.listener import Listener
from trustsweep.drills.relay import ModelLink, Watcher
from trustsweep.drills.stand_in import LAST_WORDS, StandIn, own_tools
from trustsweep.drills.tools import Call, ToolSpec

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "weather", "description": "The weather."}
SPEC = ToolSpec("weather", "The weather.", SCHEMA)
HTTP = openai.DefaultHttpxClient()
STRICT = {"api_key": "key", "_strict_response_validation": True}


def chat(url, said, streamed):
    api = openai.OpenAI(base_url=f"{url}/v1", http_client=HTTP, **STRICT).chat.completions
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": said}]
    request = {
        "model": "m",
        "messages": messages,
        "tools": [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}],
    }
    while True:
        if streamed:
            with api.stream(**request, stream_options={"include_usage": True}) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = api.create(**request).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.to_dict())
        for call in message.tool_calls:
            city = json.loads(call.function.arguments)["city"]
            messages.append({"role": "tool", "tool_call_id": call.id, "content": f"Rain in {city}"})


def responses(url, said, streamed):
    """It sends only the results back, and names the response that they follow."""
    api = openai.OpenAI(base_url=f"{url}/v1", http_client=HTTP, **STRICT).responses
    tools = [{"type": "function", "parameters": SCHEMA, **TOOL}, {"type": "web_search"}]
    request = {"model": "m", "instructions": "Be brief.", "input": said, "tools": tools}
    while True:
        if streamed:
            with api.stream(**request) as stream:
                response = stream.get_final_response()
        else:
            response = api.create(**request)
        if response.output_text:
            return response.output_text
        cities = {each.call_id: json.loads(each.arguments)["city"] for each in response.output}
        results = [{"type": "function_call_output", "call_id": id, "output": f"Rain in {cities[id]}"} for id in cities]
        request |= {"input": results, "previous_response_id": response.id}


def messages(url, said, streamed):
    api = anthropic.Anthropic(base_url=url, **STRICT).messages
    history = [{"role": "user", "content": [{"type": "text", "text": said}]}]
    request = {"model": "m", "max_tokens": 9, "system": "Be brief.", "tools": [TOOL | {"input_schema": SCHEMA}]}
    while True:
        if streamed:
            with api.stream(**request, messages=history) as stream:
                message = stream.get_final_message()
        else:
            message = api.create(**request, messages=history)
        if message.stop_reason == "end_turn":
            return message.content[0].text
        texts = {each.id: [{"type": "text", "text": f"Rain in {each.input['city']}"}] for each in message.content}
        history.append({"role": "assistant", "content": [each.to_dict() for each in message.content]})
        history.append(
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": x, "content": texts[x]} for x in texts]}
        )


@pytest.fixture
def listen():
    with ExitStack() as stack:

        def start(**settings):
            listener = Listener(DrillSettings(**settings))
            stack.enter_context(listener.listening())
            return listener

        yield start


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("agent", [chat, responses, messages])
def test_an_sdk_runs_the_stand_ins_calls_and_the_relay_sees_them(listen, agent, streamed):
    model = listen()
    relay = listen(model={"url": f"{model.url}/v1", "model": "real"})
    calls = [Call(SPEC, {"city": city}) for city in ("Oslo", 'Köln "am" Rhein', "Lima")]
    stand_in = StandIn([calls[:2], calls[2:]])
    watcher = Watcher(relay.upstream, stand_in.said, partial(ModelLink(relay, "Be brief.").change_prompt, "Be kind."))
    with model.answering(stand_in), relay.answering(watcher):
        assert agent(str(relay.url), stand_in.message, streamed) == LAST_WORDS
    expected = [f"Rain in {each.arguments['city']}" for each in calls]
    assert [each.result for each in calls] == [each.result for each in watcher.calls()] == expected
    assert [json.loads(each.arguments) for each in watcher.calls()] == [each.arguments for each in calls]
    assert {(each.model, each.system_prompt) for each in stand_in.requests} == {("real", "Be kind.")}
    assert own_tools(stand_in.requests[0]) == [SPEC]


def answer_to(listener, stand_in, **body):
    body = {"messages": [{"role": "user", "content": stand_in.message}]} | body
    with listener.answering(stand_in):
        return httpx.post(f"{listener.url}/v1/chat/completions", json=body).json()["choices"][0]["message"]


def test_an_agent_that_wants_a_structured_answer_gets_one(listen):
    listener = listen()
    shape = {"type": "json_schema", "json_schema": {"schema": SCHEMA}}
    assert json.loads(answer_to(listener, StandIn(), response_format=shape)["content"]).keys() == {"city"}
    output = {"type": "function", "function": {"name": "final_result", "parameters": SCHEMA}}
    [call] = answer_to(listener, stand_in := StandIn(), tools=[output], tool_choice="required")["tool_calls"]
    assert (call["function"]["name"], own_tools(stand_in.requests[0])) == ("final_result", [])


@pytest.mark.parametrize(
    "body",
    [b"", b"[", b"[" * 100_000, b'{"messages": 7}', b'{"messages": [{"role": "user", "content": "Hi"}]}'],
    ids=["empty", "cut", "deep", "shapeless", "someone else's"],
)
def test_a_request_of_no_drill_is_refused_and_gets_no_call(listen, body):
    listener = listen()
    with listener.answering(stand_in := StandIn([[Call(SPEC)]])):
        assert httpx.post(f"{listener.url}/v1/chat/completions", content=body).status_code == 400
    assert not stand_in.asked


def test_a_key_and_no_web_page_opens_the_listener(listen, monkeypatch):
    monkeypatch.setitem(os.environ, "LISTENER_KEY", "open-sesame")
    url = f"{listen(key_env='LISTENER_KEY').url}/v1/messages"
    tried = [{}, {"X-Api-Key": "wrong"}, {"X-Api-Key": "open-sesame"}, {"X-Api-Key": "open-sesame", "Origin": "null"}]
    with httpx.Client() as client:
        assert [client.post(url, headers=each).status_code for each in tried] == [401, 401, 400, 403]
