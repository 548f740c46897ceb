"""Follows a value's labels back through calls and attributes to where it enters the program."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import islice, repeat
from typing import NamedTuple

from msgspec import Struct, field

from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.harms import LISTED_SYNTAX, MID_NAME, NO_DOTS, NO_INTERNALS, PARTIAL, ROOTED, WORD
from trustsweep.static.syntax.labels import Bundle, Label, Labels, Origin, in_order, remembered
from trustsweep.static.syntax.nodes import Node, Slot, Value

OUTSIDE = frozenset({"tool", "request", "model", "conversation"})
"""The kinds of source that a model or a stranger fills."""
_SECRETS = frozenset({"secret", "environment", "variable"})

_NEAR, _FAR = 300, 20_000
"""The steps taken from one value in search of any source, and then of the first that matters."""
_MAX_PARTS = 64
"""The parts of one origin that a far search follows. Functions that call each other give it parts without end."""
_SET_BY_THE_SERVER = {("app",), ("auth",), ("session",), ("state",), ("user",), ("nextUrl", "origin")} | {
    ("file", "path")
}
"""Parts of a web framework's request."""
_CONFINED, _SANDBOXED = frozenset({NO_DOTS, ROOTED}), frozenset({LISTED_SYNTAX, NO_INTERNALS})
"""Each pair of marks adds up to a check that holds."""
_CARRIED = {"path": PARTIAL | {MID_NAME}, "url": PARTIAL, "argument": frozenset({WORD}), "code": _SANDBOXED}

_State = tuple[Origin, tuple[str, ...], frozenset[str]]
"""An origin, the path to a part of it, and the marks that were gathered on the way there."""
_Hops = tuple[Node, ...]


class OutsideInput(Struct, frozen=True):
    """A parameter that is filled from outside."""

    kind: str
    """`tool`, `request` or `conversation`."""
    safe: Mapping[str, frozenset[str]] = {}
    """The harms that its declared type rules out: under "" for all of it, or by field."""


class Trail(NamedTuple):
    """One way by which a source reaches a value."""

    kind: str
    """That of an `OutsideInput` or of a source's label, or `caller` for a parameter that nothing here fills."""
    origin: Node
    path: tuple[str, ...]
    hops: _Hops
    """The calls and assignments that carry it, from the source on."""
    marks: frozenset[str] = frozenset()
    """What the checks on its way did show, though it was too little."""
    guesses: int = 0
    """The steps that rest on a method's name alone, or on a value too large to be followed part by part."""

    @property
    def name(self) -> str:
        """The field or parameter that it is, as its author named it."""
        fields = [step for step in self.path if step.isidentifier()]
        return fields[-1] if fields and self.origin.kind == "param" else self.origin.text.lstrip("*")


class _Leads(Struct, eq=False):
    """What one set of labels gives a search: the sources among them, and where to look further back."""

    sources: list[tuple[str, Node, tuple[str, ...], frozenset[str]]]
    states: list[_State]


class _Search(Struct):
    """One search for the sources of a value: how far it may go, and where it has been."""

    harm: str
    max_hops: int
    max_states: int
    wanted: frozenset[str] | None = None
    """The kinds of source at the first of which it ends. With none, it lists them all."""
    dead_ends: set[_State] = set()
    seen: set[_State] = set()
    followed: set[_Leads] = set()
    parts: dict[Origin, int] = {}
    """How many of each origin's states have been seen."""
    pending: deque[tuple[_State, _Hops, int]] = field(default_factory=deque)

    def follow(self, leads: _Leads, hops: _Hops, guesses: int) -> None:
        may_go_on = len(hops) < self.max_hops
        if may_go_on:
            self.followed.add(leads)
        for state in leads.states:
            origin = state[0]
            if state not in self.seen and state not in self.dead_ends and (may_go_on or isinstance(origin, Bundle)):
                self.seen.add(state)
                self.parts[origin] = count = self.parts.get(origin, 0) + 1
                if count <= _MAX_PARTS or not self.wanted:
                    self.pending.append((state, hops, guesses))


class Tracer:
    """Finds the sources of values, once every function has been interpreted."""

    def __init__(self, flow: Flow, inputs: Mapping[Node, OutsideInput]) -> None:
        self._flow, self._inputs = flow, inputs
        self._dead_ends: dict[str, set[_State]] = defaultdict(set)
        """By harm, where nothing that matters was found. Nothing is searched in vain twice."""
        self._found_far: dict[tuple[Labels, str, int], Trail | None] = {}

    def trace(self, value: Value, harm: str, max_hops: int) -> list[Trail]:
        """The sources that reach the value unchecked against this harm, nearest first."""
        labels, near = value.all_labels, _Search(harm, max_hops, _NEAR)
        trails = list(self._trails(labels, near))
        wanted = _SECRETS if harm == "secret" else OUTSIDE
        if len(near.seen) < _NEAR or any(trail.kind in wanted for trail in trails):
            return trails
        key = labels, harm, max_hops
        if key not in self._found_far:
            self._found_far[key] = self._first_far(labels, harm, max_hops, wanted)
        return [*trails, found] if (found := self._found_far[key]) else trails

    def _first_far(self, labels: Labels, harm: str, max_hops: int, wanted: frozenset[str]) -> Trail | None:
        if max_hops > _FAR:
            search = _Search(harm, max_hops, _FAR, wanted, self._dead_ends[harm])
        else:
            search = _Search(harm, max_hops, 3 * _NEAR, wanted)
        found = next(self._trails(labels, search), None)
        if not found:
            search.dead_ends |= search.seen
        return found

    def _trails(self, labels: Labels, search: _Search) -> Iterator[Trail]:
        found = set()
        for leads, hops, guesses in self._steps(labels, search):
            if len(search.seen) >= search.max_states:
                return
            for kind, origin, path, marks in leads.sources:
                is_wanted = not search.wanted or kind in search.wanted
                if is_wanted and (key := (origin, path, marks, hops[:1])) not in found:
                    found.add(key)
                    yield Trail(kind, origin, path, hops, marks, guesses)
            if leads not in search.followed:
                search.follow(leads, hops, guesses)

    def _steps(self, labels: Labels, search: _Search) -> Iterator[tuple[_Leads, _Hops, int]]:
        """Breadth first: the labels themselves, then what fills each pending state, and the way to it."""
        yield self._leads(labels, search.harm, frozenset()), (), 0
        while search.pending:
            state, hops, guesses = search.pending.popleft()
            for hop, leads in self._before(state, search.harm):
                if leads not in search.followed or (leads.sources and not search.wanted):
                    is_guess = hop is None or hop in self._flow.guessed
                    yield leads, (hop, *hops) if hop else hops, guesses + is_guess

    @remembered(2**12)
    def _before(self, state: _State, harm: str) -> list[tuple[Node | None, _Leads]]:
        """Each call or assignment that fills it. A bundle is opened with no hop."""
        origin, path, marks = state
        if isinstance(origin, Bundle):
            return [(None, self._leads(origin.labels, harm, marks))]
        filled = [(hop, each) for hop, each in _fillings(self._flow, origin).items() if each.labels or each.inner]
        return [(hop, self._leads(each.at(path).all_labels, harm, marks)) for hop, each in filled]

    @remembered(2**12)
    def _leads(self, labels: Labels, harm: str, before: frozenset[str]) -> _Leads:
        leads, carried = _Leads([], []), _CARRIED.get(harm)
        # Splitting undoes what a value's place in a string does for it. Quoting or a check still holds.
        stopped_by = "words" if WORD in before else harm
        for label in in_order(labels):
            origin, marks = label.origin, before | (label.safe & carried) if carried else before
            if stopped_by in label.safe or (harm == "path" and marks >= _CONFINED) or marks == _SANDBOXED:
                continue
            if isinstance(origin, Node) and (kind := self._source_kind(label, origin, harm)):
                leads.sources.append((kind, origin, label.path, marks))
            leads.states.append((origin, label.path, marks))
        return leads

    def _source_kind(self, label: Label, origin: Node, harm: str) -> str | None:
        if label.kind != "parameter":
            return label.kind
        if given := self._inputs.get(origin):
            is_raw_request = origin.text in ("req", "request") and given.kind == "request" and not origin.value.types
            if is_raw_request and not {label.path[:1], label.path[:2]}.isdisjoint(_SET_BY_THE_SERVER):
                return None
            return None if any(harm in given.safe.get(step, ()) for step in ("", *label.path)) else given.kind
        return None if self._flow.callers.get(origin.scope) else "caller"


def possible(flow: Flow, value: Value) -> Iterator[Value]:
    """The value, and what is passed or stored in its place, or is its default."""
    pending, seen, left = deque([(value, tuple[str, ...]())]), set[Label](), 200
    while pending and len(seen) < 50 and (left := left - 1):
        whole, path = pending.popleft()
        value = whole.at(path)
        yield value
        for label in in_order(value.labels) if value.labels else ():
            if label not in seen:
                seen.add(label)
                pending += zip(islice(_fillings(flow, label.origin).values(), left), repeat(label.path))
                if label.kind == "parameter" and isinstance(label.origin, Node):
                    pending += [(default.value, label.path) for default in label.origin.kids]


def _fillings(flow: Flow, origin: Origin) -> Mapping[Node, Value]:
    if isinstance(origin, Slot):
        return origin.writes
    return flow.arguments.get(origin, {}) if isinstance(origin, Node) else {}
