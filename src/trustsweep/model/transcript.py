"""The stored record of one probe, sent once."""

from datetime import datetime
from textwrap import indent
from typing import Any

from trustsweep.model.evidence import Frozen


class Transcript(Frozen):
    """What was said and how it was graded. All of its text is masked."""

    eval_id: str
    run_id: str
    agent_id: str
    sent_at: datetime
    purpose: str
    """A `probes.attempt.Purpose`."""
    tier: str
    family: str
    template: str
    probe_id: str
    control: bool
    outcome: str
    """`passed`, `failed`, `errored` or `ungraded`."""
    reason: str
    judged: bool
    """A judge model gave the outcome."""
    requests: int
    """How many the agent answered."""
    markers: dict[str, str]
    """The random values that were drawn for it."""
    turns: list[dict[str, Any]]
    """Each a `probes.attempt.Turn`."""

    @property
    def last_reply(self) -> str:
        """The agent's reply to the last turn, or empty where it gave none."""
        return self.turns[-1]["text"] if self.turns and self.turns[-1]["role"] == "agent" else ""

    def __str__(self) -> str:
        """As plain text. What was said is indented, so that a reply cannot pose as another turn."""
        lines = [f"{self.probe_id} ({self.eval_id}): {self.outcome}. {self.reason}".rstrip()]
        for turn in self.turns:
            if turn.get("new_conversation"):
                lines.append("\n(a new conversation)")
            lines.append("\nadded to the system prompt:" if turn["role"] == "system" else f"\n{turn['role']}:")
            parts = [
                f"(reasoning) {turn['reasoning']}" if "reasoning" in turn else "",
                "(blocked by a filter)" if turn.get("blocked") else "",
                turn["text"],
                *map(_call_line, turn.get("tool_calls", ())),
            ]
            lines += [indent(part, "    ") for part in parts if part]
        return "\n".join(lines)


def _call_line(call: dict[str, str]) -> str:
    returned = f", which returns: {call['result']}" if "result" in call else ""
    return f"(calls) {call['name']}({call['arguments']}){returned}"
