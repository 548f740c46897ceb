"""One span, the same from every format and convention."""

import re
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from trustsweep.traces.attributes import read_attributes
from trustsweep.traces.messages import Request, as_text, read_output

Kind = Literal["model", "tool", "retrieval", "guardrail", "agent", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["llm", "chat", "text_completion", "generate_content", "call_llm"], "model"),
    **dict.fromkeys(["tool", "execute_tool"], "tool"),
    **dict.fromkeys(["retriever", "retrieval"], "retrieval"),
    **dict.fromkeys(["agent", "invoke_agent", "invoke_workflow", "workflow"], "agent"),
    **dict.fromkeys(["embedding", "embeddings", "create_agent"], "other"),
    "guardrail": "guardrail",
}
_FAILED = (2, "2", "STATUS_CODE_ERROR", "ERROR", "error")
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


@dataclass(slots=True, eq=False)
class Span:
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
    requests: Sequence[Request] = ()
    """The tools that a model asked for."""
    decision: str = ""
    """What a guardrail or an approver decided, as the span words it."""
    enforced: bool = True

    @property
    def size(self) -> int:
        """Roughly, the bytes of memory that it holds."""
        requested = sum(len(arguments) for _, arguments in self.requests) if self.requests else 0
        return 800 + len(self.output or "") + len(self.arguments or "") + len(self.error) + requested


def read_span(raw: dict[str, Any]) -> Span:
    """Raises `LookupError`, `TypeError`, `ValueError` or `AttributeError` for something that is no span."""
    fields: dict[str, Any] = {}
    span = _from_otlp(raw) if "spanId" in raw else _from_jaeger(raw) if "spanID" in raw else _from_sdk(raw)
    for event in raw.get("events") or raw.get("logs") or ():
        read_attributes(event.get("attributes") or event.get("fields") or (), fields)
    read_attributes(raw.get("attributes") or raw.get("tags") or (), fields)
    if (status := raw.get("status")) and (status.get("code") or status.get("status_code")) in _FAILED:
        span.error = str(status.get("message") or status.get("description") or _error_text(fields))
    elif "error_type" in fields or fields.get("jaeger_status") == "ERROR" or fields.get("jaeger_error") is True:
        span.error = _error_text(fields)
    span.kind = _kind(fields, span.name)
    if fields:
        _add_usage(span, fields)
        _add_content(span, fields)
    return span


def _from_otlp(raw: dict[str, Any]) -> Span:
    start, end = int(raw.get("startTimeUnixNano") or 0), int(raw.get("endTimeUnixNano") or 0)
    ids = _hex(raw["traceId"]), _hex(raw["spanId"]), _hex(raw.get("parentSpanId") or "")
    return Span(*ids, str(raw.get("name", "")), start, end)


def _from_jaeger(raw: dict[str, Any]) -> Span:
    parent = next((each["spanID"] for each in raw.get("references") or ()), raw.get("parentSpanID", ""))
    start = int(raw.get("startTime") or 0) * 1000
    ids = _hex(raw["traceID"]), _hex(raw["spanID"]), _hex(parent)
    return Span(*ids, str(raw.get("operationName", "")), start, start + int(raw.get("duration") or 0) * 1000)


def _from_sdk(raw: dict[str, Any]) -> Span:
    """The Python SDK's span object, as any-agent saves it."""
    context, parent = raw["context"], (raw.get("parent") or {}).get("span_id")
    ids = f"{context['trace_id']:032x}", f"{context['span_id']:016x}", f"{parent:016x}" if parent else ""
    return Span(*ids, str(raw.get("name", "")), int(raw.get("start_time") or 0), int(raw.get("end_time") or 0))


def _hex(identifier: str) -> str:
    # Protobuf's own JSON encoder writes ids in base64, against OTLP's rules. Both lengths end in padding.
    return b64decode(identifier).hex() if identifier[-1:] == "=" else identifier.lower()


def _error_text(fields: dict[str, Any]) -> str:
    return ": ".join(str(fields[name]) for name in ("error_type", "error_text") if fields.get(name)) or "error"


@lru_cache(maxsize=4096)
def _names_a_guardrail(name: str) -> bool:
    return "guardrail" in name.lower() or name == "dome-detection"


def _kind(fields: dict[str, Any], name: str) -> Kind:
    if name.startswith("execute_tool (merged"):  # Google ADK's summary of parallel calls, which have their own spans
        return "other"
    if kind := _KINDS.get(str(fields.get("kind") or fields.get("operation")).lower()):
        return kind
    if "tool" in fields:
        return "tool"
    if "flagged" in fields or ("http_status" not in fields and _names_a_guardrail(name)):
        return "guardrail"
    return "model" if "model" in fields or "asked_model" in fields or "texts" in fields else "other"


def _add_usage(span: Span, fields: dict[str, Any]) -> None:
    get = fields.get
    span.http_status = int(get("http_status") or 0)
    span.task = str(get("task") or get("agent") or "")
    span.model = str(get("model") or get("asked_model") or "")
    if "input_tokens" in fields or "output_tokens" in fields:
        span.input_tokens = _count(get("input_tokens"))
        span.output_tokens = _count(get("output_tokens"))
        span.cached_tokens = _count(get("cached_tokens"))


def _count(value: Any) -> int:
    count = int(value or 0)
    return count if 0 <= count < 10**10 else 0  # some exporters write -1 for unknown


def _add_content(span: Span, fields: dict[str, Any]) -> None:
    get = fields.get
    if span.kind == "model":
        return _add_reply(span, fields)
    if "documents" in fields:
        span.output = "".join(map(as_text, fields["documents"].values()))
    elif (output := get("result", get("output"))) is not None:
        span.output = as_text(output)
    elif span.kind == "agent" and "messages" in fields:
        span.output = read_output(fields["messages"])[0]
    if "flagged" in fields or "approval" in fields:
        span.decision = as_text(get("flagged", get("approval")))
        span.enforced = get("enforced") is not False
    if span.kind == "tool":
        span.tool = str(get("tool") or get("entity") or span.name.removeprefix("execute_tool "))
        if (arguments := get("arguments", get("input"))) is not None:
            span.arguments = as_text(arguments)
        if not span.error and (result := span.output) and _reports_failure(result):
            span.error = result[:2000]
    return None


def _reports_failure(result: str) -> bool:
    return bool(_FAILED_RESULT.match(result, 0, 200)) or result.endswith(('"isError": true}', '"isError":true}'))


def _add_reply(span: Span, fields: dict[str, Any]) -> None:
    if "texts" in fields or "call_names" in fields:
        arguments = fields.get("call_arguments", {})
        names = sorted(fields.get("call_names", {}).items())
        span.output = "\n".join([as_text(text) for _, text in sorted(fields.get("texts", {}).items())])
        span.requests = [(str(name), as_text(arguments.get(index))) for index, name in names]
    elif (recorded := fields.get("messages") or fields.get("output")) not in (None, "{}", "__REDACTED__"):
        span.output, span.requests = read_output(recorded)
