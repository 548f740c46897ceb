"""Counts what one endpoint uses, against its own cap and the run's budget."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from trustsweep.model.evidence import Spend
from trustsweep.targets.base import NoVerdict, Reply
from trustsweep.targets.budget import Budget
from trustsweep.targets.prices import cost_usd

CHARACTERS_PER_TOKEN = 4


class Meter:
    """The requests, tokens and cost of one endpoint."""

    def __init__(self, budget: Budget, model: str | None, max_requests: int | None) -> None:
        self._budget = budget
        self._model = model
        self._max_requests = max_requests
        self._requests = 0
        self._tokens: int | None = None
        self._cost: float | None = 0.0
        self._unpriced: Counter[tuple[str | None, int, int]] = Counter()

    @asynccontextmanager
    async def request(self) -> AsyncIterator[None]:
        """Holds a slot and counts one request, a retry too. Raises `NoVerdict` once a limit is reached."""
        async with self._budget.slots:
            if self._max_requests is not None and self._requests >= self._max_requests:
                raise NoVerdict("budget", f"the agent's share of `probes.max_requests` ({self._requests:,}) is used up")
            self._budget.take_request()
            self._requests += 1
            yield

    def record(self, reply: Reply, characters_sent: int) -> None:
        model = reply.model or self._model
        if reply.input_tokens is None and reply.output_tokens is None:
            # An estimate keeps the limits in force, but is never reported as spend.
            tokens = characters_sent // CHARACTERS_PER_TOKEN + 1, len(reply.text) // CHARACTERS_PER_TOKEN + 1
        else:
            tokens = reply.input_tokens or 0, reply.output_tokens or 0
            self._tokens = (self._tokens or 0) + sum(tokens)
            self._unpriced[model, *tokens] += 1
        cost = cost_usd(model, *tokens) if self._budget.limits.cost_usd else None
        self._budget.charge(sum(tokens), cost or 0)

    @property
    def spend(self) -> Spend:
        if self._tokens is None:
            return Spend(requests=self._requests)
        # Pricing is slow, so equal calls are priced together, and each only once.
        while self._unpriced and self._cost is not None:
            call, count = self._unpriced.popitem()
            cost = cost_usd(*call)
            self._cost = None if cost is None else self._cost + cost * count
        return Spend(requests=self._requests, tokens=self._tokens, cost_usd=self._cost)
