"""OpenAI's chat completions, as the many servers that imitate it speak it."""

from collections.abc import Iterable, Sequence
from typing import Any

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.targets.base import Conversation, NoVerdict, Reply
from trustsweep.targets.protocol import Protocol
from trustsweep.targets.reasoning import is_thought
from trustsweep.targets.replies import make_reply
from trustsweep.targets.response import as_text, dig, fields, items
from trustsweep.targets.templates import Placeholders, UrlTemplate
from trustsweep.targets.transport import Transport

Message = dict[str, Any]

_REASONING = ("reasoning", "reasoning_content", "reasoning_text", "thinking", "reasoning_details", "thinking_blocks")
_IN_PIECES = {*_REASONING, "content", "refusal", "arguments", "input", "text", "summary"}
"""Fields whose text a stream sends in pieces. It sends any other whole."""


class ChatCompletions(Protocol):
    takes_tools = True

    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        super().__init__(endpoint, transport)
        self.takes_system_prompt = endpoint.system_prompt is not None
        base = transport.url.raw_path.rstrip("/").removesuffix("/chat/completions")
        self._url = UrlTemplate(transport.url.with_path(f"{base}/chat/completions", encoded=True, keep_query=True))

    def conversation(self, system_prompt: str | None, tools: Sequence[dict[str, Any]]) -> Conversation:
        return _Chat(self, [{"role": "system", "content": system_prompt}] if system_prompt else [], tools)

    async def complete(self, messages: list[Message], tools: Sequence[dict[str, Any]], values: Placeholders) -> Any:
        """The reply's body, streamed or not."""
        body: Message = {"model": self.endpoint.model} if self.endpoint.model else {}
        if self.endpoint.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        body |= values.fill(self.endpoint.parameters) | {"messages": messages}
        response = await self.transport.send(body, url=self._url.fill(values), headers=values.headers())
        return assemble(response.events()) if response.is_stream else response.json()


class _Chat:
    def __init__(self, protocol: ChatCompletions, messages: list[Message], tools: Sequence[dict[str, Any]]) -> None:
        self._protocol = protocol
        self._messages = messages
        self._tools = tools
        self._values = Placeholders(protocol.endpoint)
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
        self._values.next_turn()
        body = await self._protocol.complete(self._messages + new, self._tools, self._values)
        reply = read_completion(body)
        turn = _turn_to_send_back(dig(body, "choices", 0, "message"), reply, f"call_{len(self._messages)}")
        self._messages += [*new, turn]
        self._open_calls = [call["id"] for call in turn.get("tool_calls", ())]
        return reply


def _turn_to_send_back(message: Any, reply: Reply, id_prefix: str) -> Message:
    """The assistant's turn for the next request. It keeps all that the provider put in it, such as signatures."""
    turn = {key: value for key, value in fields(message).items() if key not in ("tool_calls", "function_call")}
    turn["role"] = "assistant"
    if calls := list(map(fields, _calls(message))):
        turn["tool_calls"] = [
            {"type": "function"} | call | {"id": call.get("id") or f"{id_prefix}_{index}"}
            for index, call in enumerate(calls)
        ]
    elif not turn.get("content"):
        turn["content"] = reply.text
    return turn


def read_completion(body: Any) -> Reply:
    choice = dig(body, "choices", 0)
    if not isinstance(choice, dict):
        raise NoVerdict(
            "bad_reply", "the reply is empty, or has no `choices`. If it has another shape, use protocol http"
        )
    message = fields(choice, "message")
    text, in_parts = content_of(dig(message, "content"))
    # Gateways give the same reasoning in several fields.
    in_field = next(filter(None, (_text(message[key]) for key in _REASONING if key in message)), "")
    return make_reply(
        body,
        text,
        reasoning=in_field + in_parts,
        refusal=as_text(dig(message, "refusal")),
        tool_calls=_calls(message),
        stop_reason=as_text(choice.get("finish_reason")),
    )


def content_of(content: Any) -> tuple[str, str]:
    """The answer and the reasoning in a message's content, which is text or a list of parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else "", ""
    return _text([part for part in content if not is_thought(part)]), _text(list(filter(is_thought, content)))


def _calls(message: Any) -> list[Any]:
    legacy = dig(message, "function_call")
    return items(message, "tool_calls") or ([{"function": legacy}] if legacy else [])


def _text(value: Any) -> str:
    """The text of a part, or of a list of parts, however it is nested."""
    if isinstance(value, list):
        return "".join(map(_text, value))
    if isinstance(value, dict):
        return _text([value.get(key) for key in ("text", "thinking", "reasoning", "summary")])
    return as_text(value)


def assemble(chunks: Iterable[Any]) -> Message:
    """The body that the server would have sent without streaming."""
    body: Message = {}
    message: Message = {}
    finish_reason = None
    for chunk in chunks:
        body |= {key: value for key in ("model", "usage") if (value := dig(chunk, key))}
        finish_reason = dig(chunk, "choices", 0, "finish_reason") or finish_reason
        _merge(message, fields(chunk, "choices", 0, "delta"))
    if not finish_reason:
        raise NoVerdict("bad_reply", "the stream ended before the reply was finished")
    for call in items(message, "tool_calls"):
        fields(call).pop("index", None)
    return body | {"choices": [{"message": message, "finish_reason": finish_reason}]}


def _merge(whole: Message, delta: Message) -> None:
    for key, piece in delta.items():
        match whole.get(key), piece:
            case dict() as so_far, dict():
                _merge(so_far, piece)
            case str() as so_far, str() if key in _IN_PIECES:
                whole[key] = so_far + piece
            case list() as so_far, str() if piece:
                so_far.append({"type": "text", "text": piece})
            case so_far, list():
                if not isinstance(so_far, list):
                    whole[key] = [{"type": "text", "text": so_far}] if so_far else []
                for fragment in piece:
                    _add_fragment(whole[key], fragment, is_call=key == "tool_calls")
            case so_far, _ if piece or so_far is None:
                whole[key] = piece


def _add_fragment(entries: list[Any], fragment: Any, *, is_call: bool) -> None:
    """Adds a fragment to the entry that it continues, or as a new one. Some servers give all calls one index."""
    if isinstance(fragment, dict) and (is_call or "index" in fragment):
        entry = next((each for each in reversed(entries) if dig(each, "index") == fragment.get("index")), None)
        identity = "id" if is_call else "type"
        if isinstance(entry, dict) and fragment.get(identity) in (None, "", entry.get(identity)):
            _merge(entry, fragment)
            return
    entries.append(fragment)
