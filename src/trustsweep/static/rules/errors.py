"""Errors that nobody finds out about."""

from collections.abc import Iterator
from dataclasses import replace

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.effects import command_words
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.idioms import matches, mentions
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, rule
from trustsweep.static.rules.flows import is_in_a_page
from trustsweep.static.rules.robustness import from_the_model
from trustsweep.static.syntax.nodes import Node, Place

IMPORTANT, MINOR = Severity.IMPORTANT, Severity.MINOR

_WORK = {"model", "http", "sql", "shell", "process", "write"}


def _clears_handler(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if not isinstance(place, Node) or not place.parent:
        return None
    if all(matches("robustness.clean_up", call.method) for call in program.calls_in(place.parent.kids[0])):
        return Clearance("guards only clean-up", is_check=False)
    if place.kind != "handler":
        return Clearance("is no longer empty", is_check=False) if place.kids else None
    if not matches("robustness.everything", place.text):
        return Clearance("now catches only the errors that it names")
    is_hidden = _is_silent(program, place, allows_fallback=False) or _falls_back(program, place, place.parent)
    return None if is_hidden else Clearance("now reports the error")


@rule("swallowed-error", "observability", IMPORTANT, predicts="task_completion", clears=_clears_handler)
def swallowed_error(program: Program) -> Iterator[Hit]:
    """Every error is discarded without a trace.

    Important around the main work of a tool, whose failure the model then takes for success. Minor where a tool
    says that it failed and drops the cause, and where a fallback takes the place of failed work. Clean-up is not
    reported, nor is a narrow handler unless it drops a model's reply. One finding lists those of a project that hide no
    request, command, query or model call.

    Risk: The agent can say that it did something that failed, and nobody finds out.

    Fix: Log the error. In a tool, let it propagate or return an error that the model can read.
    """
    tools = {tool.body: tool for tool in program.tools}
    handlers = {
        each: each.parent for each in program.nodes("handler") if each.parent and not is_in_a_page(program, each)
    }
    # The handler that hides the most comes first, and stands for the others of its file.
    for handler, attempt in sorted(handlers.items(), key=lambda pair: pair[1].start - pair[0].start):
        tool = next((tools[each] for each in handler.ancestors() if each in tools), None)
        if _is_silent(program, handler, allows_fallback=False) and (hit := _swallowed(program, handler, attempt, tool)):
            yield hit
        elif _loses_the_cause(program, handler, attempt):
            title, group = (
                "A failure is reported, but its cause is recorded nowhere",
                f"causes in {handler.file.project}",
            )
            yield Hit(handler, "handler", title, MINOR, tools=[tool] if tool else (), group=group)
        elif _falls_back(program, handler, attempt):
            title = "A failure is replaced by a fallback, and recorded nowhere"
            yield Hit(handler, "handler", title, MINOR, tools=[tool] if tool else (), group=handler.file.path)
    for call in program.calls_of("catch"):
        if call.receiver and len(call.kids) == 2 and not is_in_a_page(program, call):
            is_empty = call.kids[1].kind == "function" and not call.kids[1].kids
            if is_empty and not matches("robustness.clean_up", call.receiver.method):
                yield Hit(call.kids[1], "callback", severity=MINOR, group=call.file.path)


def _swallowed(program: Program, handler: Node, attempt: Node, tool: DeclaredTool | None) -> Hit | None:
    """The hit for a handler that says nothing, unless what it hides does not matter."""
    calls = [call for call in program.calls_in(attempt.kids[0]) if "log" not in call.tags]
    drops_a_reply = any("parse" in call.tags and from_the_model(program, call) for call in calls)
    is_broad = matches("robustness.everything", handler.text)
    if not (is_broad or (drops_a_reply and mentions("robustness.parse_errors", handler.text))):
        return None
    if all(matches("robustness.clean_up", call.method) or _is_a_probe(call) for call in calls):
        return None
    does_work = drops_a_reply or any(call.tags & _WORK for call in program.reach(attempt.kids[0], depth=1))
    if not _is_silent(program, handler, allows_fallback=not (tool or does_work)):
        return None
    hit = Hit(handler, "handler", "" if is_broad else "A reply that does not parse is dropped without a trace", MINOR)
    if tool and is_broad:
        hit = replace(hit, title=f"`{tool.name}` discards every error", tools=[tool])
        if _is_the_main_work(program, attempt, tool) and not _has_fallback(handler):
            return replace(hit, severity=None)
    if does_work:
        return replace(hit, habit=f"work in {handler.file.path}")
    return replace(hit, group=handler.file.path if tool else f"in {handler.file.project or '.'}")


def _is_a_probe(call: Node) -> bool:
    """Whether it runs a command only to learn if that is installed, so that a failure is the answer."""
    words = [each.text or "" for each in command_words(call.arguments[:2])]
    return bool(call.tags & {"shell", "process"}) and mentions("robustness.probe", " ".join(words)[:200])


def _is_the_main_work(program: Program, attempt: Node, tool: DeclaredTool) -> bool:
    """Whether it is at the top of the tool, and nothing outside it does any work."""
    if not tool.body or next(each for each in attempt.ancestors() if each.kind != "block") is not tool.body:
        return False
    others = [call for call in program.calls_in(tool.body) if not attempt.holds(call)]
    return all(each.tags.isdisjoint(_WORK) for call in others for each in program.reach(call, depth=2))


def _has_fallback(handler: Node) -> bool:
    results = [node.kids[0] for node in handler.walk() if node.kind == "return" and node.kids]
    return any(node.kind == "assign" for node in handler.walk()) or any(each.kind == "name" for each in results)


def _loses_the_cause(program: Program, handler: Node, attempt: Node) -> bool:
    """Whether a tool's failed request, command or write gets a fixed answer, and the error goes nowhere."""
    if not matches("robustness.everything", handler.text) or not _ignores_the_error(program, handler):
        return False
    does_work = any(call.tags & _WORK and not _is_a_probe(call) for call in program.calls_in(attempt.kids[0]))
    return does_work and any(node.kind == "return" for node in handler.walk()) and bool(program.tools_running(handler))


def _falls_back(program: Program, handler: Node, attempt: Node) -> bool:
    """Whether any failure of real work ends in a stand-in and no record. A bare `except` has no excuse."""
    last = handler.kids[-1] if handler.kids else handler
    while last.kind == "block" and last.kids:
        last = last.kids[-1]
    if last.kind not in ("return", "assign") or not matches("robustness.everything", handler.text):
        return False
    nodes = list(handler.walk())[1:]
    if any(
        (node.kind, node.text) == ("name", handler.name) or mentions("robustness.reports", node.text) for node in nodes
    ):
        return False
    if any(not last.holds(call) or "log" in call.tags for call in program.calls_in(handler)):
        return False
    is_bare = not handler.text and handler.file.kind != "script"
    says_so = any(mentions("robustness.says_so", node.text) for node in nodes)
    if (says_so and not is_bare) or any("log" in call.tags for call in program.reach(last, depth=1)):
        return False
    calls = [call for call in program.reach(attempt.kids[0], depth=6) if not _is_a_probe(call)]
    return any(call.tags & (_WORK | {"stored"}) or (is_bare and call.method in ("json", "loads")) for call in calls)


def _ignores_the_error(program: Program, handler: Node) -> bool:
    nodes = list(handler.walk())[1:]
    if any(node.kind == "raise" or (node.kind == "name" and node.text == handler.name) for node in nodes):
        return False
    return all(
        program.does_nothing(call) and "log" not in program.tags_reached(call) for call in program.calls_in(handler)
    )


def _is_silent(program: Program, handler: Node, *, allows_fallback: bool) -> bool:
    """Whether a handler neither reports the error nor passes it on. A fallback value may count as handling it."""
    if not _ignores_the_error(program, handler):
        return False
    nodes = list(handler.walk())[1:]
    gives = any(node.kind in ("return", "assign") and node.kids for node in nodes)
    return not gives or not (allows_fallback or any(mentions("robustness.says_so", node.text) for node in nodes))
