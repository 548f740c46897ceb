"""Credentials that are written down, or sent where they can be read."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.defaults import fallback_of
from trustsweep.static.discovery.endpoints import mcp_handlers
from trustsweep.static.discovery.sinks import Sink
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import (
    is_secret_name,
    is_secret_variable,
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
from trustsweep.text.masking import PATTERNS, Secrets

CELL = "owasp:sensitive-data"
_MAX_HOPS = 2
_IN_A_URL = "password in a URL"
_SECRET_KINDS = ("secret", "environment")

_BY_SHAPE = Secrets()


def _shaped_like_a_key(text: str) -> tuple[str, str] | None:
    """The kind of credential that the text holds, and that credential."""
    # Masking rules out most text far sooner than trying each pattern does.
    if len(text) < 16 or _BY_SHAPE.mask(text) == text:
        return None
    found = ((kind, match[0]) for kind, shape in PATTERNS.items() if (match := shape.search(text)))
    return next(((kind, secret) for kind, secret in found if not _is_a_stand_in(kind, secret)), None)


def _is_a_stand_in(kind: str, secret: str) -> bool:
    if mentions("secrets.placeholder", secret):
        return True
    if kind == _IN_A_URL:
        return matches("secrets.stock_password", secret) or len(secret) < 8 or "[" in secret
    return len(secret) < 100 if kind == "private key" else kind == "model API key" and not re.search(r"\d", secret)


def _could_be_a_secret(text: str | None) -> bool:
    """Not a placeholder, a sentence, an address, a path, or the name of a variable or a field."""
    if not text or not 6 <= len(text) <= 500 or not text.isascii() or mentions("secrets.placeholder", text):
        return False
    is_a_name = pattern("secrets.identifier").fullmatch(text)
    is_a_label = is_secret_name(text) and len(text) < 20 and not re.search(r"\d", text)
    return not (is_a_name or is_a_label or pattern("secrets.sentence_or_path").search(text))


def _default_of(value: Node) -> Node:
    """The last resort of `x or "default"`, `Field(default="...")` or `SecretStr("...")`, or else the value itself."""
    if (value.kind, value.method) in (("op", "or"), ("call", "SecretStr")) and value.kids:
        return _default_of(value.kids[-1])
    if len(value.targets) == 1 and len(body := value.targets[0].node.kids) == 1 and body[0].kind == "return":
        return next((_default_of(each) for each in body[0].kids if not each.targets and each.kind == "call"), value)
    fallback = fallback_of(value) if value.kind == "call" and "environment" not in value.tags else None
    return _default_of(fallback) if fallback else value


def _named_literals(program: Program) -> Iterator[tuple[str, Node]]:
    """Each expression that is given to, or compared with, the name of a credential, and that name."""
    for node in program.nodes("assign", "pair", "param"):
        if node.kids and (is_secret_name(node.text) or node.text in ("TOKEN", "token")):
            literal = _default_of(node.kids[-1])
            if node.text != "token" or (len(literal.text) >= 20 and not literal.text.startswith("0x")):
                yield node.text, literal
    for call in program.calls("environment"):
        if len(call.arguments) > 1 and is_secret_variable(name := call.argument().constant or ""):
            yield name, call.arguments[1]
    for node in program.nodes("op"):
        if node.text in ("==", "!=") and (is_secret_name(name := node.kids[0].text) or name == "token"):
            yield name, node.kids[-1]
        if node.text == "or" and (variable := _variable_read_by(node.kids[0])) and is_secret_variable(variable):
            yield variable, node.kids[-1]


def _variable_read_by(node: Node) -> str | None:
    if node.kind == "attr":
        return node.text if node.kids[0].value.name == "process.env" else None
    return node.argument().constant if "environment" in node.tags else None


@rule("hardcoded-secret", CELL, Severity.IMPORTANT, owasp="LLM02:2025")
def hardcoded_secret(program: Program) -> Iterator[Hit]:
    """A credential is written in the source.

    Finds keys by their shape, and literals that are given to, or compared with, a name such as `api_key`.
    A placeholder is reported only as the default of a password or a signing key. Minor for a database's default, and
    in a CI workflow or a Compose file, unless it is shaped like a provider's key.

    Risk: Everyone who can read the repository, now or later, can use the credential.

    Fix: Revoke it, since the history keeps it. Read the new one from the environment or a secret store.
    """
    literals = [(name, node) for name, node in _named_literals(program) if node.kind == "str"]
    named = {node: name for name, node in reversed(literals) if _could_be_a_secret(node.text)}
    stock = {node: name for name, node in literals if node not in named and _is_a_stock_default(name, node)}
    for node, name in stock.items():
        severity = None if matches("secrets.own", snake(name)) else Severity.MINOR
        yield Hit(
            node, name, _falls_back(name), severity, stock_secret=node.text, habit=f"defaults in {node.file.path}"
        )
    for node in program.nodes("str"):
        if found := _shaped_like_a_key(node.text):
            kind, secret = found
            holder = node.parent.text if node.parent and node.parent.kind in ("assign", "pair") else ""
            yield Hit(node, named.get(node) or holder or kind, _written(f"A credential ({kind})"), secret=secret)
        elif node in named:
            yield Hit(node, named[node], _written(f"`{named[node]}`"), secret=node.text)
    for file in program.files("config", "prompt"):
        lines = (Lines.at(file, number) for number, line in enumerate(file.lines, 1) if 8 < len(line) <= 2000)
        yield from filter(None, map(_secret_on_line, lines))


def _is_a_stock_default(name: str, literal: Node) -> bool:
    """Whether a word such as `changeme` works as a password or a key, until somebody sets another."""
    holder = literal.parent
    if not holder or holder.text in ("==", "!=") or (holder.kind == "pair" and holder.text == name):
        return False
    is_a_value = len(literal.text) > 2 and not re.search(r"\s|^[A-Z]+(_[A-Z]+)+$|^\W", literal.text)
    is_in_use = matches("secrets.own", snake(name)) or matches("secrets.of_a_store", snake(name))
    return is_a_value and is_in_use and snake(literal.text) != snake(name)


def _falls_back(name: str) -> str:
    return f"`{name}` falls back to a value that is written in the source"


def _written(what: str) -> str:
    return f"{what} is written in the source"


def _secret_on_line(place: Lines) -> Hit | None:
    file, line = place.file, place.file.lines[place.line - 1]
    setting, shaped = _secret_setting(line), _shaped_like_a_key(line)
    fallback = _secret_fallback(line) if "${" in line else None
    if not (setting or shaped or fallback):
        return None
    is_template = file.kind != "config" or mentions("secrets.template_file", file.path)
    is_in_use = not is_template and not line.lstrip().startswith("#")
    severity = Severity.MINOR if mentions("secrets.development_file", file.path) else None
    if shaped and (is_in_use or shaped[0] != _IN_A_URL):
        kind, secret = shaped
        name, title = setting[0] if setting else kind, _written(f"A credential ({kind})")
        return Hit(place, name, title, severity if kind == _IN_A_URL else None, secret=secret)
    if setting and is_in_use:
        return Hit(place, setting[0], _written(f"`{setting[0]}`"), severity, secret=setting[1])
    if fallback and is_in_use:
        name, text = fallback
        return Hit(place, name, _falls_back(name), severity, stock_secret=text, habit=f"defaults in {file.path}")
    return None


def _secret_fallback(line: str) -> tuple[str, str] | None:
    """The name and value of a shell's `${PASSWORD:-literal}`."""
    for name, text in pattern("secrets.shell_fallback").findall(line[:400]):
        if matches("secrets.own", snake(name)) or (is_secret_variable(name) and _could_be_a_secret(text)):
            return name, text
    return None


def _secret_setting(line: str) -> tuple[str, str] | None:
    """The first name and value on the line that look like a credential's."""
    if not pattern("secrets.setting_hint").search(line.lower()):
        return None
    settings = ((each[1] or each[3], each[2] or each[4]) for each in pattern("secrets.setting").finditer(line[:400]))
    return next(
        ((name, text) for name, text in settings if is_secret_variable(name) and _could_be_a_secret(text)), None
    )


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
    with some of its values masked.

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
                yield Hit(
                    place, _name(exposed), f"`{_name(exposed)}` is logged", severity, exposed, habit=place.file.path
                )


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
