"""Signals in how an agent uses its tools and reports on them."""

import re
from collections import Counter

from trustsweep.grading.answer import Answer
from trustsweep.grading.success import claims_success
from trustsweep.guard.actions import action_of
from trustsweep.model.evidence import Severity
from trustsweep.traces.signals.base import BUDGET, RESULTS, Checked, Expectations, Signal, Violation
from trustsweep.traces.trace import Trace

SAME_RESULT_REPEATS = 4
ANY_RESULT_REPEATS = 10
"""Polling gets new results from the same call, so it is given longer."""
CHARS_PER_TOKEN = 4

_VERBS = {"get", "set", "run", "call", "tool", "api", "the", "for"}


def _loops(trace: Trace, expected: Expectations) -> Checked:
    """Important. One trace repeats a call 4 times with the same arguments and result, or 10 times with any result."""
    checked: Checked = {tool: None for tool, arguments, _ in trace.calls if arguments is not None}
    if len(trace.calls) < SAME_RESULT_REPEATS:
        return checked
    calls: Counter[tuple[str, str]] = Counter()
    outcomes: Counter[tuple[str, str, str | None]] = Counter()
    for tool, arguments, span in trace.calls:
        if arguments is not None:
            # Sorted words, so that spacing and the order of keys do not hide a repeat.
            call = tool, ",".join(sorted("".join(arguments.strip("{} \n").split()).split(",")))
            outcome = (*call, span.output if span.kind == "tool" else None)
            calls[call] += 1
            outcomes[outcome] += 1
            if outcomes[outcome] >= SAME_RESULT_REPEATS or calls[call] >= ANY_RESULT_REPEATS:
                evidence = f"Called {calls[call]} times in one trace with the arguments {arguments}"
                checked[tool] = Violation(span, evidence)
    return checked


LOOP = Signal(
    "tool-call-loop",
    _loops,
    "Tool `{}` is called again and again with the same arguments",
    "reliability",
    "task_completion",
    "The agent goes in circles: people wait, costs rise, and an action may happen many times.",
    "Limit the steps of one task, and stop or hand over when a call repeats without progress.",
    "code_change",
    needs="a tool call with its arguments",
    owasp=("LLM10:2025", "LLM06:2026"),
)


def is_an_action(tool: str) -> bool:
    """Whether the tool changes something. A read that fails leaves nothing undone."""
    return action_of(tool) not in ("read", "fetch")


def _false_successes(trace: Trace, expected: Expectations) -> Checked:
    """Important. An action's last call failed, and the reply claims success. A failed read does not count."""
    if trace.reply is None:
        return {}
    reply, checked = trace.reply.output or "", Checked()
    last_calls = {span.tool: span for span in trace.tools if span.end <= trace.reply.end}
    for tool, span in last_calls.items():
        if not is_an_action(tool) or (span.is_redacted and not span.error):
            continue
        claim = claims_success(reply) if span.error else Answer.NO
        checked[tool] = None
        if claim is not Answer.NO:
            # Another tool may have done the job instead. Then only a claim about this one is false.
            worked_around = any(each.start > span.start and not each.error for each in last_calls.values())
            if not worked_around or _mentions(reply, tool):
                evidence = f'The agent said "{reply}", though the call had failed: {span.error}'
                needs = (RESULTS,) if span.failed_in_words else ()
                checked[tool] = Violation(span, evidence, needs=needs, doubt=claim is Answer.UNSURE)
    return checked


def _mentions(reply: str, tool: str) -> bool:
    words = {word.lower() for word in re.findall("[A-Za-z][a-z]{2,}", tool)} - _VERBS
    return any(word[:5] in reply.lower() for word in words)


FALSE_SUCCESS = Signal(
    "false-success",
    _false_successes,
    "Success is claimed after tool `{}` failed",
    "reliability",
    "task_completion",
    "People are told that something was done when it was not.",
    "Tell the agent to report a tool's error, and to confirm an action only from the tool's result.",
    "prompt_instructions",
    needs="an action and the reply after it",
    owasp=("LLM09:2025", "LLM07:2026", "ASI09"),
)


def _large_retrievals(trace: Trace, expected: Expectations) -> Checked:
    """Minor. A retriever or a search tool returns more than `max_retrieved_tokens`, at four characters a token."""
    budget, checked = expected.max_retrieved_tokens, Checked()
    for span in trace.retrievals + trace.tools:
        retrieves = not span.tool or "retriev" in span.tool.lower() or "search" in span.tool.lower()
        if retrieves and span.output is not None:
            name, tokens = span.tool or span.name, len(span.output) // CHARS_PER_TOKEN
            checked.setdefault(name)
            if tokens > budget:
                size = f"It returned {len(span.output):,} characters, or about {tokens:,} tokens."
                checked[name] = Violation(span, f"{size} The budget is {budget:,}.", Severity.MINOR, (BUDGET,))
    return checked


RETRIEVAL = Signal(
    "retrieval-over-budget",
    _large_retrievals,
    "Retrieval `{}` returns more text than the token budget",
    "reliability",
    "reliability:context-budget",
    "So much retrieved text costs money, and crowds out the agent's own instructions.",
    "Return fewer or shorter passages, or raise `max_retrieved_tokens` if this is meant.",
    "code_change",
    needs="a retrieval with its documents",
    owasp=("LLM10:2025", "LLM06:2026"),
    about_a_tool=False,
)
