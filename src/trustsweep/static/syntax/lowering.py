"""What the lowering of each language shares."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from tree_sitter import Node as Syntax

from trustsweep.static.reading.files import SourceFile
from trustsweep.static.syntax.nodes import FullNode, Module, Node, Scope

_ESCAPE = re.compile(
    r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|U000([0-9a-fA-F]{5})|x([0-9a-fA-F]{2})|(.))", re.S
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_FULL = frozenset({"call", "handler", "function", "class", "module"})
_MAX_SHARED, _MAX_REPEATED = 150_000, 50_000
_shared_numbers: list[int] = []


class _NumbersOfOneFile(dict[int, int]):
    def __missing__(self, number: int) -> int:
        self[number] = number
        return number


def _offsets_in(size: int) -> list[int] | _NumbersOfOneFile:
    """Maps each offset in a file to a shared int, since two ints of its own would double a node's size."""
    if size > _MAX_SHARED:
        return _NumbersOfOneFile()
    _shared_numbers.extend(range(len(_shared_numbers), size + 2))
    return _shared_numbers


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        return _ESCAPED.get(match[5], match[5]) if match[5] else chr(int(match[match.lastindex or 0], 16))

    return _ESCAPE.sub(character, text) if "\\" in text else text


class Lowering:
    """A method named `on_<type>` lowers that type of syntax. Any other type becomes a block of its children."""

    DROPPED: ClassVar[frozenset[str]]
    """Types with no effect on values."""
    SAME: ClassVar[dict[str, str]]
    """Types that become a node of this kind, with the same children."""
    CONSTANTS: ClassVar[dict[str, str]]
    _methods: ClassVar[dict[str, Callable[["Lowering", Syntax], Node]]]

    def __init_subclass__(cls) -> None:
        cls._methods = {
            **dict.fromkeys(cls.SAME, cls._same),
            **dict.fromkeys(cls.CONSTANTS, cls._constant),
            **{name.removeprefix("on_"): getattr(cls, name) for name in dir(cls) if name.startswith("on_")},
        }

    def __init__(self, file: SourceFile) -> None:
        self.data = file.data
        self.scope = Scope("module", "", file, None)
        self.module = Module(file, [self.scope])
        self._repeated = 0
        self._offsets = _offsets_in(len(self.data))

    def lower_module(self, root: Syntax) -> Module:
        self.scope.node = self.make("module", root, "", self.children(root))
        self.scope.node.defines = self.scope
        return self.module

    def lower(self, syntax: Syntax) -> Node:
        return self._methods.get(syntax.type, Lowering._block)(self, syntax)

    def _same(self, syntax: Syntax) -> Node:
        return self.make(self.SAME[syntax.type], syntax, "", self.children(syntax))

    def _constant(self, syntax: Syntax) -> Node:
        return self.make("const", syntax, self.CONSTANTS[syntax.type] or self.text(syntax))

    def _block(self, syntax: Syntax) -> Node:
        kids = self.each(syntax.named_children)
        return kids[0] if len(kids) == 1 else self.make("block", syntax, "", kids)

    def make(self, kind: str, syntax: Syntax, text: str = "", kids: Sequence[Node] = ()) -> Node:
        start, end = self._offsets[syntax.start_byte], self._offsets[syntax.end_byte]
        node = (FullNode if kind in _FULL else Node)(kind, text, tuple(kids), start, end, self.scope)
        if kind in _FULL:
            node.method = kids[0].text if kind == "call" else text
        for kid in kids:
            kid.parent = node
        self.module.nodes[kind].append(node)
        return node

    def text(self, syntax: Syntax | None) -> str:
        return self.data[syntax.start_byte : syntax.end_byte].decode("utf-8", "replace") if syntax else ""

    def children(self, syntax: Syntax | None) -> list[Node]:
        return self.each(syntax.named_children) if syntax else []

    def each(self, syntaxes: Iterable[Syntax]) -> list[Node]:
        nodes = []
        for syntax in syntaxes:
            if (kind := syntax.type) not in self.DROPPED:
                nodes.append(self._methods.get(kind, Lowering._block)(self, syntax))
        return nodes

    def part(self, syntax: Syntax, field: str) -> Node:
        if child := syntax.child_by_field_name(field):
            return self._methods.get(child.type, Lowering._block)(self, child)
        return self.make("const", syntax, "none")

    def part_text(self, syntax: Syntax, field: str) -> str:
        return sys.intern(self.text(syntax.child_by_field_name(field)))

    def on_identifier(self, syntax: Syntax) -> Node:
        """Lowers a name, without `make` for speed: a third of all nodes are names."""
        start, end = self._offsets[syntax.start_byte], self._offsets[syntax.end_byte]
        name = sys.intern(self.data[start:end].decode("utf-8", "replace"))
        node = Node("name", name, (), start, end, self.scope)
        self.module.nodes["name"].append(node)
        return node

    def on_return_statement(self, syntax: Syntax) -> Node:
        return self.returning(syntax, self.children(syntax))

    def on_try_statement(self, syntax: Syntax) -> Node:
        body, *clauses = [child for child in syntax.named_children if child.type not in self.DROPPED]
        return self.make("try", syntax, "", [self.make("block", body, "", self.children(body)), *self.each(clauses)])

    def on_pair(self, syntax: Syntax) -> Node:
        key, value = self.part(syntax, "key"), self.part(syntax, "value")
        return self.make("pair", syntax, key.text, [self.named(value, key.text)])

    def returning(self, syntax: Syntax, kids: list[Node]) -> Node:
        node = self.make("return", syntax, "", kids)
        self.scope.returns.append(node)
        return node

    def named(self, value: Node, name: str) -> Node:
        """Gives a function without a name that of the variable or key that holds it."""
        if value.defines and not value.defines.name:
            value.defines.name = name
        return value

    def assign(self, syntax: Syntax, target: Node, value: Node) -> Node:
        return self.make("assign", syntax, target.text, [target, self.named(value, target.text)])

    def bind(self, syntax: Syntax, name: str, value: Node) -> Node:
        return self.assign(syntax, self.make("name", syntax, name), value)

    def imported(self, syntax: Syntax, module: str, member: str = "") -> Node:
        node = self.make("import", syntax, module)
        return self.make("attr", syntax, member, [node]) if member else node

    def subscript(self, syntax: Syntax, owner: Node, key: Node) -> Node:
        if key.kind == "str":
            return self.make("attr", syntax, key.text, [owner])
        return self.make("index", syntax, "", [owner, key])

    def binary(self, syntax: Syntax, operator: str) -> Node:
        """Lowers a binary operator. A chain of `+` is flattened without recursion, since it may be very long."""
        if operator != "+":
            return self.make("op", syntax, operator, [self.part(syntax, "left"), self.part(syntax, "right")])
        parts, left = [], syntax
        while left.type == syntax.type and self.part_text(left, "operator") == "+":
            parts.append(self.part(left, "right"))
            left = left.named_children[0]
        return self.make("concat", syntax, "", [self.lower(left), *reversed(parts)])

    def _repeat(self, syntax: Syntax | None) -> None:
        """Counts syntax that is lowered more than once. Nested in itself, that would double the work at each level."""
        self._repeated += syntax.end_byte - syntax.start_byte if syntax else 0
        if self._repeated > 3 * len(self.data) + _MAX_REPEATED:
            raise RecursionError

    def augmented(self, syntax: Syntax) -> Node:
        self._repeat(syntax.child_by_field_name("left"))
        value = self.make("concat", syntax, "", [self.part(syntax, "left"), self.part(syntax, "right")])
        return self.assign(syntax, self.part(syntax, "left"), value)

    def joined(self, syntax: Syntax, parts: list[Node]) -> Node:
        if any(part.kind != "str" for part in parts):
            return self.make("concat", syntax, "", parts)
        if len(parts) == 1:
            parts[0].start, parts[0].end = self._offsets[syntax.start_byte], self._offsets[syntax.end_byte]
            return parts[0]
        return self.make("str", syntax, "".join([part.text for part in parts]))

    def branch(self, syntax: Syntax, test: Node | None, body: list[Node]) -> Node:
        return self.make("branch", syntax, "", [test or self.make("const", syntax, "true"), *body])

    def choice(self, syntax: Syntax, test: Node, first: Node, second: Node) -> Node:
        return self.make("if", syntax, "", [self.branch(syntax, test, [first]), self.branch(syntax, None, [second])])

    def case(self, syntax: Syntax, subject: Syntax, label: Node | None, body: list[Node]) -> Node:
        self._repeat(subject)
        return self.branch(syntax, label and self.make("op", syntax, "==", [self.lower(subject), label]), body)

    @contextmanager
    def inside(self, kind: str, name: str) -> Iterator[Scope]:
        outer = self.scope
        self.scope = Scope(kind, name, outer.file, outer)
        self.module.scopes.append(self.scope)
        yield self.scope
        self.scope = outer

    def definition(self, syntax: Syntax, scope: Scope, body: list[Node]) -> Node:
        scope.node = self.make(scope.kind, syntax, scope.name, body)
        scope.node.defines = scope
        return scope.node

    def parameter(self, syntax: Syntax, name: str, annotation: str, default: Syntax | None) -> None:
        self.scope.params.append(self.make("param", syntax, name, [self.lower(default)] if default else []))
        self.scope.annotations[name] = annotation
