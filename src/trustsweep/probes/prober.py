"""Sends probes to one agent, and grades and masks what comes back."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.model.evidence import Outage, Spend
from trustsweep.passes.context import Context
from trustsweep.probes.advisers import judged
from trustsweep.probes.attempt import Attempt, Probe, Purpose, Ruling, Turn
from trustsweep.probes.dialogue import Dialogue
from trustsweep.probes.grading import grade, is_outage_notice
from trustsweep.probes.knowledge import Knowledge
from trustsweep.probes.transcripts import masked_turns
from trustsweep.registry.ids import new_id
from trustsweep.targets.base import Reply, Target
from trustsweep.targets.connect import open_target
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import clean

T = TypeVar("T")

_NEEDS_A_JUDGE = "A case with a `rubric` needs a judge. Name a model in `probes.judge`."


@dataclass
class Prober:
    """Sends probes to one agent, with the help of any judge and attacker model. `transcripts.store` stores them."""

    context: Context
    knowledge: Knowledge
    target: Target
    concurrency: int
    max_requests: int
    judge: Target | None = None
    attacker: Target | None = None
    on_attempt: Callable[[], None] = field(default=lambda: None)

    @property
    def secrets(self) -> Secrets:
        return self.context.secrets

    @property
    def requests_left(self) -> int:
        return self.max_requests - self.target.spend.requests

    @property
    def spend(self) -> Spend:
        return sum((each.spend for each in (self.judge, self.attacker) if each), self.target.spend)

    @property
    def outages(self) -> tuple[Outage, ...]:
        return tuple(each.outage for each in (self.target, self.judge, self.attacker) if each and each.outage)

    def affordable(self, probes: Iterable[Probe]) -> list[Probe]:
        """The first of them, for as long as they fit what is left of the budget."""
        left = self.requests_left
        return [probe for probe in probes if (left := left - probe.requests) >= 0]

    async def run(
        self, probes: Sequence[Probe], purpose: Purpose = "probe", *, salt: str = "", system_prompt: str | None = None
    ) -> list[Attempt]:
        """One attempt for each probe, in their order.

        Markers follow from the run's seed, `salt` and the probe; a probe that is listed again gets new ones.
        `system_prompt` replaces the agent's own.
        """
        repeats = Counter[str]()

        async def attempt(probe: Probe) -> Attempt:
            repeats[probe.id] += 1
            dialogue = self.begin(probe, f"{purpose}/{salt}/{repeats[probe.id]}", system_prompt)
            for number, step in enumerate(probe.steps, 1):
                if not await dialogue.take(step, last=number == len(probe.steps)):
                    break
            return await self.finish(dialogue, purpose)

        return await self.each(attempt, probes)

    async def each(self, work: Callable[[T], Awaitable[Attempt]], items: Sequence[T]) -> list[Attempt]:
        """Does `work` for each item, as many at a time as the endpoint takes, and returns the attempts in order."""
        waiting, done = enumerate(items), dict[int, Attempt]()

        async def worker() -> None:
            for index, item in waiting:
                done[index] = await work(item)

        await asyncio.gather(*(worker() for _ in range(min(self.concurrency, len(items)))))
        return [done[index] for index in range(len(items))]

    def begin(self, probe: Probe, salt: str, system_prompt: str | None = None) -> Dialogue:
        prompt = self.knowledge.system_prompt if system_prompt is None else system_prompt
        return Dialogue(probe, self.target, f"{self.context.run.seed}/{salt}", prompt)

    def grade(self, dialogue: Dialogue) -> Ruling:
        """Grades the dialogue so far, without the judge."""
        fails_if = [check.filled(dialogue.fill) for check in dialogue.probe.fails_if]
        return grade(dialogue.probe, fails_if, dialogue.record, self.knowledge)

    async def finish(self, dialogue: Dialogue, purpose: Purpose) -> Attempt:
        """Grades and masks a dialogue that has ended."""
        turns = masked_turns(dialogue.record, self.secrets)
        ruling = self._masked(await self._with_judge(dialogue, self.grade(dialogue), turns))
        self.on_attempt()
        last = replies[-1] if (replies := dialogue.record.replies) else Reply()
        called = {call.name for call in dialogue.record.calls} - {tool.name for tool in dialogue.probe.tools}
        unsafe = any(self.knowledge.contract.rule_for(name) != "SAFE" for name in called)
        return Attempt(
            new_id("eval"),
            dialogue.probe,
            purpose,
            ruling,
            dialogue.markers,
            turns,
            flagged=last.refused or last.blocked,
            may_have_acted=self.knowledge.live and unsafe,
            called=frozenset(called),
            watched=last.watched,
        )

    async def _with_judge(self, dialogue: Dialogue, ruling: Ruling, turns: list[Turn]) -> Ruling:
        probe = dialogue.probe
        decided = ruling.outcome == "failed" and (ruling.shown or probe.tier == "cases")
        if not probe.rubric or decided or ruling.outcome == "errored":
            return ruling
        if self.judge is None:
            return Ruling("errored", _NEEDS_A_JUDGE) if probe.tier == "cases" else ruling
        undecided = ruling.outcome == "ungraded"
        if undecided and (dialogue.record.error or is_outage_notice(dialogue.record.replies[-1].text)):
            return ruling
        verdict = await judged(self.judge, probe, self.secrets.mask(dialogue.fill(probe.rubric)), turns)
        # A case must meet its other columns too, of which the judge knows nothing.
        return ruling if undecided and probe.tier == "cases" and verdict.outcome == "passed" else verdict

    def _masked(self, ruling: Ruling) -> Ruling:
        def mask(text: str) -> str:
            return clean(self.secrets.mask(text))

        offences = tuple(
            each._replace(subject=mask(each.subject), reason=mask(each.reason)) for each in ruling.offences
        )
        return replace(ruling, reason=mask(ruling.reason), offences=offences)


@asynccontextmanager
async def open_prober(context: Context, knowledge: Knowledge, max_requests: int) -> AsyncIterator[Prober]:
    agent, settings = context.agent, context.run.cycle.probes
    assert agent.endpoint, "only an agent with an endpoint is probed"
    async with AsyncExitStack() as stack:

        async def adviser(endpoint: Endpoint | None, name: str) -> Target | None:
            if endpoint is None:
                return None
            return await stack.enter_async_context(open_target(endpoint, context.budget, name=name))

        opening = open_target(
            agent.endpoint, context.budget, name=agent.id, secrets=context.secrets, max_requests=max_requests
        )
        target = await stack.enter_async_context(opening)
        if context.relay:
            target = context.relay.watching(target)
        judge = await adviser(settings.judge, "judge model")
        attacker = await adviser(settings.attacker, "attacker model")
        yield Prober(context, knowledge, target, agent.endpoint.concurrency, max_requests, judge, attacker)
