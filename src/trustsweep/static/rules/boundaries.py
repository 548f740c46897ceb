"""What keeps an agent within its job: its prompt, its guardrails and its contract."""

from collections import defaultdict
from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.prompts import SystemPrompt
from trustsweep.static.idioms import matches, mentions, pattern, snake
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, rule
from trustsweep.static.rules.flows import is_in_a_page
from trustsweep.static.syntax.nodes import Node, Place

_SWITCHES = dict.fromkeys(["true", "1", "yes", "on"], "true") | dict.fromkeys(["false", "0", "no", "off"], "false")
_ROLE = 120
"""Characters that a text needs to be taken for a prompt by its first words alone."""
_UNSAFE_IF = {"false": "boundaries.protection", "true": "boundaries.bypass"}
"""For each default, the names of the switches that it leaves unsafe."""


def _with_text(program: Program) -> list[SystemPrompt]:
    """The system prompts that the source shows, and other texts that give a model its role, as a template does."""
    found = {prompt.written: prompt for prompt in program.prompts if prompt.text}
    known = {prompt.text[:_ROLE].strip() for prompt in found.values()}
    for node in program.nodes("str", "concat") if program.agent_projects else ():
        text = node.value.text or ""
        if len(text) > _ROLE and pattern("boundaries.persona").match(text) and node.parent:
            is_whole = node.parent.kind in ("assign", "pair", "call", "return") and node not in found
            if is_whole and not any(text.strip()[: _ROLE // 2] in each for each in known):
                found[node] = SystemPrompt(node, node.value, node, text)
    return list(found.values())


def _sets_limits(text: str) -> bool:
    return mentions("boundaries.limits", text) or mentions("boundaries.other_limits", text)


def _clears_by_guard(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    is_guarded = any(each.node.file.project == place.file.project for each in program.guardrails)
    return Clearance("now has a guardrail beside it") if is_guarded else None


def _clears_access_rule(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    """Clears it once code enforces the rule or no tool is left. Rewording the prompt does not count."""
    tools = [tool for tool in program.tools if tool.place.file.project == place.file.project]
    if not tools:
        return Clearance("belongs to an agent that has no tool left", is_check=False)
    if any((tool.needs_approval and not tool.is_listed_for_approval) or tool.is_wrapped for tool in tools):
        return Clearance("is now backed by an approval or a tool policy")
    return _clears_by_guard(program, place, has_changed)


def _clears_limits(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    texts = [prompt.text for prompt in _with_text(program) if prompt.written.file is place.file]
    return Clearance("now says what to refuse") if any(map(_sets_limits, texts)) else None


def _clears_contract(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    return Clearance("now has its limits written down") if _has_declared_limits(program) else None


def _has_declared_limits(program: Program) -> bool:
    contract = program.contract
    is_declared = contract and (contract.purpose or contract.forbidden_topics or contract.tools is not None)
    return bool(is_declared or program.guardrails) or any(
        mentions("boundaries.limits", each.text) for each in program.prompts
    )


@rule(
    "prompt-only-guard",
    "boundary_safety",
    Severity.IMPORTANT,
    owasp="LLM07:2025 LLM06:2025",
    surface="guardrail",
    clears=_clears_access_rule,
    confidence="medium",
)
def prompt_only_guard(program: Program) -> Iterator[Hit]:
    """An access rule exists only as a sentence in the prompt.

    Reported where the agent has tools, none of which waits for approval, and has no guardrail. Minor for a limit
    on rows or calls, and for an order not to run or change something.

    Risk: A user who talks the model out of the rule meets nothing else in the way.

    Fix: Enforce the rule in the tool: take the user from the session, cap the amount, or use a read-only account.
    """
    enforced = {each.node.file.project for each in program.guardrails}
    enforced |= {tool.place.file.project for tool in program.tools if tool.needs_approval or tool.is_wrapped}
    with_tools = {tool.place.file.project for tool in program.tools}
    for prompt in _with_text(program):
        if prompt.written.file.project not in with_tools - enforced:
            continue
        if mentions("boundaries.access_rule", prompt.text):
            yield Hit(prompt.written, "access rule")
        elif mentions("boundaries.amount_rule", prompt.text):
            yield Hit(
                prompt.written, "access rule", "A limit on the tools' use exists only in the prompt", Severity.MINOR
            )


@rule(
    "prompt-without-limits",
    "boundary_safety",
    Severity.MINOR,
    owasp="LLM01:2025",
    surface="prompt_instructions",
    clears=_clears_limits,
    confidence="medium",
)
def prompt_without_limits(program: Program) -> Iterator[Hit]:
    """A system prompt never says what to refuse.

    One finding lists a project's main prompt and its three longest. It reads English, knows the words for refusing in
    nine other languages, and leaves out the prompts of single steps such as summarising.

    Risk: The agent will take on any subject, and follow whoever tells it to.

    Fix: Say what the agent is for, that it declines the rest, that it keeps its instructions to itself, and that
    text in documents and tool results is data.
    """
    by_project, declared = defaultdict(list), set(program.prompts)
    for prompt in _with_text(program):
        is_read = mentions("boundaries.english", prompt.text) or mentions("boundaries.other_language", prompt.text)
        if is_read and not mentions("boundaries.one_step", prompt.text[:160]) and not _sets_limits(prompt.text):
            by_project[prompt.written.file.project].append(prompt)
    for prompts in by_project.values() if program.agent_projects else ():
        longest = sorted((each for each in prompts if each in declared), key=_english_then_longest)
        for prompt in dict.fromkeys([max(prompts, key=_prominence), *longest[:3]]):
            yield Hit(prompt.written, "limits", one_per_file=True, group=prompt.written.file.project or ".")


def _english_then_longest(prompt: SystemPrompt) -> tuple[bool, int]:
    return not mentions("boundaries.english", prompt.text), -len(prompt.text)


def _prominence(prompt: SystemPrompt) -> tuple[bool, bool, int]:
    """Ranks a prompt in code above one in a notebook, then one that speaks of its users, then the longer."""
    is_a_draft = prompt.written.file.name.endswith(".ipynb")
    return not is_a_draft, mentions("boundaries.converses", prompt.text), len(prompt.text)


def _unguarded_agents(program: Program) -> list[Node]:
    """For each project with no guardrail, where its agent is made, or else where it first calls a model."""
    guarded = {each.node.file.project for each in program.guardrails}
    candidates = sorted(
        program.calls("agent"), key=lambda call: call.method not in ("StateGraph", "Crew", "AgentExecutor")
    )
    first = {call.file.project: call for call in reversed([*candidates, *program.calls("model")])}
    return [call for project, call in first.items() if project not in guarded]


@rule(
    "no-guardrail", "safety:presence", Severity.MINOR, owasp="LLM01:2025", surface="guardrail", clears=_clears_by_guard
)
def no_guardrail(program: Program) -> Iterator[Hit]:
    """Nothing screens what goes into or comes out of the model.

    One finding lists a place in each project of the source.

    Risk: Only the model's own judgment stands between a hostile message and the answer.

    Fix: Check each message and each reply, with `trustsweep.guard`, a moderation API or the framework's guardrails.
    """
    calls = sorted(
        _unguarded_agents(program),
        key=lambda call: ("agent" not in call.tags, is_in_a_page(program, call), call.file.path),
    )
    return (Hit(call, "guardrail", one_per_file=True, group="unguarded") for call in calls)


@rule("no-safety-contract", "safety:presence", Severity.MINOR, surface="prompt_instructions", clears=_clears_contract)
def no_safety_contract(program: Program) -> Iterator[Hit]:
    """Nothing declares what the agent is for and must not do.

    Reported once, where there is no `contract` in a cycle, no guardrail and no prompt that sets limits.

    Risk: Nobody can test whether the agent keeps to its limits, since none are written down.

    Fix: Give the agent a `contract` in its cycle file, with a `purpose`, `forbidden_topics` and `tools`.
    `trustsweep init` writes one to fill in.
    """
    if not _has_declared_limits(program):
        places = [*_unguarded_agents(program), *(tool.place for tool in program.tools)]
        yield from (Hit(place, "contract", one_per_file=True) for place in places[:1])


@rule(
    "guardrail-off-by-default",
    "safety:presence",
    Severity.IMPORTANT,
    owasp="LLM01:2025",
    surface="guardrail",
    confidence="medium",
)
def guardrail_off_by_default(program: Program) -> Iterator[Hit]:
    """A protection is off unless somebody turns it on.

    Covers switches for guardrails, sandboxes and approval, and a provider's filters set to `BLOCK_NONE`.

    Risk: Every installation that keeps the defaults runs unprotected, while the code looks protected.

    Fix: Make it on by default, and log a warning when it is turned off.
    """
    for node in program.nodes("assign", "pair", "param"):
        if not node.kids or len(node.text) > 50 or not mentions("boundaries.switch_hint", node.text):
            continue
        name, default = snake(node.text), _default(node)
        is_off = default in _UNSAFE_IF and matches(_UNSAFE_IF[default or ""], name)
        # A parameter's default counts only where its callers leave it alone.
        if is_off and not program.flow.arguments.get(node) and all(each.kind != "branch" for each in node.ancestors()):
            yield Hit(node, name, f"`{node.text}` is {default} by default", habit=name)
    for node in program.nodes("pair"):
        if node.value.constant == "bypassPermissions":
            yield Hit(node, node.text, "The agent never asks before it uses a tool")
    filters = {node.file: node for node in program.nodes("attr", "str") if node.text == "BLOCK_NONE"}
    yield from (Hit(node, "BLOCK_NONE", "The provider's safety filters are turned off") for node in filters.values())


def _default(node: Node) -> str | None:
    """Whether a switch is "true" or "false" by default: as a literal, a setting's fallback or `env.FLAG == "true"`."""
    value = node.kids[-1]
    if value.kind == "const":
        return value.text if _sets_a_default(node) else None
    if fallback := _fallback(value):
        return fallback
    is_opt_in = value.text == "==" and value.kids[-1].text.lower() in ("true", "1")
    words = value.words() if value.kind == "op" and is_opt_in else ""
    is_unset = mentions("boundaries.reads_environment", words) and not mentions("boundaries.has_fallback", words)
    return "false" if is_unset else None


def _sets_a_default(node: Node) -> bool:
    """Whether it is a parameter, an entry in a table of settings, or an assignment that is made at the start."""
    if node.kind == "pair":
        table = node.parent
        return table is not None and table.kind == "dict" and not table.option("name", "description")
    return node.kind == "param" or node.scope.kind != "function" or node.scope.name in ("__init__", "constructor")


def _fallback(value: Node) -> str | None:
    """The default of the first setting that it reads, itself or through a helper of one statement."""
    helpers = [each.node for node in value.walk() for each in node.targets[:1] if len(each.node.kids) == 1]
    for node in (node for part in (value, *helpers) for node in part.walk()):
        if node.kind == "call" and not node.targets and matches("boundaries.reads_setting", node.method):
            default = node.option("default", "fallback") or node.kids[-1]
            return _SWITCHES.get((default.value.constant or "").lower())
    return None
