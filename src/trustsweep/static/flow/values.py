"""What is known of a value without running anything."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from trustsweep.static.syntax.nodes import Node, Scope

HOLE = "\ufffc"
"""Stands in a value's text for a part that is not known."""
DERIVED = "*"
"""In a label's path, a step that computes something new from the value."""

INJECTIONS = frozenset({"shell", "code", "sql", "argument", "template", "html", "deserialize", "path", "url", "prompt"})
HARMS = INJECTIONS | {"size", "secret", "role", "shape"}

# These bound the work on any one value. Past them, structure is dropped and labels are kept.
_MAX_PATH, _MAX_LABELS, _MAX_ITEMS, _MAX_DEPTH, _MAX_REFS = 4, 40, 64, 4, 64


@dataclass(eq=False)
class Slot:
    """An attribute, shared by all instances of a class."""

    value: "Value"
    writes: dict["Node", "Value"] = field(default_factory=dict)


class Label(NamedTuple):
    """Says that a value comes from `origin`, or from the part of it at `path`."""

    kind: str
    """`parameter`, `slot`, or a kind of source such as `model`."""
    origin: "Node | Slot"
    path: tuple[str, ...] = ()
    safe: frozenset[str] = frozenset()
    """The harms that it has been checked or escaped against."""

    def at(self, step: str) -> "Label":
        kind, origin, path, safe = self
        if step == DERIVED and path[-1:] == (DERIVED,):
            return self
        return Label(kind, origin, (*path, step) if len(path) < _MAX_PATH else (*path[:-1], DERIVED), safe)

    def cleaned(self, harms: frozenset[str]) -> "Label":
        return self if harms <= self.safe else Label(self.kind, self.origin, self.path, self.safe | harms)


Labels = frozenset[Label]


class Value(NamedTuple):
    labels: Labels = frozenset()
    name: str = ""
    """What it is in a library: `httpx.Client().get`."""
    text: str | None = None
    """A string with its holes, or a constant such as `true`. Of several possible texts, the longest."""
    is_fixed: bool = False
    """`text` is all that it can be."""
    node: "Node | None" = None
    """Where it was written."""
    refs: tuple["Scope", ...] = ()
    """The functions, classes or modules that it may be."""
    types: tuple["Scope", ...] = ()
    """The classes that it may be an instance of."""
    fields: Mapping[str, "Value"] = {}
    items: tuple["Value", ...] = ()
    inner: Labels = frozenset()
    """The labels of its fields and items."""

    @property
    def all_labels(self) -> Labels:
        return self.labels | self.inner if self.inner else self.labels

    @property
    def constant(self) -> str | None:
        return self.text if self.is_fixed else None

    @property
    def functions(self) -> list["Scope"]:
        return [ref for ref in self.refs if ref.kind == "function"]

    def member(self, name: str) -> "Value":
        if name in self.fields:
            return self.fields[name]
        labels = self.all_labels if self.items else self.labels
        return Value(frozenset([label.at(name) for label in labels])) if labels else NOTHING

    def element(self) -> "Value":
        """Any one of its items or fields."""
        own = Value(frozenset([label.at(DERIVED) for label in self.labels]))
        return join([own, *self.items, *self.fields.values()]) if self.items or self.fields else own

    def at(self, path: Sequence[str]) -> "Value":
        value = self
        for step in path:
            value = value.element() if step == DERIVED else value.member(step)
        return value

    def holding(self, fields: Mapping[str, "Value"], items: Sequence["Value"]) -> "Value":
        if len(items) > _MAX_ITEMS:
            items = [*items[: _MAX_ITEMS - 1], join(items[_MAX_ITEMS - 1 :])]
        inner = frozenset[Label]().union(*[each.all_labels for each in (*fields.values(), *items)])
        return Value(*self[:7], fields, tuple(items), _bounded(inner))

    def labelled(self, labels: Iterable[Label]) -> "Value":
        return Value(_bounded(self.labels.union(labels)), *self[1:])

    def relabelled(self, change: Callable[[Label], Iterable[Label]], depth: int = 0) -> "Value":
        if not self.labels and not self.inner:
            return self
        if not self.inner or depth > _MAX_DEPTH:
            labels = frozenset([new for label in self.all_labels for new in change(label)])
            flat = self.holding({}, ()) if self.inner else self
            return flat._replace(labels=_bounded(labels))
        own = self._replace(labels=frozenset([new for label in self.labels for new in change(label)]))
        fields = {name: each.relabelled(change, depth + 1) for name, each in self.fields.items()}
        return own.holding(fields, [each.relabelled(change, depth + 1) for each in self.items])

    def cleaned(self, harms: frozenset[str]) -> "Value":
        return self.relabelled(lambda label: (label.cleaned(harms),)) if harms else self


NOTHING = Value()


def derived(values: Iterable[Value], safe: frozenset[str] = frozenset()) -> Labels:
    """The labels of something computed from these values."""
    return _bounded(frozenset([label.at(DERIVED).cleaned(safe) for value in values for label in value.all_labels]))


def join(values: Iterable[Value]) -> Value:
    """A value that may be any of these."""
    return reduce(either, values, NOTHING)


def either(first: Value, second: Value, depth: int = 0) -> Value:
    if first is second or second is NOTHING:
        return first
    if first is NOTHING:
        return second
    fuller = second if _fullness(second) > _fullness(first) else first
    value = Value(
        _bounded(first.labels | second.labels),
        first.name or second.name,
        fuller.text,
        first.is_fixed and second.is_fixed and first.text == second.text,
        fuller.node or first.node or second.node,
        _union(first.refs, second.refs),
        _union(first.types, second.types),
    )
    if not (first.fields or second.fields or first.items or second.items):
        return value
    if depth >= _MAX_DEPTH - 1:
        return value.labelled(first.inner | second.inner)
    fields = {**first.fields, **second.fields}
    for name in first.fields.keys() & second.fields.keys():
        fields[name] = either(first.fields[name], second.fields[name], depth + 1)
    pairs = zip_longest(first.items, second.items, fillvalue=NOTHING)
    return value.holding(fields, [either(one, other, depth + 1) for one, other in pairs])


def _fullness(value: Value) -> int:
    return -1 if value.text in (None, "none") else len(value.text or "")


def _union(first: tuple["Scope", ...], second: tuple["Scope", ...]) -> tuple["Scope", ...]:
    return tuple(dict.fromkeys(first + second))[:_MAX_REFS] if first and second else first or second


def _bounded(labels: Labels) -> Labels:
    if len(labels) <= _MAX_LABELS:
        return labels
    weakest: dict[tuple[str, Node | Slot], frozenset[str]] = {}
    for kind, origin, _, safe in labels:
        weakest[kind, origin] = weakest.get((kind, origin), safe) & safe
    return frozenset([Label(kind, origin, (DERIVED,), safe) for (kind, origin), safe in weakest.items()])
