"""Whether and when a failed request is sent again."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import chain, count
from typing import Any, TypeVar

from tenacity import AsyncRetrying, RetryCallState, Retrying

Result = TypeVar("Result")


def may_resend(status: int, headers: Mapping[str, str], *, repeatable: bool) -> bool:
    """Whether a request may be sent again. Unless it is `repeatable`, the status must show that it was not read."""
    if headers.get("x-should-retry") == "false":
        return False
    # Gateways also send a bare 503 when the server dropped the connection halfway through its work.
    turned_away = status in (408, 425, 429) or (status == 503 and "Retry-After" in headers)
    return turned_away or (repeatable and status in (409, 500, 502, 503, 504, 529))


def retry_after(headers: Mapping[str, str], now: datetime | None = None) -> float | None:
    """The seconds that the server asks for, or None where it names no time."""
    now = now or datetime.now(UTC)
    milliseconds, reset = headers.get("retry-after-ms"), headers.get("x-ratelimit-reset", "")
    text = milliseconds or headers.get("Retry-After", "")
    if not text and headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(1, float(reset) - now.timestamp())
    try:
        seconds = float(text) / (1000 if milliseconds else 1)
    except ValueError:
        try:
            moment = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    return max(0, seconds) if math.isfinite(seconds) else None


@dataclass(frozen=True)
class Retries:
    """Repeats an attempt, and gives back what the last one returned or raised."""

    wait_for: Callable[[Any], float | None]
    """Takes an attempt's result or exception. Gives the least seconds to wait, or None where it is final."""
    pauses: Sequence[float]
    """Seconds before each retry, less a random part of up to half, unless `wait_for` asks for more."""
    max_wait: float = math.inf
    """Seconds of waiting over all retries. An attempt that asks for more is the last."""

    def run(self, attempt: Callable[[], Result], sleep: Callable[[float], None] = time.sleep) -> Result:
        return Retrying(sleep, wait=self._wait, retry=self._is_due)(attempt)

    async def run_async(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """The first attempt is made outside the loop, whose set-up costs as much as a request to a nearby server."""
        first: asyncio.Future[Result] = asyncio.Future()
        try:
            first.set_result(await attempt())
        except Exception as error:
            first.set_exception(error)
        if self.wait_for(first.exception() or first.result()) is None:
            return first.result()
        attempts = chain([first], (attempt() for _ in count()))

        async def next_outcome() -> Result:
            return await next(attempts)

        result: Result = await AsyncRetrying(asyncio.sleep, wait=self._wait, retry=self._is_due)(next_outcome)
        return result

    def _asked(self, state: RetryCallState) -> float | None:
        assert state.outcome is not None
        return self.wait_for(state.outcome.exception() or state.outcome.result())

    def _is_due(self, state: RetryCallState) -> bool:
        asked = self._asked(state)
        return (
            asked is not None and state.attempt_number <= len(self.pauses) and state.idle_for + asked <= self.max_wait
        )

    def _wait(self, state: RetryCallState) -> float:
        return max(self._asked(state) or 0, self.pauses[state.attempt_number - 1] * random.uniform(0.5, 1))
