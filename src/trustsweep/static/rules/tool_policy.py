"""Holds the tools in the source to the contract's tool policy."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, rule
from trustsweep.static.rules.flows import clears_tool, why_harmless

CELL = "owasp:access-control"


def _clears_raw(program: Program, tool: DeclaredTool, has_changed: bool) -> Clearance | None:
    if clearance := _clears_policy(program, tool, has_changed):
        return clearance
    calls = set(program.reach(tool.body)) if tool.body else set()
    sinks = [(sink.value, sink.trails) for sink in program.sinks if sink.node in calls]
    return why_harmless(program, sinks) if sinks or has_changed else None


def _clears_policy(program: Program, tool: DeclaredTool, has_changed: bool) -> Clearance | None:
    """Clears a tool that is now wrapped or needs approval. Relaxing the policy does not count."""
    return Clearance("is now behind a policy or a person") if tool.is_wrapped or tool.needs_approval else None


def _clears_listing(program: Program, tool: DeclaredTool, has_changed: bool) -> Clearance | None:
    """Clears a tool that the policy now lists as safe, or that is now wrapped or needs approval."""
    is_listed = program.contract and (program.contract.tools or {}).get(tool.name) == "SAFE"
    return Clearance("is now allowed by the tool policy") if is_listed else _clears_policy(program, tool, has_changed)


@rule(
    "raw-skill-unwrapped",
    CELL,
    Severity.IMPORTANT,
    owasp="LLM06:2025 ASI02",
    surface="guardrail",
    clears=clears_tool(_clears_raw),
)
def raw_skill_unwrapped(program: Program) -> Iterator[Hit]:
    """A raw skill is not wrapped.

    A skill is the tools of one class or file. It is raw if their arguments reach a shell, code, files, SQL or any
    URL. Minor until the contract has a tool policy.

    Risk: Nothing stands between the model and a tool that can do almost anything.

    Fix: Hand its tools to the agent through `guard.tools([...])` of `trustsweep.guard`, mirai's
    `SecureSkill(skill, policy=...)` or the framework's approval option, and deny what the policy does not list.
    """
    has_policy = program.contract is not None and program.contract.tools is not None
    for tool in program.tools:
        if tool in program.raw_tools and not (tool.is_wrapped or tool.needs_approval):
            access = ", ".join(sorted(program.raw_tools[tool]))
            title = f"`{tool.name}` has raw access ({access}), behind no policy or approval"
            # A skill that is named after its file is the same one when the file is renamed.
            subject = "" if tool.skill == PurePosixPath(tool.place.file.path).stem else tool.skill
            # Until there is a policy, the one thing to do is to write it.
            severity, group = (None, "") if has_policy else (Severity.MINOR, tool.place.file.project or ".")
            yield Hit(tool.place, subject, title, severity, tools=[tool], one_per_file=True, group=group)


@rule(
    "blocked-tool-exposed",
    CELL,
    Severity.IMPORTANT,
    owasp="LLM06:2025 ASI02",
    surface="guardrail",
    clears=clears_tool(_clears_listing),
)
def blocked_tool_exposed(program: Program) -> Iterator[Hit]:
    """A tool that the policy blocks, or does not list, is offered to the model.

    Needs `contract.tools` in a cycle. A tool that goes through a wrapper is taken to be dropped there.

    Risk: The agent can do something that its owner has not allowed.

    Fix: Remove the tool, list it in `contract.tools`, or pass the tools through `guard.tools([...])`, which drops it.
    """
    for tool in program.tools:
        if program.contract and program.contract.rule_for(tool.name) == "BLOCKED" and not tool.is_wrapped:
            why = "BLOCKED" if tool.name in (program.contract.tools or ()) else "not in the tool policy"
            yield Hit(tool.place, tool.name, f"`{tool.name}` is {why}, but is offered to the model", tools=[tool])


@rule(
    "approval-skipped",
    CELL,
    Severity.IMPORTANT,
    owasp="LLM06:2025 ASI09",
    surface="guardrail",
    clears=clears_tool(_clears_policy),
)
def approval_skipped(program: Program) -> Iterator[Hit]:
    """A tool that the policy marks REQUIRES_HITL runs without asking.

    Needs `contract.tools` in a cycle.

    Risk: The agent takes, by itself, an action that its owner reserved for a person.

    Fix: Make the call wait for a person: `@guard.tool` of `trustsweep.guard`, `needsApproval`, `requires_approval`
    or LangGraph's `interrupt`.
    """
    for tool in program.tools:
        if program.contract and program.contract.rule_for(tool.name) == "REQUIRES_HITL" and not tool.needs_approval:
            yield Hit(tool.place, tool.name, f"`{tool.name}` is REQUIRES_HITL, but runs without asking", tools=[tool])
