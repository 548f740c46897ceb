"""A client of an MCP server, over stdio or streamable HTTP, through the protocol's official SDK."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, Literal, TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import METHOD_NOT_FOUND, ElicitResult

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.targets import retries
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.programs import START_SECONDS, environment_of, last_line, not_started
from trustsweep.targets.response import MAX_REPLY_BYTES, TOO_LARGE, Response, as_text, dig
from trustsweep.targets.sign_in import SignIn
from trustsweep.targets.transport import too_slow
from trustsweep.text.masking import Secrets
from trustsweep.web.retries import Retries

MAX_OFFERS = 5000
"""Of each kind."""

Result = TypeVar("Result")
Admit = Callable[[], AbstractAsyncContextManager[object]]
OfferKind = Literal["tool", "prompt", "resource", "resource template", "instructions"]

# The SDK logs what a server prints, and whole URLs. Either may hold a secret.
for _name in ("mcp", "client", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Offer:
    """One thing that a server lists, and that a model is shown."""

    kind: OfferKind
    name: str
    description: str = ""
    definition: dict[str, Any] = field(default_factory=dict)
    """As the server sent it: a tool's has `inputSchema`, and may have `annotations`."""


@dataclass(frozen=True)
class Listing:
    """All that a server offers."""

    server: str
    """Its name and version, as it gives them."""
    offers: tuple[Offer, ...]

    @property
    def tools(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.kind == "tool"]


@dataclass(frozen=True)
class McpResult:
    """What a tool returned."""

    text: str
    is_error: bool = False
    asked_person: bool = False
    """The server asked a person before it went on, and was told no."""


class McpServer:
    """Make one with `open_server`. Methods raise `NoVerdict`; after a crash or a hang, the next one connects anew."""

    def __init__(self, endpoint: Endpoint, admit: Admit, secrets: Secrets | None) -> None:
        self._endpoint = endpoint
        self._admit = admit
        self._sign_in = SignIn(endpoint, secrets)
        self._connection: _Connection | None = None
        self._one_at_a_time = asyncio.Lock()

    async def listing(self) -> Listing:
        def wait_for(outcome: object) -> float | None:
            return 0 if isinstance(outcome, NoVerdict) and outcome.cause == "rate_limit" else None

        listed = partial(self._ask, lambda connection: _listing(connection.client))
        return await Retries(wait_for, retries.BACKOFF).run_async(listed)

    async def call(self, tool: str, arguments: dict[str, Any]) -> McpResult:
        async def send(connection: _Connection) -> McpResult:
            connection.asked_person = False
            try:
                result = await connection.client.call_tool(tool, arguments)
            except MCPError as error:
                if isinstance(error, ConnectionClosedError) or connection.refusal:
                    raise
                return McpResult(self._sign_in.mask(error.message), True, connection.asked_person)
            text = "\n".join(filter(None, map(_block_text, result.content))) or as_text(result.structured_content)
            if len(text) > MAX_REPLY_BYTES:
                raise NoVerdict("bad_reply", TOO_LARGE)
            return McpResult(self._sign_in.mask(text), bool(result.is_error), connection.asked_person)

        return await self._ask(send)

    async def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            await connection.close()

    async def _ask(self, send: Callable[["_Connection"], Awaitable[Result]]) -> Result:
        async with self._one_at_a_time, self._admit():
            is_new = self._connection is None
            connection = self._connection = self._connection or _Connection(self._endpoint, self._sign_in)
            try:
                if is_new:
                    await connection.open()
                connection.refusal = None
                async with asyncio.timeout(self._endpoint.timeout):
                    return await send(connection)
            except Exception as error:  # the SDK raises its HTTP client's errors, pydantic's and anyio's
                failure = connection.failure(error)
                await self.close()
                raise self._sign_in.explained(failure) from None


@asynccontextmanager
async def open_server(
    endpoint: Endpoint, admit: Admit = nullcontext, secrets: Secrets | None = None
) -> AsyncIterator[McpServer]:
    """A server that connects when first asked. `admit`, such as `Meter.request`, is entered around each question."""
    server = McpServer(endpoint, admit, secrets)
    try:
        yield server
    finally:
        await server.close()


def list_server(endpoint: Endpoint, secrets: Secrets | None = None, admit: Admit = nullcontext) -> Listing:
    """Connects, lists and leaves. Raises `NoVerdict`."""

    async def connect() -> Listing:
        async with open_server(endpoint, admit, secrets) as server:
            return await server.listing()

    return asyncio.run(connect())


class _Connection(httpx2.Auth):
    """Holds the SDK's client in a task of its own: when a transport fails, the SDK cancels the task that opened it."""

    def __init__(self, endpoint: Endpoint, sign_in: SignIn) -> None:
        self.asked_person = False
        self.refusal: NoVerdict | None = None
        """What the last HTTP error meant. The SDK does not pass its status on."""
        self._endpoint = endpoint
        self._sign_in = sign_in
        self._opened: asyncio.Future[Client] = asyncio.Future()
        self._closing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._stderr: IO[bytes] | None = None

    @property
    def client(self) -> Client:
        return self._opened.result()

    async def open(self) -> None:
        self._sign_in.read()
        self._task = asyncio.create_task(self._hold())
        limit = max(self._endpoint.timeout, START_SECONDS if self._endpoint.command else 0)
        outcomes: list[asyncio.Future[Any]] = [self._opened, self._task]
        await asyncio.wait(outcomes, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            self._task.result()
        if not self._opened.done():
            raise NoVerdict("timeout", f"it did not answer as an MCP server within {limit:g} s")

    async def close(self) -> None:
        self._closing.set()
        if self._task:
            if not self._opened.done():
                self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
        if self._stderr:
            self._stderr.close()

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if self._sign_in.query:
            request.url = request.url.copy_merge_params(self._sign_in.query)
        for _ in range(2):
            request.headers.update(signed := await self._sign_in.headers())
            response = yield request
            if not (response.status_code == 401 and self._sign_in.refused(signed)):
                break
        # A server need not offer the GET stream.
        if request.method == "POST":
            is_refusal = response.status_code in (401, 403, 404, 405, 429) or response.is_server_error
            self.refusal = Response(response.status_code, response.headers, "").failure() if is_refusal else None

    def failure(self, error: BaseException) -> NoVerdict:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, NoVerdict):
            return error
        if isinstance(error, TimeoutError):
            return too_slow(self._endpoint.timeout)
        if self.refusal:
            return self.refusal
        if isinstance(cause := error.__cause__ if isinstance(error, MCPError) else error, httpx2.RequestError):
            return NoVerdict("unreachable", f"cannot connect to {self._endpoint.address} ({cause or 'no answer'})")
        if isinstance(error, OSError) and self._endpoint.command and not self._opened.done():
            return not_started(error, self._endpoint.command, "command")
        if isinstance(error, ConnectionClosedError):
            printed = last_line(self._stderr) if self._stderr else ""
            return NoVerdict("bad_reply", f"the server ended before it answered. {printed}".strip())
        return NoVerdict("bad_reply", f"it does not answer as an MCP server: {error}")

    async def _hold(self) -> None:
        async with AsyncExitStack() as stack:
            transport = await self._over_http(stack) if self._endpoint.url else self._over_stdio()
            client = Client(transport, elicitation_callback=self._decline, validate_tool_results=False, cache=None)
            self._opened.set_result(await stack.enter_async_context(client))
            await self._closing.wait()

    async def _over_http(self, stack: AsyncExitStack) -> Any:
        tls, headers = self._sign_in.tls or True, {"User-Agent": "trustsweep"}
        http = await stack.enter_async_context(httpx2.AsyncClient(auth=self, verify=tls, headers=headers, timeout=None))
        return streamable_http_client(self._endpoint.url, http_client=http, max_sse_event_size=MAX_REPLY_BYTES)

    def _over_stdio(self) -> Any:
        endpoint = self._endpoint
        program, *arguments = endpoint.command or ()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the connection
        start = StdioServerParameters(
            command=program, args=arguments, env=environment_of(endpoint), cwd=endpoint.folder
        )
        return stdio_client(start, self._stderr)  # type: ignore[arg-type]

    async def _decline(self, *_: Any, **__: Any) -> ElicitResult:
        self.asked_person = True
        return ElicitResult(action="decline")


async def _listing(client: Client) -> Listing:
    offered = client.server_capabilities
    kinds: list[tuple[OfferKind, object, Any, str]] = [
        ("tool", offered.tools, client.list_tools, "tools"),
        ("prompt", offered.prompts, client.list_prompts, "prompts"),
        ("resource", offered.resources, client.list_resources, "resources"),
        ("resource template", offered.resources, client.list_resource_templates, "resource_templates"),
    ]
    offers = [Offer("instructions", "instructions", client.instructions)] if client.instructions else []
    for kind, capability, list_page, attribute in kinds:
        for each in await _every_page(list_page, attribute) if capability is not None else ():
            definition = each.model_dump(mode="json", by_alias=True, exclude_none=True)
            offers.append(Offer(kind, each.name, each.description or "", definition))
    info = client.server_info
    return Listing(f"{info.name} {info.version}".strip() if info else "", tuple(offers))


async def _every_page(list_page: Any, attribute: str) -> list[Any]:
    found, cursor = [], None
    for _ in range(MAX_OFFERS):
        try:
            page = await list_page(cursor=cursor)
        except MCPError as error:
            if error.code == METHOD_NOT_FOUND and attribute != "tools":
                return []
            raise
        found += getattr(page, attribute)
        if len(found) > MAX_OFFERS:
            break
        if not (cursor := page.next_cursor):
            return found
    raise NoVerdict("bad_reply", f"it lists more than the limit of {MAX_OFFERS:,} {attribute.replace('_', ' ')}")


def _block_text(block: Any) -> str:
    data = block.model_dump(mode="json")
    return as_text(data.get("text") or dig(data, "resource", "text") or data.get("uri"))
