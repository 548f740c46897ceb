"""What each tool can do."""

from collections.abc import Iterable, Iterator

from trustsweep.model.inventory import Capability
from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.sinks import writes
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.idioms import matches, mentions, snake
from trustsweep.static.syntax.nodes import HOLE, Node, Value

OPERATES, REMOVES = "clicks and types as the user", "removes a record"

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
    deleting = [call for call in calls if _deletes(call) and _is_chosen_by(tool.body, call)]
    deletes = deleting and not any(map(_creates_a_file, calls))  # it may clear up after itself
    deletes = deletes or any(mentions("effects.destructive_command", each) for each in _commands(code, tool.body))
    if (
        is_named_so
        or deletes
        or "destroys" in tags
        or any(mentions("effects.destructive_query", each) for each in queries)
    ):
        return "does what cannot be undone"
    sends = (
        "messages" in tags or matches("effects.sends", name) or ("http" in tags and matches("effects.may_send", name))
    )
    if sends:
        return "sends a message"
    if "deletes_record" in tags and matches("effects.removes", name):
        return REMOVES
    return OPERATES if _operates(calls) else None


def command_words(arguments: Iterable[Node]) -> list[Value]:
    """The words of a command, whether they are given one by one or in lists."""
    return [each for kid in arguments for each in kid.value.items or [kid.value]]


def _commands(code: Code, body: Node) -> Iterator[str]:
    """The commands that it spells out, itself or in the function that it calls, if it starts any program."""
    if all(call.tags.isdisjoint({"shell", "process"}) for call in code.reach(body, depth=3)):
        return
    is_shared = [each for each in code.functions_reached(body, 1) if len(code.flow.callers.get(each, ())) > 2]
    for call in code.reach(body, depth=1):
        if call.scope not in is_shared and "log" not in call.tags:
            words = [each.text or HOLE for each in command_words(call.arguments[:2])]
            yield " ".join(words)[:200]


def _operates(calls: list[Node]) -> bool:
    """Whether it is told where to click or what to type."""
    return any("operates" in call.tags and any(kid.value.labels for kid in call.kids) for call in calls)


def _is_chosen_by(body: Node, call: Node) -> bool:
    """A helper that has a branch for each verb deletes only for a tool that names that verb."""
    tests = [each.kids[0] for each in call.ancestors() if each.kind == "branch" and not body.holds(each)]
    is_a_case = any(test.text == "==" and test.kids[-1].text.lower() == "delete" for test in tests)
    return not is_a_case or "delete" in body.words().lower()


def _deletes(call: Node) -> bool:
    """Whether it deletes a resource on a server, or a file that its function is told of."""
    if "http" in call.tags:
        return call.method == "delete" or call.setting("method").constant == "DELETE"
    return "delete" in call.tags and any(label.kind == "parameter" for label in call.argument().labels)


def _creates_a_file(call: Node) -> bool:
    return "delete" not in call.tags and (writes(call) or "process" in call.tags)
