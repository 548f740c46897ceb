"""The state of one function, class body or module while it is interpreted."""

from trustsweep.static.flow import names
from trustsweep.static.flow.engine import Checks, Flow, FunctionSummary, OverBudget
from trustsweep.static.syntax.nodes import NOTHING, Node, Scope, Value, either

MAX_STEPS = 2_000_000
"""For one function: each argument, and each variable that a branch or a loop carries, counts as one."""


class Frame:
    def __init__(self, flow: Flow, scope: Scope, summary: FunctionSummary) -> None:
        self.flow, self.scope, self.summary = flow, scope, summary
        self.checks: Checks = flow.checks_at_definition.get(scope, {})
        self.assigned: dict[str, Node] = {}
        """The expression last given to each variable, for a test that is made before its `if`."""
        self.when_set: dict[tuple[str, bool], Checks] = {}
        """What held wherever each flag was set to true, and to false."""
        self.iterated: dict[str, Node] = {}
        """The collection that each loop's variable runs through."""
        self.proven_if: dict[tuple[Node, bool], Checks] = {}
        """What each call of the source's own shows by returning something true, and something false."""
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise OverBudget(f"takes over {MAX_STEPS:,} steps. Split it.")

    def store_part(self, target: Node, value: Value) -> None:
        owner = target.kids[0].value
        if target.kind == "attr" and owner.types and not owner.fields:
            self.flow.slot(owner.types[0], target.text).write(target, value)
        elif not owner.refs and not (owner.name and owner.name.partition(".")[0] in ("os", "process", "sys")):
            key = target.text if target.kind == "attr" else ""
            known = value if key else either(owner.fields.get(key, NOTHING), value)
            self.change(target.kids[0], owner.holding({**owner.fields, key: known}, owner.items))

    def change(self, target: Node, value: Value) -> None:
        """Stores a container that was changed in place, wherever it is bound."""
        if target.kind == "name":
            (names.holder(self.scope, target.text) or self.scope).variables[target.text] = value
        elif target.kind == "attr":
            self.store_part(target, value)
