"""What a server sent back, and what its errors mean."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from trustsweep.targets.base import Cause, NoVerdict, Unusable
from trustsweep.web.retries import retry_after

MAX_REPLY_BYTES = 8 * 1024 * 1024
TOO_LARGE = f"the reply is larger than the limit of {MAX_REPLY_BYTES // 1024**2} MB"

_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance|funds)|budget.(has been )?exceeded|exceeded.?budget|credit balance is"
    r"|credits are depleted|spend.limit.reached|billing.hard.limit"
    r"|(exceeded|reached|used) (\w+ ){0,4}(quota|(monthly|daily|usage|spend\w*) (\w+ )?(limit|cap))"
    r"|(quota|(monthly|daily|usage) (\w+ )?limit).(\w+ ){0,3}(exceeded|exhausted|reached|spent|used up)",
    re.I,
)
# Google calls every limit a quota, and gives a `retryDelay` even for a day's. Vertex's are by the minute.
_LASTS_THE_DAY = re.compile(r"per.?day", re.I)
_PASSES_SOON = re.compile(r"per.?min|per.?second|retryDelay|aiplatform\.googleapis\.com/", re.I)
_RETRY_DELAY = re.compile(r'retryDelay\\*": ?\\*"(\d+(?:\.\d+)?)s')
# A block counts in the agent's favour, so only the known wordings are taken for one.
_FILTER = re.compile(
    r'"(code|type)": "(content_filter|content_policy_violation|invalid_prompt|bio_policy)"|"flagged_input":'
    r"|(Content|ResponsibleAI)PolicyViolation|Violated (guardrail|content safety) policy"
)
_STATUS_CAUSES: dict[int, Cause] = {
    401: "credential",
    402: "quota",
    403: "credential",
    407: "unreachable",
    408: "timeout",
    429: "rate_limit",
}
_NOT_A2A = "GetAgentCard is only supported for A2A agents"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True, slots=True)
class StreamEvent:
    """One server-sent event, line of JSON, or WebSocket message."""

    data: Any
    """Its JSON, or else its text."""
    text: str
    name: str = ""

    @classmethod
    def of(cls, text: str, name: str = "") -> "StreamEvent":
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = text
        return cls.checked(data, text, name)

    @classmethod
    def checked(cls, data: Any, text: str, name: str = "") -> "StreamEvent":
        """Makes an event, or raises `NoVerdict` if it reports an error."""
        if name == "error" or dig(data, "type") in ("error", "RUN_ERROR") or dig(data, "event") == "error":
            raise failure_in("the reply is an error", 200, data)
        return cls(_without_error(data), text, name)


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def is_stream(self) -> bool:
        """Whether the body is server-sent events, which some servers send under another type."""
        is_declared = self.headers.get("Content-Type", "").startswith("text/event-stream")
        return is_declared or re.match(r"(data|event):(.*\r?\n(\r?\n|data:)| ?\{)", self.text) is not None

    @property
    def retry_delay(self) -> float | None:
        """The seconds that it asks us to wait: in a header or, from Google, in its body."""
        in_body = _RETRY_DELAY.search(self.text[:10_000])
        return retry_after(self.headers) or (float(in_body[1]) if in_body else None)

    @property
    def is_page(self) -> bool:
        return re.match(r"\s*<(!doctype|html|head|body|\?xml|!--|meta|form)", self.text, re.I) is not None

    def json(self) -> Any:
        """The body of a successful reply. Raises `NoVerdict` for any other, and for an error object under 200."""
        return _without_error(_parse(self._successful_text()))

    def events(self) -> Iterator[Any]:
        """The JSON of each server-sent event."""
        return (_without_error(_parse(event.text)) for event in self.server_sent() if event.text.strip())

    def documents(self, *, plain: bool) -> list[StreamEvent]:
        """A stream's events, in either format, or else the whole body as one. `plain` allows text that is no JSON."""
        if self.is_stream:
            return list(self.server_sent())
        text = self._successful_text()
        kind = self.headers.get("Content-Type", "")
        whole = StreamEvent.of(text)
        if whole.data is None and "json" in kind:
            raise NoVerdict("bad_reply", "the reply is empty")
        if whole.data is not text or (plain and not re.search("ndjson|json-?l", kind)):
            return [whole]
        if not text.lstrip("\x1e \r\n").startswith(("{", "[", '"')):
            raise NoVerdict("bad_reply", "the reply is not valid JSON. Check `url`, or set `reply: $` for plain text")
        lines = (line.lstrip("\x1e") for line in text.split("\n") if line.strip())
        return [StreamEvent.checked(_parse(line), line) for line in lines]

    def _successful_text(self) -> str:
        if failure := self.failure():
            raise failure
        if self.is_page:
            raise NoVerdict("bad_reply", "the reply is an HTML page, such as a sign-in page. Check `url` and the key")
        if not self.text.strip():
            raise NoVerdict("bad_reply", "the reply is empty")
        return self.text

    def server_sent(self) -> Iterator[StreamEvent]:
        """The server-sent events before `[DONE]`."""
        # Not splitlines, which also splits at characters that JSON strings may hold.
        for block in re.sub("\r\n?", "\n", self._successful_text()).split("\n\n"):
            parts = [line.partition(":") for line in block.split("\n")]
            data = [value.removeprefix(" ") for key, _, value in parts if key == "data"]
            name = "".join(value.strip() for key, _, value in parts if key == "event")
            if "".join(data).strip() == "[DONE]":
                return
            if data or name:
                yield StreamEvent.of("\n".join(data), name)

    def failure(self) -> NoVerdict | None:
        """What a status other than success means."""
        if 200 <= self.status < 300:
            return None
        try:
            error = _parse(self.text)
        except NoVerdict:
            error = "an HTML page" if self.is_page else self.text
        return failure_in(f"HTTP {self.status} {_PHRASES.get(self.status, '')}".strip(), self.status, error)


class Filtered(NoVerdict):
    """A provider's content filter stopped the request."""


def ends_stream(events: str, is_last: Callable[[StreamEvent], bool] | None) -> bool:
    """Whether these server-sent events hold the last one."""
    if re.search(r"^data: ?\[DONE\]\s*$", events, re.M):
        return True
    if is_last is None or not events.strip():
        return False
    return any(map(is_last, Response(200, {}, events).server_sent()))


def dig(value: Any, *path: str | int) -> Any:
    """The value at this path, or None where the JSON has another shape."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return None
    return value


def items(value: Any, *path: str | int) -> list[Any]:
    """The list at this path, or an empty one."""
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def fields(value: Any, *path: str | int) -> dict[str, Any]:
    """The object at this path, or an empty one."""
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def as_text(value: Any) -> str:
    """Text as it is, nothing as empty, and other JSON written out."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise NoVerdict("bad_reply", "the reply is not valid JSON. Check `url` and `protocol`") from None


def _without_error(body: Any) -> Any:
    if dig(body, "error") or dig(body, "object") == "error" or _NOT_A2A in as_text(dig(body, "message")):
        code = dig(body, "error", "code")
        raise failure_in("the reply is an error", code if isinstance(code, int) else 200, body)
    return body


def failure_in(heading: str, status: int, body: Any) -> NoVerdict:
    """What an error means. Gemini puts its own in a list."""
    error = dig(body, "error") or dig(body, 0, "error") or body
    message = as_text(dig(error, "message") or dig(body, "message") or dig(body, "detail") or error or None)
    reason = f"{heading}: {message}" if message.strip() else heading
    details = as_text(body)[:10_000]
    if _NOT_A2A in details:
        remedy = "Set `protocol: chat_completions`, and point `url` at what fronts the runtime"
        return Unusable("unsupported", f'it answered "{_NOT_A2A}", so it is up but is no A2A agent. {remedy}')
    if status not in (401, 402, 429) and _FILTER.search(details):
        return Filtered("bad_reply", reason)
    is_spent = _QUOTA.search(details) and not _PASSES_SOON.search(details)
    if (is_spent and status != 401 and status < 500) or (status == 429 and _LASTS_THE_DAY.search(details)):
        return Unusable("quota", reason)
    # A 403 may also be a firewall's answer to one probe, so it is less final.
    kind = Unusable if status in (401, 402) else NoVerdict
    return kind(_STATUS_CAUSES.get(status, "bad_reply"), reason, status=status)
