"""Credentials that are written down, or sent where they can be read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.endpoints import mcp_handlers
from trustsweep.static.files import Lines
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import is_secret_name, is_secret_variable, matches, mentions, pattern, says, tags_of
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.rules.flows import FROM_OUTSIDE
from trustsweep.static.syntax.nodes import HOLE, Node, Place, Value, join
from trustsweep.text.masking import PATTERNS, Secrets

CELL = "owasp:sensitive-data"
_MAX_HOPS = 2

_BY_SHAPE = Secrets()


def _shaped_like_a_key(text: str) -> tuple[str, str] | None:
    # Masking rules out most text far sooner than trying each pattern does.
    for kind, shape in PATTERNS.items() if len(text) >= 16 and _BY_SHAPE.mask(text) != text else ():
        match = shape.search(text)
        if not match or mentions("secrets.placeholder", match[0]) or (kind == "private key" and len(match[0]) < 100):
            continue
        if kind == "password in a URL" and (
            matches("secrets.stock_password", match[0]) or len(match[0]) < 8 or "[" in match[0]
        ):
            continue
        if kind != "model API key" or re.search(r"\d", match[0]):
            return kind, match[0]
    return None


def _could_be_a_secret(text: str | None) -> bool:
    """Not a placeholder, a sentence, an address, a path, or the name of a variable or a field."""
    if not text or not 6 <= len(text) <= 500 or not text.isascii() or mentions("secrets.placeholder", text):
        return False
    is_a_name = pattern("secrets.identifier").fullmatch(text)
    is_a_label = is_secret_name(text) and len(text) < 20 and not re.search(r"\d", text)
    return not (is_a_name or is_a_label or pattern("secrets.sentence_or_path").search(text))


def _named_literals(program: Program) -> Iterator[tuple[str, Node]]:
    for node in program.nodes("assign", "pair", "param"):
        if node.kids and (is_secret_name(node.text) or node.text in ("TOKEN", "token")):
            value = node.kids[-1]
            is_default = value.kind == "op" and value.text == "or"
            value = (
                value.kids[-1]
                if is_default or (value.kind == "call" and value.method in ("Field", "SecretStr"))
                else value
            )
            literal = value.kids[0] if value.kind == "pair" and value.text == "default" else value
            if node.text != "token" or (len(literal.text) >= 20 and not literal.text.startswith("0x")):
                yield node.text, literal
    for call in program.calls("environment"):
        if len(call.arguments) > 1 and is_secret_variable(name := call.argument().constant or ""):
            yield name, call.arguments[1]
    for node in program.nodes("op"):
        if node.text in ("==", "!=") and (is_secret_name(name := node.kids[0].text) or name == "token"):
            yield name, node.kids[-1]


@rule("hardcoded-secret", CELL, Severity.IMPORTANT, owasp="LLM02:2025")
def hardcoded_secret(program: Program) -> Iterator[Hit]:
    """A credential is written in the source.

    Finds keys by their shape, and literals that are given to, or compared with, a name such as `api_key`.
    Placeholders are not reported. Minor in a CI workflow or a Compose file, unless it is shaped like a provider's key.

    Risk: Everyone who can read the repository, now or later, can use the credential.

    Fix: Revoke it, since the history keeps it. Read the new one from the environment or a secret store.
    """
    named = {
        node: name for name, node in _named_literals(program) if node.kind == "str" and _could_be_a_secret(node.text)
    }
    for node in program.nodes("str"):
        if found := _shaped_like_a_key(node.text):
            name = named.get(node) or (
                node.parent.text if node.parent and node.parent.kind in ("assign", "pair") else ""
            )
            yield Hit(node, name or found[0], f"A credential ({found[0]}) is written in the source", secret=found[1])
        elif node in named:
            yield Hit(node, named[node], f"`{named[node]}` is written in the source", secret=node.text)
    for file in program.files("config", "prompt"):
        reads_names = file.kind == "config" and not mentions("secrets.template_file", file.path)
        severity = Severity.MINOR if mentions("secrets.development_file", file.path) else None
        for number, line in enumerate(file.lines, 1):
            if len(line) > 2000:
                continue
            named_part = line[:400] if pattern("secrets.setting_hint").search(line.lower()) else ""
            settings = [
                (each[1] or each[3], each[2] or each[4]) for each in pattern("secrets.setting").finditer(named_part)
            ]
            settings = [
                (name, text) for name, text in settings if is_secret_variable(name) and _could_be_a_secret(text)
            ]
            place, found = Lines.at(file, number), _shaped_like_a_key(line)
            is_in_use = reads_names and not line.lstrip().startswith("#")
            if found and (is_in_use or found[0] != "password in a URL"):
                title = f"A credential ({found[0]}) is written in the source"
                mild = severity if found[0] == "password in a URL" else None
                yield Hit(place, settings[0][0] if settings else found[0], title, mild, secret=found[1])
            elif settings and is_in_use:
                name, text = settings[0]
                yield Hit(place, name, f"`{name}` is written in the source", severity, secret=text)


def _secrets_in(program: Program, value: Value) -> list[Trail]:
    return [trail for trail in program.trace(value, "secret") if trail.kind in ("secret", "environment")]


def _name(trail: Trail) -> str:
    origin = trail.origin
    if trail.kind == "environment":
        return "the environment"
    return origin.text or next((kid.value.constant for kid in origin.kids[1:] if kid.value.constant), "") or "a secret"


def _exposed(trails: Sequence[Trail]) -> Trail | None:
    """One part of the environment, or of a set of credentials, is only as secret as its name says."""
    for trail in trails:
        parts = [step for step in trail.path if step.isidentifier()]
        if not parts or mentions("secrets.secret_part", parts[-1]):
            return trail
    return None


def _clears_leak(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    values = [node.value for node in place.walk()] if isinstance(place, Node) else []
    if any(
        each.kind == "caller" and is_secret_name(each.name)
        for value in values
        for each in program.trace(value, "secret")
    ):
        return None
    if isinstance(place, Node) and any(_exposed(_secrets_in(program, kid.value)) for kid in place.kids):
        return None
    if any(each.kind in ("secret", "environment") for value in values for each in program.trace(value, "any harm")):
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
    for call in program.calls("model"):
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

    Minor for a database's address, which may hold no password.

    Risk: Everyone who can read the logs can use the credential.

    Fix: Log that it is set, or its last four characters, and never its value.
    """
    for call in program.calls("log"):
        by_place = defaultdict(list)
        for trail in _secrets_in(program, join(kid.value for kid in call.kids[1:])):
            # The fault is in the call of the source's own logger, and not in that logger.
            at = next((at for at, hop in enumerate(trail.hops) if _is_a_logger(hop)), -1)
            by_place[call if at < 0 else trail.hops[at]].append(
                trail if at < 0 else trail._replace(hops=trail.hops[:at])
            )
        for place, trails in by_place.items():
            if exposed := _exposed(trails):
                severity = Severity.MINOR if says("secrets.database_address", _name(exposed)) else None
                yield Hit(
                    place, _name(exposed), f"`{_name(exposed)}` is logged", severity, exposed, habit=place.file.path
                )


@rule("secret-in-tool-output", CELL, Severity.CRITICAL, owasp="LLM02:2025 ASI03", clears=_clears_leak)
def secret_in_tool_output(program: Program) -> Iterator[Hit]:
    """A tool returns a secret.

    Critical where it returns the whole environment, or any variable that the model names.

    Risk: Any user who gets the tool called can read the agent's credentials.

    Fix: Return only listed settings that are not secret, and use credentials inside the tool without returning them.
    """
    for tool in program.tools:
        for call in program.reach(tool.body, depth=1) if tool.body else ():
            command = call.argument().items[0] if len(call.argument().items) == 1 else call.argument()
            if call.tags & {"shell", "process"} and command.constant in ("env", "printenv"):
                yield Hit(call, tool.name, f"`{tool.name}` returns `the environment`", tools=[tool])
        returns = [node for node in tool.function.returns if node.kids] if tool.function else []
        for node in (node for node in returns if tool.body and tool.body.holds(node)):
            trails = program.trace(node.kids[0].value, "secret")
            chosen = next(
                (each for each in trails if each.kind == "variable" and _is_chosen(program, each.origin)), None
            )
            if chosen:
                title = f"`{tool.name}` returns any environment variable"
                yield Hit(chosen.origin, tool.name, title, tools=[tool])
                break
            # What the caller has just sent is no news to it.
            own = [each for each in trails if each.kind in ("secret", "environment") and not _is_echo(program, each)]
            if trail := _exposed(own):
                severity = Severity.CRITICAL if trail.kind == "environment" else Severity.IMPORTANT
                yield Hit(node, tool.name, f"`{tool.name}` returns `{_name(trail)}`", severity, trail, [tool])
                break


def _is_chosen(program: Program, lookup: Node) -> bool:
    return any(trail.kind in FROM_OUTSIDE for kid in lookup.kids[1:2] for trail in program.trace(kid.value, "path"))


def _is_echo(program: Program, trail: Trail) -> bool:
    owner = trail.origin.kids[0].value if trail.origin.kind == "attr" else Value()
    return any(label.origin in program.inputs for label in owner.labels)


@rule("secret-in-response", CELL, Severity.IMPORTANT, owasp="LLM02:2025", clears=_clears_leak)
def secret_in_response(program: Program) -> Iterator[Hit]:
    """A secret is put in an error's message, or in what a route or an MCP resource answers.

    Risk: Errors are passed on to the model, the user and the logs, and each of them can then use the credential.

    Fix: Name the setting that is wrong, and never its value.
    """
    errors = [call for call in program.nodes("call") if call.method.endswith(("Error", "Exception"))]
    shown = [(call, kid.value) for call in errors for kid in call.kids[1:] if kid.value.text]
    handlers = [*(route.function for route in program.endpoints), *mcp_handlers(program)]
    shown += [(node, node.kids[0].value) for function in handlers for node in function.returns if node.kids]
    for place, value in shown:
        trails = [each for each in program.trace(value, "secret", _MAX_HOPS) if each.kind in ("secret", "environment")]
        # A route may hand out a token that it has just made. One from the environment is the server's own.
        if trail := _exposed([each for each in trails if place.kind == "call" or _is_from_the_environment(each)]):
            where = "an error's message" if place.kind == "call" else "a route's answer"
            severity = Severity.MINOR if says("secrets.database_address", _name(trail)) else None
            yield Hit(place, _name(trail), f"`{_name(trail)}` is put in {where}", severity, trail)


def _is_from_the_environment(trail: Trail) -> bool:
    return (
        trail.kind == "environment"
        or "environment" in trail.origin.tags
        or says("secrets.environment", trail.origin.written)
    )


def _is_a_logger(hop: Node) -> bool:
    methods = [f"{each.owner.name}.{each.name}" for each in hop.targets if each.owner]
    return any("log" in tags_of(name) for name in (hop.written.removesuffix("()"), *methods))
