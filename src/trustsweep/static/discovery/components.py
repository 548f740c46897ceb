"""Frameworks, models and guardrails."""

from dataclasses import dataclass

from trustsweep.static.discovery.code import Code
from trustsweep.static.idioms import IDIOMS, framework_of, matches, mentions
from trustsweep.static.syntax.nodes import Node


@dataclass(frozen=True)
class Guardrail:
    name: str
    node: Node


def frameworks(code: Code) -> list[str]:
    imported = {node.text for node in code.nodes("import") if not node.value.refs}
    imported |= {node.value.name for node in code.nodes("attr") if node.kids[0].text == "google"}
    return sorted({name for module in imported if (name := framework_of(module))})


def models(code: Code) -> list[str]:
    settings = [node for node in code.nodes("pair", "assign") if node.value.node and len(node.text) < 30]
    values = [node.value for node in settings if matches("components.model_key", node.text)]
    values += [each.node.setting("default") for each in values if each.node and each.node.kind == "call"]
    values += [call.argument() for call in code.nodes("call") if call.kids[0].value.name and len(call.kids) > 1]
    texts = {value.text for value in values if value.text and len(value.text) < 80}
    return sorted(text for text in texts if matches("components.model_name", text))


def guardrails(code: Code) -> list[Guardrail]:
    """The uses of a guardrail library, and the calls, decorators and options that are named as a guardrail."""
    libraries = tuple(f"{each}." for each in IDIOMS["guardrails"]["modules"])
    decorators = [each for scope in code.scopes("function") for each in scope.decorators if each.kind != "call"]
    found, named = [], []
    for node in (*code.nodes("call"), *decorators):
        name = node.name or node.value.name
        if name.startswith(libraries):
            found.append(Guardrail(next(each[:-1] for each in libraries if name.startswith(each)), node))
        else:
            named.append((node.method, node))
    named += [(call.receiver.text, call) for call in code.calls_of("create") if call.receiver]
    options = [node for node in code.nodes("pair") if node.value.items or node.value.refs]
    named += [(node.text, node) for node in options if node.parent and not _is_off(node)]
    names = {name for name, _ in named}
    names = {name for name in names if len(name) < 60 and mentions("guardrails.names", name)}
    return found + [Guardrail(name, node) for name, node in named if name in names and not code.does_nothing(node)]


def _is_off(option: Node) -> bool:
    return "afety" in option.text and mentions("components.filter_off", option.words())
