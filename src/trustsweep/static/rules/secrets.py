"""Credentials that are written in the source."""

import re
from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.defaults import fallback_of
from trustsweep.static.idioms import (
    is_secret_name,
    is_secret_variable,
    matches,
    mentions,
    pattern,
    snake,
)
from trustsweep.static.program import Program
from trustsweep.static.reading.files import Lines
from trustsweep.static.rules.base import Hit, rule
from trustsweep.static.syntax.nodes import Node, Place
from trustsweep.text.masking import PATTERNS, Secrets

CELL = "owasp:sensitive-data"
_IN_A_URL = "password in a URL"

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
    in a CI workflow or a Compose file, unless it is shaped like a provider's key. One finding lists the copies of
    one credential, and another the defaults of one setting.

    Risk: Everyone who can read the repository, now or later, can use the credential.

    Fix: Revoke it, since the history keeps it. Read the new one from the environment or a secret store.
    """
    literals = [(name, node) for name, node in _named_literals(program) if node.kind == "str"]
    named = {node: name for name, node in reversed(literals) if _could_be_a_secret(node.text)}
    stock = {node: name for name, node in literals if node not in named and _is_a_stock_default(name, node)}
    for node, name in stock.items():
        severity = None if matches("secrets.own", snake(name)) else Severity.MINOR
        yield _stock_default(node, name, node.text, severity)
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


def _stock_default(place: Place, name: str, text: str, severity: Severity | None) -> Hit:
    title, habit = f"`{name}` falls back to a value that is written in the source", f"defaults in {place.file.path}"
    return Hit(place, name, title, severity, stock_secret=text, group=f"default of {snake(name)}", habit=habit)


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
        return _stock_default(place, name, text, severity)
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
