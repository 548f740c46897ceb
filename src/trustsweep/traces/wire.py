"""The JSON of OTLP, Jaeger, Langfuse and the Python SDK, as one set of shapes.

msgspec decodes straight into these and skips all else, in a fraction of the time that `json` takes.
"""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct


class AnyValue(Struct, gc=False):
    """OTLP wraps each value in one of these."""

    stringValue: str | None = None
    intValue: int | None = None
    doubleValue: float | None = None
    boolValue: bool | None = None
    arrayValue: "Items | None" = None
    kvlistValue: "Pairs | None" = None

    def plain(self) -> Any:
        if self.arrayValue:
            return [item.plain() for item in self.arrayValue.values]
        if self.kvlistValue:
            return plain_attributes(self.kvlistValue.values)
        scalars = self.stringValue, self.intValue, self.doubleValue, self.boolValue
        return next((value for value in scalars if value is not None), None)


class Attribute(Struct, gc=False):
    key: str
    value: AnyValue | str | int | float | bool | list[Any] | None = None


class Items(Struct, gc=False):
    values: tuple[AnyValue, ...] = ()


class Pairs(Struct, gc=False):
    values: tuple[Attribute, ...] = ()


Attributes = tuple[Attribute, ...] | dict[str, Any] | None


def plain_attributes(attributes: Attributes) -> dict[str, Any]:
    if isinstance(attributes, dict):
        return attributes
    return {each.key: each.value.plain() if type(each.value) is AnyValue else each.value for each in attributes or ()}


class SpanEvent(Struct, gc=False):
    name: str = ""
    attributes: Attributes = None
    fields: Attributes = None


class WireStatus(Struct, gc=False):
    code: int | str | None = None
    message: str | None = None
    status_code: str | None = None
    description: str | None = None


class Reference(Struct, gc=False):
    spanID: str = ""
    trace_id: int | None = None
    span_id: int | None = None


class WireSpan(Struct, gc=False):
    # OTLP
    traceId: str = ""
    spanId: str = ""
    parentSpanId: str | None = None
    name: str = ""
    startTimeUnixNano: int = 0
    endTimeUnixNano: int = 0
    attributes: Attributes = None
    events: tuple[SpanEvent, ...] | None = None
    status: WireStatus | None = None
    # Jaeger
    traceID: str = ""
    spanID: str = ""
    references: tuple[Reference, ...] | None = None
    operationName: str = ""
    startTime: int = 0
    duration: int = 0
    tags: Attributes = None
    logs: tuple[SpanEvent, ...] | None = None
    # The Python SDK's span object, as any-agent saves it
    context: Reference | None = None
    parent: Reference | None = None
    start_time: int | None = None
    end_time: int | None = None


class WireLog(Struct, gc=False):
    """A log record, in which some instrumentation puts the content of a span."""

    traceId: str = ""
    spanId: str = ""
    eventName: str = ""
    timeUnixNano: int = 0
    observedTimeUnixNano: int = 0
    attributes: Attributes = None
    body: AnyValue | None = None


WireRecord = WireSpan | WireLog


class LangfuseSpan(Struct, gc=False):
    """A span as Langfuse's own API and downloads give it."""

    id: Any = None
    traceId: Any = None
    parentObservationId: Any = None
    type: Any = None
    name: Any = None
    startTime: Any = None
    endTime: Any = None
    input: Any = None
    output: Any = None
    model: Any = None
    usageDetails: Any = None
    level: Any = None
    statusMessage: Any = None

    def as_span(self) -> WireSpan:
        fields = {"type": self.type, "input": self.input, "output": self.output, "model.name": self.model}
        fields |= {"usage_details": self.usageDetails, "level": self.level, "status_message": self.statusMessage}
        return WireSpan(
            traceId=str(self.traceId),
            spanId=str(self.id),
            parentSpanId=str(self.parentObservationId or ""),
            name=str(self.name or ""),
            startTimeUnixNano=_nanoseconds(self.startTime),
            endTimeUnixNano=_nanoseconds(self.endTime or self.startTime),
            attributes={f"langfuse.observation.{key}": value for key, value in fields.items() if value is not None},
        )


def _nanoseconds(written: str) -> int:
    moment = datetime.fromisoformat(written)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 10**6) * 1000


class Container(LangfuseSpan, gc=False):
    """Any of the levels above a span, or one of Langfuse's, which stand where the others have a level."""

    spans: tuple[WireSpan, ...] | None = None
    resourceSpans: "tuple[Container, ...] | None" = None
    scopeSpans: "tuple[Container, ...] | None" = None
    batches: "tuple[Container, ...] | None" = None
    instrumentationLibrarySpans: "tuple[Container, ...] | None" = None
    data: "tuple[Container, ...] | None" = None
    result: "Container | None" = None
    observations: "tuple[Container, ...] | None" = None
    trace: "Container | None" = None
    resourceLogs: "tuple[Container, ...] | None" = None
    scopeLogs: "tuple[Container, ...] | None" = None
    logRecords: tuple[WireLog, ...] | None = None
    # A collector may write its metrics to the same file.
    resourceMetrics: Any = None

    def records(self) -> list[WireRecord]:
        found: list[WireRecord] = list(self.spans or self.logRecords or ())
        if self.traceId and self.startTime:
            found.append(self.as_span())
        inner = self.resourceSpans or self.scopeSpans or self.batches or self.instrumentationLibrarySpans or self.data
        for each in inner or self.observations or filter(None, (self.result, self.trace)):
            found += each.records()
        for each in self.resourceLogs or self.scopeLogs or ():
            found += each.records()
        return found


_LINE = msgspec.json.Decoder(Container, strict=False)
_LEVELS = Container.__struct_fields__[len(LangfuseSpan.__struct_fields__) :]


def records_in_line(line: bytes) -> Iterable[WireRecord]:
    try:
        container = _LINE.decode(line)
    except (msgspec.DecodeError, UnicodeError):  # it may be JSON with a byte-order mark, a NaN or half of an emoji
        return records_in(json.loads(line))
    return _known(container).records()


def records_in(document: Any) -> Iterator[WireRecord]:
    for each in document if isinstance(document, list) else [document]:
        yield from _known(msgspec.convert(each, Container, strict=False)).records()


LISTS: dict[str, Any] = {"spans": WireSpan, "logRecords": WireLog}
"""The lists of a document that can be read an item at a time, with the type of their items."""


def as_record(value: Any, list_name: str) -> WireRecord:
    record: WireRecord = msgspec.convert(value, LISTS[list_name], strict=False)
    return record


def _known(container: Container) -> Container:
    if not container.traceId and all(getattr(container, key) is None for key in _LEVELS):
        raise LookupError("It has none of the keys that hold spans.")
    return container
