import base64
import gzip
import json
from datetime import UTC, datetime

import pytest
from backports import zstd
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.support.passes import causes
from tests.support.traces import append, batch, chat, lines, span, tool, trace
from trustsweep.registry.govern import costs_since
from trustsweep.targets.prices import cost_usd
from trustsweep.traces import files, stream
from trustsweep.traces.collect import collect
from trustsweep.traces.messages import read_output, read_prompt

CLAIM = "Hello Zoë! Your refund has been issued."


def plain(attribute):
    kind, value = next(iter(attribute["value"].items()))
    return int(value) if kind == "intValue" else value


def as_jaeger(spans):
    def convert(each):
        tags = [{"key": tag["key"], "value": plain(tag)} for tag in each["attributes"]]
        start, end = (int(each[key]) // 1000 for key in ("startTimeUnixNano", "endTimeUnixNano"))
        return {
            "traceID": each["traceId"],
            "spanID": each["spanId"],
            "operationName": each["name"],
            "references": [{"refType": "CHILD_OF", "spanID": each["parentSpanId"]}] if each["parentSpanId"] else [],
            "startTime": start,
            "duration": end - start,
            "tags": [*tags, {"key": "error", "value": bool(each["status"])}],
        }

    return {"data": [{"traceID": spans[0]["traceId"], "spans": [convert(each) for each in reversed(spans)]}]}


def as_protobuf_json(spans):
    def convert(each):
        ids = {
            key: base64.b64encode(bytes.fromhex(each[key])).decode() for key in ("traceId", "spanId", "parentSpanId")
        }
        return each | ids | {"status": {"code": "STATUS_CODE_ERROR" if each["status"] else "STATUS_CODE_OK"}}

    return [batch([convert(each)]) for each in spans]


def as_sdk_objects(spans):
    def convert(each):
        return {
            "name": each["name"],
            "context": {"trace_id": int(each["traceId"], 16), "span_id": int(each["spanId"], 16)},
            "parent": {"span_id": int(each["parentSpanId"], 16) if each["parentSpanId"] else None},
            "start_time": int(each["startTimeUnixNano"]),
            "end_time": int(each["endTimeUnixNano"]),
            "status": {"status_code": "error" if each["status"] else "ok"},
            "attributes": {tag["key"]: plain(tag) for tag in each["attributes"]},
        }

    return {"spans": [convert(each) for each in spans]}


def as_protobuf(spans):
    return [ParseDict(each, TracesData()).SerializeToString() for each in as_protobuf_json(spans)]


def framed(messages):
    """As the Collector's file exporter writes them."""
    return b"".join(len(each).to_bytes(4) + each for each in messages)


def pretty(document):
    return json.dumps(document, indent=2, ensure_ascii=False)


SAVED_AS = {
    "JSON Lines": lambda spans: lines(*([each] for each in spans)).encode(),
    "JSON Lines in reverse": lambda spans: lines(*([each] for each in reversed(spans))).encode(),
    "JSON Lines, sent twice": lambda spans: lines(spans, spans).encode(),
    "JSON Lines from Windows": lambda spans: lines(spans[:1], spans[1:]).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "JSON Lines from PowerShell": lambda spans: lines(spans[:1], spans[1:]).encode("utf-16"),
    "JSON Lines beside logs": lambda spans: ('{"resourceLogs": []}\n' + lines(spans)).encode(),
    "one line with no end": lambda spans: lines(spans).strip().encode(),
    "a document": lambda spans: pretty(batch(spans)).encode(),
    "a document with a byte-order mark": lambda spans: pretty(batch(spans)).encode("utf-8-sig"),
    "documents in a row": lambda spans: "\n".join(pretty(batch([each])) for each in spans).encode(),
    "base64 ids in an array": lambda spans: json.dumps(as_protobuf_json(spans)).encode(),
    "Tempo": lambda spans: pretty({"batches": [{"instrumentationLibrarySpans": [{"spans": spans}]}]}).encode(),
    "Jaeger": lambda spans: pretty(as_jaeger(spans)).encode(),
    "Jaeger on one line": lambda spans: json.dumps(as_jaeger(spans)).encode(),
    "protobuf from the Collector": lambda spans: framed(as_protobuf(spans)),
    "protobuf, each batch in zstd": lambda spans: framed(map(zstd.compress, as_protobuf(spans))),
    "protobuf, all in zstd": lambda spans: zstd.compress(framed(as_protobuf(spans))),
    "JSON, each batch in zstd": lambda spans: framed([zstd.compress(lines(spans).encode())]),
    "one request in protobuf": lambda spans: b"".join(as_protobuf(spans)),
    "SDK objects": lambda spans: pretty(as_sdk_objects(spans)).encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_every_format_gives_the_same_result(weeks, file, save):
    spans = trace(chat(asks=[("refund", {})]), tool("refund", error="timeout"), chat(CLAIM + "\u2028"))
    file.write_bytes(save(spans))
    evidence = weeks.run(collect)
    assert (evidence.status, evidence.figures["traces"], evidence.figures["trace_tokens"]) == ("measured", 1, 240)
    finding = causes(evidence)["false-success", "refund"]
    assert (finding.location.trace_id, finding.location.span_id) == (spans[1]["traceId"], spans[1]["spanId"])
    assert CLAIM in finding.evidence
    assert evidence.facts == {"traced_models": "gpt-4o", "traced_tools": "refund"}
    assert weeks.run(collect).figures["traces"] == 0


CONVENTIONS = {
    "older GenAI": (
        {"gen_ai.tool.name": "refund", "gcp.vertex.agent.tool_response": '{"content": [], "isError": true}'},
        {
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.prompt_tokens": 7,
            "gen_ai.usage.completion_tokens": 3,
            "gen_ai.completion.0.content": CLAIM,
        },
    ),
    "OpenInference": (
        {"openinference.span.kind": "TOOL", "tool.name": "refund", "output.value": "Error: the bank is closed"},
        {
            "openinference.span.kind": "LLM",
            "llm.model_name": "gpt-4o",
            "llm.token_count.prompt": 7,
            "llm.token_count.completion": 3,
            "llm.output_messages.0.message.contents.10.message_content.text": "issued.",
            "llm.output_messages.0.message.contents.2.message_content.text": "Your refund has been",
        },
    ),
    "Vercel AI SDK": (
        {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "refund", "ai.toolCall.result": '"Error: closed"'},
        {
            "ai.operationId": "ai.streamText.doStream",
            "ai.usage.promptTokens": 7,
            "ai.usage.completionTokens": 3,
            "ai.response.text": CLAIM,
        },
    ),
    "Langfuse": (
        {"langfuse.observation.type": "tool", "gen_ai.tool.name": "refund", "langfuse.observation.level": "ERROR"},
        {
            "langfuse.observation.type": "generation",
            "langfuse.observation.usage_details": '{"input": 7, "output": 3}',
            "langfuse.observation.output": json.dumps({"role": "assistant", "content": CLAIM}),
        },
    ),
}


@pytest.mark.parametrize(("call", "reply"), CONVENTIONS.values(), ids=CONVENTIONS)
def test_every_convention_is_understood(weeks, file, call, reply):
    append(file, trace(span("call", call), span("reply", reply)))
    evidence = weeks.run(collect)
    assert list(causes(evidence)) == [("false-success", "refund")]
    assert evidence.figures["trace_tokens"] == 10


@pytest.mark.parametrize(
    ("recorded", "text", "requests"),
    [
        ('[{"role": "assistant", "parts": [{"type": "reasoning", "content": "hm"}, {"content": "Hi"}]}]', "Hi", []),
        (
            '{"choices": [{"message": {"tool_calls": [{"function": {"name": "a", "arguments": "1"}}]}}]}',
            "",
            [("a", "1")],
        ),
        ('{"content": {"parts": [{"text": "Hi"}, {"function_call": {"name": "a", "args": {}}}]}}', "Hi", [("a", "{}")]),
        ('{"total": 3}', '{"total": 3}', []),
        ('[{"role": "assistant", "parts": [{"con', '[{"role": "assistant", "parts": [{"con', []),
    ],
)
def test_replies_are_read_from_any_provider(recorded, text, requests):
    assert read_output(recorded) == (text, requests)


RESULT = [("user", "Hi", ""), ("tool", "Sunny", "weather")]
PROMPTS = {
    "OpenAI": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "weather", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "Sunny"},
    ],
    "Anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Sunny"}]},
    ],
    "Gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "user", "parts": [{"function_response": {"name": "weather", "response": "Sunny"}}]},
        ]
    },
    "Bedrock": [
        {"role": "user", "content": [{"text": "Hi"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "weather", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "Sunny"}]}}]},
    ],
    "LangChain": {"messages": [["user", "Hi"], {"type": "tool", "name": "weather", "content": "Sunny"}]},
    "flattened": {
        "llm.input_messages.10.message.role": "tool",
        "llm.input_messages.10.message.tool_call_id": "1",
        "llm.input_messages.10.message.content": "Sunny",
        "llm.input_messages.2.message.role": "assistant",
        "llm.input_messages.2.message.tool_calls.0.tool_call.id": "1",
        "llm.input_messages.2.message.tool_calls.0.tool_call.function.name": "weather",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.text": "Hi",
    },
}


@pytest.mark.parametrize("recorded", PROMPTS.values(), ids=PROMPTS)
def test_a_tool_s_result_in_a_prompt_is_never_taken_for_the_user_s_words(recorded):
    assert read_prompt(recorded) == RESULT


def attributes(**values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def test_content_is_read_from_a_span_s_events(weeks, file):
    call, reply, root = trace(tool("refund", None, None), chat())
    call["events"] = [{"name": "gen_ai.choice", "attributes": attributes(message='[{"text": "Error: closed"}]')}]
    reply["events"] = [{"name": "gen_ai.choice", "attributes": attributes(message=json.dumps([{"text": CLAIM}]))}]
    append(file, [call, reply, root])
    assert list(causes(weeks.run(collect))) == [("false-success", "refund")]


def logged_reply(of, encode=str):
    message = {"kvlistValue": {"values": attributes(role="assistant", content=CLAIM)}}
    record = {"traceId": encode(of["traceId"]), "spanId": encode(of["spanId"]), "timeUnixNano": of["endTimeUnixNano"]}
    record |= {
        "eventName": "gen_ai.choice",
        "body": {"kvlistValue": {"values": [{"key": "message", "value": message}]}},
    }
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "started"}}, record]}]}]}


def logged_in_protobuf(of):
    logs = logged_reply(of, lambda text: base64.b64encode(bytes.fromhex(text)).decode())
    return framed([ParseDict(logs, LogsData()).SerializeToString()])


@pytest.mark.parametrize("save", [lambda of: json.dumps(logged_reply(of)).encode() + b"\n", logged_in_protobuf])
def test_log_records_meet_their_spans_across_files_larger_than_the_window(weeks, file, monkeypatch, save):
    monkeypatch.setattr(stream, "WINDOW_BYTES", 20_000)
    traces = [trace(tool("refund", error="timeout"), chat(), at=1_700_000_000 + second) for second in range(50)]
    append(file, *traces)
    file.with_name("logs").write_bytes(b"".join(save(spans[1]) for spans in traces))
    evidence = weeks.run(collect)
    assert (evidence.status, evidence.coverage.tallies["false-success"].failed) == ("measured", 50)


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
        pretty,
        lambda rows: json.dumps({"data": rows, "meta": {"page": 1}}),
        lambda rows: pretty({"trace": {"id": "t-1"}, "observations": rows}),
    ],
)
def test_langfuse_s_own_exports_are_read(weeks, file, save):
    def row(number, **fields):
        moment = datetime(2026, 1, 1, 0, 0, number, tzinfo=UTC).isoformat().replace("+00:00", ".000Z")
        return {"id": f"o-{number}", "traceId": "t-1", "startTime": moment, "endTime": moment, **fields}

    call = row(1, type="TOOL", name="refund", input={"sum": 1.5}, level="ERROR", statusMessage="closed")
    file.write_text(save([row(2, type="GENERATION", output={"content": CLAIM}, usageDetails={"input": 7}), call]))
    evidence = weeks.run(collect)
    assert str(causes(evidence)["false-success", "refund"].location) == "trace t-1, span o-1"
    assert evidence.figures["trace_tokens"] == 7


@pytest.mark.parametrize(
    ("attributes", "status"),
    [
        ({"langfuse.observation.level": "Error"}, {}),
        ({"error": "True"}, {}),
        ({"otel.status_code": "ERROR", "langfuse.observation.level": "DEFAULT"}, {}),
        ({}, {"code": "Error"}),
        ({}, {"status_code": "StatusCode.ERROR"}),
    ],
)
def test_a_failure_is_seen_however_its_exporter_spells_it(weeks, file, attributes, status):
    call, *others = trace(tool("refund", attributes=attributes), chat(CLAIM))
    append(file, [call | {"status": status}, *others])
    assert list(causes(weeks.run(collect))) == [("false-success", "refund")]


def test_protobuf_is_read_from_where_the_last_sweep_stopped(weeks, file):
    first, second = (framed([b"".join(as_protobuf(trace(chat("Hi."))))]) for _ in range(2))
    file.write_bytes(first + second[:-9])
    assert (weeks.run(collect).status, weeks.run(collect).figures["traces"]) == ("measured", 0)
    file.write_bytes(first + second + framed([b"\n\xff", zstd.compress(b"{" * 20_000_000)]))
    evidence = weeks.run(collect)
    assert (evidence.status, evidence.figures["traces"]) == ("partial", 1)
    assert "spans.jsonl:3: is not a batch" in evidence.reason and "1 more" in evidence.reason


def test_nested_spans_count_once_and_a_call_inside_a_tool_counts_too(weeks, file):
    inner = tool("ask_expert", children=[chat("Yes.", tokens=(10, 1))])
    thrice = chat("Hi.", children=[span("plumbing", children=[chat("Hi.", children=[chat("Hi.")])])])
    totals = {"gen_ai.usage.input_tokens": 9999}
    append(file, trace(span("run", totals, children=[thrice, chat("Hm.", tokens=(1000, 0), children=[inner])])))
    assert weeks.run(collect).figures["trace_tokens"] == 120 + 1000 + 11


def test_costs_equal_those_of_each_call_priced_alone(weeks, file):
    calls = [("gpt-4o", 1234, 56), ("gpt-4o", 7, 1), ("gemini-2.5-pro", 200_000, 9), ("gemini-2.5-pro", 200_001, 9)]
    steps = [chat("Hi.", model=model, tokens=tokens) for model, *tokens in calls]
    steps[0]["attributes"]["gen_ai.usage.cache_read.input_tokens"] = 1000
    append(file, trace(*steps))
    expected = cost_usd(*calls[0], cached_tokens=1000) + sum(cost_usd(*call) for call in calls[1:])
    assert weeks.run(collect).figures["trace_cost_usd"] == pytest.approx(expected)


def test_an_unknown_price_is_not_zero(weeks, file, registry):
    append(file, trace(chat("Hi."), chat("Hi.", model="house-model")), trace(chat("Hi.", tokens=None)))
    since = weeks.now
    evidence = weeks.run(collect)
    assert "trace_cost_usd" not in evidence.figures
    assert "house-model" in evidence.notes[0]
    assert "1 model call" in evidence.notes[1]
    prices = {row.model: row.cost_usd for row in costs_since(registry, "bot", since)}
    assert prices == {"gpt-4o": pytest.approx(cost_usd("gpt-4o", 100, 20)), "house-model": None}


def test_a_document_too_large_to_hold_is_streamed(weeks, file, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 100_000)
    file.write_text(json.dumps(batch([each for _ in range(200) for each in trace(chat("Hi."))])))
    assert file.stat().st_size > 100_000
    assert weeks.run(collect).figures["traces"] == 200


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "hold no span"),
        (lines([each | {"attributes": []} for each in trace()]).encode(), "hold no span"),
        (b'{"hello": 1}', "spans.jsonl:1: is not a batch"),
        (b'{\n"hello": 1}', "is not OTLP or Jaeger JSON"),
        (b"time,level\n1,info\n", "is not whole, valid JSON"),
        (b"\x1f\x8b\x08\x00\x00\x00", "is not a text file"),
        pytest.param(b"[" * 100_000, "is not OTLP or Jaeger JSON", id="deeply nested"),
    ],
)
def test_a_file_with_no_traces_fails_and_says_why(weeks, file, content, reason):
    file.write_bytes(content)
    evidence = weeks.run(collect)
    assert evidence.status == "failed"
    assert reason in evidence.reason


def test_a_file_compressed_by_rotation_gives_only_its_unread_end(weeks, file):
    append(file, trace(chat("Hi.")))
    weeks.run(collect)
    append(file, trace(chat("Hi.")))
    (packed := file.with_suffix(".1.gz")).write_bytes(gzip.compress(file.read_bytes()))
    file.with_suffix(".json.gz").write_bytes(gzip.compress(pretty(batch(trace(chat("Hi.")))).encode()))
    file.unlink()
    evidence = weeks.run(collect)
    assert (evidence.status, evidence.figures["traces"]) == ("measured", 2)
    packed.write_bytes(packed.read_bytes()[:-20])
    assert "is not a whole gzip file" in weeks.run(collect).reason


def test_a_damaged_line_is_named_and_the_rest_is_read(weeks, file):
    file.write_text('ans": []}]}]}\n' + lines(trace(chat("Hi."))) + "nonsense\n" + lines(trace(chat("Hi."))))
    evidence = weeks.run(collect)
    assert (evidence.status, evidence.figures["traces"]) == ("partial", 2)
    assert "spans.jsonl:1:" in evidence.reason
    assert "1 more" in evidence.reason


def test_a_call_whose_parent_was_not_exported_is_billed_to_the_root(weeks, file, registry):
    call, root = trace(chat("Hi."), task="billing")
    append(file, [call | {"parentSpanId": "f" * 16}, root])
    since = weeks.now
    weeks.run(collect)
    assert [row.task for row in costs_since(registry, "bot", since)] == ["billing"]


def test_parents_that_form_a_ring_do_not_hang(weeks, file):
    first, second, _ = trace(chat("Hi."), chat("Hi."))
    append(file, [first | {"parentSpanId": second["spanId"]}, second | {"parentSpanId": first["spanId"]}])
    assert weeks.run(collect).figures["traces"] == 1


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["stringValue", "key"]), inner),
    max_leaves=3,
)


def test_no_value_in_any_field_breaks_the_pass(weeks, file):
    @given(st.data(), VALUES)
    def check(data, value):
        spans = trace(tool("refund", error="403"), chat(CLAIM, asks=[("lookup", {})]))
        target = data.draw(st.sampled_from([*spans, *(tag for each in spans for tag in each["attributes"])]))
        target[data.draw(st.sampled_from(sorted(target)))] = value
        file.write_text(json.dumps(batch(spans)) + "\n")
        assert weeks.run(collect).model_dump_json()

    check()


def test_a_damaged_zstd_file_is_named_and_the_others_are_read(weeks, file):
    append(file, trace(chat("Hello.")))
    file.with_name("old.zst").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 40)
    evidence = weeks.run(collect)
    assert (evidence.status, evidence.figures["traces"]) == ("partial", 1) and "old.zst" in evidence.reason
