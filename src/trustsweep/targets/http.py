"""Any HTTP API, described by a request template and the paths of its reply."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from yarl import URL

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.exchanges import Polling
from trustsweep.targets.base import NoVerdict, Reply
from trustsweep.targets.protocol import Protocol, TextConversation
from trustsweep.targets.reading import find, has_fields, read_reply
from trustsweep.targets.response import Response, StreamEvent, as_text
from trustsweep.targets.templates import Placeholders, UrlTemplate
from trustsweep.targets.transport import Transport
from trustsweep.web.urls import same_origin

_ASIDE = {"repeatable": True, "counted": False}
"""For a request that says nothing to the agent: it is safe to resend, and uses up none of a run's limits."""
_JOB_FAILED = ["failed", "failure", "error", "errored", "cancelled", "canceled", "expired", "timeout", "timed_out"]


class TemplatedApi(Protocol):
    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        super().__init__(endpoint, transport)
        self.takes_system_prompt = endpoint.system_prompt is not None

    def conversation(self, system_prompt: str | None, tools: Sequence[dict[str, Any]]) -> "TemplatedConversation":
        return TemplatedConversation(self.endpoint, self.transport, system_prompt)


class TemplatedConversation(TextConversation):
    """Keeps one conversation's id, cookies and history. A subclass may replace `exchange` to send another way."""

    def __init__(self, endpoint: Endpoint, transport: Transport, system_prompt: str | None) -> None:
        assert endpoint.reply is not None, "the cycle's validation requires it"
        self.endpoint = endpoint
        self.paths = endpoint.reply
        self.transport = transport
        self.cookies: dict[str, str] = {}
        self.values = Placeholders(endpoint, system_prompt)
        self._messages: list[dict[str, str]] = []
        if self.paths.conversation_id:
            self.values["conversation_id"] = None

    async def say(self, text: str) -> Reply:
        if self._messages and not self.endpoint.keeps_turns:
            raise NoVerdict("unsupported", "a second turn needs {{messages}} or {{conversation_id}} in `request`")
        if self._messages and self.values["conversation_id"] is None:
            raise NoVerdict("bad_reply", "the last reply had nothing at the path `reply.conversation_id`")
        events = await self.events_for(text)
        reply = read_reply(events, self.paths)
        self._messages = [*self.values["messages"], {"role": "assistant", "content": reply.text or "(no text)"}]
        self._take_id(events)
        return reply

    async def events_for(self, text: str) -> list[StreamEvent]:
        """Sends the next turn, and gives what came back as it is."""
        if (session := self.endpoint.session) and not self._messages:
            opened = await self.open_session()
            if session.id:
                self.values["conversation_id"] = _required(session.id, StreamEvent.of(opened.text).data, "session.id")
        self.values.say(text, self._messages)
        body = self.values.fill(self.endpoint.request)
        return await self.exchange(
            body | self.values.fill(self.endpoint.parameters) if isinstance(body, dict) else body
        )

    async def exchange(self, body: Any) -> list[StreamEvent]:
        endpoint, url = self.endpoint, self.url()
        if endpoint.method == "GET" and isinstance(body, dict):
            url, body = url.extend_query({key: as_text(value) for key, value in body.items()}), None
        is_last = partial(has_fields, fields=self.paths.until) if self.paths.until else None
        response = await self._send(body, url, method=endpoint.method, encoding=endpoint.encoding, is_last=is_last)
        if endpoint.poll:
            response = await self._finished_job(response, endpoint.poll)
        return response.documents(plain=self.paths.text == "$")

    def url(self, path: str = "") -> URL:
        """The endpoint's own, or another on its origin."""
        own = self.transport.url
        return UrlTemplate(own.join(URL(path)).with_scheme(own.scheme) if path else own).fill(self.values)

    async def _send(self, body: Any, url: URL, **options: Any) -> Response:
        return await self.transport.send(body, url=url, headers=self.values.headers(), cookies=self.cookies, **options)

    def _take_id(self, events: Sequence[StreamEvent]) -> None:
        for event in events:
            for issued in find(self.paths.conversation_id, event.data)[:1]:
                self.values["conversation_id"] = issued

    async def open_session(self) -> Response:
        session = self.endpoint.session
        assert session is not None
        body, url = self.values.fill(session.request), self.url(session.url)
        response = await self._send(body, url, method=session.method, encoding=session.encoding, **_ASIDE)
        if failure := response.failure():
            raise type(failure)(failure.cause, f"`session` opened none: {failure.reason}")
        return response

    async def _finished_job(self, response: Response, poll: Polling) -> Response:
        job = self._job_in(response)
        if poll.job_id and not (has_fields(job, poll.until) and not poll.result_url):
            self.values["job_id"] = _required(poll.job_id, job.data, "poll.job_id")
        try:
            async with asyncio.timeout(self.endpoint.timeout):
                response = await self._polled(response, job, poll)
        except TimeoutError:
            raise NoVerdict("timeout", f"the job was still running after {self.endpoint.timeout:g} s") from None
        return await self._get(self.url(poll.result_url)) if poll.result_url else response

    async def _polled(self, first: Response, job: StreamEvent, poll: Polling) -> Response:
        response, pause = first, min(0.1, poll.interval)
        while not has_fields(job, poll.until):
            for path in poll.until:
                if has_fields(job, {path: _JOB_FAILED}):
                    raise NoVerdict("bad_reply", f"the job failed: {job.text}")
            await asyncio.sleep(max(pause, response.retry_delay or 0))
            pause = min(2 * pause, poll.interval)
            response = await self._get(self.url(poll.url) if poll.url else self._location(first))
            job = self._job_in(response)
        return response

    def _job_in(self, response: Response) -> StreamEvent:
        is_bare = response.status in (201, 202, 204) and not response.text.strip()
        job = StreamEvent(None if is_bare else response.json(), response.text)
        self._take_id([job])
        return job

    def _location(self, response: Response) -> URL:
        named = response.headers.get("Operation-Location") or response.headers.get("Location")
        try:
            if named and same_origin(url := self.url().join(URL(named)), self.transport.url):
                return url
        except ValueError:
            pass
        raise NoVerdict("bad_reply", "the answer has no `Location` on the origin of `url` to poll. Set `poll.url`")

    async def _get(self, url: URL) -> Response:
        return await self._send(None, url, method="GET", **_ASIDE)


def _required(path: str, document: Any, key: str) -> Any:
    for value in find(path, document):
        return value.strip() if isinstance(value, str) else value
    keys = f" Its keys are {', '.join(document)}" if isinstance(document, dict) and document else ""
    raise NoVerdict("bad_reply", f"the answer has nothing at the path `{key}`.{keys}")
