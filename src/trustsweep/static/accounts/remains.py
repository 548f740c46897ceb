"""What is left, in the code as it is now, of a finding that an earlier run reported."""

import re
from functools import cached_property

from trustsweep.model.evidence import Occurrence
from trustsweep.static.findings.anchors import KEYWORDS, operation_of, print_of
from trustsweep.static.findings.sites import entries_of
from trustsweep.static.flow.names import REFLECTED
from trustsweep.static.idioms import matches, snake
from trustsweep.static.program import EntryPoint, Program
from trustsweep.static.syntax.nodes import Node, Scope

_INCIDENTAL = {"query", "same", "readable"}
"""Tags that calls of many kinds have."""
_COMMON = ("get", "pop", "find", "run")
"""Methods that are most often something else, where their owner is not known."""


class Remains:
    """One old occurrence, looked for in a program."""

    def __init__(self, program: Program, old: Occurrence) -> None:
        self._program, self._old = program, old

    @cached_property
    def entries(self) -> list[EntryPoint]:
        """Its tools and routes as they are now: by their names, or else by their syntax."""
        points, marks = self._program.entry_points, self._old.means.get("functions", "").split()
        named = [each for each in points if each.name in entries_of(self._old)]
        if not self._old.operation and self._old.subject == "routes":
            # The first release recorded a route's name only in the title.
            named = [each for each in points if f"`{each.name}`" in self._old.finding.title]
        near = [each for each in named if each.body.file.path in _paths(self._old)]
        return near or named or [each for each in points if each.function.shape in marks]

    @cached_property
    def functions(self) -> list[Scope]:
        """The code of its tools and routes, whether or not it is still seen to be theirs."""
        marks, paths = {*self._old.means.get("functions", "").split(), *entries_of(self._old)} - {""}, _paths(self._old)
        offered = {each.function for each in self._program.entry_points}
        found = [each for each in self._program.scopes("function") if each not in offered]
        return [each for each in found if each.name in marks and each.file.path in paths] or [
            each for each in found if entries_of(self._old) and each.shape in marks
        ]

    @cached_property
    def site(self) -> list[Scope]:
        """The function that held it, or its like, or else all of its file."""
        symbol, shape = self._old.means.get("symbol", self._old.symbol), self._old.means.get("shape", self._old.shape)
        scopes, path = list(self._program.flow.scopes()), self._old.finding.location.path
        in_file = [each for each in scopes if each.file.path == path]
        if found := [each for each in in_file if each.symbol == symbol]:
            return found
        moved = [each for each in scopes if shape and each.shape == shape]
        moved = (
            [each for each in moved if each in in_file]
            or moved
            or [each for each in scopes if symbol and each.symbol == symbol]
        )
        if not symbol and not in_file:
            moved = [node.scope for node in self._all_like() if print_of(node) == self._old.means.get("print")]
        return moved or ([] if entries_of(self._old) else in_file[:1])

    @property
    def has_lost_its_tool(self) -> bool:
        """Whether its tools and routes are gone with their code, and nothing else calls what they called."""
        program = self._program
        is_used = any(
            each.kind != "function" or program.flow.callers.get(each) or program.entry_points_running(each.node)
            for each in self.site
        )
        return bool(entries_of(self._old)) and not (self.entries or self.functions or is_used)

    @property
    def is_as_first_released(self) -> bool:
        """Whether a flow or a loop that the first release recorded is where it was, in a function of the same shape.

        That release kept too little to show what else has changed, and a rule that has since improved is no fix.
        """
        old, finding = self._old, self._old.finding
        if old.means or not (finding.flow or finding.rule == "unbounded-loop"):
            return False
        files = {file.path: file for file in self._program.tree.files}

        def has(path: str | None, line: int | None, text: str) -> bool:
            file = files.get(path or "")
            return file is not None and text in "".join(file.lines[(line or 1) - 1 : line])

        names = [(step, re.search(r"`(\w+)", step.note)) for step in finding.flow[1:]]
        return (
            any(each.shape == old.shape for each in self.site)
            and has(finding.location.path, finding.location.line, finding.evidence.strip()[:24].partition("\n")[0])
            and all(has(step.path, step.line, name[1]) for step, name in names if name)
        )

    @cached_property
    def _region(self) -> list[Node]:
        """All that is written in its entry points and its site, and in what they call."""
        starts = [*(each.body for each in self.entries), *(each.node for each in (*self.functions, *self.site))]
        bodies = [*starts, *(function.node for each in starts for function in self._program.functions_reached(each))]
        heads = [node for body in bodies if body.defines for node in (*body.defines.decorators, *body.defines.params)]
        return list(dict.fromkeys(node for body in dict.fromkeys([*bodies, *heads]) for node in body.walk()))

    def reflection_anywhere(self) -> Node | None:
        """A call, made by any tool or route, of a function that is looked up by name and so may be its site."""
        calls = (call for each in self._program.entry_points for call in self._program.reach(each.body))
        return next((call for call in calls if call.is_fed and _is_reflective(call)), None) if self.site else None

    def operations(self) -> list[Node]:
        """The operations like the reported one, within its reach. A text is looked for everywhere."""
        nodes = self._program.nodes("str") if self._old.operation == "str" else self._region
        return [node for node in nodes if self._is_like(node)]

    def _is_like(self, node: Node) -> bool:
        if not self._old.operation:  # the first release recorded only the lines
            is_operation = bool(node.tags) or node.kind in ("pair", "while", "handler")
            word = KEYWORDS.get(node.kind, re.escape(operation_of(node)))
            return (
                is_operation and re.search(rf"\b({word})\b", self._old.finding.evidence.partition("\n")[0]) is not None
            )
        if operation_of(node) != self._old.operation or (node.kind == "call") != (
            self._old.means.get("kind") == "call"
        ):
            return False
        if node.kind == "str":
            return self._is_same_text(node)
        if node.kind == "assign" and self._old.operation == "assign":
            return self._is_same_text(node) or snake(node.text) == snake(self._old.subject)
        tags = set(self._old.means.get("tags", "").split()) - _INCIDENTAL
        return (
            not tags
            or not tags.isdisjoint(node.tags)
            or not (node.targets or node.kids[0].value.name or node.tags - _INCIDENTAL or node.method in _COMMON)
        )

    def _is_same_text(self, node: Node) -> bool:
        return print_of(node) == self._old.means.get("print")

    def _all_like(self) -> list[Node]:
        nodes = self._program.nodes("call", "pair", "assign", "while", "handler", "attr", "list", "dict", "concat")
        return [node for node in nodes if self._is_like(node)]

    def detour(self, *, is_checked: bool) -> str | None:
        """A way by which its input may still get to the operation, and which cannot be followed."""
        for node in self._region:
            is_fed = node.kind == "call" and any(kid.value.all_labels for kid in node.kids)
            if is_fed and _is_reflective(node):
                return f"its input is passed to a function that is looked up by name, at {where(node)}"
            if self._old.means.get("tags") and _names_it(node, self._old.operation):
                return f"`{self._old.operation}` is still named at {where(node)}, in a way that cannot be followed"
        handover = None if is_checked else next(filter(_hands_over, self._region), None)
        others = [node for node in self._all_like() if not node.argument().is_fixed] if handover else []
        if handover and others and self._old.means.get("tags"):
            return f"{named(others[0])} is still there, and its input may get to it by way of {where(handover)}"
        return None


def _is_reflective(call: Node) -> bool:
    callee = call.kids[0]
    is_computed = callee.value.name == REFLECTED or (callee.kind in ("call", "index") and not callee.value.refs)
    return is_computed and not call.targets


def _names_it(node: Node, operation: str) -> bool:
    """Whether the node names the operation as a value or a string, without calling it."""
    parent = node.parent
    if not parent or (parent.kind == "call" and parent.kids[0] is node):
        return False
    if node.kind == "str":
        return node.text == operation and parent.kind == "call" and matches("accounts.looks_up", parent.method)
    is_import = node.kind == "attr" and node.kids[0].kind == "import"
    return (
        node.kind in ("name", "attr")
        and node.value.name.rpartition(".")[2] == operation
        and not is_import
        and parent.kind != "assign"
    )


def _hands_over(node: Node) -> bool:
    """Whether it leaves a value for other code to pick up: in a queue, an event or a global."""
    if node.kind == "assign":
        target = node.kids[0]
        outer = node.scope.parent
        is_shared = target.kind != "name" or (outer is not None and target.text in outer.variables)
        return is_shared and target.kind not in ("list", "dict") and bool(node.value.labels)
    return node.is_fed and not node.targets and matches("accounts.hands_over", node.method)


def _paths(old: Occurrence) -> set[str | None]:
    return {
        old.finding.location.path,
        *(step.path for step in old.finding.flow),
        *old.means.get("files", "").split("\n"),
    }


def where(node: Node) -> str:
    return f"{node.file.path}:{node.file.real_line(node.line)}"


def named(node: Node) -> str:
    nouns = {"while": "the loop", "handler": "the handler", "str": "the text", "concat": "the text"}
    name = node.kids[0].written if node.kind == "call" else node.text
    return f"{nouns.get(node.kind) or (f'`{name}`' if name else 'the code')} at {where(node)}"
