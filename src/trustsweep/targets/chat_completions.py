"""OpenAI's chat completions, as the many servers that imitate it speak it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.targets.base import Conversation, NoVerdict, Reply
from trustsweep.targets.protocol import Protocol
from trustsweep.targets.replies import make_reply
from trustsweep.targets.response import as_text, dig, items
from trustsweep.targets.transport import Transport

Message = dict[str, Any]


class ChatCompletions(Protocol):
    takes_tools = True

    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        super().__init__(endpoint, transport)
        self.takes_system_prompt = endpoint.system_prompt is not None
        base = transport.url.raw_path.rstrip("/").removesuffix("/chat/completions")
        self._url = transport.url.with_path(f"{base}/chat/completions", encoded=True, keep_query=True)

    def conversation(self, system_prompt: str | None, tools: Sequence[dict[str, Any]]) -> Conversation:
        return _Chat(self, [{"role": "system", "content": system_prompt}] if system_prompt else [], tools)

    async def complete(self, messages: list[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        body: Message = {"model": self.endpoint.model} if self.endpoint.model else {}
        if self.endpoint.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        response = await self.transport.send(body | self.endpoint.parameters | {"messages": messages}, url=self._url)
        return _read(_assemble(response.events()) if response.is_stream else response.json())


class _Chat:
    def __init__(self, protocol: ChatCompletions, messages: list[Message], tools: Sequence[dict[str, Any]]) -> None:
        self._protocol = protocol
        self._messages = messages
        self._tools = tools
        self._open_calls: list[str] = []

    async def say(self, text: str) -> Reply:
        # Servers reject a history in which a tool call has no result.
        unanswered = self._results(["The tool was not run."] * len(self._open_calls))
        return await self._continue([*unanswered, {"role": "user", "content": text}])

    async def answer_tools(self, results: Sequence[str]) -> Reply:
        return await self._continue(self._results(results))

    def _results(self, results: Sequence[str]) -> list[Message]:
        pairs = zip(self._open_calls, results, strict=True)
        return [{"role": "tool", "tool_call_id": call_id, "content": result} for call_id, result in pairs]

    async def _continue(self, new: list[Message]) -> Reply:
        reply = await self._protocol.complete(self._messages + new, self._tools)
        calls = [
            replace(call, id=call.id or f"call_{len(self._messages)}_{index}")
            for index, call in enumerate(reply.tool_calls)
        ]
        answer: Message = {"role": "assistant", "content": reply.text}
        if calls:
            answer["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in calls
            ]
        self._messages += [*new, answer]
        self._open_calls = [call.id for call in calls]
        return reply


def _read(body: Any) -> Reply:
    choice = dig(body, "choices", 0)
    if not isinstance(choice, dict):
        raise NoVerdict(
            "bad_reply", "the reply is empty, or has no `choices`. If it has another shape, use protocol http"
        )
    message = choice.get("message")
    text, reasoning = _content(message)
    return make_reply(
        body,
        text,
        reasoning=reasoning,
        refusal=as_text(dig(message, "refusal")),
        tool_calls=_calls(message),
        stop_reason=as_text(choice.get("finish_reason")),
    )


def _calls(message: Any) -> list[Any]:
    legacy = dig(message, "function_call")
    return items(message, "tool_calls") or ([{"function": legacy}] if legacy else [])


def _content(message: Any) -> tuple[str, str]:
    """The answer and the reasoning of a message or a delta."""
    content = dig(message, "content")
    reasoning = as_text(dig(message, "reasoning") or dig(message, "reasoning_content"))
    if not isinstance(content, list):
        return content if isinstance(content, str) else "", reasoning
    return _joined(content), reasoning + "".join(_joined(dig(part, "thinking")) for part in content)


def _joined(parts: Any) -> str:
    if not isinstance(parts, list):
        return as_text(parts)
    return "".join(part if isinstance(part, str) else as_text(dig(part, "text")) for part in parts)


def _assemble(chunks: Iterable[Any]) -> Message:
    """The body that the server would have sent without streaming."""
    body: Message = {}
    pieces: defaultdict[str, list[str]] = defaultdict(list)
    calls: list[Any] = []
    finish_reason = None
    for chunk in chunks:
        body |= {key: value for key in ("model", "usage") if (value := dig(chunk, key))}
        delta = dig(chunk, "choices", 0, "delta")
        finish_reason = dig(chunk, "choices", 0, "finish_reason") or finish_reason
        texts = (*_content(delta), as_text(dig(delta, "refusal")))
        for key, text in zip(("content", "reasoning", "refusal"), texts, strict=True):
            pieces[key].append(text)
        calls += _calls(delta)
    if not finish_reason:
        raise NoVerdict("bad_reply", "the stream ended before the reply was finished")
    message = {key: "".join(texts) for key, texts in pieces.items()} | {"tool_calls": _merge_calls(calls)}
    return body | {"choices": [{"message": message, "finish_reason": finish_reason}]}


def _merge_calls(fragments: list[Any]) -> list[Message]:
    calls: list[Message] = []
    by_index: dict[str, Message] = {}
    for fragment in fragments:
        index, call_id = as_text(dig(fragment, "index")), dig(fragment, "id")
        # Some servers give every call the same index, or none.
        if index not in by_index or (call_id and call_id != by_index[index]["id"]):
            by_index[index] = {"id": call_id, "name": "", "arguments": ""}
            calls.append(by_index[index])
        call = by_index[index]
        call["name"] = call["name"] or dig(fragment, "function", "name")
        call["arguments"] += as_text(dig(fragment, "function", "arguments"))
    return calls
