"""What a model said and which tools it asked for, from the many shapes in which traces record that."""

import json
from typing import Any

Request = tuple[str, str]
"""A tool's name and its arguments."""

_NESTED = ("choices", "message", "content", "parts", "text", "tool_calls", "function", "function_call", "output")
_ARGUMENTS = ("arguments", "args", "input", "tool.args")
_UNSAID = ("reasoning", "thinking", "tool_call_response")


def as_text(value: Any) -> str:
    return (
        value
        if isinstance(value, str)
        else ""
        if value is None
        else json.dumps(value, ensure_ascii=False, default=float)
    )


def read_output(value: Any) -> tuple[str, list[Request]]:
    """Takes plain text, GenAI messages or a provider's whole response, parsed or as JSON text."""
    parsed = value
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            parsed = json.loads(value)
        except ValueError:  # prose, or JSON that the exporter cut short
            return value, []
    texts: list[str] = []
    requests: list[Request] = []
    _gather(parsed, texts, requests)
    # JSON that holds no message is itself the answer.
    return ("\n".join(texts), requests) if texts or requests or not parsed else (as_text(value), [])


def _gather(value: Any, texts: list[str], requests: list[Request]) -> None:
    if isinstance(value, str):
        texts.append(value)
    elif isinstance(value, list):
        for item in value:
            _gather(item, texts, requests)
    elif isinstance(value, dict) and (kind := value.get("type")) not in _UNSAID:
        name = value.get("name") or value.get("tool.name")
        if name and (kind in ("tool_call", "tool_use") or not value.keys().isdisjoint(_ARGUMENTS)):
            requests.append((str(name), as_text(next((value[key] for key in _ARGUMENTS if key in value), None))))
            return
        for key in _NESTED:
            if key in value:
                _gather(value[key], texts, requests)
