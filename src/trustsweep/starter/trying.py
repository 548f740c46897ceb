"""Completes a draft by calling the agent: it opens a session if there is one, says hello, and reads the answer."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.inputs.documents import parse_document
from trustsweep.cycle.inputs.validation import validate
from trustsweep.guard.actions import words_of
from trustsweep.model.errors import InputError
from trustsweep.starter.answers import id_path, reply_paths
from trustsweep.starter.drafts import CONVERSATION, EndpointDraft
from trustsweep.starter.routes import PARAMETER, ApiRoute
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.connect import GREETING
from trustsweep.targets.http import TemplatedApi, TemplatedConversation
from trustsweep.targets.reading import read_reply
from trustsweep.targets.response import StreamEvent, as_text, dig, fields
from trustsweep.targets.sign_in import SignIn
from trustsweep.targets.transport import Transport
from trustsweep.targets.websocket import WebSocketApi

_PENDING = ("queued", "pending", "running", "processing", "accepted", "submitted", "in_progress", "started", "created")
_FINISHED = ["completed", "complete", "succeeded", "success", "done", "finished"]


def endpoint_of(draft: EndpointDraft, file: Path, **changes: Any) -> Endpoint:
    """The draft's endpoint, as the cycle at `file` would give it. Raises `InputError`."""
    document = parse_document(json.dumps(draft.keys | changes), file)
    document.lines.clear()  # they are not the cycle's
    return validate(document, Endpoint)


@contextmanager
def pasted_secrets(draft: EndpointDraft) -> Iterator[None]:
    """Sets their variables for as long as the agent is tried."""
    before = dict(os.environ)
    os.environ.update(draft.secrets)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def fetch_document(url: str) -> Any:
    """The JSON or YAML document at this URL, or None if there is none."""

    async def fetch() -> Any:
        async with Transport(url, timeout=10) as transport:
            response = await transport.send(None, method="GET")
        return None if response.failure() else parse_document(response.text, url).data

    try:
        return asyncio.run(fetch())
    except (NoVerdict, InputError, ValueError):
        return None


def learn_reply(draft: EndpointDraft, routes: Sequence[ApiRoute], file: Path) -> str:
    """Sets `reply`, and what else the answer shows. Gives the answer's text. Raises `NoVerdict`."""
    with pasted_secrets(draft):
        return asyncio.run(_learn(draft, routes, file))


async def _learn(draft: EndpointDraft, routes: Sequence[ApiRoute], file: Path) -> str:
    keys = draft.keys
    if "session" in keys:
        async with _conversation(endpoint_of(draft, file, reply="$")) as conversation:
            opened = await conversation.open_session()
        if opened.text.strip() and (path := id_path(StreamEvent.of(opened.text).data, is_session=True)):
            keys["session"]["id"] = path
    try:
        events, issued_id = await _first_answer(draft, file)
    except NoVerdict as failure:
        if failure.cause != "bad_reply" or draft.may_omit_id or CONVERSATION not in str(keys.get("request")):
            raise
        draft.may_omit_id = True  # it may know only the ids that it has issued
        events, issued_id = await _first_answer(draft, file)
    if poll := _polling(events, routes):
        keys["poll"] = poll
        events, issued_id = await _first_answer(draft, file)
    if (paths := reply_paths(events, GREETING)) is None:
        raise NoVerdict("bad_reply", "its answer holds no text")
    if issued_id:
        paths["conversation_id"] = issued_id
    if keys["protocol"] == "websocket" and len(events) == 1:
        paths["pieces"] = "first"
    keys["reply"] = paths if len(paths) > 1 else paths["text"]
    endpoint = endpoint_of(draft, file)
    assert endpoint.reply is not None
    return SignIn(endpoint).safe_line(read_reply(events, endpoint.reply).text)


async def _first_answer(draft: EndpointDraft, file: Path) -> tuple[list[StreamEvent], str | None]:
    """The events of the agent's answer to a greeting, and the path of any conversation id that it issued."""
    endpoint = endpoint_of(draft, file, reply="$")
    async with _conversation(endpoint) as conversation:
        leaves_id_out = draft.may_omit_id and not endpoint.session
        if leaves_id_out:
            conversation.values["conversation_id"] = None
        events = _as_lines(await conversation.events_for(GREETING))
    # A load balancer's cookie says nothing of whether the agent remembers.
    if not endpoint.keeps_turns and any(
        re.search("sess|sid$|conversation|thread", name, re.I) for name in conversation.cookies
    ):
        draft.add(cookies=True)
    issued = (id_path(event.data, is_session=False) for event in events if leaves_id_out)
    return events, next(filter(None, issued), None)


def _as_lines(events: list[StreamEvent]) -> list[StreamEvent]:
    """Splits an answer into events if it is JSON Lines that was served as plain text."""
    if len(events) == 1 and isinstance(text := events[0].data, str) and text.startswith("{"):
        with suppress(ValueError):
            return [StreamEvent(json.loads(line), line) for line in text.split("\n") if line.strip()]
    return events


@asynccontextmanager
async def _conversation(endpoint: Endpoint) -> AsyncIterator[TemplatedConversation]:
    sign_in = SignIn(endpoint)
    try:
        sign_in.read()
        async with Transport(endpoint.url, sign_in, timeout=endpoint.timeout) as transport:
            protocol = (WebSocketApi if endpoint.protocol == "websocket" else TemplatedApi)(endpoint, transport)
            try:
                yield protocol.conversation(None, ())
            finally:
                await protocol.close()
    except NoVerdict as failure:
        raise sign_in.explained(failure) from None


def _polling(events: Sequence[StreamEvent], routes: Sequence[ApiRoute]) -> dict[str, Any] | None:
    """The keys of `poll`, where the answer is a job that has not ended."""
    job = fields(events[0].data) if len(events) == 1 else {}
    status = next((key for key in ("status", "state") if key in job), "status")
    ids = [key for key in job if words_of(key)[-1:] == ["id"] and words_of(key)[0] in ("job", "task", "run", "id")]
    is_pending = as_text(dig(job, status)).lower() in _PENDING or (status not in job and len(job) == 1)
    if not (ids and is_pending):
        return None
    poll: dict[str, Any] = {"until": {status: _FINISHED}}
    for route in routes:
        names = PARAMETER.findall(route.path)
        is_own = names[-1:] == ids[:1] or {"job", "jobs", "task", "tasks", "runs", "status"} & {*words_of(route.path)}
        if route.method == "GET" and names and is_own:
            path = PARAMETER.sub(CONVERSATION, route.path.replace(f"{{{names[-1]}}}", "{{job_id}}"))
            poll.setdefault("result_url" if route.path.endswith(("result", "output")) else "url", path)
            poll["job_id"] = f"$.{ids[0]}"
    return poll
