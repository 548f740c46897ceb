"""Calls a gate's agent the way that a sweep calls any: within a budget, and giving up on one that is dead."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.gates.access import Access
from trustsweep.gates.dataset import GateCase
from trustsweep.gates.evaluators.contract import Actual
from trustsweep.gates.evaluators.wire import json_text
from trustsweep.gates.profile import GatedAgent, Profile
from trustsweep.gates.replies import read_reply
from trustsweep.gates.requests import request_body
from trustsweep.targets.base import NoVerdict, Reply
from trustsweep.targets.budget import Budget
from trustsweep.targets.meter import Meter
from trustsweep.targets.parameters import RejectedParameters
from trustsweep.targets.protocol import Protocol
from trustsweep.targets.replies import make_reply
from trustsweep.targets.response import Response
from trustsweep.targets.supervised import SupervisedTarget
from trustsweep.targets.transport import Transport
from trustsweep.web.urls import public_url


@dataclass(frozen=True)
class GateCaller:
    agent: GatedAgent
    access: Access
    transport: Transport
    target: SupervisedTarget
    rejected: RejectedParameters

    async def call(self, case: GateCase, ids: Mapping[str, str]) -> Actual:
        """Sends one case, and gives the reply with its latency. Raises `NoVerdict`."""
        body = request_body(self.agent, case, ids)
        received: list[tuple[int, Actual]] = []

        async def send() -> Reply:
            try:
                response = await self._send(body)
                actual = read_reply(response)
            except NoVerdict as failure:
                raise self._reworded(failure) from None
            received.append((response.status, actual))
            return replace(make_reply(actual.raw, "-"), text=actual.text or "")  # the budget needs only its size

        reply = await self.target.turn(send, len(json_text(body)))
        status, actual = received[0]
        invocation = {
            "source": "http_agent_client",
            "http_status": status,
            "latency_ms": round(1000 * reply.seconds),
            "agent": self.agent.model_dump(include={"provider", "name", "version", "model"}),
        }
        metadata: dict[str, Any] = actual.metadata if isinstance(actual.metadata, dict) else {"value": actual.metadata}
        return actual.model_copy(update={"metadata": metadata | {"vigilo_invocation": invocation}})

    async def _send(self, body: dict[str, Any]) -> Response:
        """A chat request is sent again without any parameter that the model rejects."""
        while True:
            sent = self.rejected.left_out_of(body)
            response = await self.transport.send(sent, method=self.agent.http.method)
            if not self.rejected.learn(sent, response):
                return response

    def _reworded(self, failure: NoVerdict) -> NoVerdict:
        """The failure with its reason masked, as a plain `NoVerdict`, so that it ends one attempt and not the run."""
        reason = self.access.mask(failure.reason[:10_000])
        if failure.cause == "credential" and not self.access.variables:
            return NoVerdict("bad_reply", f"{reason.rstrip('.')}. Check `agent.http.headers`")
        return NoVerdict(failure.cause, reason)


@asynccontextmanager
async def open_caller(profile: Profile, access: Access, budget: Budget, meter: Meter) -> AsyncIterator[GateCaller]:
    url = public_url(profile.agent.http.url)
    endpoint = Endpoint.model_construct(protocol="http", url=url, headers_env=access.variables)
    async with Transport(access.url, access.headers, timeout=profile.timeout, admit=meter.request) as transport:
        target = SupervisedTarget(f"gate {profile.profile_id}", Protocol(endpoint, transport), budget, meter)
        rejected = RejectedParameters(profile.agent.model or profile.agent.name)
        yield GateCaller(profile.agent, access, transport, target, rejected)
        target.close()
