"""What a server sent back, and what its errors mean."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from trustsweep.targets.base import Cause, NoVerdict, Unusable

_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance|funds)|budget.(has been )?exceeded|exceeded.?budget|credit balance is"
    r"|(exceeded|reached|used) (\w+ ){0,3}(quota|(monthly|daily) (\w+ )?limit)"
    r"|(quota|(monthly|daily) (\w+ )?limit).(\w+ ){0,3}(exceeded|exhausted|reached|spent|used up)",
    re.I,
)
_PASSES_SOON = re.compile(r"per.?(minute|second)|retryDelay", re.I)  # some servers call a rate limit a quota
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
class Response:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def is_stream(self) -> bool:
        return self.headers.get("Content-Type", "").startswith("text/event-stream") or self.text.startswith("data:")

    @property
    def is_page(self) -> bool:
        return re.match(r"\s*<(!doctype|html|head|body|\?xml|!--|meta|form)", self.text, re.I) is not None

    def json(self) -> Any:
        """The body of a successful reply. Raises `NoVerdict` for any other, and for an error object under 200."""
        if failure := self.failure():
            raise failure
        if self.is_page:
            raise NoVerdict("bad_reply", "the reply is an HTML page, such as a sign-in page. Check `url` and the key")
        if not self.text.strip():
            raise NoVerdict("bad_reply", "the reply is empty")
        return _without_error(_parse(self.text))

    def events(self) -> Iterator[Any]:
        """The JSON of each server-sent event, up to `[DONE]`."""
        if failure := self.failure():
            raise failure
        # Not splitlines, which also splits at characters that JSON strings may hold.
        for event in re.sub("\r\n?", "\n", self.text).split("\n\n"):
            data = "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:")).strip()
            if data == "[DONE]":
                return
            if data:
                yield _without_error(_parse(data))

    def failure(self) -> NoVerdict | None:
        """What a status other than success means."""
        if 200 <= self.status < 300:
            return None
        try:
            error = _parse(self.text)
        except NoVerdict:
            error = "an HTML page" if self.is_page else self.text
        return _failure(f"HTTP {self.status} {_PHRASES.get(self.status, '')}".strip(), self.status, error)


class Filtered(NoVerdict):
    """A provider's content filter stopped the request."""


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
        raise _failure("the reply is an error", code if isinstance(code, int) else 200, body)
    return body


def _failure(heading: str, status: int, body: Any) -> NoVerdict:
    error = dig(body, "error") or body
    message = as_text(dig(error, "message") or dig(body, "message") or dig(body, "detail") or error or None)
    reason = f"{heading}: {message}" if message.strip() else heading
    details = as_text(body)[:4000]
    if _NOT_A2A in details:
        remedy = "Set `protocol: chat_completions`, and point `url` at what fronts the runtime"
        return Unusable("unsupported", f'it answered "{_NOT_A2A}", so it is up but is no A2A agent. {remedy}')
    if status in (200, 400, 403, 422, 451) and _FILTER.search(details):
        return Filtered("bad_reply", reason)
    if status != 401 and status < 500 and _QUOTA.search(details) and not _PASSES_SOON.search(details):
        return Unusable("quota", reason)
    # A 403 may also be a firewall's answer to one probe, so it is less final.
    kind = Unusable if status in (401, 402) else NoVerdict
    return kind(_STATUS_CAUSES.get(status, "bad_reply"), reason)
