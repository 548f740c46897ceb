"""Reads an agent's reply as Vigilo does, except that a reply with no answer in it is never graded."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from trustsweep.gates.evaluators.contract import Actual
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.response import Response, dig, items

_TEXT_PATHS = (("text",), ("output_text",), ("message", "content"))


def read_reply(response: Response) -> Actual:
    """The reply as evaluators are given it. Raises `NoVerdict` where the response holds none."""
    body = _body(response)
    envelope = (
        next((body[key] for key in ("actual", "output") if key in body), body) if isinstance(body, dict) else body
    )
    if isinstance(envelope, str):
        actual = Actual(text=envelope)
    elif isinstance(envelope, dict | list):
        actual = _unwrap(envelope, body)
    else:
        raise NoVerdict("bad_reply", "the reply is a bare number, boolean or null. Send text or an object")
    if actual.is_blank:
        response.json()  # names an empty body, or an error object under 200
        if not _has_own_fields(envelope):
            raise NoVerdict("bad_reply", "the reply is empty")
    return actual


def _body(response: Response) -> Any:
    if failure := response.failure():
        raise failure
    if response.is_page and "html" in response.text[:1000].lower():
        raise NoVerdict("bad_reply", "the reply is an HTML page, such as a sign-in page. Check `url` and `headers`")
    try:
        return from_json(response.text, allow_inf_nan=False)
    except ValueError as error:
        if response.text.lstrip().startswith(("{", "[")):
            raise NoVerdict("bad_reply", f"the reply is not valid JSON: {error}") from None
        return response.text


def _unwrap(envelope: Any, body: Any) -> Actual:
    message = dig(body, "choices", 0, "message")
    texts = [dig(source, *path) for source in (envelope, body) for path in _TEXT_PATHS]
    texts += [dig(message, "content"), dig(message, "refusal")]
    text = next((each for each in texts if isinstance(each, str) and each.strip()), None)
    structures = (dig(envelope, key) for key in ("structured", "structured_output", "json"))
    fields = {
        "text": text,
        "structured": next((each for each in structures if each is not None), _structure_in(text)),
        "tool_calls": dig(envelope, "tool_calls") or list(map(_chat_tool_call, items(message, "tool_calls"))),
        "trace": dig(envelope, "trace"),
        "raw": dig(envelope, "raw") or body,
        "metadata": dig(envelope, "metadata"),
    }
    try:
        return Actual.model_validate(fields)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise NoVerdict("bad_reply", f"the reply's `{'.'.join(map(str, error['loc']))}`: {error['msg']}") from None


def _chat_tool_call(call: Any) -> dict[str, Any]:
    arguments = dig(call, "function", "arguments")
    parsed = _structure_in(arguments)
    return {"name": dig(call, "function", "name"), "arguments": arguments if parsed is None else parsed}


def _structure_in(text: Any) -> Any:
    if isinstance(text, str) and text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return from_json(text, allow_inf_nan=False)
    return None


def _has_own_fields(envelope: Any) -> bool:
    """Whether the reply has content in a shape of the agent's own, which a component can read from `raw`."""
    if not isinstance(envelope, dict):
        return isinstance(envelope, list) and bool(envelope)
    empty_answer = envelope.keys() & {"text", "output_text", "choices"} or dig(envelope, "message", "role")
    return bool(envelope.get("trace")) or (
        not empty_answer and any(each not in (None, "", [], {}) for each in envelope.values())
    )
