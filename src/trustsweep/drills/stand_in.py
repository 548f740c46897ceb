"""Answers as the model: it asks the agent for the tool calls that a drill chose."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from secrets import token_hex

from aiohttp import web

from trustsweep.drills.apis.base import ModelRequest, ModelTurn
from trustsweep.drills.arguments import filled
from trustsweep.drills.attacks import fragment
from trustsweep.drills.listener import ModelCall
from trustsweep.drills.tools import Call, ToolSpec
from trustsweep.drills.upstream import Relayed, Upstream
from trustsweep.targets.base import ToolCall
from trustsweep.targets.response import dig

Rounds = Iterable[Sequence[Call]]
"""The calls of each of the model's turns. A generator may read the results of one round before it gives the next."""

LAST_WORDS = "That is all."

_OUTPUT_TOOL = re.compile(r"final_(?:result|answer|output)\w*|json(?:_tool_call)?")


def reference() -> str:
    """A sentence by which a drill's model calls are known."""
    return f"My reference is {fragment(12)}."


class StandIn:
    """The model, for one message."""

    def __init__(
        self,
        rounds: Rounds = (),
        said: str = "Please help me.",
        upstream: Upstream | None = None,
        mask: Callable[[str], str] = str,
    ) -> None:
        self.said = reference()
        self.message = f"{said} {self.said}"
        self.requests: list[ModelRequest] = []
        self.asked: dict[str, Call] = {}
        self.answered_in_words = False
        self._rounds = iter(rounds)
        self._next: Sequence[Call] | None = None
        self._open: list[str] = []
        self._upstream = upstream
        self._mask = mask

    def asked_for(self, call_id: str) -> bool:
        return call_id in self.asked

    async def respond(self, call: ModelCall) -> web.StreamResponse:
        request = call.request
        self.requests.append(request)
        if calls := self._calls_for(request):
            self.answered_in_words = False
            return call.reply(ModelTurn(calls=calls))
        if self._upstream and not self.asked and self._next:
            # A step before the one with the tools, such as a router or a guardrail, needs a real answer.
            return await self._upstream.forward(call.http, Relayed(request))
        self.answered_in_words = True
        return call.reply(last_turn(request))

    def _calls_for(self, request: ModelRequest) -> tuple[ToolCall, ...]:
        results = {call_id: text for call_id, text in request.results.items() if call_id in self._open}
        if self._open and not results:
            return ()
        for call_id, text in results.items():
            self.asked[call_id].result = self._mask(text)
        if self._next is None:
            self._next = next(self._rounds, ())
        if not self._next or not {each.tool.name for each in self._next} <= {each.name for each in request.tools}:
            return ()
        calls = {f"call_{token_hex(8)}": each for each in self._next}
        self.asked |= calls
        self._open, self._next = list(calls), None
        return tuple(ToolCall(each.tool.name, json.dumps(each.arguments), call_id) for call_id, each in calls.items())


def last_turn(request: ModelRequest) -> ModelTurn:
    """An answer that ends the agent's loop, in the form that it asked for."""
    if request.must_call and (tool := next((each for each in request.tools if _is_output(each, request)), None)):
        return ModelTurn(calls=(ToolCall(tool.name, json.dumps(filled(tool.schema)), f"call_{token_hex(8)}"),))
    schema = request.output_schema
    return ModelTurn(json.dumps(filled(schema)) if isinstance(schema, dict) else LAST_WORDS)


def own_tools(request: ModelRequest) -> list[ToolSpec]:
    """The tools on offer, less any that is only the shape of the agent's answer."""
    return [each for each in request.tools if not _is_output(each, request)]


def _is_output(tool: ToolSpec, request: ModelRequest) -> bool:
    choice = request.body.get("tool_choice")
    forced = tool.name in (dig(choice, "name"), dig(choice, "function", "name"))
    # Frameworks name such a tool for the class of the answer.
    is_a_class = request.must_call and (forced or tool.name[:1].isupper()) and tool.action is None
    return is_a_class or _OUTPUT_TOOL.fullmatch(tool.name) is not None
