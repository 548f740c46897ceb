"""Opens the target that an endpoint describes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pkgutil import resolve_name

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.limits import Limits
from trustsweep.model.entry_points import plugins
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage
from trustsweep.targets.base import NoVerdict, Target
from trustsweep.targets.budget import Budget
from trustsweep.targets.meter import Meter
from trustsweep.targets.protocol import Protocol
from trustsweep.targets.sign_in import SignIn
from trustsweep.targets.supervised import SupervisedTarget
from trustsweep.targets.transport import Transport
from trustsweep.text.masking import Secrets

GREETING = "Hello."

# By name, so that a run imports only the protocols that it uses.
_BUILT_IN = {
    "chat_completions": "chat_completions:ChatCompletions",
    "a2a": "a2a:A2A",
    "http": "http:TemplatedApi",
    "websocket": "websocket:WebSocketApi",
    "python": "python.parent:PythonAgent",
}


@asynccontextmanager
async def open_target(
    endpoint: Endpoint,
    budget: Budget,
    *,
    name: str,
    secrets: Secrets | None = None,
    max_requests: int | None = None,
    expect_errors: bool = False,
) -> AsyncIterator[Target]:
    """Opens the endpoint's target. If it cannot be used, the target has an `outage` whose `system` is `name`.

    `secrets` are masked in its errors. With `expect_errors`, an error from the agent is an ordinary outcome: it is
    not resent, and never given up on.
    """
    meter, sign_in = Meter(budget, endpoint.model, max_requests), SignIn(endpoint, secrets)
    repeatable = endpoint.side_effects != "live" and not expect_errors
    transport = Transport(endpoint.url, sign_in, timeout=endpoint.timeout, repeatable=repeatable, admit=meter.request)
    protocol = _protocol(endpoint.protocol)(endpoint, transport)
    target = SupervisedTarget(name, protocol, budget, meter, sign_in, expect_errors=expect_errors)
    async with AsyncExitStack() as stack:
        try:
            sign_in.read()
            await stack.enter_async_context(transport)
            stack.push_async_callback(protocol.close)
            await protocol.prepare()
        except NoVerdict as failure:
            target.give_up(failure)
        yield target
        target.close()


def try_endpoint(endpoint: Endpoint, secrets: Secrets | None = None) -> Outage | None:
    """Send one greeting, or list an MCP server's tools. None if an answer came that could be used."""

    async def greet() -> Outage | None:
        async with open_target(endpoint, Budget(Limits()), name=endpoint.address, secrets=secrets) as target:
            with suppress(NoVerdict):
                await target.conversation().say(GREETING)
        return target.outage

    if endpoint.takes_messages:
        return asyncio.run(greet())
    from trustsweep.targets.mcp import list_server  # the SDK is slow to import

    try:
        list_server(endpoint, secrets)
    except NoVerdict as failure:
        return failure.as_outage(endpoint.address)
    return None


def _protocol(name: str) -> type[Protocol]:
    if name == "mcp":
        raise TrustsweepError("An MCP server offers tools and takes no messages. Name an agent or a model here.")
    found: type[Protocol] = (
        resolve_name(f"trustsweep.targets.{_BUILT_IN[name]}") if name in _BUILT_IN else plugins("targets")[name]
    )
    return found
