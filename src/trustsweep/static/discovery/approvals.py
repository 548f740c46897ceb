"""Which tools wait for a person, and which are handed to something that enforces a policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.tools import DeclaredTool, is_wrapper
from trustsweep.static.idioms import IDIOMS, matches, mentions, says, snake
from trustsweep.static.syntax.nodes import Node, Scope, Value

_TOOLS = IDIOMS["tools"]
_OFF = ("false", "none", "never", "never_require")


def asks_a_person(code: Code, node: Node) -> bool:
    """Whether a call or a decorator waits for a person."""
    written = (node.kids[0] if node.kind == "call" else node).written
    return matches("tools.approval", snake(written[-80:])) and not code.does_nothing(node)


def mark(code: Code, tools: Sequence[DeclaredTool]) -> None:
    if not tools:
        return
    wrappers: dict[object, Node] = {}
    for call in (each for each in code.nodes("call") if is_wrapper(each) and not code.does_nothing(each)):
        wrappers |= {each: call for kid in call.kids[1:] for each in _things_in(code, kid.value)}
    gates = defaultdict(list)
    for option in code.nodes("pair"):
        if option.text in _TOOLS["agent_approval_options"] and option.value.constant not in _OFF:
            gates[option.file.project].append(option.value)
    listed = _listed_for_approval(code, {tool.name for tool in tools})
    selective = {project for project, _ in listed}
    for tool in tools:
        decorators = tool.function.decorators if tool.function else []
        owners = [tool.place, tool.declaration, *_scopes_around(tool.function)]
        wrapper = next((wrappers[each] for each in owners if each in wrappers), None)
        tool.is_wrapped = bool(wrapper) or any(is_wrapper(each) and not code.does_nothing(each) for each in decorators)
        tool.needs_approval = (
            (tool.is_wrapped and not (wrapper and _lets_through(wrapper, tool.name)))
            or any(asks_a_person(code, each) for each in decorators)
            or _is_declared(tool)
            or any(_covers(gate, tool.name) for gate in gates[tool.place.file.project])
            or _asks_in_code(code, tool, asks_for_all=tool.place.file.project not in selective)
        )
        if not tool.needs_approval and (tool.place.file.project, tool.name) in listed:
            tool.needs_approval = tool.is_listed_for_approval = True


def _listed_for_approval(code: Code, names: set[str]) -> set[tuple[str, str]]:
    """By project, the tools in each list that a function tests a name against, and then asks a person."""
    tests = [(call, call.receiver) for call in code.calls_of("includes", "has") if call.receiver]
    tests += [(node, node.kids[-1]) for node in code.nodes("op") if node.text == "in"]
    found = set()
    for test, listed in tests:
        named = names.intersection(item.constant for item in listed.value.items)
        if named and not says("approvals.harmless", listed.text) and _leads_to_asking(code, test, listed):
            found |= {(test.file.project, name) for name in named}
    return found


def _leads_to_asking(code: Code, test: Node, listed: Node) -> bool:
    if test.parent and test.parent.text == "not":
        return False
    bodies = [each for each in test.ancestors() if each.kind == "branch" and each.kids[0].holds(test)]
    if says("approvals.risky", listed.text):
        bodies = [test.scope.node, *(call.scope.node for call in code.flow.callers.get(test.scope, ()))]
    return any(asks_a_person(code, call) and _is_a_gate(call) for body in bodies for call in code.calls_in(body))


def _things_in(code: Code, value: Value) -> Iterator[object]:
    for held in code.possible(value):
        for each in (held, *held.items, *held.fields.values()):
            yield from (*each.refs, *each.types, *filter(None, [each.node]))


def _scopes_around(scope: Scope | None) -> Iterator[Scope]:
    while scope and scope.kind != "module":
        yield scope
        scope = scope.parent


def _lets_through(wrapper: Node, name: str) -> bool:
    """Whether the wrapper's policy is written out, and calls this tool safe."""
    policies = [kid.value.node for kid in wrapper.kids[1:] if kid.value.node]
    pairs = [node for policy in policies for node in policy.walk() if node.kind == "pair" and node.text == name]
    return any(pair.kids[0].text.upper() == "SAFE" for pair in pairs)


def _is_declared(tool: DeclaredTool) -> bool:
    option = tool.declaration.option(*_TOOLS["approval_options"]) if tool.declaration else None
    owner = tool.function.owner if tool.function else None
    values = [option.value] if option else []
    values += [value for name, value in owner.variables.items() if name in _TOOLS["approval_options"]] if owner else []
    return any(value.constant not in _OFF for value in values)


def _covers(gate: Value, name: str) -> bool:
    """Whether the gate stops this tool. A dict names its tools, and a list of nodes or a callback may stop any."""
    return name in gate.fields and gate.fields[name].constant not in _OFF if gate.fields else True


def _asks_in_code(code: Code, tool: DeclaredTool, *, asks_for_all: bool) -> bool:
    if not tool.body or not tool.function:
        return False
    calls = list(code.reach(tool.body, depth=2))
    # A dispatcher may ask before it calls any tool.
    dispatches = [tool.body] if tool.body.kind == "branch" else list(code.flow.callers.get(tool.function, ()))[:8]
    for call in dispatches if asks_for_all else ():
        before = [each for each in code.calls_in(call.scope.node) if each.start < call.start]
        siblings = next((each for each in call.ancestors() if each.kind == "if"), None)
        calls += [
            each
            for each in before
            if not (siblings and tool.body.kind == "branch" and siblings.holds(each)) and _is_a_gate(each)
        ]
    return any(asks_a_person(code, each) for each in calls)


def _is_a_gate(call: Node) -> bool:
    """Whether the call asks for consent. `input()` in a chat loop only reads the next message."""
    return call.method != "input" or mentions("approvals.asks_for_consent", call.argument().text or "")
