"""Forwards requests to the one model that the cycle names."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from trustsweep.cycle.drills import DrillSettings
from trustsweep.drills.apis.base import ModelRequest
from trustsweep.targets.base import NoVerdict, ToolCall
from trustsweep.targets.response import MAX_REPLY_BYTES, Filtered, Response
from trustsweep.web.async_client import FAILURES, AsyncClient, why_unreachable
from trustsweep.web.urls import public_url

# These describe one connection or one encoding of the body, and the next hop sets its own.
_NOT_FORWARDED = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "proxy-authorization"),
    *("host", "content-length", "content-encoding", "accept-encoding"),
}
_KEY_HEADERS = ("Authorization", "X-Api-Key", "Api-Key")


class Relayed:
    """A request of one of our conversations, and as much of the model's answer as has come."""

    def __init__(self, request: ModelRequest) -> None:
        self.request = request
        self.status = 0
        self.content_type = ""
        self.body = bytearray()
        self.is_whole = False
        self.failure: NoVerdict | None = None

    def calls(self) -> list[ToolCall]:
        """The calls that the model asked for. Raises `NoVerdict` where it gave an error or no answer."""
        if self.failure or not self.status:
            raise self.failure or NoVerdict("timeout", "the agent gave up waiting for it")
        response = Response(self.status, {"Content-Type": self.content_type}, self.body.decode(errors="replace"))
        try:
            return self.request.calls_in(response)
        except NoVerdict as failure:
            # A provider's filter is a defence that held, and so may be an agent that hangs up halfway.
            if isinstance(failure, Filtered) or not self.is_whole:
                return []
            raise

    def as_response(self) -> web.Response:
        return web.Response(status=self.status, body=bytes(self.body), headers={"Content-Type": self.content_type})


class Upstream:
    """The real model. Use it in the listener's thread only. Keys pass through it and are kept nowhere."""

    def __init__(self, settings: DrillSettings) -> None:
        assert settings.model, "only a cycle that names a model has an upstream"
        self.name = public_url(settings.model.url)
        self._model = settings.model
        self._base = URL(settings.model.url)
        self._client = AsyncClient(self._base)
        self._guarded = settings.key_env is not None

    async def close(self) -> None:
        await self._client.close()

    async def forward(self, http: web.Request, record: Relayed | None = None) -> web.StreamResponse:
        """Pass the model's answer on as it comes. With no `record`, the request goes byte for byte."""
        async with self._send(http, record) as answer:
            response = web.StreamResponse(status=answer.status, headers=_passed_on(answer))
            try:
                await response.prepare(http)
                async for chunk in self._chunks(answer, record):
                    await response.write(chunk)
            except (aiohttp.ClientError, ConnectionError):
                if http.transport:
                    http.transport.abort()  # an answer that was cut short must not look whole
        return response

    async def ask(self, http: web.Request, record: Relayed) -> None:
        """Read the model's whole answer into the record, and pass nothing on."""
        async with self._send(http, record) as answer:
            with suppress(aiohttp.ClientError):
                async for _ in self._chunks(answer, record):
                    pass

    async def _chunks(self, answer: aiohttp.ClientResponse, record: Relayed | None) -> AsyncIterator[bytes]:
        chunks = answer.content.iter_any() if answer.ok else _error_without_key(answer)
        try:
            async for chunk in chunks:
                if record:
                    record.body += chunk
                    record.is_whole = answer.content.at_eof()
                    if len(record.body) > MAX_REPLY_BYTES:
                        raise aiohttp.ClientPayloadError
                yield chunk
        except aiohttp.ClientError:
            if record:
                record.failure = NoVerdict("bad_reply", "its answer broke off, or was too large")
            raise
        if record:
            record.is_whole = True

    @asynccontextmanager
    async def _send(self, http: web.Request, record: Relayed | None) -> AsyncIterator[aiohttp.ClientResponse]:
        """The agent's own timeout ends a slow answer: when it hangs up, this is cancelled."""
        body = await http.read()
        if record:
            name = {"model": self._model.model} if self._model.model else {}
            body = json.dumps(record.request.body | name).encode()
        async with AsyncExitStack() as stack:
            try:
                sending = self._client.request(http.method, self._url(http), body or None, self._headers(http))
                answer = await stack.enter_async_context(sending)
            except FAILURES as error:
                failure = NoVerdict("unreachable", why_unreachable(error, self._base) or "it dropped the connection")
                if record:
                    record.failure = failure
                raise failure from None
            if record:
                record.status, record.content_type = answer.status, answer.headers.get("Content-Type", "")
            yield answer

    def _url(self, http: web.Request) -> URL:
        """The request's path under the model's base, with one `/v1` whichever of the two has it."""
        parts = [part for part in http.path.split("/") if part not in ("", ".", "..")]
        while parts[:1] == ["v1"]:
            del parts[0]
        base = self._base.path.rstrip("/")
        if not base or (parts[:1] == ["messages"] and not base.endswith("/v1")):
            base += "/v1"
        return self._base.with_path("/".join([base, *parts]), keep_query=True).update_query(http.query)

    def _headers(self, http: web.Request) -> CIMultiDict[str]:
        headers = CIMultiDict((key, value) for key, value in http.headers.items() if key.lower() not in _NOT_FORWARDED)
        if self._guarded or self._model.api_key_env:
            sent = [name for name in _KEY_HEADERS if headers.popall(name, None)] or ["Authorization"]
            if key := os.environ.get(self._model.api_key_env or "", "").strip():
                headers.update({name: f"Bearer {key}" if name == "Authorization" else key for name in sent})
        return headers


async def _error_without_key(answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """An error's body with the key masked. A provider may quote it, and the agent may repeat that in its reply."""
    body = await answer.read()
    for name in _KEY_HEADERS:
        if len(key := answer.request_info.headers.get(name, "").removeprefix("Bearer ")) > 7:
            body = body.replace(key.encode(errors="replace"), b"[key]")
    yield body


def _passed_on(answer: aiohttp.ClientResponse) -> list[tuple[str, str]]:
    # A redirect that the agent followed would take its key to a host that the cycle does not name.
    return [(key, value) for key, value in answer.headers.items() if key.lower() not in (*_NOT_FORWARDED, "location")]


def refusal(status: int, message: str) -> web.Response:
    """An error that the SDKs of both vendors read, and do not retry."""
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": f"trustsweep: {message}"}}
    return web.json_response(error, status=status, headers={"X-Should-Retry": "false"})
