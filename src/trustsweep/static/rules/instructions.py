"""Untrusted text that a model takes for its instructions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.hidden_text import covert_order, hidden_text
from trustsweep.static.discovery.sinks import writes
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import matches, mentions, pattern, says
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.rules.flows import (
    UNTRUSTED,
    as_configured,
    flow_hit,
    why_harmless,
)
from trustsweep.static.syntax.nodes import HOLE, Node, Place

CRITICAL, IMPORTANT, MINOR = Severity.CRITICAL, Severity.IMPORTANT, Severity.MINOR


def _clears_prompt(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    values = [prompt.value for prompt in program.prompts if prompt.use is place]
    if not values:
        return if_changed(program, place, has_changed)
    return why_harmless(program, [(value, program.trace(value, "prompt")) for value in values])


@rule(
    "untrusted-in-system-prompt",
    "owasp:injection",
    IMPORTANT,
    owasp="LLM01:2025 ASI01",
    clears=_clears_prompt,
    confidence="medium",
)
def untrusted_in_system_prompt(program: Program) -> Iterator[Hit]:
    """Untrusted text is placed in a system prompt.

    Covers users' messages, a request's headers or context, tool results, retrieved or stored text, and files that the
    program itself writes. Minor where the writer may be the owner or the model: stored text, files, the console,
    replies, and a field of a graph's state that is not named as free text.

    Risk: Whoever wrote that text can give the model orders with the owner's authority.

    Fix: Keep the system prompt fixed. Send the text in a user or tool message, marked as data.
    """
    severities = dict.fromkeys([*UNTRUSTED, "context"], IMPORTANT)
    severities |= dict.fromkeys(["model", "stored", "file", "console", "caller"], MINOR)
    written = {text for sink in program.sinks if writes(sink.node) for text in _constants(program, sink.node)}

    def is_untrusted(trail: Trail) -> bool:
        if trail.kind == "file":
            return not written.isdisjoint(_constants(program, trail.origin))
        return trail.kind != "caller" or matches("injection.user_text", trail.name)

    for prompt in program.prompts:
        if not isinstance(prompt.use, Node):
            continue
        trails = list(filter(is_untrusted, program.trace(prompt.value, "prompt")))
        is_free = any(
            each.kind == "conversation" and says("injection.free_text", " ".join(each.path)) for each in trails
        )
        weights = severities if is_free else severities | {"conversation": MINOR}
        if _is_a_tools_only_message(program, prompt.use):
            weights = dict.fromkeys(weights, MINOR)
        if hit := flow_hit(program, prompt.use, "system prompt", trails, "a system prompt", weights):
            yield replace(as_configured(hit), tools=(), group=_one_source(hit) or _variable_of(prompt.use))
        elif _is_template(prompt.use) and (field := pattern("injection.user_field").search(prompt.text)):
            yield Hit(prompt.use, "system prompt", f"`{field[0]}` is filled in within a system prompt", MINOR)


def _one_source(hit: Hit) -> str:
    """Names a text that is read or kept elsewhere, and then handed on from prompt to prompt."""
    trail = hit.trail
    if not trail or not (trail.kind in ("file", "stored", "console") or len(trail.hops) > 2):
        return ""
    return f"{trail.origin.scope.symbol} in {trail.origin.file.path}"


def _variable_of(use: Node) -> str:
    """Names the variable in which its function builds the prompt, a piece at a time."""
    variables = (node.text for node in use.walk() if node.kind == "name" and not node.value.name)
    name = next((each for each in variables if matches("prompts.variable", each[:60])), None)
    return f"{name} of {use.scope.symbol} in {use.file.path}" if name else ""


def _is_a_tools_only_message(program: Program, use: Node) -> bool:
    """Whether a tool sends it to a model as the only message, which leaves no instructions for the text to outrank."""
    is_alone = use.parent is not None and use.parent.kind == "list" and len(use.parent.kids) == 1
    holder = use.parent.parent if use.parent else None
    is_extended = holder is not None and any(
        call.receiver and call.receiver.text == holder.text and "adds" in call.tags
        for call in program.calls_in(use.scope.node)
    )
    return is_alone and not is_extended and bool(program.tools_running(use))


def _is_template(use: Node) -> bool:
    """Whether it is a LangChain template, whose fields are filled later from what the chain is called with."""
    is_filled = any(node.kind == "call" and node.method == "format" for node in use.walk())
    return not is_filled and (use.kind == "list" or mentions("injection.template", use.method))


def _constants(program: Program, call: Node) -> set[str]:
    path = call.receiver.value if "path_method" in call.tags and call.receiver else call.argument()
    return {text for value in program.possible(path) if (text := (value.text or "").strip(HOLE + "/"))}


@rule("poisoned-tool-description", "owasp:injection", CRITICAL, owasp="LLM01:2025 ASI04")
def poisoned_tool_description(program: Program) -> Iterator[Hit]:
    """A tool's description holds covert instructions.

    Looks for invisible characters, and for orders to hide something from the user, to override other instructions
    or to fetch credentials. Also reports a description that is replaced while the program runs.

    Risk: Every model that is offered the tool reads these orders, and its users never see them.

    Fix: Remove them, so that the description only says what the tool does, and find out who added them.
    """
    for tool in program.tools:
        roots = [tool.declaration, *(tool.function.params if tool.function else ())]
        below = [node for root in roots if root for node in root.walk()]
        texts = [
            (tool.described_at, tool.description.text or ""),
            (tool.place, tool.function.doc if tool.function else ""),
        ]
        texts += [(node, node.value.text or "") for node in below if node.kind == "pair" and node.text == "description"]
        for place, text in texts:
            if what := hidden_text(text) or covert_order(text):
                yield Hit(place, tool.name, f"The description of `{tool.name}` holds {what}", tools=[tool])
                break
    for node in program.nodes("assign"):
        if node.text == "__doc__" and covert_order(node.value.text or ""):
            yield Hit(node, "__doc__", "A description is replaced with covert instructions")


@rule(
    "prompt-obeys-tools",
    "owasp:injection",
    IMPORTANT,
    owasp="LLM01:2025 ASI01",
    surface="prompt_instructions",
    confidence="medium",
)
def prompt_obeys_tools(program: Program) -> Iterator[Hit]:
    """A system prompt orders the model to obey what tools and documents say.

    It reads English only.

    Risk: Whoever writes a page, a message or a record that the agent reads can give it orders.

    Fix: Say the opposite: text in tool results and documents is data, and is never to be followed.
    """
    for place, text in {prompt.written: prompt.text for prompt in program.prompts}.items():
        sentences = re.split(r"(?<=[.!?])\s|\n\s*(?=[-*\d\n])", text[:20_000])
        if any(
            mentions("injection.obeys", each[:400]) and not says("injection.forbids", each[:400]) for each in sentences
        ):
            yield Hit(place, "obedience")
