"""One run's allowance of requests, tokens, money and time."""

import math
import threading
import time
from collections.abc import Callable

from trustsweep.cycle.limits import Limits
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.slots import Slots


class Budget:
    """Shared by the threads that evaluate a run's agents.

    Tokens and cost are known only from replies, so those under way can take a run past these two limits.
    """

    def __init__(self, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self.limits = limits
        self.slots = Slots(limits.concurrency or math.inf)
        self._clock = clock
        self._deadline = clock() + 60 * (limits.deadline_minutes or math.inf)
        self._lock = threading.Lock()
        self._slots_by_url: dict[str, Slots] = {}
        self._requests = 0
        self._tokens = 0
        self._cost_usd = 0.0

    @property
    def seconds_left(self) -> float:
        return self._deadline - self._clock()

    @property
    def exhausted(self) -> str | None:
        """Why nothing more may be sent, if that is so."""
        reached = {
            "deadline_minutes": self.seconds_left <= 0,
            "requests": self._requests >= (self.limits.requests or math.inf),
            "tokens": self._tokens >= (self.limits.tokens or math.inf),
            "cost_usd": self._cost_usd >= (self.limits.cost_usd or math.inf),
        }
        return next((self.reason(key) for key in reached if reached[key]), None)

    def reason(self, key: str) -> str:
        return f"the run reached its limit (`limits.{key}: {getattr(self.limits, key):.12g}`). Raise it, or send less"

    def slots_at(self, url: str, concurrency: int) -> Slots:
        """The slots that all agents at this URL share. The lowest concurrency asked for holds."""
        with self._lock:
            slots = self._slots_by_url.setdefault(url.rstrip("/"), Slots(concurrency))
            slots.limit = min(slots.limit, concurrency)
            return slots

    def take_request(self) -> None:
        """Count a request that is about to be sent, or raise `NoVerdict`."""
        with self._lock:
            if reason := self.exhausted:
                raise NoVerdict("budget", reason)
            self._requests += 1

    def charge(self, tokens: int, cost_usd: float) -> None:
        with self._lock:
            self._tokens += tokens
            self._cost_usd += cost_usd
