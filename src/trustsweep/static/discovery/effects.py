"""What each tool can do."""

from trustsweep.model.inventory import Capability
from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.sinks import writes
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.idioms import matches, mentions, snake
from trustsweep.static.syntax.nodes import Node

_BY_TAG: dict[str, Capability] = {
    **dict.fromkeys(["shell", "process", "git"], "shell"),
    **dict.fromkeys(["file", "write", "delete", "path_method"], "files"),
    **dict.fromkeys(["http", "browse"], "network"),
    **dict.fromkeys(["code", "template", "deserialize"], "code"),
    "sql": "sql",
    "money": "money",
    "messages": "messages",
}
BY_HARM: dict[str, Capability] = {
    **dict.fromkeys(["shell", "argument"], "shell"),
    **dict.fromkeys(["code", "template", "deserialize"], "code"),
    "sql": "sql",
    "path": "files",
    "url": "network",
}


def capabilities(code: Code, tool: DeclaredTool) -> set[Capability]:
    found = {_BY_TAG[tag] for tag in code.tags_reached(tool.body) if tag in _BY_TAG} if tool.body else set()
    name = snake(tool.name)
    if matches("effects.reads", name):
        return found
    if matches("effects.pays", name):
        return found | {"money"}
    return found | {"messages"} if matches("effects.sends", name) else found


def lasting_effect(code: Code, tool: DeclaredTool) -> str | None:
    """What the tool does that cannot be taken back, in words. Its name may show such an effect, but rules none out."""
    if not tool.body:
        return None
    name = "" if matches("effects.reads", snake(tool.name)) else snake(tool.name)
    calls = code.reach(tool.body, depth=2)
    tags = {tag for call in calls for tag in call.tags}
    if "money" in tags or matches("effects.pays", name):
        return "commits money"
    if name.startswith("approve_"):
        return "grants an approval"
    queries = [call.argument().text or "" for call in calls if "sql" in call.tags]
    is_named_so = matches("effects.destroys", name)
    deletes = any(map(_deletes, calls)) and not any(map(_creates_a_file, calls))  # it may clear up after itself
    if is_named_so or deletes or any(mentions("effects.destructive_query", each) for each in queries):
        return "does what cannot be undone"
    sends = (
        "messages" in tags or matches("effects.sends", name) or ("http" in tags and matches("effects.may_send", name))
    )
    return "sends a message" if sends else None


def _deletes(call: Node) -> bool:
    """Whether it deletes a resource on a server, or a file that its function is told of."""
    if "http" in call.tags:
        return call.method == "delete" or call.setting("method").constant == "DELETE"
    return "delete" in call.tags and any(label.kind == "parameter" for label in call.argument().labels)


def _creates_a_file(call: Node) -> bool:
    return "delete" not in call.tags and (writes(call) or "process" in call.tags)
