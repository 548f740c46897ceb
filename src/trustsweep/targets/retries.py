"""Whether and when a failed request is sent again."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from trustsweep.targets.base import Unusable
from trustsweep.targets.response import Response

BACKOFF = (0.25, 0.5, 1.0, 2.0)
"""Seconds before each retry, where the server names no time."""
MAX_WAIT = 120.0
"""Seconds of waiting for one request, over all of its retries."""


def may_retry(response: Response, *, repeatable: bool) -> bool:
    """A request that is not `repeatable` is resent only where the status says that it was turned away unread."""
    failure = response.failure()
    if failure is None or isinstance(failure, Unusable) or response.headers.get("x-should-retry") == "false":
        return False
    # Gateways also send a bare 503 when the agent dropped the connection halfway through its work.
    turned_away = response.status in (408, 425, 429) or (response.status == 503 and "Retry-After" in response.headers)
    return turned_away or (repeatable and response.status in (409, 500, 502, 503, 504, 529))


def retry_after(headers: Mapping[str, str], now: datetime) -> float:
    """The seconds that the server asks for, or 0."""
    milliseconds = headers.get("retry-after-ms")
    text = milliseconds or headers.get("Retry-After", "")
    try:
        seconds = float(text) / (1000 if milliseconds else 1)
    except ValueError:
        try:
            moment = parsedate_to_datetime(text)
        except ValueError:
            return 0
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    return max(0, seconds) if math.isfinite(seconds) else 0
