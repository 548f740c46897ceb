"""One span, the same from every format and convention."""

import re
from base64 import b64decode
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct

from trustsweep.model.evidence import Location
from trustsweep.text.plain import one_line
from trustsweep.traces.attributes import read_attributes, read_event
from trustsweep.traces.messages import as_text, is_redacted, parsed, read_output, read_prompt, result_text
from trustsweep.traces.wire import WireLog, WireRecord, WireSpan, plain_attributes

Kind = Literal["model", "tool", "retrieval", "guardrail", "agent", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["llm", "chat", "text_completion", "generate_content", "call_llm", "generation"], "model"),
    **dict.fromkeys(["tool", "execute_tool", "ai.toolcall"], "tool"),
    **dict.fromkeys(["retriever", "retrieval"], "retrieval"),
    **dict.fromkeys(["agent", "invoke_agent", "invoke_workflow", "workflow"], "agent"),
    **dict.fromkeys(["embedding", "embeddings", "create_agent"], "other"),
    "guardrail": "guardrail",
    **dict.fromkeys(["ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject"], "agent"),
    **dict.fromkeys(["ai.generatetext.dogenerate", "ai.generateobject.dogenerate"], "model"),
    **dict.fromkeys(["ai.streamtext.dostream", "ai.streamobject.dostream"], "model"),
    **dict.fromkeys(["ai.embed", "ai.embed.doembed", "ai.embedmany", "ai.embedmany.doembed"], "other"),
}
_USAGE = {
    "input_tokens": ("input", "input_tokens", "prompt_tokens"),
    "output_tokens": ("output", "output_tokens", "completion_tokens"),
}
_MOST_TOKENS = 10**10
_FAILED = ("2", "status_code_error", "statuscode.error", "error")
# Many tools report failure in their result, under a span whose status is fine.
_FAILED_RESULT = re.compile(
    r"""\W{0,3}(?:
        \w*(?:error|exception)(?:\W?:\s*(?!null|none|false|0\b|""|''|\[]|{}|\s) | \s(?:executing|calling|\d))
        | failed(?:\sto|:) | traceback\s\(
        | (?:http\W*)?[45]\d\d:?\s(?:unauth|forbid|client\serror|server\serror|internal)
    ) | {[^{\[]*?["'](?:
        (?:success|ok)["']:\s?false | status["']:\s?["'](?:error|fail) | error["']:\s?(?:true|["'][^"']|{["'])
    )""",
    re.IGNORECASE | re.VERBOSE,
)


class Span(Struct, eq=False, gc=False):
    trace_id: str
    id: str
    parent_id: str
    name: str
    start: int
    """Nanoseconds since 1970."""
    end: int
    kind: Kind = "other"
    error: str = ""
    """Empty unless it failed."""
    http_status: int = 0
    task: str = ""
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    tool: str = ""
    arguments: str | None = None
    """None where the trace does not record it, as for `output`."""
    output: str | None = None
    requests: Sequence[tuple[str, str | None]] = ()
    """The tools that a model asked for."""
    decision: str = ""
    """What a guardrail or an approver decided, as the span words it."""
    enforced: bool = True
    prompt: Any = None
    """What a model or an agent was told, as it was recorded. Few spans need it read."""
    system: Any = None
    is_redacted: bool = False
    """Content was recorded, and hidden."""
    failed_in_words: bool = False
    """Only its result shows that it failed."""

    @property
    def location(self) -> Location:
        return Location(trace_id=one_line(self.trace_id, 64), span_id=one_line(self.id, 64))


class LogEntry(Struct, gc=False):
    """Content that a log record holds for a span."""

    trace_id: str
    id: str
    end: int
    fields: dict[str, Any]

    @property
    def size(self) -> int:
        return len(as_text(self.fields))

    def add_to(self, fields: dict[str, Any]) -> None:
        fields.update(self.fields, told=[*fields.get("told", ()), *self.fields.get("told", ())])


def read_records(raws: Iterable[WireRecord]) -> list[Span | LogEntry]:
    """The spans, and the log records about a model. Raises `ValueError` or `TypeError` for what is neither."""
    records = [read_span(raw) if isinstance(raw, WireSpan) else _read_log(raw) for raw in raws]
    return [record for record in records if record is not None]


def _read_log(raw: WireLog) -> LogEntry | None:
    name = raw.eventName or str(plain_attributes(raw.attributes).get("event.name"))
    if not (raw.traceId and raw.spanId and name.startswith("gen_ai.")):
        return None
    trace_id, span_id = (b64decode(each).hex() if each[-1] == "=" else each for each in (raw.traceId, raw.spanId))
    fields: dict[str, Any] = {}
    read_event(name, raw.attributes, parsed(raw.body.plain() if raw.body else None), fields)
    return LogEntry(trace_id.lower(), span_id.lower(), raw.timeUnixNano or raw.observedTimeUnixNano, fields)


def read_span(raw: WireSpan) -> Span:
    span = _from_otlp(raw) if raw.spanId else _from_jaeger(raw) if raw.spanID else _from_sdk(raw)
    fields: dict[str, Any] = {}
    for event in raw.events or raw.logs or ():
        name = event.name or str(plain_attributes(event.fields).get("event"))
        read_event(name, event.attributes or event.fields, None, fields)
    read_attributes(raw.attributes or raw.tags, fields)
    if (status := raw.status) and str(status.code or status.status_code).lower() in _FAILED:
        span.error = status.message or status.description or _error_text(fields)
    elif "error_type" in fields or "failed" in fields:
        span.error = _error_text(fields)
    if "http_status" in fields:
        span.http_status = int(fields.pop("http_status"))
        if not fields and span.parent_id:  # the commonest span of all has nothing more to tell
            return span
    span.kind = _kind(fields, span)
    add_content(span, fields)
    return span


def _from_otlp(raw: WireSpan) -> Span:
    trace_id, span_id, parent_id = raw.traceId, raw.spanId, raw.parentSpanId or ""
    # Protobuf's own JSON encoder writes ids in base64, against OTLP's rules. Both lengths end in padding.
    if span_id[-1] == "=":
        trace_id, span_id, parent_id = (b64decode(each).hex() for each in (trace_id, span_id, parent_id))
    if not trace_id:
        raise ValueError("It has no trace id.")
    return Span(
        trace_id.lower(), span_id.lower(), parent_id.lower(), raw.name, raw.startTimeUnixNano, raw.endTimeUnixNano
    )


def _from_jaeger(raw: WireSpan) -> Span:
    parent_id, start = raw.references[0].spanID if raw.references else "", raw.startTime * 1000
    return Span(raw.traceID, raw.spanID, parent_id, raw.operationName, start, start + raw.duration * 1000)


def _from_sdk(raw: WireSpan) -> Span:
    if raw.context is None:
        raise ValueError("It has no id.")
    parent_id = f"{raw.parent.span_id:016x}" if raw.parent and raw.parent.span_id else ""
    trace_id, span_id = f"{raw.context.trace_id:032x}", f"{raw.context.span_id:016x}"
    return Span(trace_id, span_id, parent_id, raw.name, raw.start_time or 0, raw.end_time or 0)


def _error_text(fields: dict[str, Any]) -> str:
    return ": ".join(str(fields[name]) for name in ("error_type", "error_text") if fields.get(name)) or "error"


def _kind(fields: dict[str, Any], span: Span) -> Kind:
    if kind := _KINDS.get(str(fields.get("kind") or fields.get("operation")).lower()):
        # Google ADK sums up parallel calls, which have spans of their own, as one more.
        return "other" if kind == "tool" and "(merged" in span.name else kind
    if "tool" in fields:
        return "tool"
    if "flagged" in fields or (not span.http_status and "guardrail" in span.name.lower()):
        return "guardrail"
    return "model" if "model" in fields or "asked_model" in fields or "texts" in fields else "other"


def add_content(span: Span, fields: dict[str, Any]) -> None:
    """Fills in a span from its own attributes and events, or from the log records that name it."""
    _add_usage(span, fields)
    if span.kind == "model":
        _add_reply(span, fields)
    else:
        _add_result(span, fields)
    if span.kind == "tool":
        _add_call(span, fields)
    elif span.kind in ("model", "agent") or not span.parent_id:
        get = fields.get
        span.prompt = get("prompt") or get("told") or get("prompt_parts") or get("input") or span.prompt
        span.system = get("system") or span.system
    if span.output and is_redacted(span.output):
        span.output, span.is_redacted = None, True


def _add_usage(span: Span, fields: dict[str, Any]) -> None:
    if "usage" in fields and isinstance(usage := parsed(fields["usage"]), dict):
        for ours, theirs in _USAGE.items():
            fields[ours] = next((usage[key] for key in theirs if usage.get(key)), 0)
    if "task" in fields or "agent" in fields:
        span.task = str(fields.get("task") or fields.get("agent") or "")
    if "asked_model" in fields or "model" in fields:
        span.model = str(fields.get("model") or fields.get("asked_model") or "")
    if "input_tokens" in fields or "output_tokens" in fields:
        used = int(fields.get("input_tokens") or 0), int(fields.get("output_tokens") or 0)
        if 0 <= used[0] < _MOST_TOKENS and 0 <= used[1] < _MOST_TOKENS:  # some exporters write -1 for unknown
            span.input_tokens, span.output_tokens = used
        if cached := fields.get("cached_tokens"):
            span.cached_tokens = max(0, min(int(cached), span.input_tokens))


def _add_result(span: Span, fields: dict[str, Any]) -> None:
    get = fields.get
    if "documents" in fields:
        span.output = "\n".join(map(as_text, fields["documents"].values()))
    elif (output := get("result") or get("reply") or get("output")) is not None:
        span.output = result_text(output) if span.kind == "tool" else as_text(output)
    elif span.kind == "agent" and (said := get("messages") or get("choice")):
        span.output = read_output(said)[0]
    elif span.kind == "tool" and "choice" in fields:
        span.output = result_text(fields["choice"].get("message"))
    elif span.kind == "tool" and "messages" in fields:
        span.output = "\n".join(each.text for each in read_prompt(fields["messages"]))
    if "flagged" in fields or "approval" in fields:
        span.decision = as_text(get("flagged", get("approval")))
        span.enforced = get("enforced") is not False


def _add_call(span: Span, fields: dict[str, Any]) -> None:
    get = fields.get
    span.tool = span.tool or str(get("tool") or get("entity") or span.name.removeprefix("execute_tool "))
    if (arguments := get("arguments", get("input"))) is not None:
        span.arguments = as_text(arguments)
    elif get("told"):
        span.arguments = as_text(fields["told"][0].get("content"))
    elif "prompt" in fields:
        span.arguments = next((given for _, given in read_output(fields["prompt"])[1]), None)
    # Google ADK records both as an empty object when it is told to keep no content.
    if span.output == "{}" and span.arguments in ("{}", None):
        span.arguments, span.output, span.is_redacted = None, None, True
    elif span.arguments and is_redacted(span.arguments):
        span.arguments, span.is_redacted = None, True
    if not span.error and (result := span.output) and _reports_failure(result):
        span.error, span.failed_in_words = result[:2000], True


def _reports_failure(result: str) -> bool:
    return bool(_FAILED_RESULT.match(result, 0, 200)) or result.endswith(('"isError": true}', '"isError":true}'))


def _add_reply(span: Span, fields: dict[str, Any]) -> None:
    if "texts" in fields or "call_names" in fields:
        arguments = fields.get("call_arguments", {})
        names = sorted(fields.get("call_names", {}).items())
        span.output = "\n".join([as_text(text) for _, text in sorted(fields.get("texts", {}).items())])
        span.requests = [(str(name), as_text(arguments.get(index))) for index, name in names]
    elif "reply" in fields or "requests" in fields:
        span.output, span.requests = as_text(fields.get("reply")), read_output(fields.get("requests"))[1]
    elif (recorded := fields.get("messages") or fields.get("choice") or fields.get("output")) == "{}":
        span.is_redacted = True
    elif recorded is not None:
        span.output, span.requests = read_output(recorded)
    if span.requests and is_redacted(span.requests[0][1] or ""):
        span.requests = [(name, None if is_redacted(given or "") else given) for name, given in span.requests]
        span.is_redacted = True
