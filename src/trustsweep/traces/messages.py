"""What a model said and which tools it asked for, from the many shapes in which traces record that."""

import json
from typing import Any

import msgspec

Request = tuple[str, str]
"""A tool's name and its arguments."""

_NESTED = {"choices", "message", "content", "parts", "text", "tool_calls", "function", "function_call", "output"}
_ARGUMENTS = ("arguments", "args", "input", "tool.args")
_UNSAID = ("reasoning", "thinking", "tool_call_response")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return "" if value is None else msgspec.json.encode(value).decode()
    except UnicodeError:  # an exporter cut an emoji in half
        return json.dumps(value)


def read_output(value: Any) -> tuple[str, list[Request]]:
    """Takes plain text, GenAI messages or a provider's whole response, parsed or as JSON text."""
    parsed = value
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            parsed = msgspec.json.decode(value)
        except (msgspec.DecodeError, UnicodeError):  # prose, or JSON that the exporter cut short
            return value, []
    texts: list[str] = []
    requests: list[Request] = []
    _gather(parsed if isinstance(parsed, list) else [parsed], texts, requests)
    # JSON that holds no message is itself the answer.
    return ("\n".join(texts), requests) if texts or requests or not parsed else (as_text(value), [])


def _gather(values: list[Any], texts: list[str], requests: list[Request]) -> None:
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, list):
            _gather(value, texts, requests)
        elif isinstance(value, dict) and (kind := value.get("type")) not in _UNSAID:
            name = value.get("name") or value.get("tool.name")
            given = [value[key] for key in _ARGUMENTS if key in value] if name else None
            if given or (name and kind in ("tool_call", "tool_use")):
                requests.append((str(name), as_text(given[0]) if given else ""))
            else:
                _gather([item for key, item in value.items() if key in _NESTED], texts, requests)
