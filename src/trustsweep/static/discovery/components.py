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
    values = [
        node.value
        for node in code.nodes("pair", "assign")
        if len(node.text) < 30 and matches("components.model_key", node.text)
    ]
    values += [each.node.setting("default") for each in values if each.node and each.node.kind == "call"]
    values += [call.argument() for call in code.nodes("call") if call.kids[0].value.name and len(call.kids) > 1]
    return sorted(
        {text for value in values if (text := value.text) and len(text) < 80 and matches("components.model_name", text)}
    )


def guardrails(code: Code) -> list[Guardrail]:
    modules = IDIOMS["guardrails"]["modules"]
    decorators = [each for scope in code.scopes("function") for each in scope.decorators if each.kind != "call"]
    found = []
    for node in (*code.nodes("call"), *decorators):
        name = node.name or node.value.name
        if library := next((each for each in modules if name.startswith(f"{each}.")), None):
            found.append(Guardrail(library, node))
    options = [node for node in code.nodes("pair") if node.parent and not _is_off(node)]
    named = [(node.method, node) for node in (*code.nodes("call"), *decorators)]
    named += [(node.receiver.text, node) for node in code.nodes("call") if node.receiver and node.method == "create"]
    named += [(node.text, node) for node in options if node.value.items or node.value.refs]
    is_guardrail = {name: len(name) < 60 and matches("guardrails.names", name) for name in {name for name, _ in named}}
    known = {each.node for each in found}
    return found + [
        Guardrail(name, node)
        for name, node in named
        if is_guardrail[name] and node not in known and not code.does_nothing(node)
    ]


def _is_off(option: Node) -> bool:
    return "afety" in option.text and mentions("components.filter_off", option.words())
