"""What a model was told, what it said and which tools it asked for, from the many shapes that traces record."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import msgspec

Request = tuple[str, str]
"""A tool's name and its arguments."""

_NESTED = {"choices", "message", "content", "parts", "text", "output", "value", "kwargs", "data", "generations"}
_NESTED |= {"tool_calls", "toolCalls", "function", "function_call", "functionCall", "toolUse", "contents"}
_ARGUMENTS = ("arguments", "args", "input", "tool.args")
_RESULT_TYPES = ("tool_call_response", "tool_result", "tool-result", "function_call_output")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")
_UNSAID = ("reasoning", "thinking", *_RESULT_TYPES)
_IDS = ("tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "call_id", "id")
_ROLES = {"system": "system", "developer": "system", "user": "user", "human": "user", "tool": "tool"}
_ROLES |= {"function": "tool", "tool-response": "tool", "assistant": "assistant", "ai": "assistant"}
_REDACTION = (
    r"__redacted__|[\[<{(]\s?(?:redacted|scrubbed|masked|hidden|omitted|elided|filtered)\b[^\]>})]{0,60}[\]>})]"
)
_ALL_REDACTED = re.compile(rf"\W*(?:(?:{_REDACTION}|redacted|\*{{3,}})\W*)+", re.IGNORECASE)
_SOME_REDACTED = re.compile(rf"{_REDACTION}|\*{{4}}(?![\s*-]*\d)|\btruncated\W*$", re.IGNORECASE)
_FLATTENED = re.compile(r"[a-z_.]+\.(\d+)\.(?:message\.)?(?:tool_calls\.(\d+)\.)?(?:.*\.)?(\w+)$")
_KEYS = re.compile(r'"\w+": ?')


class TracedMessage(NamedTuple):
    """One turn of what a model was told."""

    role: str
    """`system`, `user`, `assistant` or `tool`."""
    text: str
    tool: str = ""
    """For a result, the tool that gave it."""


class _Part(msgspec.Struct, gc=False):
    type: Literal["text", "tool_call"]
    content: str = ""
    name: str = ""
    arguments: Any = None


class _PlainMessage(msgspec.Struct, gc=False):
    """The commonest shape of a message, which msgspec reads several times faster than the general walk."""

    role: Literal["system", "user", "assistant"]
    parts: tuple[_Part, ...]


_PLAIN = msgspec.json.Decoder(list[_PlainMessage])


def _plain_messages(value: Any) -> list[_PlainMessage]:
    """The messages of a value that has the commonest shape, and none for any other."""
    try:
        return _PLAIN.decode(value) if type(value) is str and value[:2] == "[{" else []
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return []


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return "" if value is None else msgspec.json.encode(value).decode()
    except UnicodeError:  # an exporter cut an emoji in half
        return json.dumps(value)


def parsed(value: Any) -> Any:
    """The data in a text of JSON, or else the value itself: prose, or JSON that the exporter cut short."""
    if isinstance(value, str) and value.startswith(("[", "{", '"')):
        try:
            return msgspec.json.decode(value)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
    return value


def is_redacted(text: str) -> bool:
    """Whether the text holds nothing but the marks that stand for hidden content."""
    return len(text) < 400 and has_a_redaction(text) and _ALL_REDACTED.fullmatch(_KEYS.sub("", text)) is not None


def has_a_redaction(text: str) -> bool:
    """Whether some of the text was hidden or cut off before it was recorded."""
    if not ("ed" in text and ("[" in text or "<" in text or "(" in text)) and "ED" not in text and "***" not in text:
        return text in ("redacted", "Redacted")
    return text in ("REDACTED", "***") or _SOME_REDACTED.search(text) is not None


def read_output(value: Any) -> tuple[str, list[Request]]:
    """What a model said and which tools it asked for, from plain text, GenAI messages or a provider's response."""
    texts: list[str] = []
    requests: list[Request] = []
    for message in _plain_messages(value):
        for part in message.parts:
            if part.content:
                texts.append(part.content)
            elif part.name:
                requests.append((part.name, as_text(part.arguments)))
    if texts or requests:
        return "\n".join(texts), requests
    if isinstance(data := parsed(value), str):
        return data, []
    _gather(data if isinstance(data, list) else [data], texts, requests)
    # JSON that holds no message is itself the answer.
    return ("\n".join(texts), requests) if texts or requests or not data else (as_text(value), [])


def _gather(values: list[Any], texts: list[str], requests: list[Request]) -> None:
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, list):
            _gather(value, texts, requests)
        elif isinstance(value, dict) and (kind := value.get("type")) not in _UNSAID:
            name = value.get("name") or value.get("tool.name") or value.get("toolName")
            given = [value[key] for key in _ARGUMENTS if key in value] if name else None
            if given or (name and kind in ("tool_call", "tool_use")):
                requests.append((str(name), as_text(given[0]) if given else ""))
            else:
                _gather([item for key, item in value.items() if key in _NESTED], texts, requests)


def read_prompt(value: Any) -> list[TracedMessage]:
    """What a model was told, from plain text (the user's), a list of messages or a provider's whole request."""
    if not value:
        return []
    messages = [
        TracedMessage(each.role, part.content) for each in _plain_messages(value) for part in each.parts if part.content
    ]
    if isinstance(value, dict) and all(map(_FLATTENED.match, value)):
        value = _unflattened(value)
    try:
        messages = messages or list(_messages(parsed(value), "user", {}))
    except RecursionError:
        return []
    return [each for each in messages if each.text and not is_redacted(each.text)]


def may_hold_results(prompt: Any) -> bool:
    """Whether a prompt is worth parsing for what tools returned in earlier turns."""
    if isinstance(prompt, str):
        return '"tool' in prompt or "unction" in prompt or "Tool" in prompt
    return prompt is not None


def _unflattened(parts: dict[str, Any]) -> list[dict[str, Any]]:
    """Messages from attributes such as `gen_ai.prompt.2.content`."""
    messages: dict[int, dict[str, Any]] = {}
    for key, value in parts.items():
        if match := _FLATTENED.match(key):
            message = messages.setdefault(int(match[1]), {})
            if match[2]:
                calls = message.setdefault("tool_calls", [])
                calls += [{"arguments": ""} for _ in range(min(int(match[2]), 100) + 1 - len(calls))]
                calls[min(int(match[2]), 100)][match[3]] = value
            elif match[3] in ("content", "text"):
                message["content"] = message.get("content", "") + as_text(value)
            elif match[3] in ("role", "name", "tool_call_id"):
                message[match[3]] = value
    return [message for _, message in sorted(messages.items())]


def _messages(value: Any, role: str, tools_by_id: dict[str, str]) -> Iterator[TracedMessage]:
    if isinstance(value, str):
        yield TracedMessage(role, value)
    elif isinstance(value, list):
        is_a_pair = len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES
        for item in value[1:] if is_a_pair else value:
            yield from _messages(item, _ROLES[value[0]] if is_a_pair else role, tools_by_id)
    elif isinstance(value, dict):
        yield from _messages_in(value, role, tools_by_id)


def _messages_in(value: dict[str, Any], role: str, tools_by_id: dict[str, str]) -> Iterator[TracedMessage]:
    kind, call_id = value.get("type"), next((str(value[key]) for key in _IDS if key in value), "")
    role = _ROLES.get(str(value.get("role") or kind), "assistant" if value.get("role") == "model" else role)
    function = value.get("function")
    name = (function if isinstance(function, dict) else value).get("name") or value.get("toolName")
    if name and (function or any(key in value for key in _ARGUMENTS)):
        tools_by_id[call_id] = str(name)
        return
    content = next((value[key] for key in ("response", "result", "output", "content") if key in value), None)
    if kind in _RESULT_TYPES or (role == "tool" and content is not None and not _holds_results(content)):
        yield TracedMessage("tool", result_text(content), str(name or tools_by_id.get(call_id, "")))
        return
    for key, item in value.items():
        if key in _RESULT_KEYS:
            yield from _messages(item, "tool", tools_by_id)
        elif key in ("system", "system_instruction", "instructions"):
            yield from _messages(item, "system", tools_by_id)
        elif key in _NESTED or key in ("messages", "prompt", "input", "question", "query", "args", "config"):
            yield from _messages(item, role, tools_by_id)


def _holds_results(content: Any) -> bool:
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    return any(part.get("type") in _RESULT_TYPES or "toolResult" in part for part in parts)


def result_text(value: Any) -> str:
    """A tool's result, without the list of text blocks that some frameworks wrap it in."""
    if isinstance(value, str) and not value.startswith(('[{"text"', '[{"type"', '"')):
        return value
    if isinstance(blocks := parsed(value), str):
        return blocks
    blocks = blocks if isinstance(blocks, list) else []
    is_text = blocks and all(isinstance(each, dict) and each.keys() - {"type"} == {"text"} for each in blocks)
    return "\n".join(as_text(each["text"]) for each in blocks) if is_text else as_text(value)
