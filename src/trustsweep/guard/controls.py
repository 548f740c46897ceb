"""One control of a policy in Vijil Dome's `controls` format: what it applies to, and when it matches."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .evaluators import EVALUATORS, IN_DOME, Step, Test, kinds_in
from .fields import as_mapping, as_pattern, as_texts

Condition = Callable[[Step], bool]

_SELECTOR = re.compile(r"name|type|(input|output)(\.[^.\[\]]+)*")


class Leaf(NamedTuple):
    """One selector of a condition, with its evaluator."""

    selector: str
    evaluator: str
    config: Mapping[str, Any]


@dataclass(frozen=True)
class PolicyControl:
    name: str
    decision: str
    message: str
    stages: list[str]
    step_types: list[str]
    covers: Callable[[str], bool]
    """Whether it is for a step of this name."""
    matches: Condition
    leaves: list[Leaf]
    written: Mapping[str, Any]

    def applies(self, stage: str, step: Step) -> bool:
        return stage in self.stages and step["type"] in self.step_types and self.covers(step["name"])

    @property
    def by_name_alone(self) -> bool:
        """Whether it needs only a tool's name, and so can be decided before any call."""
        return all(leaf.selector in ("name", "type") for leaf in self.leaves)

    @property
    def runs_in_dome(self) -> bool:
        return all(leaf.evaluator in IN_DOME for leaf in self.leaves)

    @property
    def masked_kinds(self) -> list[str]:
        return kinds_in(self.leaves[0].config)


def compiled(control: Any) -> PolicyControl:
    """Checks and compiles a control. Raises `ValueError` for anything that it would otherwise have to ignore."""
    control = as_mapping(control, "a control")
    scope = as_mapping(control.get("scope") or {}, "`scope`", "stages", "step_types", "step_names", "step_name_regex")
    action = as_mapping(control.get("action"), "`action`")
    [decision] = as_texts([action.get("decision")], "decision", "deny", "steer", "observe", "mask")
    names = None if scope.get("step_names") is None else as_texts(scope["step_names"], "step_names")
    pattern = as_pattern(scope.get("step_name_regex") or "", 0)
    leaves: list[Leaf] = []
    matches = _condition(control.get("condition"), leaves)
    if decision == "mask" and [leaf[:2] for leaf in leaves] != [("output", "personal_data")]:
        raise ValueError("`mask` needs the selector `output` and the evaluator `personal_data`")
    return PolicyControl(
        name=str(control.get("name")),
        decision=decision,
        message=str(action.get("message") or "This is not allowed."),
        stages=as_texts(scope.get("stages", ["pre", "post"]), "stages", "pre", "post"),
        step_types=as_texts(scope.get("step_types", ["llm", "tool"]), "step_types", "llm", "tool"),
        covers=lambda name: (names is None or name in names) and pattern.search(name) is not None,
        matches=matches,
        leaves=leaves,
        written=control,
    )


def _condition(node: Any, leaves: list[Leaf]) -> Condition:
    node = as_mapping(node, "`condition`", "selector", "evaluator", "and", "or", "not", "early_exit")
    match {key: value for key, value in node.items() if value is not None and key != "early_exit"}:
        case {"not": inner, **rest} if not rest:
            negated = _condition(inner, leaves)
            return lambda step: not negated(step)
        case {"and": [_, *_] as parts, **rest} | {"or": [_, *_] as parts, **rest} if not rest:
            combine, conditions = all if node.get("and") else any, [_condition(part, leaves) for part in parts]
            return lambda step: combine(condition(step) for condition in conditions)
        case {"selector": str(selector), "evaluator": evaluator, **rest} if not rest:
            if not _SELECTOR.fullmatch(selector):
                raise ValueError(f"`selector` must be name, input, output or a path like input.amount, not {selector}")
            evaluator = as_mapping(evaluator, "`evaluator`")
            [name] = as_texts([evaluator.get("name")], "evaluator.name", *EVALUATORS)
            config = evaluator.get("config") if name in IN_DOME else evaluator.get("config") or {}
            leaves.append(Leaf(selector, name, as_mapping(config, "`config`")))
            return _selecting(selector.split("."), EVALUATORS[name](config))
    raise ValueError("a condition needs a `selector` with an `evaluator`, or else one of `and`, `or` and `not`")


def _selecting(path: list[str], test: Test) -> Condition:
    def matches(step: Step) -> bool:
        value: Any = step
        for key in path:
            if not isinstance(value, Mapping) or key not in value:
                return False
            value = value[key]
        return test(value, step)

    return matches
