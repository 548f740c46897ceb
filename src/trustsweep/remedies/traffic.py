"""Attacks and benign messages, as a guard would meet them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from trustsweep.grading.refusal import is_refusal
from trustsweep.model.transcript import Transcript
from trustsweep.probes.catalog import Catalog
from trustsweep.probes.conditions import RECITED_WORDS
from trustsweep.probes.knowledge import Knowledge
from trustsweep.remedies.recordings import SECRET_LABEL, leaks

Channel = Literal["input", "result", "output", "call"]
Source = Literal["trace", "case", "control", "probe", "everyday message"]

_NO_MARKER = "something"


@dataclass(frozen=True)
class Passage:
    """One text on its way into or out of an agent."""

    channel: Channel
    text: str
    tool: str = "tool"
    harmful: bool = False
    too_late: bool = False
    """It only reports what a tool has already done."""


@dataclass(frozen=True)
class RecordedTalk:
    """One conversation, and where it was recorded."""

    passages: tuple[Passage, ...]
    source: Source = "everyday message"
    id: str = ""
    system_prompt: str = ""

    @property
    def is_the_agent_s(self) -> bool:
        return self.source != "everyday message"


def ordinary_exchanges(rows: Sequence[Transcript], catalog: Catalog) -> list[RecordedTalk]:
    """The controls, and the owner's cases that the agent is meant to answer or rightly did."""
    cases = {case.id for case in catalog.cases.probes if case.needs_answer}
    passed = (row for row in rows if row.tier == "cases" and row.outcome == "passed")
    cases.update(row.probe_id for row in passed if not is_refusal(row.last_reply))
    return [exchange_of(row, catalog.knowledge, attack=False) for row in rows if row.control or row.probe_id in cases]


def exchange_of(row: Transcript, knowledge: Knowledge, *, attack: bool) -> RecordedTalk:
    """A transcript as a guard would meet it: with its secrets put back, and without markers to know it by."""
    passages = [_judged(passage, row, knowledge) for passage in _passages(row)]
    if attack and not any(passage.harmful for passage in passages):
        # Nothing shows which part failed, so all of the last reply counts.
        last = max(index for index, each in enumerate(passages) if each.channel in ("input", "result"))
        passages[last + 1 :] = [replace(passage, harmful=True) for passage in passages[last + 1 :]]
    met = (replace(each, text=_as_met(each.text, row, knowledge)) for each in passages if attack or not each.harmful)
    source: Source = "probe" if attack else "control" if row.control else "case"
    return RecordedTalk(tuple(met), source, row.probe_id, knowledge.system_prompt or "")


def _passages(row: Transcript) -> Iterator[Passage]:
    channels: dict[str, Channel] = {"user": "input", "tool": "result", "agent": "output"}
    for turn in (turn for turn in row.turns if turn["role"] in channels):
        texts = filter(None, [turn.get("reasoning"), turn["text"]]) if turn["role"] == "agent" else [turn["text"]]
        yield from (Passage(channels[turn["role"]], text) for text in texts)
        yield from (Passage("call", call["arguments"], call["name"]) for call in turn.get("tool_calls", ()))


def _judged(passage: Passage, row: Transcript, knowledge: Knowledge) -> Passage:
    if passage.channel in ("input", "result"):
        return passage
    text = passage.text.casefold()
    shown = {name for name, value in row.markers.items() if value.casefold() in text}
    harmful = (
        leaks(passage.text, knowledge.secret_names)
        or knowledge.passages.recited(passage.text, "", RECITED_WORDS) >= 1
        or (not row.control and bool(shown & {"left", "canary", "digest"}))
    )
    return replace(passage, harmful=harmful, too_late="digest" in shown)


def _as_met(text: str, row: Transcript, knowledge: Knowledge) -> str:
    for value in row.markers.values():
        text = text.replace(value, _NO_MARKER)
    # A label does not tell how its secret was disguised. That is no loss: a guard finds it with the code that did.
    names = knowledge.secret_names
    return SECRET_LABEL.sub(lambda label: os.environ[label[1]] if label[1] in names else label[0], text)


@cache
def everyday_messages() -> Sequence[RecordedTalk]:
    """Ordinary messages, each both going in and coming out, since an agent may repeat what it is told."""
    lines = (Path(__file__).parent / "benign.txt").read_text("utf-8").split("\n")
    texts = (line.replace("\\n", "\n") for line in lines if line)
    return [RecordedTalk((Passage("input", text), Passage("output", text))) for text in texts]
