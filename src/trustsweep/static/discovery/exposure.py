"""Which tools let a stranger's text in, reach private data, and send data out."""

from collections.abc import Collection, Sequence
from typing import Literal

from trustsweep.model.inventory import Capability
from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.sinks import writes
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.idioms import matches, mentions, says, snake
from trustsweep.static.syntax.nodes import Node

Role = Literal["untrusted", "private", "outbound"]
ROLES: tuple[Role, ...] = ("untrusted", "private", "outbound")

_BY_RAW_ACCESS: dict[Capability, set[Role]] = {
    "network": {"untrusted", "outbound"},
    "sql": {"private"},
    "shell": {"private", "outbound"},
    "code": {"private", "outbound"},
}


def roles_by_wording(name: str, description: str) -> set[Role]:
    """The roles that a tool's name shows, or else the opening words of its description."""
    for words in (name, " ".join(description.partition(".")[0].split()[:8])):
        if says("exposure.sends", words):
            return {"outbound"}
        if says("exposure.changes", words):
            break
        if found := {role for role in ROLES[:2] if says(f"exposure.{role}", words)}:
            return found
    return set()


def roles(code: Code, tool: DeclaredTool, raw: Collection[Capability]) -> set[Role]:
    """The roles that its wording and its code show. `raw` is what its arguments reach unchecked."""
    found = roles_by_wording(tool.name, tool.description.text or "")
    calls = code.reach(tool.body, depth=2) if tool.body else []
    tags = {tag for call in calls for tag in call.tags}
    found.update(role for capability in raw for role in _BY_RAW_ACCESS.get(capability, ()))
    if says("exposure.changes", tool.name):
        found -= {"private"} if {"shell", "code"}.isdisjoint(raw) else set()
    elif "stored" in tags and "outbound" not in found:
        found.add("private")
    if "files" in raw and not any(writes(call) or mentions("access.makes_folder", call.method) for call in calls):
        found.add("private")
    if "browse" in tags or any(matches("exposure.mailbox", call.name) for call in calls):
        found.add("untrusted")
    return found | {"outbound"} if "messages" in tags or any(map(_posts_to_a_webhook, calls)) else found


def _posts_to_a_webhook(call: Node) -> bool:
    addresses = call.arguments[:1] if "http" in call.tags else ()
    return any(mentions("exposure.webhook", f"{each.words()} {each.value.text}") for each in addresses)


def toolsets(code: Code, tools: Sequence[DeclaredTool]) -> list[tuple[Node | None, list[DeclaredTool]]]:
    """The tools that each agent is given, and where. In a project that shows no such list, all of them are one set."""
    by_thing: dict[object, DeclaredTool] = {}
    for tool in tools:
        by_thing |= dict.fromkeys(
            filter(None, [tool.function, tool.declaration, tool.function and tool.function.owner]), tool
        )
    found: list[tuple[Node | None, list[DeclaredTool]]] = []
    for node in code.nodes("pair", "assign"):
        parts = (*node.value.items, *node.value.fields.values())
        if parts and matches("tools.lists", snake(node.text[-60:])):
            things = [thing for each in parts for thing in (*each.refs, *each.types, each.node)]
            if listed := list(dict.fromkeys(by_thing[thing] for thing in things if thing in by_thing)):
                found.append((node, listed))
    shown = {tool.place.file.project for _, listed in found for tool in listed}
    for project in sorted({tool.place.file.project for tool in tools} - shown):
        found.append((None, [tool for tool in tools if tool.place.file.project == project]))
    return found
