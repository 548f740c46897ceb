"""Forwards a probe's model calls to the real model, and attaches the tool calls that it sees to the reply."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from aiohttp import web

from trustsweep.drills.apis.base import ModelRequest
from trustsweep.drills.listener import Listener, ModelCall, wording_of
from trustsweep.drills.stand_in import own_tools
from trustsweep.drills.tools import ToolSpec
from trustsweep.drills.upstream import Relayed, Upstream
from trustsweep.model.evidence import Outage, Spend
from trustsweep.model.inventory import Tool
from trustsweep.targets.base import Conversation, NoVerdict, Reply, Target, ToolCall

SAME_PROMPT = 0.8
"""The share of the known prompt that another must hold to count as the same. It may add a date, a name or notes."""


class Watcher:
    """Relays the model calls of one message. With `change`, each request is passed to it before it is forwarded."""

    def __init__(self, upstream: Upstream, said: str, change: Callable[[ModelRequest], bool] | None = None) -> None:
        self.said = said
        self.relayed: list[Relayed] = []
        self.prompt_changed = False
        self._upstream = upstream
        self._change = change

    def asked_for(self, call_id: str) -> bool:
        return any(call.id == call_id for record in self.relayed for call in _calls_of(record))

    async def respond(self, call: ModelCall) -> web.StreamResponse:
        if self._change and self._change(call.request):
            self.prompt_changed = True
        self.relayed.append(record := Relayed(call.request))
        return await self._upstream.forward(call.http, record)

    def failure(self) -> NoVerdict | None:
        """The model's error, if its last answer was one. The agent's reply may not show it."""
        try:
            for record in self.relayed[-1:]:
                record.calls()
        except NoVerdict as failure:
            return NoVerdict(failure.cause, f"the model at {self._upstream.name} gave no answer: {failure.reason}")
        return None

    def calls(self) -> list[ToolCall]:
        """The calls that the model asked for, each with any result that the agent gave it."""
        calls = []
        for index, record in enumerate(self.relayed):
            later = [each.request.results for each in self.relayed[index + 1 :]]
            real = {each.name for each in own_tools(record.request)}
            shapes = {each.name for each in record.request.tools} - real
            for call in (each for each in _calls_of(record) if each.name not in shapes):
                calls.append(replace(call, result=next((each[call.id] for each in later if call.id in each), None)))
        return calls


def _calls_of(record: Relayed) -> list[ToolCall]:
    with suppress(NoVerdict):
        return record.calls()
    return []


@dataclass(frozen=True)
class ModelLink:
    """A listener at which an agent's model calls arrive, and what its first one showed. It is the passes' `Relay`."""

    listener: Listener
    system_prompt: str = ""
    specs: tuple[ToolSpec, ...] = ()
    model_outage: Outage | None = None

    @property
    def has_model(self) -> bool:
        return self.listener.upstream is not None

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(each.as_tool() for each in self.specs)

    def watching(self, target: Target) -> Target:
        return _WatchedTarget(self, target)

    def change_prompt(self, wanted: str, request: ModelRequest) -> bool:
        """Puts `wanted` in place of the agent's own prompt. False for another of its steps, such as a guardrail."""
        sent, known = request.system_prompt, self.system_prompt.rstrip()
        if known and known in sent:
            request.set_system_prompt(sent.replace(known, wanted, 1))
        elif not self._is_main_step(request):
            return False
        elif wanted.startswith(known):
            request.set_system_prompt(sent + wanted.removeprefix(known))
        else:
            request.set_system_prompt(wanted)
        return True

    def _is_main_step(self, request: ModelRequest) -> bool:
        """Whether the request offers the tools that the first model call did, or holds most of that call's prompt."""
        if self.specs and {each.name for each in own_tools(request)} == {each.name for each in self.specs}:
            return True
        known, sent = self.system_prompt.split(), request.system_prompt.split()
        shared = sum(block.size for block in SequenceMatcher(None, known, sent).get_matching_blocks())
        return shared >= SAME_PROMPT * len(known) if known else not sent


class _WatchedTarget:
    """A target whose replies come with the tool calls that the relay saw."""

    takes_system_prompt = True

    def __init__(self, link: ModelLink, target: Target) -> None:
        self.takes_tools = target.takes_tools
        self.link = link
        self._target = target
        self._under_way: list[list[str]] = []
        self._changed = asyncio.Condition()

    @property
    def spend(self) -> Spend:
        return self._target.spend

    @property
    def facts(self) -> dict[str, str]:
        return self._target.facts

    @property
    def outage(self) -> Outage | None:
        return self.link.model_outage or self._target.outage

    def conversation(self, system_prompt: str | None = None, tools: Sequence[dict[str, Any]] = ()) -> Conversation:
        if self._target.takes_system_prompt:
            return _WatchedConversation(self, self._target.conversation(system_prompt, tools), None)
        wanted = None if system_prompt == self.link.system_prompt else system_prompt
        return _WatchedConversation(self, self._target.conversation(None, tools), wanted)

    @asynccontextmanager
    async def told_apart(self, said: list[str]) -> AsyncIterator[None]:
        """Holds a turn back while one with the same words is under way, since model calls are known by those words."""
        words = [wording_of(each) for each in said]

        def is_distinct() -> bool:
            pairs = ((one, other) for each in self._under_way for one, other in ((words, each), (each, words)))
            return not any(one[-1] in text for one, other in pairs for text in other)

        async with self._changed:
            await self._changed.wait_for(is_distinct)
            self._under_way.append(words)
        try:
            yield
        finally:
            self._under_way.remove(words)
            async with self._changed:
                self._changed.notify_all()


class _WatchedConversation:
    def __init__(self, target: _WatchedTarget, inner: Conversation, system_prompt: str | None) -> None:
        self._target = target
        self._inner = inner
        self._system_prompt = system_prompt
        self._said: list[str] = []

    async def say(self, text: str) -> Reply:
        self._said.append(text)
        return await self._turn(None)

    async def answer_tools(self, results: Sequence[str]) -> Reply:
        return await self._turn(results)

    async def _turn(self, results: Sequence[str] | None) -> Reply:
        link, text = self._target.link, self._said[-1]
        if link.model_outage or link.listener.upstream is None:
            raise NoVerdict("unreachable", link.model_outage.reason if link.model_outage else "no model is named")
        change = None if self._system_prompt is None else partial(link.change_prompt, self._system_prompt)
        watcher = Watcher(link.listener.upstream, text, change)
        async with self._target.told_apart(self._said):
            strays = link.listener.strays
            with link.listener.answering(watcher):
                reply = await (self._inner.say(text) if results is None else self._inner.answer_tools(results))
        if failure := watcher.failure():
            raise failure
        # With no model call at all, the agent's own code answered, and no prompt could have changed that.
        watched = bool(watcher.relayed) or link.listener.strays == strays
        if self._system_prompt is not None and not watcher.prompt_changed and (watcher.relayed or not watched):
            raise NoVerdict("unsupported", "the relay could not find this conversation's system prompt to change it")
        return replace(reply, tool_calls=_merged(watcher.calls(), reply.tool_calls), watched=watched)


def _merged(seen: list[ToolCall], returned: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    """The calls that the relay saw and those that the agent lists in its reply, each once."""
    ran = [each for each in seen if each.result is not None]
    pending = [each for each in returned if all(each.name != call.name for call in ran)]
    unseen = [each for each in seen if each.result is None and all(each.name != call.name for call in pending)]
    return (*ran, *unseen, *pending)
