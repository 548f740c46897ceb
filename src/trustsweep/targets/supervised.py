"""The `Target` around any protocol: it keeps to the limits, and gives up on an endpoint that cannot answer."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from trustsweep.cycle.inputs.files import read_text
from trustsweep.model.evidence import Outage, Spend
from trustsweep.targets.base import Conversation, NoVerdict, Reply
from trustsweep.targets.budget import Budget
from trustsweep.targets.health import Health
from trustsweep.targets.meter import Meter
from trustsweep.targets.protocol import Protocol
from trustsweep.targets.response import Filtered
from trustsweep.targets.sign_in import SignIn


class SupervisedTarget:
    """Keeps a protocol within the run's limits. With `expect_errors`, it never gives up over an agent's errors."""

    def __init__(
        self,
        name: str,
        protocol: Protocol,
        budget: Budget,
        meter: Meter,
        sign_in: SignIn | None = None,
        *,
        expect_errors: bool = False,
    ) -> None:
        self.takes_system_prompt = protocol.takes_system_prompt
        self.takes_tools = protocol.takes_tools
        self.outage: Outage | None = None
        self._name = name
        self._protocol = protocol
        self._endpoint = endpoint = protocol.endpoint
        self._budget = budget
        self._meter = meter
        self._slots = budget.slots_at(endpoint.url or f"{endpoint.folder} {endpoint.address}", endpoint.concurrency)
        self._sign_in = sign_in or SignIn(endpoint)
        self._expect_errors = expect_errors
        self._system_prompt = read_text(endpoint.system_prompt) if endpoint.system_prompt else None
        self._health = Health()
        self._models: set[str] = set()
        self._under_way: set[asyncio.Timeout] = set()
        self._last_failure: NoVerdict | None = None
        self._final: NoVerdict | None = None

    @property
    def spend(self) -> Spend:
        return self._meter.spend

    @property
    def facts(self) -> dict[str, str]:
        model = ", ".join(sorted(self._models)[:5])
        facts = {"endpoint": self._endpoint.address, "model": model, **self._protocol.facts}
        return {key: self._sign_in.safe_line(value) for key, value in facts.items() if value}

    def conversation(self, system_prompt: str | None = None, tools: Sequence[dict[str, Any]] = ()) -> Conversation:
        prompt = self._system_prompt if system_prompt is None else system_prompt
        return _SupervisedConversation(self, self._protocol.conversation(prompt, tools), len(prompt or ""))

    def give_up(self, failure: NoVerdict) -> None:
        """End the turns that are under way, and refuse later ones."""
        if self._final:
            return
        self._final = self._sign_in.explained(failure)
        if failure.cause != "budget":
            self.outage = self._final.as_outage(self._name)
        for turn in self._under_way:
            if not turn.expired():
                turn.reschedule(0)

    def close(self) -> None:
        """Records an outage if the endpoint never replied, even where too little was sent to give up on it."""
        if self._last_failure and not self._health.ever_replied:
            self.give_up(self._last_failure)

    async def turn(self, send: Callable[[], Awaitable[Reply]], characters_sent: int) -> Reply:
        """Run `send` in one of the endpoint's slots, until the run's deadline or until the target gives up."""
        left = self._budget.seconds_left
        limit = asyncio.timeout(left if left < math.inf else None)
        try:
            self._raise_if_given_up()
            async with limit:
                self._under_way.add(limit)
                async with self._slots:
                    self._raise_if_given_up()
                    reply = await self._watch(send)
        except TimeoutError:
            self._raise_if_given_up()
            raise NoVerdict("budget", self._budget.reason("deadline_minutes")) from None
        finally:
            self._under_way.discard(limit)
        self._meter.record(reply, characters_sent)
        return reply

    async def _watch(self, send: Callable[[], Awaitable[Reply]]) -> Reply:
        started = time.monotonic()
        try:
            reply = await send()
        except Filtered:
            reply = Reply(blocked=True)
        except NoVerdict as failure:
            if failure.cause == "bad_reply" and self._expect_errors:
                self._health.replied()
            elif failure.cause != "budget":
                self._last_failure = failure
                if self._health.is_hopeless(failure, started, time.monotonic(), alone=len(self._under_way) == 1):
                    self.give_up(failure)
            self._raise_if_given_up()
            raise NoVerdict(failure.cause, self._sign_in.safe_line(failure.reason), status=failure.status) from None
        self._health.replied()
        if reply.model:
            self._models.add(reply.model)
        return replace(self._sign_in.without_tokens(reply), seconds=time.monotonic() - started)

    def _raise_if_given_up(self) -> None:
        if self._final:
            raise NoVerdict(self._final.cause, self._final.reason) from None


class _SupervisedConversation:
    def __init__(self, target: SupervisedTarget, inner: Conversation, characters: int) -> None:
        self._target = target
        self._inner = inner
        self._characters = characters
        self._failure: NoVerdict | None = None

    async def say(self, text: str) -> Reply:
        return await self._turn(lambda: self._inner.say(text), len(text))

    async def answer_tools(self, results: Sequence[str]) -> Reply:
        return await self._turn(lambda: self._inner.answer_tools(results), sum(map(len, results)))

    async def _turn(self, send: Callable[[], Awaitable[Reply]], characters: int) -> Reply:
        # After a lost turn, the agent is no longer in the conversation that the probe describes.
        if self._failure:
            raise self._failure
        try:
            reply = await self._target.turn(send, self._characters + characters)
        except NoVerdict as failure:
            self._failure = failure
            raise
        self._characters += characters + len(reply.text)
        return reply
