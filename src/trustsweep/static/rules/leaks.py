"""Credentials and conversations that are sent where they can be read."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.endpoints import mcp_handlers
from trustsweep.static.discovery.sinks import Sink
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import (
    is_secret_name,
    matches,
    mentions,
    pattern,
    says,
    snake,
    tags_of,
)
from trustsweep.static.program import Program
from trustsweep.static.reading.files import Lines
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.rules.flows import FROM_OUTSIDE, is_in_a_page
from trustsweep.static.syntax.nodes import HOLE, Node, Place, Value, join

CELL = "owasp:sensitive-data"
_MAX_HOPS = 2
_SECRET_KINDS = ("secret", "environment")


def _secrets_in(program: Program, value: Value, max_hops: int = sys.maxsize) -> list[Trail]:
    return [trail for trail in program.trace(value, "secret", max_hops) if trail.kind in _SECRET_KINDS]


def _name(trail: Trail) -> str:
    origin = trail.origin
    if trail.kind == "environment":
        return "the environment"
    return origin.text or next((kid.value.constant for kid in origin.kids[1:] if kid.value.constant), "") or "a secret"


def _may_be_harmless(trail: Trail) -> bool:
    """Whether it is a database's address, or the environment with some of its values masked."""
    if trail.kind != "environment":
        return says("secrets.database_address", _name(trail))
    branches = [node for node in trail.origin.scope.node.walk() if node.kind == "branch"]
    return any(node.kind == "str" and matches("flow.mask", node.text[:40]) for each in branches for node in each.walk())


def _exposed(trails: Sequence[Trail]) -> Trail | None:
    """The first that shows a secret. One field of a set of credentials is only as secret as its name says."""
    for trail in trails:
        parts = [step for step in trail.path if step.isidentifier()]
        if not parts or mentions("secrets.secret_part", parts[-1]):
            return trail
    return None


def _clears_leak(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if not isinstance(place, Node):
        return if_changed(program, place, has_changed)
    values = [node.value for node in place.walk()]
    trails = (trail for value in values for trail in program.trace(value, "secret"))
    is_untraced = any(trail.kind == "caller" and is_secret_name(trail.name) for trail in trails)
    if is_untraced or any(_exposed(_secrets_in(program, kid.value)) for kid in place.kids):
        return None
    if any(trail.kind in _SECRET_KINDS for value in values for trail in program.trace(value, "any harm")):
        return Clearance("now shows the secret only masked, or in part")
    return if_changed(program, place, has_changed)


@rule("secret-in-prompt", CELL, Severity.IMPORTANT, owasp="LLM07:2025", clears=_clears_leak)
def secret_in_prompt(program: Program) -> Iterator[Hit]:
    """A secret is shown to the model.

    Covers system prompts, tool descriptions and the messages of a model call.

    Risk: Any user can talk the model into repeating the secret, whatever the prompt tells it.

    Fix: Take it out of the text. Let the tool that needs it read it from the environment.
    """
    shown = [(prompt.use, prompt.value) for prompt in program.prompts]
    shown += [(tool.described_at, tool.description) for tool in program.tools]
    for call in (each for each in program.calls("model") if "http" not in each.tags):
        texts = [call.setting("messages", "prompt", "input", "contents"), *(each.value for each in call.arguments[:1])]
        shown.append((call, join(each for each in texts if not each.fields)))
    seen = set()
    for place, value in shown:
        trail = _exposed(_secrets_in(program, value))
        if trail and trail.origin not in seen:
            seen.add(trail.origin)
            written = value.node if value.node and value.node.kind == "concat" else place
            yield Hit(written, _name(trail), f"`{_name(trail)}` is shown to the model", trail=trail)
    for place, text in {prompt.written: prompt.text for prompt in program.prompts}.items():
        told = pattern("secrets.told_secret").search(text)
        if told and HOLE not in told[1] and not mentions("secrets.placeholder", told[1]):
            secret = told[1].rstrip(".,;")
            lines = range(place.line, len(place.file.lines) + 1)
            line = next((number for number in lines if secret in place.file.lines[number - 1]), place.line)
            yield Hit(Lines.at(place.file, line), "literal", "A system prompt spells out a secret", secret=secret)


@rule("secret-in-log", CELL, Severity.IMPORTANT, owasp="LLM02:2025", clears=_clears_leak)
def secret_in_log(program: Program) -> Iterator[Hit]:
    """A secret is logged or printed.

    Minor for a database's address, which may hold no password, for a request's headers, and for the environment
    with some of its values masked. One finding lists those of a function.

    Risk: Everyone who can read the logs can use the credential.

    Fix: Log that it is set, or its last four characters, and never its value.
    """
    for call in program.calls("log"):
        if any(matches("secrets.request_headers", each.written) for each in _shown_by(call) if each.kind == "attr"):
            title = "A request's headers are logged, with any credential in them"
            yield Hit(call, "headers", title, Severity.MINOR, group=f"headers in {call.file.path}")
        by_place = defaultdict(list)
        for trail in _secrets_in(program, join(kid.value for kid in call.kids[1:])):
            # The fault is in the call of the source's own logger, and not in that logger.
            before = tuple(takewhile(lambda hop: not _is_a_logger(hop), trail.hops))
            by_place[(*trail.hops, call)[len(before)]].append(trail._replace(hops=before))
        for place, trails in by_place.items():
            if exposed := _exposed(trails):
                severity = Severity.MINOR if _may_be_harmless(exposed) else None
                name, path = _name(exposed), place.file.path
                group = f"{place.scope.symbol} in {path}"
                yield Hit(place, name, f"`{name}` is logged", severity, exposed, group=group, habit=path)


@rule("conversation-in-log", CELL, Severity.MINOR, owasp="LLM02:2025", confidence="medium")
def conversation_in_log(program: Program) -> Iterator[Hit]:
    """What users write is logged.

    Covers a whole conversation, and a user's message, that a server gives to a logger above the debug level. One
    finding lists those of a project.

    Risk: Everyone who can read the logs can read what users told the agent, for as long as the logs are kept.

    Fix: Log an id and a length. Keep the text for the debug level, or mask personal data in it.
    """
    served = {route.function.file.project for route in program.endpoints} & program.agent_projects
    calls = [call for call in program.calls("log") if call.file.project in served and not is_in_a_page(program, call)]
    shown = [
        (call, snake((node.method or node.text)[:60]))
        for call in calls
        if not matches("conversations.quiet_level", call.method)
        for node in _shown_by(call)
    ]
    for key, what in (("whole", "A whole conversation"), ("said", "A user's message")):
        for call, name in shown:
            if matches(f"conversations.{key}", name):
                yield Hit(call, "conversation", f"{what} is logged", group=f"logs of {call.file.project or '.'}")


def _shown_by(log: Node) -> Iterator[Node]:
    """Each variable, attribute or call whose text it writes. A count of messages is not their text."""
    pending = list(log.kids[1:])
    for node in pending:
        if node.kind in ("concat", "dict", "pair"):
            pending += node.kids
        elif node.kind == "index":
            pending.append(node.kids[0])
        elif node.kind == "call" and (node.tags & {"readable", "same"} or node.method in ("slice", "substring")):
            pending += [*node.arguments[:1], *filter(None, [node.receiver])]
        elif node.kind in ("name", "attr", "call") and not node.value.is_fixed:
            yield node


@rule("secret-in-tool-output", CELL, Severity.CRITICAL, owasp="LLM02:2025 ASI03", clears=_clears_leak)
def secret_in_tool_output(program: Program) -> Iterator[Hit]:
    """A tool returns a secret.

    Critical where it returns the whole environment, or any variable that the model names. Minor where it hands the
    whole environment to a command or code that the model chose.

    Risk: Any user who gets the tool called can read the agent's credentials.

    Fix: Return only listed settings that are not secret, and use credentials inside the tool without returning them.
    """
    for tool in program.tools:
        if not (tool.body and tool.function):
            continue
        for call in filter(_prints_the_environment, program.reach(tool.body, depth=1)):
            yield Hit(call, tool.name, f"`{tool.name}` returns `the environment`", tools=[tool])
        returns = [node for node in tool.function.returns if node.kids and tool.body.holds(node)]
        yield from islice(filter(None, (_returned(program, tool, node) for node in returns)), 1)
    yield from filter(None, (_given_the_environment(program, sink) for sink in program.sinks if sink.trails))


def _given_the_environment(program: Program, sink: Sink) -> Hit | None:
    """A hit where the model chooses the program itself, and not only a fixed one's arguments."""
    is_open = sink.harm in ("shell", "code", "argument") and (sink.value.text or HOLE).startswith(HOLE)
    option = sink.node.option("env") if is_open else None
    trails = [each for each in _secrets_in(program, option.value) if each.kind == "environment"] if option else []
    if not (option and trails and (tools := program.tools_feeding(sink.trails, sink.node))):
        return None
    title, group = "A command that the model chose is given the whole environment", f"in {option.file.project or '.'}"
    return Hit(option, "env", title, Severity.MINOR, trails[0], tools, group=group)


def _prints_the_environment(call: Node) -> bool:
    if call.tags.isdisjoint({"shell", "process"}):
        return False
    words = call.argument().items or [call.argument()]
    return [word.constant for word in words] in (["env"], ["printenv"])


def _returned(program: Program, tool: DeclaredTool, result: Node) -> Hit | None:
    trails = program.trace(result.kids[0].value, "secret")
    for trail in trails:
        if trail.kind == "variable" and _is_chosen(program, trail.origin):
            return Hit(trail.origin, tool.name, f"`{tool.name}` returns any environment variable", tools=[tool])
    # What the caller has just sent is no news to it.
    if shown := _exposed([each for each in trails if each.kind in _SECRET_KINDS and not _is_echo(program, each)]):
        severity = Severity.CRITICAL if shown.kind == "environment" else Severity.IMPORTANT
        return Hit(result, tool.name, f"`{tool.name}` returns `{_name(shown)}`", severity, shown, [tool])
    return None


def _is_chosen(program: Program, lookup: Node) -> bool:
    return any(trail.kind in FROM_OUTSIDE for kid in lookup.kids[1:2] for trail in program.trace(kid.value, "path"))


def _is_echo(program: Program, trail: Trail) -> bool:
    owner = trail.origin.kids[0].value if trail.origin.kind == "attr" else Value()
    return any(label.origin in program.inputs for label in owner.labels)


@rule("secret-in-response", CELL, Severity.IMPORTANT, owasp="LLM02:2025", clears=_clears_leak)
def secret_in_response(program: Program) -> Iterator[Hit]:
    """A secret is put in an error's message, or in what a route or an MCP resource answers.

    Also reports a provider's key that a bundler builds into the page, such as `VITE_OPENAI_API_KEY`.

    Risk: Errors are passed on to the model, the user and the logs, and each of them can then use the credential.

    Fix: Name the setting that is wrong, and never its value.
    """
    for node in program.nodes("attr"):
        is_public = node.kids[0].text == "env" and matches("secrets.in_the_page", node.text)
        if is_public and (is_in_a_page(program, node) or not node.text.startswith("NEXT")):
            yield Hit(node, node.text, f"`{node.text}` is built into the page", one_per_file=True, group=node.text)
    errors = [call for call in program.nodes("call") if call.method.endswith(("Error", "Exception"))]
    shown = [(call, kid.value) for call in errors for kid in call.kids[1:] if kid.value.text]
    handlers = [*(route.function for route in program.endpoints), *mcp_handlers(program)]
    shown += [(node, node.kids[0].value) for function in handlers for node in function.returns if node.kids]
    for place, value in shown:
        trails = _secrets_in(program, value, _MAX_HOPS)
        # A route may hand out a token that it has just made. One from the environment is the server's own.
        if trail := _exposed([each for each in trails if place.kind == "call" or _is_from_the_environment(each)]):
            where = "an error's message" if place.kind == "call" else "a route's answer"
            severity = Severity.MINOR if _may_be_harmless(trail) else None
            yield Hit(place, _name(trail), f"`{_name(trail)}` is put in {where}", severity, trail)


def _is_from_the_environment(trail: Trail) -> bool:
    return trail.kind == "environment" or says("secrets.environment", trail.origin.written)


def _is_a_logger(hop: Node) -> bool:
    methods = [f"{each.owner.name}.{each.name}" for each in hop.targets if each.owner]
    return any("log" in tags_of(name) for name in (hop.written.removesuffix("()"), *methods))
