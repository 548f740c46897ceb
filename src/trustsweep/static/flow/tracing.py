"""Follows a value's labels back through calls and attributes to where it enters the program."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.values import Label, Slot, Value
from trustsweep.static.syntax.nodes import Node

_MAX_VISITS = 3000
"""For one value. The nearest sources are found first, and the cost of a pass stays linear in its size."""


@dataclass(frozen=True)
class Input:
    """A parameter that is filled from outside."""

    kind: str
    """`tool`, `request` or `conversation`."""
    safe: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The harms that its declared type rules out: under "" for all of it, or by field."""


class Trail(NamedTuple):
    """One way by which a source reaches a value."""

    kind: str
    """That of an `Input` or of a source's label, or `caller` for a parameter that nothing in the source fills."""
    origin: Node
    path: tuple[str, ...]
    hops: tuple[Node, ...]
    """The calls and assignments that carry it, from the source on."""

    @property
    def name(self) -> str:
        """The field or parameter that it is, as its author named it."""
        fields = [step for step in self.path if step.isidentifier()]
        return fields[-1] if fields and self.origin.kind == "param" else self.origin.text.lstrip("*")


def trace(flow: Flow, inputs: Mapping[Node, Input], value: Value, harm: str) -> list[Trail]:
    """The sources that reach the value unchecked against this harm, nearest first."""
    trails: dict[tuple[object, ...], Trail] = {}
    seen: set[tuple[object, tuple[str, ...]]] = set()
    pending = deque[tuple[Value, tuple[Node, ...]]]([(value, ())])
    while pending and len(seen) < _MAX_VISITS:
        value, hops = pending.popleft()
        for label in sorted((each for each in value.all_labels if harm not in each.safe), key=_place):
            origin = label.origin
            if isinstance(origin, Node) and (kind := _source_kind(flow, inputs, label, origin, harm)):
                trails.setdefault((origin, label.path, hops[:1]), Trail(kind, origin, label.path, hops))
            if (origin, label.path) not in seen:
                seen.add((origin, label.path))
                pending += [(each.at(label.path), (hop, *hops)) for hop, each in _fillings(flow, label).items()]
    return list(trails.values())


def possible(flow: Flow, value: Value) -> Iterator[Value]:
    """The value, and what is passed or stored in its place."""
    pending, seen = deque([value]), set[Label]()
    while pending and len(seen) < 50:
        value = pending.popleft()
        yield value
        for label in sorted(value.labels - seen, key=_place):
            seen.add(label)
            pending += [each.at(label.path) for each in _fillings(flow, label).values()]


def _fillings(flow: Flow, label: Label) -> Mapping[Node, Value]:
    if isinstance(label.origin, Slot):
        return label.origin.writes
    return flow.arguments.get(label.origin, {}) if label.kind == "parameter" else {}


def _source_kind(flow: Flow, inputs: Mapping[Node, Input], label: Label, origin: Node, harm: str) -> str | None:
    if label.kind != "parameter":
        return label.kind
    if given := inputs.get(origin):
        return None if any(harm in given.safe.get(step, ()) for step in ("", *label.path)) else given.kind
    return None if flow.callers.get(origin.scope) else "caller"


def _place(label: Label) -> tuple[str, int, tuple[str, ...]]:
    node = label.origin if isinstance(label.origin, Node) else next(iter(label.origin.writes), None)
    return (node.file.path, node.start, label.path) if node else ("", 0, label.path)
