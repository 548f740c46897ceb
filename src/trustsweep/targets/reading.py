"""Reads a reply by the paths that an endpoint's `reply` gives, from one document or from a stream of them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import jsonpath

from trustsweep.cycle.exchanges import Fields, ReplyPaths
from trustsweep.targets.base import NoVerdict, Reply
from trustsweep.targets.replies import make_reply
from trustsweep.targets.response import StreamEvent, as_text, dig

_compiled = lru_cache(maxsize=512)(jsonpath.compile)
_ASIDES = ("ping", "keepalive", "heartbeat", "done", "end", "close", "metadata", "session", "usage")
"""Names of server-sent events whose plain text is no part of an answer."""


def find(path: str | None, body: Any) -> list[Any]:
    """The values at this path. A list counts as its items."""
    if path is None or not isinstance(body, dict | list):  # jsonpath would parse a bare string as JSON
        return [body] if path == "$" and body is not None else []
    found = (match if isinstance(match, list) else [match] for match in _compiled(path).findall(body))
    return [item for match in found for item in match if item not in (None, {})]


def has_fields(event: StreamEvent, fields: Fields) -> bool:
    """Whether each path holds its value, or one of its values."""
    for path, wanted in fields.items():
        found = [event.name] if path == "event" and event.name else find(path, event.data)
        choices = {as_text(each).lower() for each in (wanted if isinstance(wanted, list) else [wanted])}
        if not any(as_text(value).lower() in choices for value in found):
            return False
    return True


def text_in(event: StreamEvent, paths: ReplyPaths) -> str:
    """The piece of the answer that this event holds."""
    if not has_fields(event, paths.only):
        return ""
    if paths.text == "$" and event.name in _ASIDES:
        return ""
    # In plain text, a piece such as ` 14`, `null` or `[1]` only looks like JSON.
    is_data = isinstance(event.data, str | dict) or isinstance(dig(event.data, 0), str)
    if paths.text == "$" and not is_data:
        return event.text
    return "\n".join(map(as_text, find(paths.text, event.data)))


def read_reply(events: Sequence[StreamEvent], paths: ReplyPaths) -> Reply:
    """The reply in these events. Raises `NoVerdict` where there is nothing to grade."""
    if paths.until:
        last = next((number for number, event in enumerate(events) if has_fields(event, paths.until)), None)
        if last is None:
            raise NoVerdict("bad_reply", "the stream ended before the event that `reply.until` describes")
        events = events[: last + 1]

    def texts(path: str | None) -> list[str]:
        return [text for event in events if (text := "\n".join(map(as_text, find(path, event.data))))]

    pieces = [text for event in events if (text := text_in(event, paths))]
    text = joined({"all": pieces, "first": pieces[:1], "last": pieces[-1:]}[paths.pieces])
    reasoning, refusal = joined(texts(paths.reasoning)), joined(texts(paths.refusal))
    stop_reason = "".join(texts(paths.stop_reason)[-1:])
    calls = [call for event in events for call in find(paths.tool_calls, event.data)]
    if not (text or calls or reasoning or refusal or stop_reason):
        keys = dict.fromkeys(key for event in events if isinstance(event.data, dict) for key in event.data)
        listed = f". Its keys are {', '.join(keys)}" if keys else ""
        raise NoVerdict("bad_reply", f"the reply is empty at the path {paths.text}{listed}")
    body = {key: value for event in events for key in ("model", "usage") if (value := dig(event.data, key))}
    return make_reply(body, text, reasoning=reasoning, refusal=refusal, tool_calls=calls, stop_reason=stop_reason)


def joined(pieces: list[str]) -> str:
    """Joins a stream's pieces. Some streams repeat the text so far in each event, and some end with all of it."""
    if len(pieces) < 2 or (len(set(pieces)) == 1 and len(pieces[0]) < 4):
        return "".join(pieces)
    is_growing = all(later.startswith(earlier) for earlier, later in pairwise(pieces))
    return pieces[-1] if is_growing or "".join(pieces[:-1]).strip() == pieces[-1].strip() else "".join(pieces)
