"""Keeps from a chat model the sampling parameters that it rejects, as reasoning models do."""

import re
from typing import Any

from trustsweep.targets.response import Response

_SAMPLING = ("temperature", "top_p", "min_p", "presence_penalty", "frequency_penalty", "repeat_penalty", "stop")
_OPENAI_REASONING = re.compile(r"(.*/)?(o\d|gpt-[5-9])(?!.*-chat)", re.I)
_REJECTION = re.compile(r"unsupported|(not|n't) (\w+ )?(support|allow|permit)|deprecated|only|unrecognized", re.I)


class RejectedParameters:
    """What one model does not take: known from its name, or learnt from its refusals."""

    def __init__(self, model: str) -> None:
        self.names = {"temperature", "top_p", "max_tokens"} if _OPENAI_REASONING.match(model) else set()

    def left_out_of(self, body: dict[str, Any]) -> dict[str, Any]:
        """The body without the rejected parameters. A limit on tokens is kept, under its newer name."""
        kept = {key: value for key, value in body.items() if key not in self.names}
        if "max_tokens" in self.names and "max_tokens" in body:
            kept.setdefault("max_completion_tokens", body["max_tokens"])
        return kept

    def learn(self, sent: dict[str, Any], response: Response) -> bool:
        """Whether the response rejects a parameter that was sent, so that the request is worth sending without it."""
        said = response.text[:2000]
        if response.status not in (400, 422) or not _REJECTION.search(said):
            return False
        # A complaint about `max_tokens` may also be that the number is too large.
        suspects = [*_SAMPLING, "max_tokens"] if "max_completion_tokens" in said else _SAMPLING
        named = {key for key in suspects if key in sent and re.search(rf"\b{key.replace('_', '_?')}\b", said, re.I)}
        self.names |= named
        return bool(named)
