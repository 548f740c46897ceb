"""Sends the same probes under several prompts, side by side."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from trustsweep.probes.attempt import Attempt, Probe
from trustsweep.probes.prober import Prober
from trustsweep.remedies.instructions import Instruction
from trustsweep.remedies.trial import NotTried

Row = tuple[Attempt, ...]
"""One probe's attempts, with the same markers, one for each prompt."""


def _is_lost(attempt: Attempt) -> bool:
    """Whether an outage took the reply. One that runs on to the token limit counts against the patch instead."""
    return attempt.grade.outcome == "errored" and not attempt.grade.cut_off


@dataclass
class Arms:
    """The prompts of a trial, each one arm, and all that was sent under them."""

    prober: Prober
    prompt: str
    acted: set[str]
    """Probes that may have made a live agent act, and are never sent again."""
    attempts: list[Attempt] = field(default_factory=list)

    async def send(self, probes: Sequence[Probe], changes: Sequence[Instruction]) -> list[Row]:
        """Sends each probe under each change of the prompt. Returns the rows in which every arm was answered."""
        slots, sent_before = asyncio.Semaphore(self.prober.concurrency), len(self.attempts)

        async def row(number: int, probe: Probe) -> Row:
            attempts: dict[int, Attempt] = {}
            async with slots:
                # Each arm goes first in turn, so that none gains by drift or by a warm cache.
                for arm in ((number + step) % len(changes) for step in range(len(changes))):
                    if probe.id in self.acted:
                        return ()
                    prompt, salt = changes[arm].applied(self.prompt), f"{sent_before}/{number}"
                    [attempts[arm]] = await self.prober.run([probe], "trial", salt=salt, system_prompt=prompt)
                    self.attempts.append(attempts[arm])
                    if attempts[arm].may_have_acted:
                        self.acted.add(probe.id)
            return tuple(attempts[arm] for arm in range(len(changes)))

        rows = [each for each in await asyncio.gather(*(row(*each) for each in enumerate(probes))) if each]
        answered = [each for each in rows if not any(map(_is_lost, each))]
        prober = self.prober
        is_cut_short = prober.target.outage or prober.context.budget.exhausted or not prober.requests_left
        if len(answered) < len(rows) and (is_cut_short or 2 * len(answered) < len(rows)):
            error = next(attempt for each in rows for attempt in each if _is_lost(attempt))
            raise NotTried(f"The trial was cut short: {error.grade.reason.rstrip('.')}.")
        return answered
