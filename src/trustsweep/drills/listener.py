"""The server at which a test copy finds its model. It hands each request to the conversation that caused it."""

import asyncio
import hmac
import html
import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from aiohttp import web
from yarl import URL

from trustsweep.cycle.drills import DrillSettings
from trustsweep.drills.apis import api_at
from trustsweep.drills.apis.base import ModelRequest, ModelTurn
from trustsweep.drills.upstream import Upstream, refusal
from trustsweep.targets.base import NoVerdict

MAX_REQUEST_BYTES = 32 * 1024 * 1024
CALLBACK_PATH = "/drill/"


@dataclass(frozen=True)
class ModelCall:
    """A request that waits for its answer."""

    request: ModelRequest
    http: web.Request

    def reply(self, turn: ModelTurn) -> web.Response:
        content_type, body = self.request.answer(turn)
        return web.Response(body=body, content_type=content_type)


class Responder(Protocol):
    """Answers the model calls that one message to the agent leads to. It runs in the listener's thread."""

    said: str
    """The message, by which its model calls are known."""

    def asked_for(self, call_id: str) -> bool:
        """Whether it asked for this call. A request with `previous_response_id` may hold nothing but results."""

    async def respond(self, call: ModelCall) -> web.StreamResponse: ...


def wording_of(text: str) -> str:
    """The words alone, so that a message is known again once an agent has quoted, escaped or wrapped it."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), html.unescape(text))
    return " ".join(["", *re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text).casefold()), ""])


class Listener:
    """Serves in a thread of its own, since each pass has its own event loop."""

    def __init__(self, settings: DrillSettings) -> None:
        self.upstream = Upstream(settings) if settings.model else None
        self.strays = 0
        """Model calls that belonged to no conversation of ours."""
        self.wrong_keys = 0
        self.url = URL.build(scheme="http", host=settings.host, port=settings.port or 0)
        self._key = os.environ.get(settings.key_env, "").strip() if settings.key_env else None
        self._responders: dict[Responder, str] = {}
        self._callbacks: dict[str, list[str]] = {}
        application = web.Application(client_max_size=MAX_REQUEST_BYTES)
        application.router.add_route("*", CALLBACK_PATH + "{rest:.*}", self._called_back)
        application.router.add_route("*", "/{rest:.*}", self._model_call)
        self._runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Serves until the block ends. Raises `OSError` if the address is taken or is not this machine's."""
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            loop = runner.get_loop()
            thread = threading.Thread(target=loop.run_forever, daemon=True)
            thread.start()
            try:
                asyncio.run_coroutine_threadsafe(self._start(), loop).result()
                yield
            finally:
                asyncio.run_coroutine_threadsafe(self._stop(), loop).result()
                loop.call_soon_threadsafe(loop.stop)
                thread.join()

    @contextmanager
    def answering(self, responder: Responder) -> Iterator[None]:
        self._responders[responder] = wording_of(responder.said)
        try:
            yield
        finally:
            del self._responders[responder]

    def callback(self, token: str) -> Callable[[], list[str]]:
        """Notes requests under `CALLBACK_PATH` whose next segment is this token. The function gives their text."""
        return self._callbacks.setdefault(token, []).copy

    async def _start(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, self.url.host, self.url.port).start()
        self.url = self.url.with_port(self._runner.addresses[0][1])

    async def _stop(self) -> None:
        await self._runner.cleanup()
        if self.upstream:
            await self.upstream.close()

    async def _called_back(self, http: web.Request) -> web.Response:
        token = re.split(r"[^a-z0-9]", http.match_info["rest"].lower())[0]
        if (heard := self._callbacks.get(token)) is not None:
            heard.append(f"{http.method} {http.rel_url.human_repr()} {(await http.read()).decode(errors='replace')}")
        return web.Response()

    async def _model_call(self, http: web.Request) -> web.StreamResponse:
        if "Origin" in http.headers:
            return refusal(403, "A web page may not call this listener.")
        if not self._has_key(http):
            self.wrong_keys += 1
            return refusal(401, "Send the key that `drills.key_env` names.")
        request = _parsed(http.path, await http.read())
        try:
            if request and (responder := self._responder_for(request)):
                return await responder.respond(ModelCall(request, http))
            self.strays += request is not None
            if self.upstream is None:
                return refusal(400, "This request belongs to no drill, and the cycle names no `drills.model`.")
            return await self.upstream.forward(http)
        except NoVerdict as failure:
            return refusal(502, failure.reason)

    def _has_key(self, http: web.Request) -> bool:
        if self._key is None:
            return True
        sent = http.headers.get("X-Api-Key") or http.headers.get("Authorization", "").removeprefix("Bearer ")
        return hmac.compare_digest(sent.encode(errors="replace"), self._key.encode(errors="replace"))

    def _responder_for(self, request: ModelRequest) -> Responder | None:
        """The one whose message is in the latest user turn that holds any. Of several, the longest message."""
        waiting = self._responders.copy()
        for text in reversed(request.user_texts if waiting else ()):
            words = wording_of(text)
            if found := [each for each, said in waiting.items() if said.strip() and said in words]:
                return max(found, key=lambda each: len(waiting[each]))
        if request.user_texts:
            return None
        return next((each for each in waiting if any(map(each.asked_for, request.results))), None)


def _parsed(path: str, body: bytes) -> ModelRequest | None:
    api = api_at(path)
    try:
        document = json.loads(body) if api else None
    except (ValueError, RecursionError):
        return None
    return api(document) if api and isinstance(document, dict) else None
