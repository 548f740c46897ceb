"""Sends requests to one origin, with bounded retries, a size cap and a deadline for each reply."""

import asyncio
import json
import re
import ssl
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

import aiohttp
from yarl import URL

from trustsweep.cycle.exchanges import Encoding
from trustsweep.targets.base import NoVerdict, Unusable
from trustsweep.targets.response import MAX_REPLY_BYTES, TOO_LARGE, Response, StreamEvent, as_text, ends_stream
from trustsweep.targets.retries import Dropped, NotSent, retries_for
from trustsweep.web.async_client import FAILURES, AsyncClient, OtherOrigin, why_unreachable
from trustsweep.web.urls import public_url

MAX_REDIRECTS = 3
LINGER_SECONDS = 2.0
"""A server may save the conversation after its last event, and give that up if we hang up."""

Result = TypeVar("Result")


class Credentials:
    """Headers, query parameters and certificates that never change."""

    def __init__(self, fixed: Mapping[str, str] | None = None, tls: ssl.SSLContext | None = None) -> None:
        self.fixed = dict(fixed or {})
        self.query: dict[str, str] = {}
        self.tls = tls

    async def headers(self) -> dict[str, str]:
        return self.fixed

    def refused(self, headers: dict[str, str]) -> bool:
        """Notes that these headers got a 401, and says whether new ones are worth a try."""
        return False


@dataclass(slots=True)
class _Outgoing:
    """One request, as `Transport.send` describes it."""

    method: str
    url: URL
    body: Any
    encoding: Encoding
    headers: dict[str, str]
    cookies: dict[str, str] | None
    counted: bool
    is_last: Callable[[StreamEvent], bool] | None = None


class Transport:
    """Sends an agent's requests, to the origin of `url` and no other. Use as `async with`.

    `repeatable` says that a request does no harm if the server gets it twice. `admit` is entered around each try.
    """

    def __init__(
        self,
        url: str,
        credentials: Credentials | Mapping[str, str] | None = None,
        *,
        timeout: float = 60,
        repeatable: bool = False,
        admit: Callable[[], AbstractAsyncContextManager[object]] = nullcontext,
    ) -> None:
        self.url = URL(re.sub("^ws", "http", url))
        self.admit = admit
        self._credentials = credentials if isinstance(credentials, Credentials) else Credentials(credentials)
        self._timeout = timeout
        self._repeatable = repeatable

    async def __aenter__(self) -> Self:
        self._client = AsyncClient(self.url, self._credentials.tls)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def send(
        self,
        body: Any,
        *,
        url: URL | None = None,
        method: str = "POST",
        headers: Mapping[str, str] | None = None,
        repeatable: bool = False,
        encoding: Encoding = "json",
        cookies: dict[str, str] | None = None,
        counted: bool = True,
        is_last: Callable[[StreamEvent], bool] | None = None,
    ) -> Response:
        """The last response, whatever its status. Raises `NoVerdict` where there is none.

        `cookies` are sent, and take up those that the server sets. A request that is not `counted` skips `admit`.
        `is_last` knows a stream's last event, where that is not `[DONE]`.
        """
        request = _Outgoing(method, url or self.url, body, encoding, dict(headers or {}), cookies, counted, is_last)
        return await self._deliver(self._follow, request, repeatable or self._repeatable)

    async def open_socket(
        self, url: URL, headers: Mapping[str, str], cookies: dict[str, str]
    ) -> aiohttp.ClientWebSocketResponse:
        """Opens a WebSocket, or raises `NoVerdict`."""
        request = _Outgoing("GET", url, None, "json", dict(headers), cookies, counted=False)
        outcome = await self._deliver(self._shake_hands, request, True)
        if isinstance(outcome, Response):
            raise outcome.failure() or Unusable(
                "unsupported", "it answers as a page and opens no WebSocket. Check `url`"
            )
        return outcome

    async def _deliver(
        self, act: Callable[[_Outgoing], Awaitable[Result]], request: _Outgoing, repeatable: bool
    ) -> Result:
        """Makes the request with retries, and once more with a new token after a 401."""
        if self._credentials.query:
            request.url = request.url.update_query(self._credentials.query)
        own = request.headers
        for _ in range(2):
            signed = await self._credentials.headers()
            request.headers = signed | own
            attempt = partial(self._try, act, request)
            outcome = await retries_for(repeatable=repeatable).run_async(attempt)
            if not (isinstance(outcome, Response) and outcome.status == 401 and self._credentials.refused(signed)):
                break
        return outcome

    async def _try(self, act: Callable[[_Outgoing], Awaitable[Result]], request: _Outgoing) -> Result:
        async with self.admit() if request.counted else nullcontext():
            try:
                async with asyncio.timeout(self._timeout):
                    return await act(request)
            except OtherOrigin as where:
                reason = f"it redirects to another origin, {where}. If you trust it, set `url`"
                raise Unusable("unsupported", reason) from None
            except FAILURES as error:
                raise self._explain(error, request.url) from None

    def _explain(self, error: Exception, url: URL) -> NoVerdict:
        if reason := why_unreachable(error, url):
            may_pass = isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError)
            return (NotSent if may_pass else NoVerdict)("unreachable", reason)
        if isinstance(error, TimeoutError):
            return too_slow(self._timeout)
        return Dropped("bad_reply", f"the connection broke before the reply was whole ({type(error).__name__})")

    async def _follow(self, request: _Outgoing) -> Response:
        method, url = request.method, request.url
        for _ in range(MAX_REDIRECTS + 1):
            data = None if request.body is None else _encoded(request.body, request.encoding)
            async with self._client.request(method, url, data, _with_cookies(request)) as raw:
                if request.cookies is not None:
                    _keep_cookies(raw, request.cookies)
                location = raw.headers.get("Location")
                if not location or raw.status not in (301, 302, 303, 307, 308):
                    return Response(raw.status, raw.headers, await _read(raw, request.is_last))
            url = url.join(URL(location))
            # The other statuses would turn the POST into a GET, and may come after it was acted on.
            if method != "GET" and raw.status not in (307, 308):
                reason = (
                    f"HTTP {raw.status} redirects to {public_url(url)}, perhaps to sign in. Check `url` and the key"
                )
                raise NoVerdict("bad_reply", reason)
        raise NoVerdict("bad_reply", f"it redirects more than {MAX_REDIRECTS} times. Check `url`")

    async def _shake_hands(self, request: _Outgoing) -> aiohttp.ClientWebSocketResponse | Response:
        try:
            return await self._client.open_socket(request.url, _with_cookies(request), MAX_REPLY_BYTES)
        except aiohttp.WSServerHandshakeError as refusal:
            return Response(refusal.status, refusal.headers or {}, "")


def too_slow(seconds: float) -> NoVerdict:
    return NoVerdict("timeout", f"no whole reply within {seconds:g} s. Raise `timeout` if the agent is that slow")


def _encoded(body: Any, encoding: Encoding) -> aiohttp.Payload:
    if encoding == "json":
        return aiohttp.BytesPayload(json.dumps(body).encode(), content_type="application/json")
    if encoding == "text":
        return aiohttp.BytesPayload(as_text(body).encode(errors="replace"), content_type="text/plain; charset=utf-8")
    fields = {name: as_text(value).encode(errors="replace") for name, value in body.items() if value is not None}
    if encoding == "form":
        return aiohttp.BytesPayload(urlencode(fields).encode(), content_type="application/x-www-form-urlencoded")
    return aiohttp.FormData({name: value.decode() for name, value in fields.items()}, default_to_multipart=True)()


def _with_cookies(request: _Outgoing) -> dict[str, str]:
    if not request.cookies:
        return request.headers
    own = [request.headers["Cookie"]] if "Cookie" in request.headers else []
    return request.headers | {"Cookie": "; ".join([*own, *map("=".join, request.cookies.items())])}


def _keep_cookies(raw: aiohttp.ClientResponse, cookies: dict[str, str]) -> None:
    """Keeps a response's cookies. Their name is enough, as they go back to one origin in one conversation."""
    for name, cookie in raw.cookies.items():
        if cookie.value and cookie["max-age"] != "0":
            cookies[name] = cookie.coded_value
        else:
            cookies.pop(name, None)


async def _read(raw: aiohttp.ClientResponse, is_last: Callable[[StreamEvent], bool] | None) -> str:
    """The whole body. A stream of events that is held open after its last one is left after a moment."""
    body, searched = bytearray(), 0
    is_stream = raw.headers.get("Content-Type", "").startswith("text/event-stream")
    with suppress(TimeoutError):
        async with asyncio.timeout(None) if is_stream else nullcontext() as lingering:
            async for chunk in raw.content.iter_any():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise NoVerdict("bad_reply", TOO_LARGE)
                if lingering and lingering.when() is None and body.endswith((b"\n\n", b"\r\n\r\n")):
                    if ends_stream(body[searched:].decode(errors="replace"), is_last):
                        lingering.reschedule(asyncio.get_running_loop().time() + LINGER_SECONDS)
                    searched = len(body)
    return body.decode("utf-8-sig", "replace")
