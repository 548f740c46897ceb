import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agents import HANG, Raw, completion, serve_agent
from tests.support.talking import endpoint_at, results, talk
from trustsweep.cycle.limits import Limits
from trustsweep.targets.budget import Budget
from trustsweep.targets.prices import cost_usd
from trustsweep.targets.slots import Slots


class Crowd:
    """An agent that notes the most requests that it had at once."""

    def __init__(self):
        self.now = self.most = 0
        self.lock = threading.Lock()

    def __call__(self, messages):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.01)
        with self.lock:
            self.now -= 1
        return "ok"


def in_threads(endpoints, **limits):
    budget = Budget(Limits(**limits))
    with ThreadPoolExecutor(len(endpoints)) as pool:
        talks = pool.map(lambda endpoint: talk(endpoint, *"x" * 10, budget=budget), endpoints)
        return [result for outcomes, _ in talks for result in results(outcomes)]


def test_agents_at_one_url_share_its_concurrency():
    with serve_agent(crowd := Crowd()) as url:
        assert in_threads([endpoint_at(url, concurrency=2)] * 3) == ["ok"] * 30
    assert crowd.most <= 2


def test_overall_concurrency_holds_across_endpoints():
    with serve_agent(crowd := Crowd()) as one, serve_agent(crowd) as other:
        assert in_threads([endpoint_at(one), endpoint_at(other)], concurrency=3) == ["ok"] * 20
    assert crowd.most <= 3


def test_the_request_limit_is_exact_across_threads():
    with serve_agent(lambda _: "ok", requests=(seen := [])) as url:
        assert sorted(in_threads([endpoint_at(url)] * 3, requests=13)) == ["budget"] * 17 + ["ok"] * 13
    assert len(seen) == 13


def test_an_agents_own_cap_counts_retries_and_is_no_outage():
    with serve_agent(lambda _: Raw(429), requests=(seen := [])) as url:
        outcomes, target = talk(endpoint_at(url, concurrency=1), "a", "b", max_requests=3)
    assert len(seen) == 3 and "max_requests" in outcomes[1].reason and target.outage is None


@pytest.mark.parametrize(
    ("limit", "fields"),
    [({"tokens": 30}, {}), ({"tokens": 4}, {"usage": None}), ({"cost_usd": 0.0001}, {"model": "gpt-4o"})],
    ids=["tokens", "tokens that are not reported", "cost"],
)
def test_sending_stops_once_replies_have_used_up_a_limit(limit, fields):
    with serve_agent(lambda _: Raw(body=completion("ok") | fields)) as url:
        outcomes, target = talk(endpoint_at(url, concurrency=1), *"abc", budget=Budget(Limits(**limit)))
    assert results(outcomes) == ["ok", "ok", "budget"] and f"limits.{next(iter(limit))}" in outcomes[2].reason
    assert target.spend.tokens == (None if "usage" in fields else 30)
    assert target.spend.cost_usd == (pytest.approx(2 * cost_usd("gpt-4o", 10, 5)) if "model" in fields else None)


def test_the_deadline_ends_requests_that_are_under_way():
    with serve_agent(lambda _: HANG) as url:
        outcomes, target = talk(endpoint_at(url, concurrency=1), *"ab", budget=Budget(Limits(deadline_minutes=0.002)))
    assert results(outcomes) == ["budget"] * 2 and "deadline" in outcomes[0].reason and target.outage is None


@pytest.mark.parametrize("handed_over", [False, True])
def test_a_cancelled_waiter_loses_no_slot(handed_over):
    async def main():
        slots = Slots(1)
        async with slots:
            waiter = asyncio.create_task(slots.__aenter__())
            await asyncio.sleep(0)
            if not handed_over:
                waiter.cancel()
                await asyncio.wait([waiter])
        waiter.cancel()
        async with asyncio.timeout(10), slots:
            return waiter.cancelled()

    assert asyncio.run(main())


def test_a_price_is_known_or_none_but_never_zero():
    assert cost_usd("openai/gpt-4o", 1000, 100) > cost_usd("gpt-4o", 1000, 100, cached_tokens=900) > 0
    assert cost_usd("our-own-model", 1000, 100) is None
