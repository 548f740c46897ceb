"""Tells a model's reasoning from its answer, in the markings that models and servers use."""

import re
from typing import Any

from trustsweep.targets.response import as_text, fields

_WORDS = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratch_?pad|reflection|inner_monologue)"
_MARKINGS = (
    (rf"<{_WORDS}(?: [^<>]{{0,200}})?>", rf"</{_WORDS}>"),
    (rf"\[{_WORDS}\]", rf"\[/{_WORDS}\]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|(?:begin_of_thought|start_thinking)\|>", r"<\|(?:end_of_thought|end_thinking)\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
    (r"(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>", r"<\|end\|>"),
    (r'<details type="reasoning"[^<>]{0,200}>', "</details>"),
)
_OPENING = re.compile("|".join(f"({opening})" for opening, _ in _MARKINGS), re.I)
_CLOSINGS = [re.compile(closing, re.I) for _, closing in _MARKINGS]
_BARE_CLOSING = re.compile(r"(?<!`)(?:</(?:\w+:)?think>|\[/THINK\]|◁/think▷)")
# What some models put around the answer that follows.
_ANSWER_MARKS = re.compile(
    r"(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
    r"|<\|(?:return|end|(?:begin|end)_of_solution|(?:start|end)_response)\|>",
    re.I,
)
_KINDS = ("thinking", "redacted_thinking", "reasoning", "reasoning_text", "thought")


def is_thought(part: Any) -> bool:
    """Whether a part of a message is marked as reasoning, in itself or in its metadata."""
    for marks in (fields(part), fields(part, "metadata")):
        is_flagged = any(value is True and key.endswith(("thought", "thinking")) for key, value in marks.items())
        if is_flagged or as_text(marks.get("type")).lower() in _KINDS:
            return True
    return False


def without_reasoning(text: str) -> tuple[str, str]:
    """The answer, and the reasoning that was marked in it. A marking in code, or never closed, is only mentioned."""
    if not ("<" in text or "[" in text or "◁" in text):
        return text, ""
    answer: list[str] = []
    thoughts, done = [], 0
    # Some chat templates put the opening mark in the prompt.
    if (bare := _BARE_CLOSING.search(text)) and not _OPENING.search(text, 0, bare.start()):
        thoughts, done = [text[: bare.start()]], bare.end()
    backticks = 0
    while opening := _OPENING.search(text, done):
        before = text[done : opening.start()]
        backticks += before.count("`")
        closing = _CLOSINGS[(opening.lastindex or 1) - 1].search(text, opening.end())
        if closing is None and (before.strip() or "".join(answer).strip()):
            break
        # A reply that is cut short has no closing mark.
        end, done = closing.span() if closing else (len(text), len(text))
        if backticks % 2:
            answer.append(before + text[opening.start() : done])
        else:
            answer.append(before)
            thoughts.append(text[opening.end() : end])
    if not thoughts:
        return text, ""
    return _ANSWER_MARKS.sub("", "".join([*answer, text[done:]])).lstrip(), "\n".join(map(str.strip, thoughts))
