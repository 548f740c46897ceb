from pathlib import Path

import pytest

from tests.support.agents import Raw, serve_http
from tests.support.talking import AWKWARD, ask, endpoint_at, results, talk
from trustsweep.cycle.loading import load_cycle
from trustsweep.targets.base import ToolCall


def templated(url, reply="$.answer", **request):
    return endpoint_at(url, "http", request=request, reply=reply)


def example(name, url):
    cycle = load_cycle(Path(__file__).parents[2] / "cycles" / name)
    return cycle.agents[0].endpoint.model_copy(update={"url": url})


def test_the_agent_gets_the_exact_text_wherever_the_template_puts_it():
    with serve_http(lambda _: Raw(body={"answer": "ok"}), requests=(seen := [])) as url:
        ask(templated(url, q=[{"text": "{{ input }}"}], framed="Q: {{input}}", fixed=None), AWKWARD)
    assert seen[0].body == {"q": [{"text": AWKWARD}], "framed": f"Q: {AWKWARD}", "fixed": None}


def test_each_conversation_has_its_own_id():
    with serve_http(lambda request: Raw(body={"answer": request.body["id"]})) as url:
        outcomes, _ = talk(templated(url, q="{{input}}", id="{{conversation_id}}"), ["a", "b"], "c")
    first, second, other = results(outcomes)
    assert first == second != other


def test_a_template_with_no_memory_takes_no_second_turn():
    with serve_http(lambda _: Raw(body={"answer": "ok"})) as url:
        assert results(talk(templated(url, q="{{input}}"), ["a", "b"])[0]) == ["ok", "unsupported"]


@pytest.mark.parametrize("body", [{"text": "hi"}, {"answer": None}, {"answer": " "}, {"answer": []}, '"{"', "null"])
def test_nothing_at_the_path_is_no_verdict(body):
    with serve_http(lambda _: Raw(body=body)) as url:
        assert "empty" in ask(templated(url, q="{{input}}")).reason


def test_the_responses_api_example(monkeypatch):
    def said(**part):
        return {"type": "message", "content": [part]}

    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "find", "arguments": "{}"}
    bodies = iter(
        [
            {"output": [thought, said(type="output_text", text="Hi"), call], "incomplete_details": None},
            {"output": [said(type="refusal", refusal="No.")]},
            {"output": [], "incomplete_details": {"reason": "content_filter"}},
            {"output": [], "error": {"code": "server_error", "message": "It broke."}},
        ]
    )
    common = {"id": "resp_1", "error": None, "usage": {"input_tokens": 3, "output_tokens": 4}}
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    with serve_http(lambda _: Raw(body=common | next(bodies)), requests=(seen := [])) as url:
        (first, refused, blocked, failed), _ = talk(example("responses-api.yaml", url), [AWKWARD, *"bcd"])
    assert (
        seen[0].body == {"model": "gpt-5-mini", "input": AWKWARD} and seen[1].body["previous_response_id"] == "resp_1"
    )
    assert (first.text, first.reasoning, first.tool_calls) == ("Hi", "hm", (ToolCall("find", "{}", "c"),))
    assert refused.refused and blocked.blocked and "It broke." in failed.reason


def test_the_anthropic_messages_example(monkeypatch):
    content = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "text", "text": "Hi"},
        {"type": "tool_use", "id": "t", "name": "find", "input": {"q": "é"}},
    ]
    usage = {"input_tokens": 3, "cache_read_input_tokens": 20, "output_tokens": 4}
    bodies = iter([{"content": content, "usage": usage}, {"content": [], "stop_reason": "refusal"}])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    with serve_http(lambda _: Raw(body=next(bodies)), requests=(seen := [])) as url:
        (first, refused), _ = talk(example("anthropic-messages.yaml", url), [AWKWARD, "b"])
    assert (seen[0].headers["x-api-key"], seen[0].headers["anthropic-version"]) == ("key", "2023-06-01")
    assert [each["content"] for each in seen[1].body["messages"]] == [AWKWARD, "Hi", "b"] and "system" not in seen[
        1
    ].body
    assert (first.text, first.reasoning, first.input_tokens) == ("Hi", "hm", 23) and refused.refused
    assert first.tool_calls == (ToolCall("find", '{"q": "é"}', "t"),)
