"""The JSON of OTLP, Jaeger and the Python SDK, as one set of shapes.

msgspec decodes straight into these and skips all else, in a fraction of the time that `json` takes.
"""

import json
from collections.abc import Iterator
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
            return {
                each.key: v.plain() if isinstance(v := each.value, AnyValue) else v for each in self.kvlistValue.values
            }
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


class Event(Struct, gc=False):
    attributes: Attributes = None
    fields: Attributes = None


class Status(Struct, gc=False):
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
    events: tuple[Event, ...] | None = None
    status: Status | None = None
    # Jaeger
    traceID: str = ""
    spanID: str = ""
    references: tuple[Reference, ...] | None = None
    operationName: str = ""
    startTime: int = 0
    duration: int = 0
    tags: Attributes = None
    logs: tuple[Event, ...] | None = None
    # The Python SDK's span object, as any-agent saves it
    context: Reference | None = None
    parent: Reference | None = None
    start_time: int | None = None
    end_time: int | None = None


class Container(Struct, gc=False):
    """Any of the levels above a span."""

    spans: tuple[WireSpan, ...] | None = None
    resourceSpans: "tuple[Container, ...] | None" = None
    scopeSpans: "tuple[Container, ...] | None" = None
    batches: "tuple[Container, ...] | None" = None
    instrumentationLibrarySpans: "tuple[Container, ...] | None" = None
    data: "tuple[Container, ...] | None" = None
    result: "Container | None" = None
    # A collector may write its other signals to the same file.
    resourceLogs: Any = None
    resourceMetrics: Any = None

    def all_spans(self) -> Iterator[WireSpan]:
        yield from self.spans or ()
        inner = self.resourceSpans or self.scopeSpans or self.batches or self.instrumentationLibrarySpans or self.data
        for each in inner or ([self.result] if self.result else ()):
            yield from each.all_spans()


_LINE = msgspec.json.Decoder(Container, strict=False)
_UNKNOWN = Container()


def spans_in_line(line: bytes) -> Iterator[WireSpan]:
    try:
        container = _LINE.decode(line)
    except (msgspec.DecodeError, UnicodeError):  # it may be JSON with a byte-order mark, a NaN or half of an emoji
        return spans_in(json.loads(line))
    return _known(container).all_spans()


def spans_in(document: Any) -> Iterator[WireSpan]:
    for each in document if isinstance(document, list) else [document]:
        yield from _known(msgspec.convert(each, Container, strict=False)).all_spans()


def as_span(value: Any) -> WireSpan:
    return msgspec.convert(value, WireSpan, strict=False)


def _known(container: Container) -> Container:
    if container == _UNKNOWN:
        raise LookupError("It has none of the keys that hold spans.")
    return container
