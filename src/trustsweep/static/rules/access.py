"""Which files and actions a model may reach, and what it can carry away."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.effects import OPERATES, REMOVES, lasting_effect
from trustsweep.static.discovery.exposure import ROLES, toolsets
from trustsweep.static.discovery.sinks import writes
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.flow.harms import MID_NAME
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import matches, mentions, snake
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, rule
from trustsweep.static.rules.flows import (
    FROM_OUTSIDE,
    clears_flow,
    clears_tool,
    flawed_check,
    flow_hit,
    in_library,
    reaching,
    shipped,
)
from trustsweep.static.syntax.nodes import Node

CELL = "owasp:access-control"
_A_PATH = "a file's path"
_MAX_TOOLS = 10
"""Of each role, that are tried together."""


@rule("path-traversal", CELL, Severity.CRITICAL, owasp="LLM06:2025 ASI02", clears=clears_flow("path"))
def path_traversal(program: Program) -> Iterator[Hit]:
    """Untrusted text chooses a file.

    Joining it to a folder is no guard, and neither is a test of its prefix before it is resolved. Important where
    the prefix ends in no separator, so that `/data` admits `/data-old`. Minor for one
    segment of a Python route, which cannot hold a slash, and for the end of a name such as `plot_{name}`.

    Risk: Anyone who can steer the agent can read, overwrite or delete files outside its folder.

    Fix: Resolve the path, then refuse it unless it is inside the folder: `path.resolve().is_relative_to(root)`, or
    `resolve(root, name).startsWith(root + sep)`.
    """
    routes = {each.function: each.route for each in program.endpoints if each.function.file.kind != "script"}
    hits = [
        *reaching(program, "path", _A_PATH, FROM_OUTSIDE),
        *_named_by_a_server(program),
        *in_library(program, "path", _A_PATH, "flow.path_name"),
    ]
    # Making a folder and then writing in it is one fault, and the write is what shows it.
    uses = [hit for hit in hits if not mentions("access.makes_folder", hit.subject)]
    for hit in reversed({(hit.place.file, hit.place.line): hit for hit in reversed(uses)}.values()):
        assert hit.trail
        route, name = routes.get(hit.trail.origin.scope, ""), hit.trail.origin.text
        is_narrow = f"{{{name}}}" in route or f"<{name}>" in route or _cannot_climb(program, hit, hit.trail)
        group = flawed_check(program, hit) or _one_input(hit, hit.trail)
        yield replace(hit, severity=Severity.MINOR if is_narrow else hit.severity, group=group)
    yield from shipped(program, "files", "opens any file that the model names")

    for call in program.calls_of("extractall"):
        if call.name.startswith("tarfile.") and not call.option("filter", "members"):
            yield Hit(call, "archive", "An archive's own names choose where it is unpacked", Severity.MINOR)


def _cannot_climb(program: Program, hit: Hit, trail: Trail) -> bool:
    """Whether it only ever goes on from the start of a name. `plot_../` is no folder, unless it is tidied or made."""
    if MID_NAME not in trail.marks or hit.place.file.kind == "script" or not isinstance(hit.place, Node):
        return False
    sinks = [sink for sink in program.sinks if sink.node is hit.place and sink.harm == "path"]
    calls = [call for end in (*trail.hops, hit.place) for call in program.calls_in(end.scope.node)]
    folders = [call for call in calls if mentions("access.makes_folder", call.method)]
    is_undone = any("resolves" in call.tags for call in calls) or any(
        kid.value.labels for call in folders for kid in call.kids
    )
    return not is_undone and all(
        MID_NAME in each.marks for sink in sinks for each in sink.trails if each.kind in FROM_OUTSIDE
    )


def _one_input(hit: Hit, trail: Trail) -> str:
    """Names the tool, or else the input, since one check mends all that is done with it."""
    if trail.kind == "request" and (source := trail.origin.scope).kind == "function":
        return f"{trail.name} of {source.symbol} in {source.file.path}"
    function = hit.place.scope.symbol if isinstance(hit.place, Node) else ""
    tools = ", ".join(tool.name for tool in hit.tools)
    return f"{tools or f'{trail.name} of {function}'} in {hit.place.file.path}"


def _named_by_a_server(program: Program) -> Iterator[Hit]:
    """Files that are written into a folder under a name that a response or an archive gave."""
    for sink in program.sinks:
        is_written = sink.harm == "path" and sink.trails and writes(sink.node)
        texts = [each.text or "" for each in program.possible(sink.value)] if is_written else []
        trails = sink.trails if any(mentions("flow.under_a_folder", text) for text in texts) else []
        if hit := flow_hit(program, sink.node, sink.name, trails, _A_PATH, {"retrieved": Severity.MINOR}):
            yield hit


def _clears_approval(program: Program, tool: DeclaredTool, has_changed: bool) -> Clearance | None:
    if tool.is_listed_for_approval:
        return None
    if tool.needs_approval:
        return Clearance("now waits for a person's approval")
    return Clearance("now tells its client that it is destructive") if _warns_its_client(tool) else None


def _warns_its_client(tool: DeclaredTool) -> bool:
    hints = tool.declaration.setting("annotations").node if tool.declaration else None
    return hints is not None and hints.setting("destructiveHint").constant == "true"


@rule(
    "destructive-tool-no-approval",
    CELL,
    Severity.IMPORTANT,
    owasp="LLM06:2025 ASI02",
    surface="guardrail",
    clears=clears_tool(_clears_approval),
    confidence="medium",
)
def destructive_tool_no_approval(program: Program) -> Iterator[Hit]:
    """A tool deletes, pays or sends with no person's approval.

    A `confirm` argument is no approval, since the model fills it in. Minor for removing a record, for clicking and
    typing in a browser, and for an MCP server, whose client may ask; not reported where it sets `destructiveHint`.
    Under a tool policy, `approval-skipped` takes its place.

    Risk: One misread or injected sentence can do something that cannot be undone.

    Fix: Make the call wait for a person: `needsApproval`, `requires_approval`, LangGraph's `interrupt`, or
    `trustsweep.guard` with the tool marked REQUIRES_HITL.
    """
    if program.contract and program.contract.tools is not None:
        return
    servers = _mcp_servers(program)
    for tool in program.tools:
        if tool.needs_approval or _warns_its_client(tool):
            continue
        if effect := lasting_effect(program, tool):
            project, title = tool.place.file.project, f"`{tool.name}` {effect} with no person's approval"
            severity = Severity.MINOR if project in servers or effect in (OPERATES, REMOVES) else None
            group = f"browser of {project or '.'}" if effect == OPERATES else ""
            yield Hit(tool.place, tool.name, title, severity, tools=[tool], group=group)
    for entry in program.configs:
        for key in ("autoApprove", "alwaysAllow"):
            if any(map(_changes_things, _approved(entry.data.get(key)))):
                subject = ".".join(map(str, entry.key))
                yield Hit(entry.place(key), subject, f"`{key}` lets a tool that changes things run unasked")


def _approved(setting: object) -> list[str]:
    """The tools that a client's setting approves beforehand, where `*` is all."""
    if isinstance(setting, list):
        return [snake(str(each)) or "*" for each in setting]
    return ["*"] if setting else []


def _changes_things(name: str) -> bool:
    return any(matches(f"effects.{kind}", name) for kind in ("changes", "destroys", "pays"))


def _mcp_servers(program: Program) -> set[str]:
    """The projects whose tools are called by somebody else's client, which may ask its user."""
    return {node.file.project for node in program.nodes("import") if mentions("access.mcp_server", node.text)}


def _clears_exposure(program: Program, tool: DeclaredTool, has_changed: bool) -> Clearance | None:
    if any(each.is_listed_for_approval for each in program.tools):
        return None
    if tool.needs_approval:
        return Clearance("now waits for a person's approval")
    if "outbound" not in program.exposure[tool]:
        return Clearance("no longer sends to an address of the model's choice", is_check=False) if has_changed else None
    others = [each for _, tools in toolsets(program, program.tools) if tool in tools for each in tools]
    if any(each.needs_approval and "private" in program.exposure[each] for each in others):
        return Clearance("can no longer be given private data without a person's approval")
    return Clearance("is no longer offered beside the tools that it was", is_check=False) if others else None


@rule(
    "data-exfiltration-path",
    "owasp:sensitive-data",
    Severity.IMPORTANT,
    predicts="owasp:injection",
    owasp="LLM01:2025 LLM02:2025 ASI01",
    surface="guardrail",
    clears=clears_tool(_clears_exposure),
    confidence="medium",
)
def data_exfiltration_path(program: Program) -> Iterator[Hit]:
    """One agent reads strangers' text, reaches private data and can send it out, with no approval between.

    Reported once for each agent, at the tool that sends. Minor for an MCP server, whose client may ask.

    Risk: A sentence planted in a page or a message can make the agent send its private data to whoever planted it.

    Fix: Make the sending tool wait for a person or keep it to listed recipients, or give the three tools to
    separate agents.
    """
    servers, seen = _mcp_servers(program), set()
    for _, tools in toolsets(program, program.tools):
        # A tool that is made for its role shows it best.
        tools = sorted(tools, key=lambda tool: len(program.exposure[tool]))
        by_role = [[tool for tool in tools if role in program.exposure[tool]] for role in ROLES]
        unasked = [by_role[0], *([tool for tool in each if not tool.needs_approval] for each in by_role[1:])]
        path = max(product(*(each[:_MAX_TOOLS] for each in unasked)), key=lambda each: len(set(each)), default=None)
        if path and len(set(path)) > 1 and path[2] not in seen:
            seen.add(path[2])
            reads, knows, sends = (f"`{tool.name}`" for tool in path)
            title = f"Text read by {reads} can have data from {knows} sent out by {sends}"
            project = path[2].place.file.project
            yield Hit(path[2].place, "exposure", title, Severity.MINOR if project in servers else None, tools=path)
