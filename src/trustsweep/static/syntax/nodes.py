"""The tree that both languages are lowered to.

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
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from trustsweep.static.files import File, Lines
from trustsweep.static.flow.values import NOTHING, Value

_NO_TAGS: frozenset[str] = frozenset()


class Node:
    __slots__ = (
        "defines",
        "end",
        "kids",
        "kind",
        "method",
        "name",
        "parent",
        "scope",
        "start",
        "tags",
        "targets",
        "text",
        "value",
    )

    def __init__(self, kind: str, text: str, kids: Sequence["Node"], start: int, end: int, scope: "Scope") -> None:
        self.kind = kind
        self.text = text
        self.kids = kids
        self.method: str = kids[0].text if kind == "call" else text
        """The last name of what a call calls, or of a decorator."""
        self.start = start
        self.end = end
        self.scope = scope
        self.parent: Node | None = None
        self.defines: Scope | None = None
        # The flow engine fills in the rest. Only a call has the last three.
        self.value: Value = NOTHING
        self.name = ""
        self.tags = _NO_TAGS
        self.targets: Sequence[Scope] = ()
        for kid in kids:
            kid.parent = self

    @property
    def file(self) -> File:
        return self.scope.file

    @property
    def line(self) -> int:
        return self.file.line_at(self.start)

    @property
    def end_line(self) -> int:
        return self.file.line_at(max(self.start, self.end - 1))

    @property
    def written(self) -> str:
        """As a dotted name without arguments: `self.db.cursor().execute`."""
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

    def options(self) -> list["Node"]:
        """The keyword arguments of this call or the entries of this dict, with those of any dict that it is given."""
        found = []
        for kid in self.kids[1:] if self.kind == "call" else self.kids:
            written = kid.value.node
            if kid.kind == "pair":
                found.append(kid)
            elif written and written.kind == "dict":
                found += [each for each in written.kids if each.kind == "pair"]
        return found

    def option(self, *names: str) -> "Node | None":
        return next((each for each in self.options() if each.text in names), None)

    def setting(self, *names: str) -> Value:
        option = self.option(*names)
        return option.value if option else NOTHING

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
            pending.extend(reversed(node.kids))

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def holds(self, other: "Node") -> bool:
        return self.file is other.file and self.start <= other.start and other.end <= self.end

    def words(self) -> str:
        """Its names, operators and short strings. Comments and prose are left out: no rule may lean on them."""
        return " ".join(
            [node.text for node in self.walk() if node.text and (node.kind != "str" or len(node.text) < 40)]
        )


Place = Node | Lines


@dataclass(eq=False)
class Scope:
    """A module, class or function."""

    kind: str
    name: str
    file: File
    parent: "Scope | None"
    node: Node = field(init=False)
    params: list[Node] = field(default_factory=list)
    annotations: dict[str, str] = field(default_factory=dict)
    decorators: list[Node] = field(default_factory=list)
    bases: list[Node] = field(default_factory=list)
    returns: list[Node] = field(default_factory=list)
    variables: dict[str, Value] = field(default_factory=dict)

    @property
    def symbol(self) -> str:
        outer = self.parent.symbol if self.parent else ""
        return ".".join(filter(None, (outer, self.name)))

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


@dataclass(eq=False)
class Module:
    file: File
    scopes: list[Scope] = field(default_factory=list)
    """The module's own comes first."""
    nodes: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    """By kind."""
