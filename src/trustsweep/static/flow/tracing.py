"""Follows a value's labels back through calls and attributes to where it enters the program."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import islice, repeat
from typing import NamedTuple

from msgspec import Struct

from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.harms import LISTED_SYNTAX, NO_DOTS, NO_INTERNALS, PARTIAL, ROOTED, WORD
from trustsweep.static.syntax.labels import Bundle, Label, Labels, Origin, in_order, remembered
from trustsweep.static.syntax.nodes import Node, Slot, Value

OUTSIDE = frozenset({"tool", "request", "model", "conversation"})
"""The kinds of source that a model or a stranger fills."""
_SECRETS = frozenset({"secret", "environment", "variable"})

_NEAR, _FAR = 300, 20_000
"""The steps taken from one value in search of any source, and then of the first that matters."""
_MAX_PARTS = 64
"""The parts of one origin that a far search follows. Functions that call each other give it parts without end."""
_SET_BY_THE_SERVER = {("app",), ("auth",), ("session",), ("state",), ("user",), ("nextUrl", "origin")}
"""Parts of a web framework's request."""
_CONFINED, _SANDBOXED = frozenset({NO_DOTS, ROOTED}), frozenset({LISTED_SYNTAX, NO_INTERNALS})
"""Each pair of marks adds up to a check that holds."""
_CARRIED = {"path": PARTIAL, "url": PARTIAL, "argument": frozenset({WORD}), "code": _SANDBOXED}

_State = tuple[Origin, tuple[str, ...], frozenset[str]]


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
    hops: tuple[Node, ...]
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
    dead_ends: set[_State] = set()
    seen: set[_State] = set()


class Tracer:
    def __init__(self, flow: Flow, inputs: Mapping[Node, OutsideInput]) -> None:
        self._flow, self._inputs = flow, inputs
        self._dead_ends: dict[str, set[_State]] = defaultdict(set)
        """By harm, where nothing that matters was found. Nothing is searched far twice, so the cost is linear."""

    def trace(self, value: Value, harm: str, max_hops: int) -> list[Trail]:
        """The sources that reach the value unchecked against this harm, nearest first."""
        near = _Search(harm, max_hops, _NEAR)
        trails = list(self._trails(value, near))
        wanted = _SECRETS if harm == "secret" else OUTSIDE
        if len(near.seen) < _NEAR or any(trail.kind in wanted for trail in trails):
            return trails
        is_far = max_hops > _FAR
        far = _Search(harm, max_hops, _FAR, self._dead_ends[harm]) if is_far else _Search(harm, max_hops, 3 * _NEAR)
        if found := next(self._trails(value, far, wanted), None):
            return [*trails, found]
        far.dead_ends |= far.seen
        return trails

    def _trails(self, value: Value, search: _Search, wanted: frozenset[str] | None = None) -> Iterator[Trail]:
        """Breadth first. With `wanted`, only those from these kinds of source."""
        found, followed, seen, parts = set(), set(), search.seen, Counter[Origin]()
        pending: deque[tuple[_State, tuple[Node, ...], int]] = deque()
        for leads, hops, guesses in self._steps(value, search, pending):
            if len(seen) >= search.max_states:
                return
            for kind, origin, path, marks in leads.sources:
                if (not wanted or kind in wanted) and (key := (origin, path, marks, hops[:1])) not in found:
                    found.add(key)
                    yield Trail(kind, origin, path, hops, marks, guesses)
            if leads in followed:
                continue
            may_go_on = len(hops) < search.max_hops
            if may_go_on:
                followed.add(leads)
            for state in leads.states:
                if state not in seen and state not in search.dead_ends and (may_go_on or isinstance(state[0], Bundle)):
                    seen.add(state)
                    parts[state[0]] += 1
                    if not wanted or parts[state[0]] <= _MAX_PARTS:
                        pending.append((state, hops, guesses))

    def _steps(
        self, value: Value, search: _Search, pending: deque[tuple[_State, tuple[Node, ...], int]]
    ) -> Iterator[tuple[_Leads, tuple[Node, ...], int]]:
        """The value itself, then what fills each pending state, with the hops and guesses that lead there."""
        yield self._leads(value.all_labels, search.harm, frozenset()), (), 0
        while pending:
            state, hops, guesses = pending.popleft()
            for hop, leads in self._before(state, search.harm):
                is_guess = hop is None or hop in self._flow.guessed
                yield leads, (hop, *hops) if hop else hops, guesses + is_guess

    @remembered()
    def _before(self, state: _State, harm: str) -> list[tuple[Node | None, _Leads]]:
        """Each call or assignment that fills it. A bundle is opened with no hop."""
        origin, path, marks = state
        if isinstance(origin, Bundle):
            return [(None, self._leads(origin.labels, harm, marks))]
        filled = [(hop, each) for hop, each in _fillings(self._flow, origin).items() if each.labels or each.inner]
        return [(hop, self._leads(each.at(path).all_labels, harm, marks)) for hop, each in filled]

    @remembered()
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
