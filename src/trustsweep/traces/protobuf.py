"""OTLP in protobuf, as the same shapes that its JSON gives."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from trustsweep.traces import wire
from trustsweep.traces.messages import as_text

_SPAN_ID_BYTES = 8


def records_in(message: bytes) -> list[wire.WireRecord]:
    """The records of a message, trying each signal since none says which it holds. Raises `ValueError` otherwise."""
    for read in (_spans, _logs, _metrics):
        try:
            return list(read(message))
        except DecodeError:
            continue
    raise ValueError("It is not OTLP.")


def _spans(message: bytes) -> Iterator[wire.WireRecord]:
    scopes = (scope for resource in TracesData.FromString(message).resource_spans for scope in resource.scope_spans)
    for span in (span for scope in scopes for span in scope.spans):
        if len(span.span_id) != _SPAN_ID_BYTES or not span.start_time_unix_nano:
            raise DecodeError
        yield wire.WireSpan(
            traceId=span.trace_id.hex(),
            spanId=span.span_id.hex(),
            parentSpanId=span.parent_span_id.hex(),
            name=span.name,
            startTimeUnixNano=span.start_time_unix_nano,
            endTimeUnixNano=span.end_time_unix_nano,
            attributes=_mapping(span.attributes),
            events=tuple(wire.SpanEvent(name=each.name, attributes=_mapping(each.attributes)) for each in span.events),
            status=wire.WireStatus(span.status.code, span.status.message),
        )


def _logs(message: bytes) -> Iterator[wire.WireRecord]:
    scopes = (scope for resource in LogsData.FromString(message).resource_logs for scope in resource.scope_logs)
    for log in (log for scope in scopes for log in scope.log_records):
        yield wire.WireLog(
            traceId=log.trace_id.hex(),
            spanId=log.span_id.hex(),
            eventName=log.event_name,
            timeUnixNano=log.time_unix_nano or log.observed_time_unix_nano,
            attributes=_mapping(log.attributes),
            body=wire.AnyValue(stringValue=as_text(_plain(log.body))),
        )


def _metrics(message: bytes) -> list[wire.WireRecord]:
    MetricsData.FromString(message)
    return []


def _mapping(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: pair.value.string_value or _plain(pair.value) for pair in pairs}


def _plain(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return _mapping(value.kvlist_value.values)
        case None | "bytes_value":
            return None
        case kind:
            return getattr(value, kind)
