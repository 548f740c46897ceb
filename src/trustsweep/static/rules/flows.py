"""What the rules that follow untrusted text share: whose text it is, and how bad that makes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.sinks import Sink
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.flow.harms import BARE_PREFIX, PUBLIC, ROOTED
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import matches, mentions, says, snake
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Clears, Hit, if_changed
from trustsweep.static.syntax.labels import DERIVED
from trustsweep.static.syntax.nodes import Node, Place, Value

SOURCES = {
    "tool": "a tool argument",
    "request": "a request",
    "model": "model output",
    "retrieved": "retrieved text",
    "conversation": "the conversation",
    "context": "a request's context",
    "stored": "stored data",
    "file": "a file's content",
    "markdown": "rendered Markdown",
    "parsed": "parsed data",
    "console": "console input",
    "caller": "a parameter of unknown origin",
    "secret": "a secret",
    "environment": "the whole environment",
    "variable": "an environment variable",
}
"""Each kind of source in words, the most telling first."""

_FLAWS = {PUBLIC: "past a check that a redirect defeats", BARE_PREFIX: "past a prefix that ends in no separator"}
"""Checks that stop the plainest attack and no other."""

Severities = Mapping[str, Severity]
"""By kind of source. Other kinds are not reported."""

FROM_OUTSIDE: Severities = dict.fromkeys(["tool", "request", "model", "conversation"], Severity.CRITICAL)
UNTRUSTED: Severities = {**FROM_OUTSIDE, "retrieved": Severity.CRITICAL}


def worst(trails: Sequence[Trail], severities: Severities) -> Trail | None:
    """The trail to report: the most severe, then the surest, then the least checked."""
    order = list(SOURCES)
    reported = [trail for trail in trails if trail.kind in severities]
    return min(
        reported,
        key=lambda trail: (
            -severities[trail.kind].rank,
            min(trail.guesses, 2),
            any(mark in trail.marks for mark in _FLAWS),
            order.index(trail.kind),
            not matches("flow.telling_name", trail.name),
        ),
        default=None,
    )


def reaching(program: Program, harm: str, what: str, severities: Severities) -> Iterator[Hit]:
    """One hit for each sink of this harm that such a source reaches, however many do."""
    for sink in program.sinks:
        if sink.harm == harm and (hit := flow_hit(program, sink.node, sink.name, sink.trails, what, severities)):
            yield replace(hit, group=flawed_check(program, hit) or _one_call(hit) or _one_value(sink, hit))


def shipped(program: Program, capability: str, does: str) -> Iterator[Hit]:
    """A hit for each tool with this capability that a framework ships. One finding lists those of a project."""
    for tool in program.tools:
        if tool.shipped_with == capability and not tool.needs_approval:
            group = f"shipped tools of {tool.place.file.project or '.'}"
            yield Hit(tool.place, tool.name, f"`{tool.name}` {does}", Severity.MINOR, tools=[tool], group=group)


def flawed_check(program: Program, hit: Hit) -> str:
    """Names the helper whose prefix the value gets past, since mending that helper mends every use of it."""
    if not hit.trail or BARE_PREFIX not in hit.trail.marks or not isinstance(hit.place, Node):
        return ""
    for end in (hit.place, *hit.trail.hops[::-1]):
        for helper in program.functions_reached(end.scope.node, 2):
            summary = program.flow.summary(helper)
            held = [
                harms for checks in (summary.checks, *summary.checks_if.values()) for harms in (checks or {}).values()
            ]
            if any(BARE_PREFIX in harms for harms in held) and not helper.node.holds(hit.place):
                return f"check {helper.symbol} in {helper.file.path}"
    return ""


def _one_call(hit: Hit) -> str:
    """Names the method where several classes offer it, as adapters for several databases do, and one call feeds all."""
    hop = hit.trail.hops[-1] if hit.trail and hit.trail.hops else None
    if not hop or len(hop.targets) < 2 or any(each.name != hop.method or not each.owner for each in hop.targets):
        return ""
    return f"{hop.method} as called by {hop.scope.symbol} in {hop.file.path}"


def _one_value(sink: Sink, hit: Hit) -> str:
    """Names the value where a function may use it several times, since one check of it then mends every use."""
    written, path = sink.value.node, ""
    if hit.trail and written and written.kind == "concat" and written.parent is sink.node:
        tools = ", ".join(tool.name for tool in hit.tools)
        return f"{hit.trail.name} of {tools} at {written.scope.symbol} in {written.file.path}"
    if written is None and len(sink.value.labels) == 1:
        [label] = sink.value.labels
        if isinstance(label.origin, Node) and label.kind == "parameter" and DERIVED not in label.path:
            written, path = label.origin, ".".join(label.path)
    if written is None or written.scope.kind != "function" or not written.scope.node.holds(sink.node):
        return ""
    return f"value {written.start - written.scope.node.start}{path} of {written.scope.symbol} in {written.file.path}"


def is_in_a_page(program: Program, place: Place) -> bool:
    """Whether the user's own browser runs it: it is among a front end's files, and no tool or route calls it."""
    is_front_end = place.file.kind == "script" and mentions("files.front_end", place.file.path)
    return is_front_end and not (isinstance(place, Node) and program.entry_points_running(place))


def in_library(program: Program, harm: str, what: str, names: str) -> Iterator[Hit]:
    """Hits for parameters of functions that nothing here calls: a framework does, or a user with a model's words.

    `names` is the key in idioms.toml of what such a parameter, or a field of it, must be called.
    """
    for sink in program.sinks if program.is_for_agents else ():
        if sink.harm == harm and not worst(sink.trails, FROM_OUTSIDE) and not is_in_a_page(program, sink.node):
            trails = [trail for trail in sink.trails if _is_public_input(trail, names) and _is_limited(sink, trail)]
            if hit := flow_hit(program, sink.node, sink.name, trails, what, {"caller": Severity.MINOR}):
                yield hit


def _is_public_input(trail: Trail, names: str) -> bool:
    if trail.kind != "caller" or matches("flow.sets_up", trail.origin.scope.name) or _is_a_setting(snake(trail.name)):
        return False
    words = [trail.name, *_fields(trail)]
    if len(trail.path) > 2:  # the end of a long path is not kept, but the call that takes it out spells it
        words += [node.text for hop in trail.hops for node in hop.walk() if node.kind == "attr"]
    return says(names, " ".join(words))


def _is_limited(sink: Sink, trail: Trail) -> bool:
    """Whether the code seems meant to limit which file or module its caller may name."""
    if sink.harm != "path":
        return sink.harm != "module" or bool(_fields(trail))
    if any(matches("flow.path_field", field) for field in _fields(trail)):
        return True
    is_under_a_folder = mentions("flow.under_a_folder", sink.value.text or "")
    return is_under_a_folder or bool(trail.marks - {ROOTED}) or mentions("tools.folders", trail.origin.file.path)


def _fields(trail: Trail) -> list[str]:
    return [step for step in trail.path if step.isidentifier()]


def clears_flow(*harms: str) -> Clears:
    """The `clears` of a rule about these harms: a check stands on the path, or no outsider's text gets there."""

    def clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
        sinks = [sink for sink in program.sinks if sink.node is place and sink.harm in harms]
        if not sinks and isinstance(place, Node) and _may_still_be_a_sink(place):
            return None
        if not sinks:
            return if_changed(program, place, has_changed or bool(isinstance(place, Node) and place.tags))
        return why_harmless(program, [(sink.value, sink.trails) for sink in sinks])

    return clears


def _may_still_be_a_sink(call: Node) -> bool:
    """Whether its options, or what it is called on, come from elsewhere."""
    if call.kind == "call" and not call.tags and call.kids[0].value.labels:
        return True
    shell = call.option("shell")
    return any(kid.kind == "spread" for kid in call.kids) or (shell is not None and not shell.value.is_fixed)


def why_harmless(program: Program, inputs: Sequence[tuple[Value, Sequence[Trail]]]) -> Clearance | None:
    """Why these values, each with the trails that still reach it unchecked, do no harm. None if they may."""
    if any(trail.kind in ("caller", "parsed", "tool", "request", "model") for _, trails in inputs for trail in trails):
        return None
    if any(trail.kind in UNTRUSTED for value, _ in inputs for trail in program.trace(value, "any harm")):
        return Clearance("now gets its input only through a check or an escape")
    return Clearance("is no longer given anything that an outsider chooses", is_check=False)


def clears_tool(because: Callable[[Program, DeclaredTool, bool], Clearance | None]) -> Clears:
    """The `clears` of a rule about a tool as a whole."""

    def clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
        tool = program.tool_at(place)
        return because(program, tool, has_changed) if tool else if_changed(program, place, has_changed)

    return clears


def _is_a_setting(field: str) -> bool:
    return matches("flow.setting", field)


def as_configured(hit: Hit) -> Hit:
    """The hit, as a Minor one if its text was given to a Streamlit form and kept, as an operator's settings are."""
    trail = hit.trail
    if not trail or not is_from_a_form(trail):
        return hit
    is_kept = "sidebar" in trail.origin.name or any(hop.kind != "call" for hop in trail.hops)
    return replace(hit, severity=Severity.MINOR) if is_kept else hit


def is_from_a_form(trail: Trail) -> bool:
    return trail.origin.name.startswith("streamlit.") and trail.origin.method != "chat_input"


def flow_hit(
    program: Program, node: Node, subject: str, trails: Sequence[Trail], what: str, severities: Severities
) -> Hit | None:
    """The hit for the worst of these trails, if a reported kind of source is among them. `what` ends its title."""
    # A graph's state also carries settings, which the program itself put there.
    trails = [each for each in trails if each.kind != "conversation" or not any(map(_is_a_setting, each.path))]
    if not (trail := worst(trails, severities)):
        return None
    tools, severity = program.tools_feeding(trails, node), severities[trail.kind]
    if severity is Severity.CRITICAL and trail.kind == "tool" and tools and all(tool.needs_approval for tool in tools):
        severity = Severity.IMPORTANT  # a person sees the argument first, though people approve a lot
    title = f"{SOURCES[trail.kind].capitalize()} reaches {what}"
    if flaw := next((words for mark, words in _FLAWS.items() if mark in trail.marks), None):
        title, severity = f"{title}, {flaw}", min(severity, Severity.IMPORTANT, key=lambda each: each.rank)
    return Hit(node, subject, title, severity, trail, tools)
