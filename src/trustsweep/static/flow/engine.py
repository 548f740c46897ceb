"""Interprets every function of a source once, callees first, and keeps what they do to each other."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from msgspec import Struct, field

from trustsweep.static.flow.imports import Imports
from trustsweep.static.reading.files import SourceFile
from trustsweep.static.syntax.labels import Origin
from trustsweep.static.syntax.nodes import NOTHING, Module, Node, Scope, Slot, Value

_MAX_NAMESAKES, _MAX_ANCESTORS = 24, 32

Checks = Mapping[tuple[Origin, tuple[str, ...]], frozenset[str]]
"""The harms that each origin, or part of one, has been checked against."""
_NONE: Mapping[Any, Any] = MappingProxyType({})


class OverBudget(Exception):
    """A function is too large to be followed."""


class FunctionSummary(Struct):
    """What a function does, in terms of its parameters."""

    result: Value = NOTHING
    checks: Checks = _NONE
    """What holds whenever it returns."""
    checks_if: Mapping[bool, Checks] = _NONE
    """What holds whenever it returns something true, and something false."""
    is_done: bool = False


class Flow(Struct, eq=False, dict=True):
    """What is known of how the values of one source move between its functions."""

    modules: Sequence[Module]
    interpret: Callable[["Flow", Scope, FunctionSummary], None]
    summaries: dict[Scope, FunctionSummary] = {}
    arguments: dict[Node, dict[Node, Value]] = field(default_factory=lambda: defaultdict(dict))
    """What each call passes to each parameter."""
    callers: dict[Scope, dict[Node, None]] = field(default_factory=lambda: defaultdict(dict))
    slots: dict[tuple[Scope, str], Slot] = {}
    subclasses: dict[Scope, list[Scope]] = field(default_factory=lambda: defaultdict(list))
    stars: dict[Scope, list[Scope]] = field(default_factory=lambda: defaultdict(list))
    """The modules from which each one imports everything."""
    checks_at_definition: dict[Scope, Checks] = {}
    guessed: set[Node] = set()
    """Calls whose targets were chosen, among several, by their name alone."""
    unfinished: dict[Scope, str] = {}
    """Why each function that could not be followed to its end could not be."""

    def __post_init__(self) -> None:
        self.imports = Imports(self.modules)
        self._running: list[Scope] = []
        self._constructed: set[tuple[Scope, ...]] = set()
        self._namesakes: dict[tuple[str, bool, bool, str], list[Scope]] = defaultdict(list)
        for scope in self.scopes():
            is_method = bool(scope.owner or (scope.node.parent and scope.node.parent.kind == "pair"))
            if scope.kind == "function" and (is_method or (scope.parent and scope.parent.kind == "module")):
                self._namesakes[scope.file.project, scope.file.kind == "script", is_method, scope.name].append(scope)

    def scopes(self) -> Iterator[Scope]:
        return (scope for module in self.modules for scope in module.scopes)

    def run(self) -> None:
        pending = sorted(self.scopes(), key=lambda scope: scope.kind != "module")[::-1]
        interrupted: set[Scope] = set()
        while pending:
            scope = pending.pop()
            if scope in interrupted:
                interrupted.remove(scope)
                del self.summaries[scope]
            try:
                self.summary(scope)
            except RecursionError:
                # A long chain of calls is taken up again from its far end, with an empty stack.
                if len(self._running) > 1:
                    interrupted.update(self._running)
                    pending += self._running
                else:
                    self.unfinished[scope] = "is nested too deeply to be read."
                self._running.clear()

    def summary(self, scope: Scope) -> FunctionSummary:
        """Interprets the function if need be. Its summary is not `is_done` while that goes on, as in recursion."""
        if summary := self.summaries.get(scope):
            return summary
        if scope.parent:
            self.summary(scope.parent)
        if scope not in self.summaries:
            self.summaries[scope] = summary = FunctionSummary()
            self._running.append(scope)
            try:
                self.interpret(self, scope, summary)
            except (RecursionError, MemoryError):
                raise
            except Exception as error:
                self.unfinished[scope] = f"was read only in part: {_named(scope)} {_why(error)}"
            self._running.pop()
            summary.is_done = True
        return self.summaries[scope]

    def namesakes(self, file: SourceFile, name: str, *, methods: bool) -> list[Scope]:
        """What a call may mean when its receiver's type is not known."""
        found = self._namesakes.get((file.project, file.kind == "script", methods, name), [])
        return found if len(found) <= (_MAX_NAMESAKES if methods else 1) else []

    def ancestry(self, cls: Scope) -> list[Scope]:
        """A class, then those of the source that it inherits from."""
        found = [cls]
        for each in found:
            for base in each.bases if len(found) < _MAX_ANCESTORS else ():
                found += [ref for ref in base.value.refs if ref.kind == "class" and ref not in found]
        return found

    def descendants(self, cls: Scope) -> list[Scope]:
        found = [cls]
        for each in found:
            if len(found) <= _MAX_NAMESAKES:
                found += [sub for sub in self.subclasses.get(each, ()) if sub not in found]
        return found[1:_MAX_NAMESAKES]

    def constructor(self, cls: Scope) -> list[Scope]:
        for each in self.ancestry(cls):
            self.summary(each)
            if found := each.variables.get("__init__") or each.variables.get("constructor"):
                return found.functions
        return []

    def slot(self, cls: Scope, name: str) -> Slot:
        """An attribute of a class's instances, with all that its constructors store there."""
        ancestry = self.ancestry(cls)
        if tuple(ancestry) not in self._constructed:
            for each in ancestry:
                for constructor in self.constructor(each):
                    self.summary(constructor)
            self._constructed.add(tuple(ancestry))
        for each in ancestry:
            if slot := self.slots.get((each, name)):
                return slot
        slot = self.slots[cls, name] = Slot(NOTHING, cls.node.rank + len(self.slots))
        return slot


def _named(scope: Scope) -> str:
    return f"`{scope.symbol}`" if scope.symbol else "its top level"


def _why(error: Exception) -> str:
    return str(error) if isinstance(error, OverBudget) else f"raised {type(error).__name__} here. Please report it."
