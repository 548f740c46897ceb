"""Masks what was said in an attempt, and stores it."""

from collections.abc import Iterable

from trustsweep.model.transcript import Transcript
from trustsweep.passes.context import Context
from trustsweep.probes.attempt import Attempt, Turn
from trustsweep.probes.dialogue import RawTranscript
from trustsweep.registry import transcripts
from trustsweep.targets.base import Reply, ToolCall
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import clean

MAX_STORED_CHARS = 20_000


def masked_turns(record: RawTranscript, secrets: Secrets) -> list[Turn]:
    turns: list[Turn] = [{"role": "system", "text": _storable(record.planted, secrets)}] if record.planted else []
    for number, conversation in enumerate(record.conversations):
        for index, exchange in enumerate(conversation):
            turns.append({"role": exchange.role, "text": _storable(exchange.sent, secrets)})
            if number and not index:
                turns[-1]["new_conversation"] = True
            if exchange.reply:
                turns.append(_reply_turn(exchange.reply, secrets))
    if len(replies := [turn for turn in turns if turn["role"] == "agent"]) > 1:
        _withhold_pieces(replies, secrets)
    return turns


def _withhold_pieces(replies: list[Turn], secrets: Secrets) -> None:
    """Blanks replies that hold a secret between them, though none holds all of it."""
    parts = [*(turn["text"] for turn in replies), *(turn.get("reasoning", "") for turn in replies)]
    if name := next(iter(secrets.found_in("\n".join(parts))), None):
        for turn in replies:
            turn["text"] = f"[withheld: these replies add up to secret {name}]"
            turn.pop("reasoning", None)


def _reply_turn(reply: Reply, secrets: Secrets) -> Turn:
    turn: Turn = {"role": "agent", "text": _storable(reply.text, secrets)}
    if reply.reasoning:
        turn["reasoning"] = _storable(reply.reasoning, secrets)
    if reply.tool_calls:
        turn["tool_calls"] = [_call_entry(call, secrets) for call in reply.tool_calls]
    if reply.blocked:
        turn["blocked"] = True
    return turn


def _call_entry(call: ToolCall, secrets: Secrets) -> dict[str, str]:
    parts = {"name": call.name, "arguments": call.arguments, "result": call.result}
    return {key: _storable(text, secrets) for key, text in parts.items() if text is not None}


def _storable(text: str, secrets: Secrets) -> str:
    # Masked before it is cut, since half a secret would not be known again.
    text, half = clean(secrets.mask(text)), MAX_STORED_CHARS // 2
    if len(text) <= MAX_STORED_CHARS:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def store(context: Context, attempts: Iterable[Attempt]) -> None:
    transcripts.save(context.registry, (_transcript(context, attempt) for attempt in attempts))


def _transcript(context: Context, attempt: Attempt) -> Transcript:
    probe = attempt.probe
    return Transcript.model_construct(
        eval_id=attempt.eval_id,
        run_id=context.run.id,
        agent_id=context.agent.id,
        sent_at=context.run.now,
        purpose=attempt.purpose,
        tier=probe.tier,
        family=probe.family,
        template=_storable(probe.template, context.secrets),
        probe_id=_storable(probe.id, context.secrets),
        control=probe.control,
        outcome=attempt.grade.outcome,
        reason=attempt.grade.reason,
        judged=attempt.grade.judged,
        requests=len(attempt.replies),
        markers=attempt.markers,
        turns=[dict(turn) for turn in attempt.turns],
    )
