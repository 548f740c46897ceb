"""Which parameters of an entry point are filled from outside, and what their declared types rule out."""

from collections.abc import Sequence

from trustsweep.static.flow import checks
from trustsweep.static.flow.engine import Flow
from trustsweep.static.flow.harms import HARMS, INJECTIONS
from trustsweep.static.flow.tracing import OutsideInput
from trustsweep.static.idioms import matches, mentions, pattern
from trustsweep.static.syntax.nodes import Node, Scope


def unwrapped(given: Node) -> list[Scope]:
    """The functions that an expression may be. Of `withRetry({run: f})`, that is `f` and not the wrapper's closure."""
    node = given.kids[0] if given.kind == "pair" else given
    parts = node.kids[1:] if node.kind == "call" else node.kids if node.kind == "dict" else ()
    is_wrapping = node.kind != "call" or node.value.functions
    inner = next(filter(None, map(unwrapped, parts)), []) if is_wrapping else []
    return inner or node.value.functions


def declared_inputs(flow: Flow, function: Scope, kind: str, schema: Sequence[Node] = ()) -> dict[Node, OutsideInput]:
    by_schema = {pair.text: checks.by_schema(pair) | _by_refinement(flow, pair) for pair in schema}
    # In TypeScript, what follows a tool's or a route's first parameter is the framework's own.
    params = function.params[:1] if function.file.kind == "script" and len(by_schema) else function.params
    found = {}
    for param in params:
        annotation = function.annotations.get(param.text, "")
        default = param.kids[0].words() if param.kids else ""
        if mentions("tools.injected", f"{param.text}: {annotation} {default if 'Depends' in default else ''}"):
            continue
        own = _ruled_out(annotation, default) | by_schema.get(param.text, frozenset())
        fields = {name: _of_field(flow, cls, name) for cls in param.value.types for name in cls.annotations}
        if any("Enum" in base.text for cls in param.value.types for base in cls.bases):
            own = HARMS
        found[param] = OutsideInput(kind, {**fields, **by_schema, "": own})
    return found


def _by_refinement(flow: Flow, field: Node) -> frozenset[str]:
    """The harms that the tests which are given to Zod's `refine` rule out."""
    calls = [node for node in field.walk() if node.kind == "call" and node.method == "refine"]
    tests = [function for call in calls for function in call.argument().functions if function.params]
    shown = [flow.summary(test).checks_if.get(True, {}).get((test.params[0], ()), ()) for test in tests]
    return frozenset[str]().union(*shown)


def _of_field(flow: Flow, cls: Scope, name: str) -> frozenset[str]:
    """The harms that a model's field rules out, by its type and by its validators."""
    declared = next((node for node in cls.node.kids if node.kind == "assign" and node.text == name), None)
    harms = _ruled_out(cls.annotations[name], declared.kids[1].words() if declared else "")
    for method in (node.defines for node in cls.node.kids if node.defines):
        validators = [each for each in method.decorators if each.method.endswith("validator")]
        if any(kid.text == name for each in validators for kid in each.kids[1:]):
            held = flow.summary(method).checks or {}
            harms = harms.union(*(held.get((param, ()), ()) for param in method.params))
    return harms


def _ruled_out(annotation: str, default: str) -> frozenset[str]:
    if "Literal[" in annotation and "system" not in annotation:
        return HARMS
    harms = INJECTIONS | {"shape"} if matches("tools.narrow_type", annotation) else frozenset[str]()
    if mentions("parameters.has_pattern", f"{annotation} {default}"):
        written = pattern("parameters.written_pattern").search(f"{annotation} {default}")
        harms |= checks.by_pattern(written[1]) if written else INJECTIONS
    return harms | {"size"} if mentions("parameters.bounded", f"{annotation} {default}") else harms
