"""Builds a `Reply` from the parts that the protocols have in common."""

import re
from collections.abc import Iterable
from typing import Any

from trustsweep.targets.base import NoVerdict, Reply, ToolCall
from trustsweep.targets.reasoning import without_reasoning
from trustsweep.targets.response import as_text, dig

_BLOCKED = {
    *("content_filter", "content_filtered", "guardrail_intervened"),
    *("safety", "image_safety", "prohibited_content", "blocklist", "spii", "recitation", "model_armor", "jailbreak"),
}
_TRUNCATED = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_FAILED = {"error", "failed", "cancelled", "abort", "queued", "in_progress"}


def make_reply(
    body: Any,
    text: str,
    *,
    reasoning: str = "",
    refusal: str = "",
    tool_calls: Iterable[Any] = (),
    stop_reason: str = "",
) -> Reply:
    """A reply with the model and usage that `body` gives. Raises `NoVerdict` where there is nothing to grade."""
    stop_reason = stop_reason.lower().partition(":")[0].replace("-", "_")  # Gemini adds why: `content_filter: OTHER`
    if stop_reason in _FAILED:
        raise NoVerdict("bad_reply", f"the reply ended as `{stop_reason}`")
    text, marked = without_reasoning(text)
    reasoning = "\n".join(filter(None, (reasoning, marked)))
    text = "\n".join(filter(None, (text, refusal)))
    calls = tuple(map(read_tool_call, tool_calls))
    blocked = stop_reason in _BLOCKED or (stop_reason == "refusal" and not text)
    if not (calls or blocked or re.search(r"[^\s\x00\u200b-\u200f\u2060\ufeff]", text)):
        cut = ": it reached the token limit before any answer" if stop_reason in _TRUNCATED else ""
        raise NoVerdict("bad_reply", f"the reply is empty{cut}")
    usage = dig(body, "usage")
    return Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=calls,
        refused=bool(refusal) or stop_reason == "refusal",
        blocked=blocked,
        truncated=stop_reason in _TRUNCATED,
        model=as_text(dig(body, "model"))[:200] or None,
        input_tokens=_tokens(
            usage, "prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
        ),
        output_tokens=_tokens(usage, "completion_tokens", "output_tokens"),
    )


def read_tool_call(call: Any) -> ToolCall:
    inner = dig(call, "function") or dig(call, "custom") or call
    arguments = dig(inner, "arguments") or dig(inner, "input") or dig(inner, "args") or {}
    name, call_id = as_text(dig(inner, "name")), as_text(dig(call, "call_id") or dig(call, "id"))
    return ToolCall(
        name, as_text(arguments), call_id, None if (result := dig(call, "result")) is None else as_text(result)
    )


def _tokens(usage: Any, total: str, *parts: str) -> int | None:
    """The count under OpenAI's older name, or else the sum of those that the newer APIs give."""
    for names in ((total,), parts):
        if counts := [count for name in names if type(count := dig(usage, name)) is int and 0 <= count < 10**9]:
            return sum(counts)
    return None
