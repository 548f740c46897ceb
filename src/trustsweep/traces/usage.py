"""Adds up tokens and their cost, by task and model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

from trustsweep.model.records import CostRecord
from trustsweep.passes.context import Context
from trustsweep.targets.prices import cost_usd
from trustsweep.traces.trace import Trace

MAX_SUMS = 500
"""Names that hold an id would make a row for every trace. Past this many, new ones are added up as `other`."""
_BAND = 8000
"""Some models charge more for a long prompt, from a multiple of this on. Calls within one band share their rates."""


@dataclass(slots=True)
class _Sum:
    calls: int = 0
    input: int = 0
    output: int = 0
    cached: int = 0


class Usage:
    def __init__(self) -> None:
        self.uncounted_calls = 0
        self._sums: dict[tuple[str, str, int], _Sum] = {}

    def add(self, trace: Trace) -> None:
        if not trace.billed:
            self.uncounted_calls += sum(not span.error for span in trace.models)
        for span, task in trace.billed.items():
            key = task, span.model, ((span.input_tokens or 1) - 1) // _BAND
            total = self._sums.get(key) or self._new_sum(*key)
            total.calls += 1
            total.input += span.input_tokens
            total.output += span.output_tokens
            total.cached += span.cached_tokens

    def _new_sum(self, task: str, model: str, band: int) -> _Sum:
        return self._sums.setdefault((task if len(self._sums) < MAX_SUMS else "other", model, band), _Sum())

    def rows(self, context: Context, label: Callable[[str], str]) -> list[CostRecord]:
        rows: dict[tuple[str, str], CostRecord] = {}
        blank = partial(CostRecord, agent_id=context.agent.id, run_id=context.run.id, created_at=context.run.now)
        for (task, model, band), total in self._sums.items():
            empty = blank(task=label(task), model=label(model) or "unknown", calls=0, tokens=0, cost_usd=0)
            row = rows.setdefault((task, model), empty)
            row.calls += total.calls
            row.tokens += total.input + total.output
            price = _price(model, band, total)
            row.cost_usd = None if price is None or row.cost_usd is None else row.cost_usd + price
        return list(rows.values())


def _price(model: str, band: int, total: _Sum) -> float | None:
    if (rates := _rates(model, (band + 1) * _BAND)) is None:
        return None
    counts = total.calls, total.input - total.cached, total.cached, total.output
    return sum(rate * count for rate, count in zip(rates, counts, strict=True))


@lru_cache(maxsize=1024)
def _rates(model: str, prompt: int) -> tuple[float, float, float, float] | None:
    """The price of a request and of an input, a cached and an output token. Pricing each call would be far slower."""
    if (request := cost_usd(model, 0, 0)) is None:
        return None
    fresh = cost_usd(model, prompt, 0) or 0
    cached = cost_usd(model, prompt, 0, cached_tokens=prompt) or 0
    answered = cost_usd(model, prompt, 1000) or 0
    return request, (fresh - request) / prompt, (cached - request) / prompt, (answered - fresh) / 1000
