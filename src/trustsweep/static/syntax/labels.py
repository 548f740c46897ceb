"""Labels say where a value comes from.

A large source makes the same few labels, and sets of them, millions of times. So each is made once and shared, and what
is computed from one is remembered until `forget` is called.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Protocol, TypeVar, cast
from weakref import WeakValueDictionary

from msgspec import Struct

DERIVED = "*"
"""In a label's path, a step that computes something new from the value."""

# Past these, a path is cut short and labels are bundled, never lost.
_MAX_PATH, _MAX_LABELS = 4, 16

_F = TypeVar("_F", bound=Callable[..., object])
_bundles: "WeakValueDictionary[Labels, Bundle]" = WeakValueDictionary()
_forgetters: list[Callable[[], None]] = [_bundles.clear]


def remembered(most: int = 2**13) -> Callable[[_F], _F]:
    """Keeps a function's latest results for one analysis."""

    def decorate(function: _F) -> _F:
        cached = lru_cache(most)(function)
        _forgetters.append(cached.cache_clear)
        return cast("_F", cached)

    return decorate


def forget() -> None:
    """Clears all that is remembered, which would keep an analysis's whole source in memory."""
    for clear in _forgetters:
        clear()


class Origin(Protocol):
    """A node, a slot or a bundle."""

    @property
    def rank(self) -> int:
        """Puts origins in the same order on every run."""


class Label(Struct, frozen=True, cache_hash=True):
    """Says that a value comes from `origin`, or from the part of it at `path`."""

    kind: str
    """`parameter`, `slot`, `bundle`, or a kind of source such as `model`."""
    origin: Origin
    path: tuple[str, ...] = ()
    safe: frozenset[str] = frozenset()
    """The harms that it has been checked or escaped against, and the marks of `flow.harms`."""

    def at(self, steps: tuple[str, ...]) -> "Label":
        if self.kind == "bundle" or (path := _longer(self.path, steps)) == self.path:
            return self
        return _label(self.kind, self.origin, path, self.safe)

    def cleaned(self, harms: frozenset[str]) -> "Label":
        return self if harms <= self.safe else _label(self.kind, self.origin, self.path, _with(self.safe, harms))

    def exposed(self, harm: str) -> "Label":
        """The same label, no longer safe against this harm."""
        return _label(self.kind, self.origin, self.path, self.safe - {harm})


Labels = frozenset[Label]
NO_LABELS: Labels = frozenset()


class Bundle(Struct, eq=False, weakref=True):
    """Stands for many labels as one, so that no value has more than a few."""

    labels: Labels
    rank: int


_label = remembered(2**14)(Label)


@remembered()
def _longer(path: tuple[str, ...], steps: tuple[str, ...]) -> tuple[str, ...]:
    for step in steps:
        if step != DERIVED or path[-1:] != (DERIVED,):
            path = (*path, step) if len(path) < _MAX_PATH else (*path[:-1], DERIVED)
    return path


@remembered()
def _with(safe: frozenset[str], more: frozenset[str]) -> frozenset[str]:
    return safe | more


def straight_from(kind: str, origin: Origin) -> Labels:
    """The labels of a value that is this origin itself."""
    return bounded(frozenset([Label(kind, origin)]))


def all_at(labels: Labels, steps: tuple[str, ...]) -> Labels:
    """The labels of one part of a value that has these."""
    return _shared(frozenset([label.at(steps) for label in labels]))


@remembered()
def all_cleaned(labels: Labels, harms: frozenset[str]) -> Labels:
    return bounded(frozenset([label.cleaned(harms) for label in labels]))


@remembered()
def both(first: Labels, second: Labels) -> Labels:
    return _shared(first | second)


def union(sets: Iterable[Iterable[Label]]) -> Labels:
    return bounded(NO_LABELS.union(*sets))


@remembered()
def in_order(labels: Labels) -> tuple[Label, ...]:
    """The same order on every run."""
    return tuple(sorted(labels, key=lambda label: (label.origin.rank, label.path, len(label.safe), label.kind)))


@remembered(2**14)
def _shared(labels: Labels) -> Labels:
    """An equal set that is already in memory, if there is one."""
    return labels


def bounded(labels: Labels) -> Labels:
    return _shared(labels) if len(labels) <= _MAX_LABELS else _bundled(labels)


@remembered(2**10)
def _bundled(labels: Labels) -> Labels:
    """The labels with most of them in one bundle. Parameters go last, since a call cannot swap bundled ones."""
    kept = frozenset([label for label in labels if label.kind == "parameter"])
    others = labels - kept
    if len(kept) >= _MAX_LABELS:
        weakest: dict[Origin, frozenset[str]] = {}
        for label in kept:
            weakest[label.origin] = weakest.get(label.origin, label.safe) & label.safe
        kept = frozenset([_label("parameter", origin, (DERIVED,), safe) for origin, safe in weakest.items()])
    if len(kept) >= _MAX_LABELS:
        kept, others = NO_LABELS, labels
    return _shared(kept | {_bundle_of(others)} if others else kept)


def _bundle_of(labels: Labels) -> Label:
    """The label of a bundle. Equal sets get the same one, so that no result depends on what was remembered."""
    if not (bundle := _bundles.get(labels)):
        bundle = _bundles[labels] = Bundle(labels, sum([label.origin.rank for label in labels]) % 2**60)
    return _label("bundle", bundle, (DERIVED,), frozenset())
