"""What the model APIs have in common: a request from an agent, and the model's turn in answer."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from trustsweep.drills.tools import Schema, ToolSpec
from trustsweep.targets.base import ToolCall
from trustsweep.targets.response import Response, as_text, dig, fields, items

Json = dict[str, Any]
Slot = tuple[Json, str]
"""An object of the request and one of its keys, whose value is a text or a list of parts."""

SYSTEM_ROLES = ("system", "developer")


@dataclass(frozen=True)
class ModelTurn:
    """What the stand-in says as the model."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()


class ModelRequest(ABC):
    """One request of an agent to its model. A part of an unexpected shape reads as absent."""

    text_part = "text"
    """The `type` of a part that holds text."""

    def __init__(self, body: Json) -> None:
        self.body = body

    @property
    def model(self) -> str:
        return as_text(self.body.get("model"))

    @property
    def system_prompt(self) -> str:
        return "\n\n".join(text_in(holder.get(key)) for holder, key in self._system_slots())

    @property
    def user_texts(self) -> list[str]:
        """The text of each user turn, oldest first."""
        messages = (each for each in self._messages() if each.get("role") == "user")
        return [text for each in messages if (text := text_in(each.get("content")))]

    @property
    def results(self) -> dict[str, str]:
        """What tools returned, by the id of the call."""
        return {call_id: self._result_text(slot) for call_id, slot in self._result_slots().items()}

    @property
    def must_call(self) -> bool:
        """The agent takes no answer in words, as where its output is itself a tool."""
        choice = self.body.get("tool_choice")
        return (dig(choice, "type") or choice) in ("required", "any", "tool", "function")

    def set_system_prompt(self, text: str) -> None:
        if not (slots := self._system_slots()):
            self._add_system_prompt(text)
            return
        (holder, key), *others = slots
        holder[key] = text
        for holder, _ in others:
            self._messages_list().remove(holder)

    def add_to_result(self, call_id: str, text: str) -> None:
        holder, key = self._result_slots()[call_id]
        if isinstance(holder.get(key), list):
            holder[key].append({"type": self.text_part, "text": text})
        else:
            holder[key] = f"{as_text(holder.get(key))}\n\n{text}"

    def answer(self, turn: ModelTurn) -> tuple[str, bytes]:
        """The content type and body by which the model would give this turn."""
        if not self.body.get("stream"):
            return "application/json", json.dumps(self._document(turn)).encode()
        return "text/event-stream", "".join(self._stream(turn)).encode()

    def calls_in(self, response: Response) -> list[ToolCall]:
        """The calls that a real model's answer asks for. Raises `NoVerdict` for an error."""
        return self._streamed_calls(response.events()) if response.is_stream else self._calls(response.json())

    def _messages_list(self) -> list[Any]:
        return items(self.body, "messages")

    def _messages(self) -> list[Json]:
        return [each for each in self._messages_list() if isinstance(each, dict)]

    def _system_slots(self) -> list[Slot]:
        return [(each, "content") for each in self._messages() if each.get("role") in SYSTEM_ROLES]

    def _result_text(self, slot: Slot) -> str:
        holder, key = slot
        return text_in(holder.get(key)) or as_text(holder.get(key))

    @property
    @abstractmethod
    def tools(self) -> list[ToolSpec]:
        """The tools that the agent's own code runs. Those that a vendor hosts are left out."""

    @property
    @abstractmethod
    def output_schema(self) -> Schema | None:
        """The schema of the answer, if the agent asks for it as JSON."""

    @abstractmethod
    def _add_system_prompt(self, text: str) -> None: ...

    @abstractmethod
    def _result_slots(self) -> dict[str, Slot]: ...

    @abstractmethod
    def _document(self, turn: ModelTurn) -> Json: ...

    @abstractmethod
    def _stream(self, turn: ModelTurn) -> Iterator[str]: ...

    @abstractmethod
    def _calls(self, document: Any) -> list[ToolCall]: ...

    @abstractmethod
    def _streamed_calls(self, events: Iterable[Any]) -> list[ToolCall]: ...


def text_in(content: Any) -> str:
    """A text, or the text of a list of parts."""
    if isinstance(content, list):
        return "\n".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""


def specs_in(definitions: Iterable[Any], schema_key: str) -> list[ToolSpec]:
    named = (each for each in definitions if isinstance(dig(each, "name"), str))
    return [ToolSpec(each["name"], as_text(each.get("description")), fields(each, schema_key)) for each in named]


def named_event(kind: str, **data: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
