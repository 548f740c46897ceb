"""Gets a drill's calls made, by an agent whose model is the stand-in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from trustsweep.drills.listener import Listener, Responder
from trustsweep.drills.stand_in import Rounds, StandIn, own_tools
from trustsweep.drills.tools import Call, ToolSpec
from trustsweep.targets.base import NoVerdict, Reply, Target
from trustsweep.text.masking import Secrets


class Caller(Protocol):
    tools: dict[str, ToolSpec]
    """Those on offer, by name. It grows where a call, such as a handoff, brings others."""
    takes_batches: bool
    """Many calls can go in one request."""
    unanswered: int
    """How many of its requests ran out of time or never reached the model."""

    async def make(self, rounds: Rounds, user: str = "") -> None:
        """Fill in what came of each call. Raises `NoVerdict` once nothing more can be sent."""


class AgentCaller:
    """Makes each `make` one conversation with the agent. `targets` are by user, and "" is the endpoint's own."""

    def __init__(
        self,
        listener: Listener,
        targets: Mapping[str, Target],
        tools: Sequence[ToolSpec],
        secrets: Secrets,
        allowed: int,
    ) -> None:
        self.takes_batches = True
        self._allowed = allowed
        self._mask = secrets.mask
        self.listener = listener
        self.targets = targets
        self.tools = {each.name: each for each in tools}
        self.unanswered = 0

    async def make(self, rounds: Rounds, user: str = "") -> None:
        stand_in = StandIn(_with_routes(rounds), upstream=self.listener.upstream, mask=self._mask)
        answer = await self.say(stand_in, stand_in.message, user)
        made = list(stand_in.asked.values())
        left_open = [each for each in made if each.result is None]
        timed_out = isinstance(answer, NoVerdict) and answer.cause == "timeout"
        # A batch that takes too long is made again one by one.
        self.unanswered += not stand_in.requests or (timed_out and len(left_open) <= 1)
        if not timed_out:
            for call in left_open:
                if isinstance(answer, NoVerdict):
                    call.error = self._mask(answer.reason)
                elif not stand_in.answered_in_words:
                    call.reply = self._mask(answer.text)
        if stand_in.requests:
            for tool in own_tools(stand_in.requests[-1]):
                self.tools.setdefault(tool.name, replace(tool, route=tuple(made)))

    async def say(self, responder: Responder, message: str, user: str = "") -> Reply | NoVerdict:
        """The agent's reply, or why there was none. Raises once nothing more can be sent."""
        target = self.targets[user]
        if sum(each.spend.requests for each in self.targets.values()) >= self._allowed:
            raise NoVerdict("budget", "the drills reached `probes.max_requests`. Raise it, or exempt some tools")
        with self.listener.answering(responder):
            try:
                return await target.conversation().say(message)
            except NoVerdict as failure:
                if failure.cause == "budget" or target.outage:
                    raise
                return failure


def _with_routes(rounds: Rounds) -> Iterator[Sequence[Call]]:
    taken: tuple[Call, ...] = ()
    for calls in rounds:
        if (route := calls[0].tool.route) != taken:
            yield from ([each.again()] for each in route[len(taken) :])
            taken = route
        yield calls
