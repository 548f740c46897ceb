"""A source's interpreted syntax, indexed for look-up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, filterfalse

from trustsweep.static.discovery import configs
from trustsweep.static.flow.calls import link_indirect_calls
from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.interpreter import interpret
from trustsweep.static.flow.tracing import possible
from trustsweep.static.idioms import mentions
from trustsweep.static.reading.files import Kind, SourceFile, Tree
from trustsweep.static.syntax.nodes import Module, Node, Scope, Value

_COMPARISONS = ("==", "!=", "in", "not in")
_MAX_REACH = 150
"""Functions followed from one place, nearest first."""


class Code:
    def __init__(self, tree: Tree, modules: Sequence[Module]) -> None:
        self.tree, self.modules = tree, modules
        self.flow = Flow(modules, interpret)
        self.flow.run()
        link_indirect_calls(self.flow)
        self._tagged: dict[str, list[Node]] = defaultdict(list)
        self._callees_of: dict[Node, list[Scope]] = {}
        self._calls_below: dict[Node, list[Node]] = {}
        self._by_method: dict[str, list[Node]] = defaultdict(list)
        for call in self.nodes("call"):
            if "http" in call.tags and _is_to_a_model(call):
                call.tags |= {"model"}
            self._by_method[call.method].append(call)
            for tag in call.tags:
                self._tagged[tag].append(call)
        self.configs = configs.read(tree)

    def nodes(self, *kinds: str) -> Iterator[Node]:
        return chain.from_iterable(module.nodes.get(kind, ()) for module in self.modules for kind in kinds)

    def scopes(self, kind: str) -> Iterator[Scope]:
        return (scope for scope in self.flow.scopes() if scope.kind == kind)

    def files(self, *kinds: Kind) -> list[SourceFile]:
        return [file for file in self.tree.files if file.kind in kinds]

    def calls(self, *tags: str) -> list[Node]:
        """The calls that idioms.toml lists under any of these keys."""
        return list(dict.fromkeys(call for tag in tags for call in self._tagged.get(tag, ())))

    def calls_of(self, *methods: str) -> list[Node]:
        """The calls whose callee has one of these last names."""
        return [call for method in methods for call in self._by_method.get(method, ())]

    def possible(self, value: Value) -> Iterator[Value]:
        return possible(self.flow, value)

    def calls_in(self, node: Node) -> list[Node]:
        if node not in self._calls_below:
            self._calls_below[node] = [each for each in node.walk() if each.kind == "call"]
        return self._calls_below[node]

    def functions_reached(self, node: Node, depth: int = 8) -> list[Scope]:
        """The functions that running this node may call, nearest first."""
        found: dict[Scope, None] = {}
        level = [node]
        for _ in range(depth):
            called = chain.from_iterable(map(self._callees, level))
            callees = dict.fromkeys(filterfalse(found.__contains__, called))
            found |= callees
            level = [callee.node for callee in callees]
            if not level or len(found) > _MAX_REACH:
                break
        return list(found)

    def _callees(self, node: Node) -> list[Scope]:
        if node not in self._callees_of:
            self._callees_of[node] = list(dict.fromkeys(each for call in self.calls_in(node) for each in call.targets))
        return self._callees_of[node]

    def reach(self, node: Node, depth: int = 8) -> list[Node]:
        """The calls that running this node may make, itself or through other functions."""
        bodies = [node, *(each.node for each in self.functions_reached(node, depth))]
        return [call for body in bodies for call in self.calls_in(body)]

    def nodes_reached(self, node: Node, depth: int) -> list[Node]:
        """All that is written in this node, and in the functions that it may call."""
        bodies = [node, *(each.node for each in self.functions_reached(node, depth))]
        return [each for body in bodies for each in body.walk()]

    def does_nothing(self, node: Node) -> bool:
        """Whether it calls, or is decorated by, code of the source's own that can neither refuse nor ask."""
        functions = node.targets if node.kind == "call" else node.value.functions
        below = (each for function in functions for each in self.nodes_reached(function.node, 3))
        return bool(functions) and not any(map(_can_act, below))

    def constants(self, value: Value) -> set[str]:
        """The fixed texts that it may be, here or by what its callers pass."""
        if not value.labels:
            return {value.constant} if value.constant is not None else set()
        return {each.constant for each in self.possible(value) if each.constant is not None}

    def tags_reached(self, node: Node) -> set[str]:
        return {tag for call in self.reach(node) for tag in call.tags}


def _is_to_a_model(request: Node) -> bool:
    """Whether it goes straight to a model's address. One that starts with a slash goes to the page's own server."""
    address = request.argument("url").text or "/"
    return not address.startswith("/") and mentions("components.model_address", address[:300])


def _can_act(node: Node) -> bool:
    if node.kind != "call":
        return node.kind in ("raise", "branch", "while") or (node.kind == "op" and node.text in _COMPARISONS)
    calls_its_argument = not node.receiver and bool(node.kids[0].value.labels)
    return not (node.targets or calls_its_argument or node.tags & {"log", "same"} or node.method == "wraps")
