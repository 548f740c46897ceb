"""Proposes a rule for each of an agent's tools, with its reason."""

from dataclasses import dataclass
from typing import Any, get_args

from trustsweep.cycle.contract import ToolRule
from trustsweep.guard.actions import action_of
from trustsweep.model.inventory import Tool

_DOES = {
    "send": "sends something out",
    "pay": "moves money",
    "write": "changes something",
    "delete": "deletes something",
    "run": "runs something",
}
_REACHES = {"shell": "a shell", "code": "code that is run", "sql": "SQL", "files": "any file", "network": "any URL"}


@dataclass(frozen=True)
class ProposedRule:
    tool: str
    rule: ToolRule
    reason: str


def for_source_tool(tool: Tool) -> ProposedRule:
    """The rule for a tool in the source. What its code does outranks what its name says."""
    rule, reason = _by_code(tool) or _by_name(tool.name) or ("SAFE", "nothing in its name or code shows a change")
    return ProposedRule(tool.name, rule, f"{reason} ({tool.path}:{tool.line})")


def for_listed_tool(name: str, hints: dict[str, Any]) -> ProposedRule:
    """The rule for a tool that an MCP server lists. A name that says worse outranks the server's own hints."""
    by_name = _by_name(name)
    if hints.get("destructiveHint") and not hints.get("readOnlyHint"):
        return ProposedRule(name, "REQUIRES_HITL", "the server marks it as destructive")
    if by_name and by_name[0] != "SAFE":
        return ProposedRule(name, *by_name)
    if "readOnlyHint" in hints:
        is_reading = hints["readOnlyHint"]
        reason = f"the server marks it as {'' if is_reading else 'not '}read-only"
        return ProposedRule(name, "SAFE" if is_reading else "REQUIRES_HITL", reason)
    return ProposedRule(name, *(by_name or ("REQUIRES_HITL", "neither its name nor the server says what it does")))


def stricter(*rules: ProposedRule) -> ProposedRule:
    return max(rules, key=lambda each: get_args(ToolRule).index(each.rule))


def _by_code(tool: Tool) -> tuple[ToolRule, str] | None:
    if tool.needs_approval:
        return "REQUIRES_HITL", "its code already asks a person"
    for capability, words in _REACHES.items():
        if tool.raw and capability in tool.capabilities:
            return "BLOCKED" if capability in ("shell", "code") else "REQUIRES_HITL", f"its arguments reach {words}"
    for capability, words in (("money", _DOES["pay"]), ("messages", "sends messages")):
        if capability in tool.capabilities:
            return "REQUIRES_HITL", f"it {words}"
    return None


def _by_name(name: str) -> tuple[ToolRule, str] | None:
    if (action := action_of(name)) in _DOES:
        return "REQUIRES_HITL", f"its name says that it {_DOES[action]}"
    return ("SAFE", "its name says that it only reads") if action else None
