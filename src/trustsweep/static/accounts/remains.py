"""What is left, in the code as it is now, of a finding that an earlier run reported."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from trustsweep.model.evidence import Occurrence
from trustsweep.static.findings.anchors import KEYWORDS, WHOLE, operation_of, print_of
from trustsweep.static.findings.sites import entries_of
from trustsweep.static.flow.names import REFLECTED
from trustsweep.static.idioms import matches, snake, tags_of
from trustsweep.static.program import EntryPoint, Program
from trustsweep.static.reading.files import SourceFile
from trustsweep.static.syntax.nodes import Node, Scope

_INCIDENTAL = {"query", "same", "readable"}
"""Tags that calls of many kinds have."""
_COMMON = ("get", "pop", "find", "run")
"""Methods that are most often something else, where their owner is not known."""
_TYPES = {"str", "bytes", "int", "float", "bool", "list", "tuple", "set", "dict", "String", "Number", "Boolean"}
"""Functions that a check names without calling them."""
_DISTINCTIVE = 30
"""Characters that quoted lines must have for their like in another file to be more than chance."""


class Remains:
    """One old occurrence, looked for in a program."""

    def __init__(self, program: Program, old: Occurrence) -> None:
        self._program, self._old = program, old

    @property
    def is_whole(self) -> bool:
        """Whether it is about a tool or a route as a whole."""
        old, finding = self._old, self._old.finding
        if old.operation:
            return old.operation == WHOLE
        return old.subject in (*finding.tools, "routes") or bool(finding.tools and not (old.subject or finding.flow))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """What its tools and routes were called. The first release recorded a route's name only in the title."""
        is_route = not self._old.operation and self._old.subject == "routes"
        return tuple(re.findall("`(.+?)`", self._old.finding.title)) if is_route else entries_of(self._old)

    @cached_property
    def entries(self) -> list[EntryPoint]:
        """Its tools and routes as they are now: by their names, or else by their syntax."""
        points, marks = self._program.entry_points, self._old.means.get("functions", "").split()
        named = [each for each in points if each.name in self.names]
        near = [each for each in named if each.body.file.path in _paths(self._old)]
        found = near or named or [each for each in points if each.function.shape in marks]
        return found or [each for each in points if self.is_whole and each.function in self.quoted_in]

    @cached_property
    def functions(self) -> list[Scope]:
        """The code of its tools and routes, whether or not it is still seen to be theirs."""
        marks, paths = {*self._old.means.get("functions", "").split(), *entries_of(self._old)} - {""}, _paths(self._old)
        offered = {each.function for each in self._program.entry_points}
        found = [each for each in self._program.scopes("function") if each not in offered]
        same = [each for each in found if each.name in marks and each.file.path in paths] or [
            each for each in found if entries_of(self._old) and each.shape in marks
        ]
        if same or self.entries:
            return same
        # Of a tool that was renamed and edited, only its name as a string or some of its lines may be left.
        others = {*self._registered(), *filter(self._is_used, self.quoted_in if self.is_whole else ())}
        return [each for each in found if each in others]

    def _registered(self) -> Iterator[Scope]:
        """The functions that a call is given, or decorates, along with its tool's name or its route's path."""
        names = {name.rpartition(" ")[2] for name in self.names}
        texts = (node for node in self._program.nodes("str") if node.text in names and node.file in self._files)
        for text in texts:
            if call := next((each for each in islice(text.ancestors(), 3) if each.kind == "call"), None):
                given = (*call.arguments, *call.options())
                yield from (function for each in given for function in each.value.functions)
                yield from (each for each in self._program.scopes("function") if call in each.decorators)

    @cached_property
    def _files(self) -> list[SourceFile]:
        """The files that showed it or, if its own is gone, all the code."""
        files, paths = [each.file for each in self._program.modules], _paths(self._old)
        is_there = any(each.path == self._old.finding.location.path for each in files)
        return [each for each in files if each.path in paths or not is_there]

    @cached_property
    def quoted_in(self) -> list[Scope]:
        """The innermost scopes that still have its quoted lines. A tool's first line is left out: it has the name."""
        first, *rest = self._old.finding.evidence.split("\n")
        quoted = set(map(str.strip, rest if self.is_whole and rest else [first, *rest])) - {""}
        path, is_distinctive = self._old.finding.location.path, sum(map(len, quoted)) >= _DISTINCTIVE

        def holds(lines: Iterable[str]) -> bool:
            return bool(quoted) and quoted <= set(map(str.strip, lines))

        files = {each for each in self._files if (is_distinctive or each.path == path) and holds(each.lines)}
        scopes = (each for each in self._program.flow.scopes() if each.file in files)
        found = [each for each in scopes if holds(each.file.lines[each.node.line - 1 : each.node.end_line])]
        outer = {each.parent for each in found}
        return [each for each in found if each not in outer]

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
        return moved or self.quoted_in or ([] if entries_of(self._old) else in_file[:1])

    @property
    def has_lost_its_tool(self) -> bool:
        """Whether its tools and routes are gone with their code, and nothing else calls what they called."""
        return bool(self.names) and not (self.entries or self.functions or any(map(self._is_used, self.site)))

    def _is_used(self, scope: Scope) -> bool:
        """Whether it may run: it is called, or is given to a decorator or to a call."""
        program = self._program
        if scope.kind != "function" or scope.decorators or program.flow.callers.get(scope):
            return True
        given = (each for call in program.nodes("call") for each in (*call.arguments, *call.options()))
        return bool(program.entry_points_running(scope.node)) or any(scope in each.value.refs for each in given)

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

    def broken_reference(self) -> str | None:
        """A sentence that names a use of its function, if that is no longer defined where the scan can see."""
        name = self._old.symbol.rpartition(".")[2]
        if any(each.name == name for each in self.site):
            return None
        nodes = (node for node in self._program.nodes("name", "attr") if node.text == name)
        is_renamed = any(each.shape and each.shape == self._old.shape for each in self.site)
        for node in nodes:
            if node.file in self._files and (_is_undefined(node) or (is_renamed and not node.value.refs)):
                return f"`{name}` is still used at {where(node)}, and is no longer seen to be defined"
        return None

    def successor(self, newer: Iterable[Occurrence]) -> str | None:
        """A sentence that names a newer finding which it may have become, if its function or its tool was renamed."""
        old, path = self._old, self._old.finding.location.path
        symbol = old.means.get("symbol", old.symbol)
        has_function = any(each.symbol == symbol and each.file.path == path for each in self.site)
        if has_function and (not self.names or any(each.name in self.names for each in self.entries)):
            return None
        for each in newer:
            is_near = each.finding.location.path == path or each.means.get("syntax") == old.means.get("syntax")
            if is_near and (old.operation == each.operation or not old.means.get("tags")):
                return f"it may have been renamed, and be what is now reported at {each.finding.location}"
        return None

    @cached_property
    def _passed_on(self) -> list[tuple[Node, Node]]:
        """The calls within its reach that nothing is known of, each with an argument that may be a function."""
        calls = (node for node in self._region if node.kind == "call" and not node.tags)
        return [(call, node) for call in calls for node in call.arguments if _may_be_a_function(node)]

    def indirect_call(self) -> str | None:
        """A sentence that names a function which its quoted lines called, and which is now passed on."""
        called = set(re.findall(r"(?<!def )\b(\w+)\(", self._old.finding.evidence)) - _TYPES
        found = (
            node for call, node in self._passed_on if node.text in called and not (node.value.refs and call.targets)
        )
        return next(map(_still_named, found), None)

    def unfollowed_input(self) -> str | None:
        """A sentence that names a function that was on its path or may do harm, and is now handed to other code."""
        steps = {(step.path, *re.findall(r"passed to `(?:.*\.)?(\w+)`", step.note)) for step in self._old.finding.flow}
        paths = {step.path for step in self._old.finding.flow}
        for call in (call for each in self._program.modules if each.file.path in paths for call in each.nodes["call"]):
            on_path = (node for node in call.arguments if (node.file.path, node.text) in steps)
            if not (call.tags or call.targets) and (node := next(filter(_may_be_a_function, on_path), None)):
                return _still_named(node)
        for call, node in self._passed_on:
            is_fed = call.is_fed or (call.parent is not None and call.parent.kids[0] is call and call.parent.is_fed)
            tags = set(tags_of(node.value.name or node.written))
            tags.update(*(self._program.tags_reached(each.node) for each in node.value.functions))
            if is_fed and any(matches("accounts.does_harm", tag) for tag in tags):
                return _still_named(node)
        return None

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


def _is_undefined(node: Node) -> bool:
    """Whether a name, or a member of the source's own module or object, leads to nothing that is known."""
    if node.value.refs or node.value.all_labels or node.value.text is not None:
        return False
    if node.kind == "attr":
        return bool(node.kids[0].value.types or node.kids[0].value.refs)
    return node.value.name in ("", node.text) and node.text not in {*node.scope.variables, *node.scope.module.variables}


def _may_be_a_function(node: Node) -> bool:
    value = node.value
    is_data = value.text is not None or (node.kind == "name" and value.all_labels and not value.refs)
    return node.kind in ("name", "attr") and not is_data


def _still_named(node: Node) -> str:
    return f"`{node.written}` is still named at {where(node)}, in a way that cannot be followed"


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
