"""The tree that both languages are lowered to, and the `Value` that the flow engine gives each of its nodes.

| kind | text | kids |
| --- | --- | --- |
| name, str, const, import | the name, text, constant or module | |
| attr | the attribute, or a subscript that is a string | object |
| index | | object, key |
| concat, list, dict, block | | parts |
| call | | callee, arguments |
| pair (a keyword argument or an entry), param | its name | value or default, if any |
| spread, star (a wildcard import), return, raise | | value, if any |
| op | the operator | operands |
| assign | the target's last name | target, value |
| if | | branches |
| branch, while | | test, body |
| for | | target, iterable, body |
| try | | block, handlers, blocks |
| handler | the types caught | body |
| function, class, module | its name | body |
| break, continue | | |
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from hashlib import sha256
from itertools import zip_longest
from operator import attrgetter
from types import MappingProxyType
from typing import cast

from msgspec import Struct, field
from msgspec.structs import replace

from trustsweep.static.reading.files import Lines, SourceFile
from trustsweep.static.syntax.labels import (
    DERIVED,
    NO_LABELS,
    Label,
    Labels,
    all_at,
    all_cleaned,
    both,
    bounded,
    remembered,
    union,
)

HOLE = "\ufffc"
"""Stands in a value's text for a part that is not known."""

# These bound the work on any one value. Past them, structure is dropped, and its labels are kept.
_MAX_FIELDS, _MAX_ITEMS, _MAX_DEPTH, _MAX_REFS, _MAX_PARTS = 200, 64, 4, 64, 48
_NO_FIELDS: Mapping[str, "Value"] = MappingProxyType({})


class Value(Struct, frozen=True, eq=False):
    """What is known of the result of an expression."""

    labels: Labels = NO_LABELS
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

    # Only a `_Container` has room for these.
    fields = _NO_FIELDS
    items = cast("tuple[Value, ...]", ())
    inner = NO_LABELS
    parts = 0

    @property
    def all_labels(self) -> Labels:
        return both(self.labels, self.inner) if self.inner else self.labels

    @property
    def constant(self) -> str | None:
        return self.text if self.is_fixed else None

    @property
    def functions(self) -> list["Scope"]:
        return [ref for ref in self.refs if ref.kind == "function"] if self.refs else []

    def member(self, name: str) -> "Value":
        if name in self.fields:
            return self.fields[name]
        labels = self.all_labels if self.items else self.labels
        return _part(labels, name) if labels else NOTHING

    def element(self) -> "Value":
        """Any one of its items or fields."""
        return _any_part(self) if self.items or self.fields else _part(self.labels, DERIVED)

    def at(self, path: Sequence[str]) -> "Value":
        value = self
        for done, step in enumerate(path):
            if value.labels and not (value.fields or value.items):
                return _part(value.labels, *path[done:])
            value = value.element() if step == DERIVED else value.member(step)
        return value

    def holding(self, fields: Mapping[str, "Value"], items: Sequence["Value"]) -> "Value":
        if len(fields) > _MAX_FIELDS:
            named = [(name, each) for name, each in fields.items() if name]
            rest = join([fields.get("", NOTHING), *(each for _, each in named[_MAX_FIELDS - 1 :])])
            return self.labelled(rest.all_labels).holding({**dict(named[: _MAX_FIELDS - 1]), "": rest}, items)
        if len(items) > _MAX_ITEMS:
            items = [*items[: _MAX_ITEMS - 1], join(items[_MAX_ITEMS - 1 :])]
        held, parts = [], 0
        for each in (*fields.values(), *items):
            if each.labels or each.inner:
                held.append(each.all_labels)
                parts += each.parts + 1
        if parts > _MAX_PARTS and parts > len(held):
            fields, items = {name: each.flat() for name, each in fields.items()}, [each.flat() for each in items]
            parts = len(held)
        inner = union(held) if held else NO_LABELS
        own = self.labels, self.name, self.text, self.is_fixed, self.node, self.refs, self.types
        return _Container(*own, fields or _NO_FIELDS, tuple(items), inner, parts)

    def flat(self) -> "Value":
        """The value without its fields and items, whose labels become its own."""
        if not self.inner:
            return self
        return Value(bounded(self.all_labels), self.name, self.text, self.is_fixed, self.node, self.refs, self.types)

    def unfixed(self) -> "Value":
        """The same value, where its text is only one of the things that it may be."""
        if self is NOTHING:
            return UNKNOWN
        return replace(self, is_fixed=False) if self.is_fixed else self

    def labelled(self, labels: Labels) -> "Value":
        return replace(self, labels=bounded(both(self.labels, labels)))

    def relabelled(self, change: Callable[[Labels], Labels]) -> "Value":
        """The value with its own labels changed, and those of each field and item."""
        labels = change(self.labels) if self.labels else self.labels
        own = self if labels == self.labels else replace(self, labels=bounded(labels))
        if not self.inner:
            return own
        fields = {name: each.relabelled(change) for name, each in self.fields.items()}
        return own.holding(fields, [each.relabelled(change) for each in self.items])

    def cleaned(self, harms: frozenset[str]) -> "Value":
        return self.relabelled(lambda labels: all_cleaned(labels, harms)) if harms else self


class _Container(Value, frozen=True):
    """A value that holds others, such as a list or a dict."""

    fields: Mapping[str, Value] = _NO_FIELDS
    items: tuple[Value, ...] = ()
    inner: Labels = NO_LABELS
    """The labels of its fields and items."""
    parts: int = 0
    """How many of its fields and items, at any depth, have labels."""


NOTHING = Value()
"""No value at all. A value that may be it or another is that other."""
UNKNOWN = Value()
"""Some value, of which nothing is known. One that may be it or a constant is no constant."""


class Slot(Struct, eq=False):
    """An attribute, shared by all instances of a class."""

    value: Value
    rank: int
    writes: dict["Node", Value] = {}

    def write(self, place: "Node", value: Value) -> None:
        self.writes[place], self.value = value, either(self.value, value)


@remembered()
def _part(labels: Labels, *steps: str) -> Value:
    return Value(all_at(labels, steps))


@remembered(2**12)
def _any_part(value: Value) -> Value:
    return join([_part(value.labels, DERIVED), *value.items, *value.fields.values()])


def list_of(*items: Value) -> Value:
    return NOTHING.holding({}, items)


def derived(values: Iterable[Value], safe: frozenset[str] = frozenset()) -> Labels:
    """The labels of something computed from these values."""
    each = [_derived(value.all_labels, safe) for value in values if value.labels or value.inner]
    return union(each) if each else NO_LABELS


@remembered()
def _derived(labels: Labels, safe: frozenset[str]) -> tuple[Label, ...]:
    return tuple([label.at((DERIVED,)).cleaned(safe) for label in labels])


def join(values: Iterable[Value]) -> Value:
    """A value that may be any of these."""
    return reduce(either, values, NOTHING)


def either(first: Value, second: Value, depth: int = 0) -> Value:
    if first is second or second is NOTHING:
        return first
    if first is NOTHING:
        return second
    is_plain = not (second.name or second.node or second.refs or second.types or second.fields or second.items)
    if is_plain and second.text is None and not first.is_fixed:
        return first if second.labels <= first.labels else first.labelled(second.labels)
    return _merged(first, second, depth)


@remembered(2**12)
def _merged(first: Value, second: Value, depth: int) -> Value:
    fuller = second if second.text is not None and _fullness(second) > _fullness(first) else first
    value = Value(
        bounded(both(first.labels, second.labels)),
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
        return value.labelled(both(first.inner, second.inner))
    fields = dict(first.fields)
    for name, each in second.fields.items():
        fields[name] = either(fields.get(name, NOTHING), each, depth + 1)
    pairs = zip_longest(first.items, second.items, fillvalue=NOTHING)
    return value.holding(fields, [either(one, other, depth + 1) for one, other in pairs])


def _fullness(value: Value) -> int:
    return -1 if value.text in (None, "none") else len(value.text or "")


def _union(first: tuple["Scope", ...], second: tuple["Scope", ...]) -> tuple["Scope", ...]:
    if not first or not second or first == second:
        return first or second
    return tuple(dict.fromkeys(first + second))[:_MAX_REFS]


class Node(Struct, eq=False):
    """One expression or statement. The table above gives the meaning of `text` and `kids` for each kind."""

    kind: str
    text: str
    kids: Sequence["Node"]
    start: int
    end: int
    scope: "Scope"
    parent: "Node | None" = None
    value: Value = NOTHING
    """Set by the flow engine."""

    # Only a `FullNode` has room for these. Nine nodes in ten do without, and are a third smaller for it.
    method = cast("str", property(attrgetter("text")))
    defines = cast("Scope | None", None)
    name = ""
    tags = frozenset[str]()
    targets = cast("Sequence[Scope]", ())

    def __repr__(self) -> str:
        return f"<{self.kind} {self.text!r} at {self.file.path}:{self.line}>"

    @property
    def file(self) -> SourceFile:
        return self.scope.file

    @property
    def rank(self) -> int:
        return self.scope.file.rank + self.start

    @property
    def line(self) -> int:
        return self.scope.file.line_at(self.start)

    @property
    def end_line(self) -> int:
        return self.file.line_at(max(self.start, self.end - 1))

    @property
    def written(self) -> str:
        """The node as a dotted name without arguments: `self.db.cursor().execute`."""
        match self.kind:
            case "name" | "import":
                return self.text
            case "attr":
                return f"{self.kids[0].written}.{self.text}"
            case "call":
                return f"{self.kids[0].written}()"
            case "index":
                return f"{self.kids[0].written}[]"
        return "_"

    @property
    def receiver(self) -> "Node | None":
        callee = self.kids[0] if self.kind == "call" else self
        return callee.kids[0] if callee.kind == "attr" else None

    @property
    def arguments(self) -> list["Node"]:
        """A call's positional arguments."""
        return [kid for kid in self.kids[1:] if kid.kind != "pair"]

    @property
    def is_fed(self) -> bool:
        """Whether it is a call with an argument that has labels."""
        return self.kind == "call" and any(kid.value.all_labels for kid in self.kids[1:])

    def options(self) -> list["Node"]:
        """The keyword arguments of this call or the entries of this dict, with those of any dict that it is given."""
        found = []
        for kid in self.kids[1:] if self.kind == "call" else self.kids:
            written = kid.value.node
            if kid.kind == "pair":
                found.append(kid)
            elif written and written.kind == "dict":
                found += [each for each in written.kids[:_MAX_FIELDS] if each.kind == "pair"]
        return found

    def option(self, *names: str) -> "Node | None":
        for each in self.options():
            if each.text in names:
                return each
        return None

    def setting(self, *names: str) -> Value:
        option = self.option(*names)
        if option:
            return option.value
        spread = [kid.value.fields for kid in self.kids if kid.kind == "spread"]
        return next((fields[name] for fields in spread for name in names if name in fields), NOTHING)

    def argument(self, *names: str) -> Value:
        """The first positional argument, or the keyword that stands for it."""
        option, arguments = self.option(*names), self.arguments
        return option.value if option else arguments[0].value if arguments else NOTHING

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the order written."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if node.kids:
                pending += node.kids[::-1]

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def holds(self, other: "Node") -> bool:
        return self.start <= other.start and other.end <= self.end and self.scope.file is other.scope.file

    def words(self) -> str:
        """Its names, operators and short strings. Comments and prose are left out: no rule may lean on them."""
        return " ".join(
            [node.text for node in self.walk() if node.text and (node.kind != "str" or len(node.text) < 40)]
        )


class FullNode(Node):
    """A call, a handler or a definition."""

    method: str = ""
    """The last name of what a call calls. Of any other node, such as a decorator, its text."""
    defines: "Scope | None" = None
    name: str = ""
    """What a call calls, as a library names it, or the variable that holds a handler's error."""
    tags: frozenset[str] = frozenset()
    """The keys of `[calls]` in idioms.toml that a call falls under."""
    targets: Sequence["Scope"] = ()
    """The source's own functions that a call may run."""


Place = Node | Lines


class Scope(Struct, eq=False, dict=True):
    """A module, class or function."""

    kind: str
    name: str
    file: SourceFile
    parent: "Scope | None"
    node: Node = None  # type: ignore[assignment]
    """Set once its body has been lowered."""
    params: list[Node] = []
    annotations: dict[str, str] = {}
    decorators: list[Node] = []
    bases: list[Node] = []
    returns: list[Node] = []
    variables: dict[str, Value] = {}

    def __repr__(self) -> str:
        return f"<{self.kind} {self.symbol!r} in {self.file.path}>"

    @property
    def symbol(self) -> str:
        outer = self.parent.symbol if self.parent else ""
        return ".".join(filter(None, (outer, self.name)))

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    @property
    def doc(self) -> str:
        body = self.node.kids
        return body[0].text if body and body[0].kind == "str" else ""

    @cached_property
    def words(self) -> str:
        return self.node.words()

    @property
    def owner(self) -> "Scope | None":
        """The class of a method."""
        return self.parent if self.parent and self.parent.kind == "class" else None

    @cached_property
    def shape(self) -> str:
        """A hash of a function's syntax without the names that it chose."""
        if self.kind != "function":
            return ""
        parts = [node.text if node.kind in ("attr", "op") else node.kind for node in self.node.walk()]
        return sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:16]


class Module(Struct, eq=False):
    """A file of code, lowered."""

    file: SourceFile
    scopes: list[Scope]
    """The module's own comes first."""
    nodes: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    """By kind."""
    damaged: list[int] = []
    """The first line of each statement that could not be parsed, and was left out."""
