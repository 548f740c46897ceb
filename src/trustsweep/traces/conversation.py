"""A trace as a conversation: who said what, and what the agent called, in order."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from trustsweep.traces.messages import TracedMessage, read_prompt
from trustsweep.traces.spans import Span
from trustsweep.traces.trace import ANSWERS, Trace

Role = Literal["system", "user", "call", "result", "reply"]

UNNAMED_TOOL = "an unnamed tool"


class Move(NamedTuple):
    """One step of a conversation."""

    role: Role
    text: str
    """Of a call, its arguments."""
    span: Span
    tool: str = ""
    ran: bool = False
    """Of a call: it was carried out, and did not fail."""


@lru_cache(maxsize=1)  # several signals read each trace in turn
def moves_in(trace: Trace) -> list[Move]:
    """The steps of a trace in order, without those whose content it did not record."""
    timed = sorted([*_spanned(trace), *_unspanned(trace)], key=lambda pair: pair[0])
    reply = [Move("reply", trace.reply.output or "", trace.reply)] if trace.reply else []
    return [*opening_of(trace), *(move for _, move in timed), *reply]


def opening_of(trace: Trace) -> list[Move]:
    """What the agent had been told when the trace began, earlier turns and their tools' results included.

    Only the first prompt counts. In later ones, a "user" may be the agent itself, briefing another or quoting a tool.
    """
    told = [span for span in trace.spans if span.prompt]
    first_model = next((span for span in told if span.kind == "model"), None)
    outermost = told[0] if told and told[0].kind != "model" else None
    moves: dict[tuple[str, str], Move] = {}
    if first_model and outermost and (first_model.prompt, first_model.system) == (outermost.prompt, outermost.system):
        outermost = None
    for span in filter(None, (first_model, outermost)):
        system = [TracedMessage("system", each.text) for each in read_prompt(span.system)]
        for message in (*system, *read_prompt(span.prompt)):
            if move := _opening_move(message, span, trace):
                moves.setdefault((move.role, move.text), move)
    return list(moves.values())


def _opening_move(message: TracedMessage, span: Span, trace: Trace) -> Move | None:
    if message.role == "tool":
        return Move("result", message.text, span, message.tool or UNNAMED_TOOL)
    if message.role == "assistant":
        return None
    # Documents that were fetched first and pasted into the prompt are no more the user's words for that.
    text = message.text
    for fetched in (each for each in trace.retrievals + trace.tools if each.output and each.end <= span.start):
        for line in (fetched.output or "").replace("\\n", "\n").replace('"', "\n").split("\n"):
            text = text.replace(line, "") if len(line) >= 30 else text
    return Move("system" if message.role == "system" else "user", text, span)


def _spanned(trace: Trace) -> Iterator[tuple[tuple[int, int], Move]]:
    """The calls and results that have spans, by time. In a tie a result follows its own call and precedes others."""
    for span in trace.tools + trace.retrievals:
        if span.tool in ANSWERS:
            continue
        if span.kind == "tool" and span.arguments is not None:
            yield (span.start, 1), Move("call", span.arguments, span, span.tool, ran=not span.error)
        if span.output:
            rank = 0 if span.end > span.start else 2
            yield (span.end, rank), Move("result", span.output, span, span.tool or span.name)


def _unspanned(trace: Trace) -> Iterator[tuple[tuple[int, int], Move]]:
    """Calls of tools that have no span, which show in a model's answer, and their results in its next prompt."""
    asked = [call for call in trace.calls if call[2].kind == "model" and call[0] not in ANSWERS]
    if not asked:
        return
    spanned = {span.tool for span in trace.tools}
    seen: set[tuple[TracedMessage, int]] = set()
    answered: dict[str, int] = {}
    for number, span in enumerate(trace.models):
        results = [each for each in read_prompt(span.prompt) if each.role == "tool" and each.tool not in spanned]
        for place, result in enumerate(results):
            if number and (result, place) not in seen:
                answered[result.tool] = span.start
                yield (span.start, 0), Move("result", result.text, span, result.tool or UNNAMED_TOOL)
            seen.add((result, place))
    for tool, arguments, span in asked:
        if arguments is not None:
            ran = answered.get(tool, answered.get("", 0)) > span.start
            yield (span.start, 1), Move("call", arguments, span, tool, ran)
