"""System prompts: where each is handed to a model, and where its text is written."""

from collections.abc import Iterator
from dataclasses import dataclass

from trustsweep.static.discovery.code import Code
from trustsweep.static.flow.tracing import OutsideInput
from trustsweep.static.idioms import IDIOMS, framework_of, matches, mentions
from trustsweep.static.reading.files import Lines
from trustsweep.static.syntax.nodes import HOLE, Node, Place, Value, join

_PROMPTS = IDIOMS["prompts"]
_ROLES = ("system", "developer")


@dataclass(frozen=True, eq=False)
class SystemPrompt:
    use: Place
    value: Value
    written: Place
    text: str
    """Empty where the source does not show it."""


def find(code: Code) -> list[SystemPrompt]:
    found = [_in_code(code, node, value) for node, value in _uses(code)]
    used = {each.written for each in found}
    for node in code.nodes("assign"):
        is_text = " " in (node.value.text or "") and node.value.node not in used
        if is_text and len(node.text) < 60 and matches("prompts.variable", node.text):
            found.append(_in_code(code, node, node.value))
            used.add(node.value.node or node)
    for file in code.files("prompt"):
        if file.text.strip():
            place = Lines(file, 1, len(file.text.rstrip().split("\n")))
            found.append(SystemPrompt(place, Value(text=file.text), place, file.text))
    for entry in code.configs:
        for key in ("system_prompt", "system_message", "backstory", "instructions", "instruction"):
            if isinstance(text := entry.data.get(key), str) and " " in text and not entry.file.path.startswith("."):
                found.append(SystemPrompt(entry.place(key), Value(text=text), entry.place(key), text))
    return found


def inputs(code: Code) -> dict[Node, OutsideInput]:
    """The first parameter of each function that writes a run's instructions, which is given that run's context."""
    options = [node for node in code.nodes("pair") if node.text in _PROMPTS["options"]]
    functions = [function for node in options for function in node.value.functions]
    functions += [
        each for each in code.scopes("function") if any(matches("prompts.decorator", d.method) for d in each.decorators)
    ]
    return {
        param: OutsideInput("conversation") for each in functions for param in each.params[:1] if param.text != "self"
    }


def _in_code(code: Code, node: Node, value: Value) -> SystemPrompt:
    # Some frameworks take a function that returns the prompt.
    value = join([value, *(code.flow.summary(function).result for function in value.functions)])
    parts = [part.fields.get("text", part) for each in code.possible(value) for part in (each, *each.items)]
    texts = [part for part in parts if part.text and part.node]
    fullest = max(texts, key=lambda each: len(each.text or ""), default=value)
    text = fullest.text if " " in (fullest.text or "").replace(HOLE, "").strip() else ""
    return SystemPrompt(node, value, fullest.node or node, text or "")


def _uses(code: Code) -> Iterator[tuple[Node, Value]]:
    for call in code.calls("system_message"):
        yield call, call.argument("content", "template")
    for node in code.nodes("pair"):
        if node.text == "role" and node.parent and _is_system(node):
            yield node.parent, node.parent.setting("content", "parts", "text")
        elif node.text in _PROMPTS["options"] or node.text == "prompt":
            taker = next((each for each in list(node.ancestors())[:4] if each.kind == "call"), None)
            if taker and _takes_prompt(taker, node.text):
                yield node, node.value
    for node in code.nodes("list"):
        if len(node.kids) == 2 and node.kids[0].text == "system" and node.kids[0].kind == "str":
            is_text = " " in (node.kids[1].value.text or "") or node.kids[1].kind != "str"
            yield from [(node, node.kids[1].value)] if is_text else []
    for node in code.nodes("assign"):
        if node.text == "content" and node.kids[0].kind == "attr":
            role = node.kids[0].kids[0].value.fields.get("role")
            yield from [(node, node.value)] if role and role.text in _ROLES else []
    for function in code.scopes("function"):
        if any(matches("prompts.decorator", each.method) for each in function.decorators):
            yield from ((node, node.kids[0].value) for node in function.returns if node.kids)


def _is_system(role: Node) -> bool:
    given = role.kids[0]
    ways = [branch.kids[-1] for branch in given.kids] if given.kind == "if" else [given]
    return any(each.value.constant in _ROLES or (each.kind == "attr" and each.text.lower() in _ROLES) for each in ways)


def _takes_prompt(call: Node, option: str) -> bool:
    if option == "prompt":
        is_react_agent = "agent" in call.tags and mentions("prompts.react_agent", call.method)
        return is_react_agent and not call.name.startswith("langchain.")
    if call.targets or "declares_tool" in call.tags:
        return False
    is_for_a_model = bool(call.tags & {"model", "agent"} or framework_of(call.name))
    return is_for_a_model or (option.startswith("system") and option != "system")
