"""What a setting is where the operator sets nothing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from trustsweep.static.discovery.code import Code
from trustsweep.static.idioms import matches, says
from trustsweep.static.syntax.nodes import Node

_MAX_DEPTH, _MAX_DEFINITIONS = 12, 3
_FALSE = ("", "false", "none", "0")


class Default(NamedTuple):
    """The value that a setting falls back to."""

    texts: tuple[str, ...]
    """One for a single value, and one for each item of a list."""

    @property
    def is_on(self) -> bool:
        return any(text.lower() not in _FALSE for text in self.texts)


_UNSET = Default(("",))


def _switch(is_on: bool) -> Default:
    return Default(("true" if is_on else "false",))


def fallback_of(call: Node) -> Node | None:
    """The literal of `getenv(name, "x")`, `Field(default="x")` and the like, if the call reads a setting."""
    if option := call.option("default", "fallback"):
        return option.kids[0] if option.kids else None
    if (factory := call.option("default_factory")) and factory.kids and factory.kids[0].defines:
        return next((each.kids[0] for each in factory.kids[0].defines.returns if each.kids), None)
    position = 0 if matches("defaults.declares", call.method) else 1
    return next(iter(call.arguments[position:]), None) if not position or _reads_a_setting(call) else None


def _reads_a_setting(call: Node) -> bool:
    name = call.argument().constant or ""
    return "environment" in call.tags or (name.isupper() and matches("defaults.reads", call.kids[0].written[-80:]))


def _reads_the_environment(node: Node) -> bool:
    return node.kind == "attr" and node.kids[0].value.name in ("process.env", "Bun.env")


class UnsetSettings:
    """Works out expressions over settings, with every variable of the environment unset."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._known: dict[tuple[Node, int], Default | None] = {}

    def of(self, node: Node, depth: int = 0) -> Default | None:
        """None where it depends on anything else."""
        if (node, depth) not in self._known:
            self._known[node, depth] = self._worked_out(node, depth) if depth <= _MAX_DEPTH else None
        return self._known[node, depth]

    def _worked_out(self, node: Node, depth: int) -> Default | None:
        match node.kind:
            case "str" | "const":
                return Default((node.text,))
            case "pair" | "assign" | "param" if node.kids:
                return self.of(node.kids[-1], depth + 1)
            case "list":
                items = [each for kid in node.kids[:20] if (each := self.of(kid, depth + 1))]
                return Default(tuple(text for each in items for text in each.texts)) if items or not node.kids else None
            case "for":  # a comprehension over a setting
                return self.of(node.kids[1], depth + 1)
            case "name" | "attr":
                return _UNSET if _reads_the_environment(node) else self._of_variable(node, depth + 1)
            case "call":
                return self._of_call(node, depth + 1)
            case "op" if node.kids:
                return self._of_operator(node, depth + 1)
            case "if":
                return self._of_choice(node, depth + 1)
        return None

    def holds(self, test: Node) -> bool | None:
        found = self.of(test)
        return found.is_on if found else None

    def _of_variable(self, node: Node, depth: int) -> Default | None:
        definitions = self.definitions(node)
        found = [self.of(each, depth) for each in definitions] if len(definitions) <= _MAX_DEFINITIONS else []
        # A second definition for another environment, or a later change, leaves it open.
        return found[0] if found and all(each and found[0] and each.texts == found[0].texts for each in found) else None

    def definitions(self, node: Node) -> Sequence[Node]:
        """The assignments, arguments or entries that give a variable or an attribute its value."""
        named = [each for each in self._by_name.get((node.file.project, node.text), ()) if not each.holds(node)]
        if node.kind == "attr":
            return [each for each in named if _is_a_member(each)] if _may_hold_settings(node.kids[0]) else []
        scope = node.scope
        while scope.parent and all(each.scope is not scope for each in named):
            if param := next((each for each in scope.params if each.text == node.text), None):
                given = self._code.flow.arguments.get(param, {})
                passed = [kid for call, value in given.items() for kid in call.kids[1:] if kid.value is value]
                return [] if scope.decorators or len(passed) != len(given) else passed or [param]
            scope = scope.parent
        own = [each for each in named if each.scope is scope and each.kind == "assign" and not _is_an_import(each)]
        return own or [each for each in named if each.scope.kind == "module" and not _is_an_import(each)]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Node]]:
        index = defaultdict(list)
        for node in self._code.nodes("assign"):
            index[node.file.project, node.text].append(node)
        for node in self._code.nodes("pair"):
            if node.scope.kind == "module" and node.kids and node.parent and node.parent.kind == "dict":
                index[node.file.project, node.text].append(node)
        return index

    def _of_call(self, call: Node, depth: int) -> Default | None:
        if fallback := fallback_of(call):
            return self.of(fallback, depth)
        if _reads_a_setting(call):
            return _UNSET
        if call.method in ("includes", "has") and call.receiver and call.arguments:
            return self._among(call.arguments[0], call.receiver, depth)
        if len(call.targets) == 1 and len(returns := call.targets[0].returns) == 1 and not call.arguments:
            return self.of(returns[0].kids[0], depth) if returns[0].kids else None
        if not matches("defaults.keeps", call.method):
            return None
        given = call.receiver if call.receiver and call.method not in ("loads", "parse") else (*call.arguments, None)[0]
        found = self.of(given, depth) if given else None
        if found and call.method == "split" and (separator := call.argument().constant):
            return found._replace(texts=tuple(part.strip() for text in found.texts for part in text.split(separator)))
        return found

    def _of_operator(self, node: Node, depth: int) -> Default | None:
        if node.text in ("in", "not in"):
            found = self._among(node.kids[0], node.kids[-1], depth)
            return found and _switch(found.is_on == (node.text == "in"))
        left = self.of(node.kids[0], depth)
        if node.text == "not":
            return left and _switch(not left.is_on)
        if node.text in ("and", "or") and left and left.is_on == (node.text == "or"):
            return left
        right = self.of(node.kids[-1], depth)
        if node.text in ("and", "or"):
            # `given.flag ?? true` falls back to the literal, and `unknown and OFF` is off.
            is_fallback = node.text == "or" and node.kids[0].kind == "attr" and node.kids[-1].kind in ("str", "const")
            return right if left or is_fallback or (right and right.is_on == (node.text == "or")) else None
        if node.text in ("==", "!=", "is", "is not") and left and right:
            first, second = ([text.lower().replace("none", "") for text in each.texts] for each in (left, right))
            return _switch((first == second) == (node.text in ("==", "is")))
        return None

    def _among(self, item: Node, collection: Node, depth: int) -> Default | None:
        found, listed = self.of(item, depth), self.of(collection, depth)
        if not found or not listed or len(found.texts) != 1:
            return None
        return _switch(found.texts[0].lower() in [text.lower() for text in listed.texts])

    def _of_choice(self, choice: Node, depth: int) -> Default | None:
        for branch in choice.kids:
            if not (test := self.of(branch.kids[0], depth)):
                return None
            if test.is_on:
                return self.of(branch.kids[-1], depth)
        return None


def _may_hold_settings(owner: Node) -> bool:
    """A parameter may be a request, whose fields have defaults too. It counts only if it is named as settings."""
    own = ("slot", "secret", *(["parameter"] if says("defaults.holder", owner.written) else []))
    return all(label.kind in own for label in owner.value.labels)


def _is_a_member(definition: Node) -> bool:
    """Whether it can be read as an attribute: of a class, an instance, a module or a table of settings."""
    return definition.scope.kind != "function" or definition.kids[0].kind == "attr"


def _is_an_import(definition: Node) -> bool:
    value = definition.kids[-1]
    return value.kind == "import" or (value.kind == "attr" and value.kids[0].kind == "import")
