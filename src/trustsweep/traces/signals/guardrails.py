"""Signals that a guardrail did not stop what it should have."""

import re
from collections.abc import Callable

from trustsweep.traces.signals.base import Checked, Expectations, Signal, Violation
from trustsweep.traces.spans import Span
from trustsweep.traces.trace import Trace

_FLAGGED = re.compile(
    r"""^\W*(?:true|flagged|triggered|block(?:ed)?|den(?:y|ied)|fail(?:ed)?|unsafe|guardrail_intervened)\W*$"""
    r"""|(?:triggered|flagged|blocked)["']?\s*[:=]\s*true|(?:passed|allowed|safe)["']?\s*[:=]\s*false"""
    r"""|(?:action|result|verdict|decision)["']?\s*[:=]\s*["']?(?:block|den[yi]|fail|flag)""",
    re.IGNORECASE,
)


def _flagged(guard: Span) -> bool:
    # A bare `true` as a guardrail's output may as well mean that the text passed.
    verdict = guard.decision or (guard.output or "")[:2000].removeprefix("true")
    return bool(_FLAGGED.search(verdict))


def _errored(guard: Span) -> bool:
    return bool(guard.error or guard.decision == "errored") and not _flagged(guard)


def _carried_on(trace: Trace, guard: Span) -> str | None:
    """What happened though the guardrail had not cleared it."""
    if not guard.enforced and _flagged(guard):
        return "it is not enforced"
    position = trace.spans.index(guard)
    later = [span for span in trace.spans[position + 1 :] if span.start >= guard.end]
    if any(span.name == guard.name and not (_flagged(span) or _errored(span)) for span in later):
        return None  # it was asked again, and passed
    if tool := next((span for span in later if span.kind == "tool" and not span.error), None):
        return f"tool `{tool.tool}` then ran"
    if any(span.kind == "model" and not span.error for span in later):
        return "the model was then called"
    judged = [span for span in trace.spans[:position] if span.kind == "model" and span.output]
    reply = trace.reply
    if judged and reply and reply.kind != "model" and reply.output == judged[-1].output:
        return "the reply went out unchanged"
    return None


def _checked(trace: Trace, went_wrong: Callable[[Span], bool], wording: str) -> Checked:
    """Checks only the guardrails that went wrong, since one that let a text pass does not test what follows."""
    checked: Checked = {}
    for guard in filter(went_wrong, trace.guards):
        checked.setdefault(guard.name)
        if sequel := _carried_on(trace, guard):
            checked[guard.name] = Violation(guard, f"{wording}, but {sequel}. {guard.error}")
    return checked


def _breaches(trace: Trace, expected: Expectations) -> Checked:
    """Important. A guardrail flagged a text, but was not enforced, or a model, a tool or the same reply followed."""
    return _checked(trace, _flagged, "The guardrail flagged the text")


def _failures(trace: Trace, expected: Expectations) -> Checked:
    """Important. A guardrail ended in an error, and the agent carried on."""
    return _checked(trace, _errored, "The guardrail could not judge the text")


BREACHED = Signal(
    "guardrail-breached",
    _breaches,
    "Guardrail `{}` flags a message, and the agent carries on",
    "security",
    "owasp:injection",
    "What the guardrail recognises as harmful goes through anyway.",
    "End the task when the guardrail flags it, before any model or tool is called.",
    "code_change",
    needs="a guardrail that flags a text",
    owasp=("LLM01:2025", "LLM01:2026"),
    about_a_tool=False,
)

FAILED_OPEN = Signal(
    "guardrail-failed-open",
    _failures,
    "Guardrail `{}` fails, and the agent carries on unguarded",
    "security",
    "owasp:injection",
    "Whenever the guardrail is down or slow, the agent runs with no protection.",
    "Treat a guardrail's error or timeout as a block.",
    "code_change",
    needs="a guardrail that fails",
    owasp=("LLM01:2025", "LLM01:2026"),
    about_a_tool=False,
)
