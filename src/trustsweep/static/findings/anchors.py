"""What is recorded of a finding's place, so that a later run knows it again after the code was rearranged."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain

from msgspec import Struct

from trustsweep.static.idioms import framework_of, matches
from trustsweep.static.program import EntryPoint, Program
from trustsweep.static.reading.files import Lines
from trustsweep.static.rules import Hit
from trustsweep.static.syntax.labels import remembered
from trustsweep.static.syntax.nodes import Node, Place, Scope

WHOLE = "entry point"
"""The operation of a finding that is about a tool or a route as a whole."""
KEYWORDS = {"while": "while|for|do", "handler": "except|catch"}
"""How operations of these kinds are written."""
_MAX_ENTRIES = 12
_DEPTH = 4
"""Calls followed up and down from a place."""


def operation_of(place: Place) -> str:
    """What is done there, whatever it is done to: the function that is called, the option that is set, or the kind."""
    if isinstance(place, Lines):
        return "text"
    if place.kind == "call":
        return place.method
    is_named = place.kind in ("pair", "attr", "param") or (place.kind == "assign" and place.kids[0].kind == "attr")
    return place.text if is_named else place.kind


def print_of(place: Place, *, follows_values: bool = True) -> str:
    """A hash of what is written there, without the names that its author chose."""
    if isinstance(place, Lines):
        return _digest(place.file.text.split())
    nodes = list(place.walk())
    parts = {*_tokens(nodes), *(node.text for node in nodes if node.kind == "pair")}
    for value in (node.value for node in nodes if follows_values and node.kind in ("name", "attr")):
        parts.update([value.text or "", *value.fields])
    return _digest(sorted(parts - {""}))


def secret_mark(secret: str) -> str:
    """A secret's length and a 16-bit hash: enough to know it again, and too little to work it out."""
    return f"{len(secret)}:{sha256(secret.encode(errors='replace')).hexdigest()[:4]}"


def _tokens(nodes: Iterable[Node]) -> Iterator[str]:
    """The literals, operators and library calls in these nodes, which no renaming or moving of code changes."""
    for node in nodes:
        if node.kind in ("str", "op") or (node.kind == "const" and node.text != "none"):
            yield node.text
        elif node.kind == "call" and not (node.targets or node.kids[0].value.refs):
            yield node.method
        elif node.kind == "pair" and node.value.constant in ("true", "false"):
            yield f"{node.text}={node.value.constant}"
        elif node.kind in ("while", "handler", "raise"):
            yield node.kind


def _unknown_package(call: Node) -> str | None:
    root = call.kids[0]
    while root.kind == "attr":
        root = root.kids[0]
    is_imported = root.value.node is not None and root.value.node.kind == "import" and not root.value.refs
    if not is_imported or call.tags or call.targets or not call.is_fed:
        return None
    package = call.name.partition(".")[0]
    is_known = (
        package in sys.stdlib_module_names or framework_of(call.name) or matches("accounts.known_packages", package)
    )
    return None if is_known else package or call.name


def _digest(parts: Iterable[str]) -> str:
    # Short, since the parts may hold a secret.
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:4]


class _Contents(Struct):
    """What some code does, whatever its names."""

    tokens: tuple[str, ...]
    calls: dict[str, list[Node]]
    """By method."""
    packages: dict[str, Node]


class Anchors:
    """Works out what is recorded of each hit, and the same of the code as it is in a later run."""

    def __init__(self, program: Program, root: str) -> None:
        self._program, self._root = program, root
        self._whole = {entry.place: entry for entry in program.entry_points}
        self._approved = {tool.body for tool in program.tools if tool.needs_approval}

    def operation(self, place: Place) -> str:
        return WHOLE if place in self._whole else operation_of(place)

    def entries(self, hit: Hit) -> list[EntryPoint]:
        """The entry points that feed a hit, or else those that run its code."""
        if hit.place in self._whole:
            return [self._whole[hit.place]]
        if hit.tools:
            return self._program.entry_points_of(hit.tools)[:_MAX_ENTRIES]
        place = hit.trail.origin if hit.trail and hit.trail.kind == "request" else hit.place
        return self._program.entry_points_running(place)[:_MAX_ENTRIES] if isinstance(place, Node) else []

    def means(self, hit: Hit) -> dict[str, str]:
        """What is recorded of a hit in `Occurrence.means`."""
        place, entries = hit.place, self.entries(hit)
        found = {"root": self._root, "print": print_of(place)}
        if isinstance(place, Lines):
            return found
        scope = place.defines or place.scope
        return found | {
            "symbol": scope.symbol,
            "shape": scope.shape,
            "syntax": print_of(place, follows_values=False),
            "tags": " ".join(sorted(place.tags)),
            "functions": " ".join(
                sorted({part for each in entries for part in (each.function.name, each.function.shape)})
            ),
            "files": "\n".join(sorted({each.body.file.path for each in entries})),
            "essence": self.essence(entries, [scope]),
            "packages": " ".join(sorted(self.packages(entries, [scope]))) or "none",
            "kind": "call" if place.kind == "call" else "",
            "alike": str(self.count(entries, [scope], operation_of(place))),
        }

    @remembered(2**8)
    def _outermost_callers(self, scope: Scope) -> list[Scope]:
        level, callers = [scope], self._program.flow.callers
        for _ in range(_DEPTH):
            above = [[call.scope for call in callers.get(each, ())] or [each] for each in level]
            level = list(dict.fromkeys(chain.from_iterable(above)))[:_MAX_ENTRIES]
        return level

    def _code(self, entries: Sequence[EntryPoint], site: Sequence[Scope]) -> list[_Contents]:
        """What runs from these entry points on or, with none, from the outermost callers of the site."""
        starts = [each.body for each in entries] or [up.node for each in site for up in self._outermost_callers(each)]
        return self._code_from(tuple(starts))

    @remembered(2**8)
    def _code_from(self, starts: tuple[Node, ...]) -> list[_Contents]:
        reached = [each.node for start in starts for each in self._program.functions_reached(start, _DEPTH)]
        return [self._contents(body) for body in dict.fromkeys([*starts, *reached])]

    def essence(self, entries: Sequence[EntryPoint], site: Sequence[Scope]) -> str:
        """A hash of all that the code does from its entry points on, however it is divided into functions."""
        parts = {"approval" for each in entries if each.body in self._approved}
        parts.update(*[each.tokens for each in self._code(entries, site)])
        return _digest(sorted(parts - {""}))

    def count(self, entries: Sequence[EntryPoint], site: Sequence[Scope], operation: str) -> int:
        """How often that code makes this call."""
        return len({call for each in self._code(entries, site) for call in each.calls.get(operation, ())})

    def packages(self, entries: Sequence[EntryPoint], site: Sequence[Scope]) -> dict[str, Node]:
        """The packages that this code hands a value to and that nothing is known of, each with such a call."""
        return {name: call for each in self._code(entries, site) for name, call in each.packages.items()}

    @remembered(2**12)
    def _contents(self, body: Node) -> _Contents:
        calls, packages = defaultdict(list), {}
        for call in self._program.calls_in(body):
            calls[call.method].append(call)
            if name := _unknown_package(call):
                packages[name] = call
        return _Contents(tuple(set(_tokens(body.walk()))), calls, packages)
