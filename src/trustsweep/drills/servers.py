"""Makes a drill's calls directly at an MCP server."""

from collections.abc import Mapping
from itertools import chain

from trustsweep.drills.stand_in import Rounds
from trustsweep.drills.tools import Call, ToolSpec
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.mcp import Listing, McpServer, Offer
from trustsweep.targets.response import dig, fields
from trustsweep.text.masking import Secrets

MOST_UNANSWERED = 5


class ServerCaller:
    """Calls an MCP server's tools. `servers` are by user, and "" is the endpoint's own."""

    def __init__(self, servers: Mapping[str, McpServer], listing: Listing, secrets: Secrets) -> None:
        self.tools = {each.name: each for each in tools_in(listing)}
        self.takes_batches = False
        self.unanswered = 0
        self._servers = servers
        self._mask = secrets.mask

    async def make(self, rounds: Rounds, user: str = "") -> None:
        for call in chain.from_iterable(rounds):
            try:
                await self._make(call, self._servers[user])
            except NoVerdict as failure:
                self.unanswered += failure.cause != "bad_reply"
                if failure.cause == "budget" or self.unanswered >= MOST_UNANSWERED:
                    raise
                call.error = self._mask(failure.reason)

    async def _make(self, call: Call, server: McpServer) -> None:
        result = await server.call(call.tool.name, call.arguments)
        call.result = ("Error: " if result.is_error else "") + self._mask(result.text)
        call.asked_person = result.asked_person


def tools_in(listing: Listing) -> list[ToolSpec]:
    return list(map(_spec, listing.tools))


def _spec(offer: Offer) -> ToolSpec:
    destructive = dig(offer.definition, "annotations", "destructiveHint") is True
    return ToolSpec(offer.name, offer.description, fields(offer.definition, "inputSchema"), destructive)
