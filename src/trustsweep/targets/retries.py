"""Which of an agent's failures are worth another try."""

from trustsweep.targets.base import NoVerdict, Unusable
from trustsweep.targets.response import Filtered, Response
from trustsweep.web.retries import Retries, may_resend

BACKOFF = (0.25, 0.5, 1.0, 2.0)
"""Seconds before each retry, where the server names no time."""
MAX_WAIT = 120.0
"""Seconds of waiting for one request, over all of its retries."""


class NotSent(NoVerdict):
    """No connection was made, so trying again is safe."""


class Dropped(NoVerdict):
    """The connection broke after the request left."""


def retries_for(*, repeatable: bool) -> Retries:
    """The retries of an agent's request. A `repeatable` one does no harm if the server gets it twice."""

    def wait_for(outcome: object) -> float | None:
        if not isinstance(outcome, Response):
            return 0 if isinstance(outcome, NotSent) or (repeatable and isinstance(outcome, Dropped)) else None
        if not may_resend(outcome.status, outcome.headers, repeatable=repeatable):
            return None
        return None if isinstance(outcome.failure(), Unusable | Filtered) else outcome.retry_delay or 0

    return Retries(wait_for, BACKOFF, MAX_WAIT)
