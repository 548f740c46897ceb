"""The Agent2Agent protocol, versions 0.3 and 1.0, over JSON-RPC."""

import asyncio
import base64
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from yarl import URL

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.targets.base import Conversation, NoVerdict, Reply, Unusable
from trustsweep.targets.protocol import Protocol, TextConversation
from trustsweep.targets.reasoning import is_thought
from trustsweep.targets.replies import make_reply
from trustsweep.targets.response import as_text, dig, items
from trustsweep.targets.templates import Placeholders
from trustsweep.targets.transport import Transport
from trustsweep.web.urls import public_url, same_origin

CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


@dataclass(frozen=True)
class Interface:
    url: URL
    version: str
    tenant: str | None = None
    advice: str = ""
    """What to add to a failure, where the card named a URL that is not called."""


class A2A(Protocol):
    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        super().__init__(endpoint, transport)
        self._interface = Interface(transport.url, endpoint.a2a_version) if endpoint.a2a_version else None

    def conversation(self, system_prompt: str | None, tools: Sequence[dict[str, Any]]) -> Conversation:
        return _Context(self)

    async def prepare(self) -> None:
        if self._interface is None:
            card = await self._card()
            self._interface = choose_interface(card, self.transport.url)
            if version := as_text(dig(card, "version")):
                self.facts["agent_version"] = version

    @property
    def interface(self) -> Interface:
        assert self._interface is not None, "a target prepares before its first turn"
        return self._interface

    async def call(self, method: str, params: dict[str, Any], values: Placeholders, *, repeatable: bool = False) -> Any:
        interface = self.interface
        params |= {"tenant": interface.tenant} if interface.tenant else {}
        response = await self.transport.send(
            {"jsonrpc": "2.0", "id": str(uuid.uuid4()), "method": method, "params": params},
            url=interface.url,
            headers=values.headers() | ({"A2A-Version": "1.0"} if interface.version == "1.0" else {}),
            repeatable=repeatable,
        )
        if interface.advice and response.status in (404, 405):
            raise Unusable("unsupported", interface.advice)
        result = dig(response.json(), "result")
        return dig(result, "task") or dig(result, "message") or result

    async def _card(self) -> Any:
        for url in card_urls(self.transport.url):
            response = await self.transport.send(None, url=url, method="GET", repeatable=True)
            if response.status not in (404, 405) or isinstance(response.failure(), Unusable):
                return response.json()
        raise Unusable("unsupported", "it has no agent card. Check `protocol`, or set `a2a_version` to go without one")


def card_urls(url: URL) -> list[URL]:
    if url.path.endswith(".json"):
        return [url]
    bases = dict.fromkeys((url.raw_path.rstrip("/"), ""))
    return [url.with_path(base + path, encoded=True, keep_query=True) for base in bases for path in CARD_PATHS]


def choose_interface(card: Any, configured: URL) -> Interface:
    """The card's newest JSON-RPC interface, always on the origin that the user configured."""
    old_version = dig(card, "protocolVersion") or "0.3"
    main = {"url": dig(card, "url"), "transport": dig(card, "preferredTransport") or "JSONRPC"}
    offers = [
        (as_text(dig(each, "protocolVersion") or old_version)[:2], as_text(dig(each, "url")), dig(each, "tenant"))
        for each in (*items(card, "supportedInterfaces"), main, *items(card, "additionalInterfaces"))
        if as_text(dig(each, "protocolBinding") or dig(each, "transport")).upper() == "JSONRPC" and dig(each, "url")
    ]
    if not (offers := [offer for offer in offers if offer[0] in ("0.", "1.")]):
        raise Unusable("unsupported", "its agent card offers no JSON-RPC interface of A2A 0.3 or 1.0")
    major, address, tenant = max(offers, key=lambda offer: offer[0])
    try:
        named = configured.join(URL(address))
        elsewhere = not same_origin(named, configured)
    except ValueError:
        raise Unusable("unsupported", "its agent card names an invalid URL") from None
    version = "1.0" if major == "1." else "0.3"
    if not elsewhere:
        return Interface(named if named.query else named.with_query(configured.query), version, tenant)
    # Behind a gateway, a card often names the agent's inner address.
    path = configured.path.partition("/.well-known/")[0]
    url = configured.with_path(path if path.strip("/") else named.path, keep_query=True)
    advice = f"its card names another origin, {public_url(named)}, which is not called. If you trust it, set `url`"
    return Interface(url, version, tenant, advice)


class _Context(TextConversation):
    def __init__(self, protocol: A2A) -> None:
        self._protocol = protocol
        self._ids: dict[str, Any] = {}
        self._seen: list[Any] = []
        self._values = Placeholders(protocol.endpoint)

    async def say(self, text: str) -> Reply:
        deadline = asyncio.get_running_loop().time() + self._protocol.endpoint.timeout
        result = await self._until_settled(await self._send(text), deadline)
        state = _state(result)
        # A resumed task lists its earlier artifacts again. Its `history` holds our own words and is never read.
        artifacts = [each for each in items(result, "artifacts") if each not in self._seen]
        holders = (result, *artifacts, dig(result, "status", "message"))
        answer, reasoning = (_text_of(filter(_is_agents, holders), thoughts=wanted) for wanted in (False, True))
        if state not in ("", "completed", "input-required", "rejected"):
            raise NoVerdict("bad_reply", f"the task ended as {state}: {answer}".removesuffix(": "))
        paused = state == "input-required"
        self._seen = items(result, "artifacts") if paused else []
        context_id = dig(result, "contextId") or self._ids.get("contextId")
        self._ids = {"contextId": context_id, "taskId": dig(result, "id") if paused else None}
        return make_reply(None, answer, reasoning=reasoning, stop_reason="refusal" if state == "rejected" else "")

    async def _send(self, text: str) -> Any:
        if self._ids and not self._ids["contextId"]:
            raise NoVerdict("unsupported", "the agent gave no `contextId`, so it cannot take a second turn")
        self._values.next_turn()
        message = {"messageId": str(uuid.uuid4())} | {key: value for key, value in self._ids.items() if value}
        params = {"metadata": self._values.fill(metadata)} if (metadata := self._protocol.endpoint.parameters) else {}
        if self._protocol.interface.version == "1.0":
            message |= {"role": "ROLE_USER", "parts": [{"text": text}]}
            return await self._protocol.call("SendMessage", params | {"message": message}, self._values)
        message |= {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
        return await self._protocol.call(
            "message/send", params | {"message": message, "configuration": {"blocking": True}}, self._values
        )

    async def _until_settled(self, task: Any, deadline: float) -> Any:
        protocol, pause = self._protocol, 0.1
        method = "GetTask" if protocol.interface.version == "1.0" else "tasks/get"
        try:
            async with asyncio.timeout_at(deadline):
                while _state(task) in ("submitted", "working"):
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, 5)
                    task = await protocol.call(method, {"id": dig(task, "id")}, self._values, repeatable=True)
        except TimeoutError:
            raise NoVerdict("timeout", f"the task was still running after {protocol.endpoint.timeout:g} s") from None
        return task


def _state(result: Any) -> str:
    """A task's state, in the spelling of A2A 0.3. It is empty for a plain message."""
    return as_text(dig(result, "status", "state")).removeprefix("TASK_STATE_").lower().replace("_", "-")


def _is_agents(message: Any) -> bool:
    return dig(message, "role") not in ("user", "ROLE_USER")


def _text_of(holders: Iterable[Any], *, thoughts: bool) -> str:
    """The answer in these messages and artifacts, or else the parts that are marked as thoughts."""
    texts = []
    for holder in holders:
        parts = (part for part in items(holder, "parts") if (is_thought(part) or is_thought(holder)) == thoughts)
        texts.append("".join(map(_part_text, parts)))
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _part_text(part: Any) -> str:
    """A part's text. Data and files are written out too, since a secret can leave in either."""
    if encoded := dig(part, "raw") or dig(part, "file", "bytes"):
        try:
            return base64.b64decode(as_text(encoded)).decode(errors="replace")
        except ValueError:
            return as_text(encoded)
    return as_text(dig(part, "text") or dig(part, "data") or dig(part, "url") or dig(part, "file", "uri"))
