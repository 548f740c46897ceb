"""One way to call a service, with an example of its request, and what the names of its fields say."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from trustsweep.cycle.exchanges import Encoding
from trustsweep.guard.actions import word_set, words_of
from trustsweep.model.errors import TrustsweepError

FILLER = "trustsweep"
"""The value of a required text field of which nothing is known."""
PARAMETER = re.compile(r"(?<!\{)\{(\w+)(?::[^{}]*)?\}(?!\})")
Place = tuple[str | int, ...]

_ASKING = ("message", "question", "query", "prompt", "input", "text", "content", "utterance", "msg", "task", "q")
_NOT_ASKING = {"system", "id", "type", "role", "name", "model", "format", "lang", "language", "mode", "url"}
_CONVERSATIONS = {"session", "thread", "conversation", "chat", "dialog", "dialogue", "context"}
_TALKING = word_set("chat message messages ask invoke agent run runs wait query completions")
_ASIDE = word_set("batch feedback login search upload ingest documents log events crons state")
_CONVERSATION_IN_PATH = re.compile(
    r"(?:(?<=/session)|(?<=/sessions)|(?<=/thread)|(?<=/threads)|(?<=/conversations)|(?<=/chats))"
    r"/(?:\{[^/]*\}|(?!v\d+\b)[\w.-]*\d[\w.-]*)"
)


class OptionalText(str):
    """An example of a field that a request may leave out."""


@dataclass
class ApiRoute:
    method: str
    """An HTTP method, or `WEBSOCKET`."""
    path: str
    """With `{name}` for each parameter."""
    origin: str
    """Where it was read, in words for the user."""
    body: Any = None
    encoding: Encoding = "json"
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    """A secret one may be empty."""
    answer: Any = None
    """An example of what it returns."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Other keys of the endpoint that it calls for."""

    @classmethod
    def at(cls, url: str, origin: str = "its URL") -> tuple[str, "ApiRoute"]:
        """The URL's origin without any login, and a route at its path."""
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
        except ValueError:
            raise TrustsweepError("The agent's URL is not valid. Give one such as http://127.0.0.1:8000.") from None
        route = cls("POST", parts.path, origin, query=dict(parse_qsl(parts.query)))
        if parts.username:
            route.headers["Authorization"] = basic_login(f"{parts.username}:{parts.password or ''}")
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", route

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def takes_text(self) -> bool:
        return any(asking_rank(place) for place, _ in strings_in([self.body, self.query]))

    @property
    def path_with_id(self) -> str:
        """The path with `{session_id}` for the parameter or value that follows `/sessions/` and its like."""
        return _CONVERSATION_IN_PATH.sub("/{session_id}", self.path)

    def called_at(self, path: str) -> "ApiRoute | None":
        """This route, where the path is its own with values filled in, perhaps behind a gateway's prefix."""
        own, given = self.path_with_id.strip("/").split("/"), path.rstrip("/").split("/")
        prefix, given = given[: -len(own)], given[-len(own) :]
        if len(given) < len(own) or (own == [""] and prefix):
            return None
        pairs = list(zip(own, given, strict=True))
        if not all(part == value or (value and PARAMETER.fullmatch(part)) for part, value in pairs):
            return None
        parts = [part if names_conversation(part) and "{" in part else value for part, value in pairs]
        ending = "/" if self.path.endswith("/") else ""
        return replace(self, path="/".join([*prefix, *parts]) + ending)


def likeliest_first(routes: Sequence[ApiRoute]) -> list[ApiRoute]:
    """The routes that could take a user's message."""

    def likelihood(route: ApiRoute) -> tuple[int, bool, bool, int]:
        words = set(words_of(PARAMETER.sub("", route.path)))
        fields = [name_at(place) for place, _ in strings_in([route.body, route.query, route.headers])]
        remembers = any(map(names_conversation, fields + PARAMETER.findall(route.path_with_id)))
        return bool(words & _TALKING) - bool(words & _ASIDE), route.method != "GET", remembers, -len(route.path)

    # A handler that reads its body by hand shows no fields.
    unknown = [route for route in routes if route.method != "GET" and not route.body and likelihood(route)[0] > 0]
    return sorted([route for route in routes if route.takes_text] or unknown, key=likelihood, reverse=True)


def basic_login(login: str) -> str:
    """The header for `user:password`. Where a variable stands in it, its value is not known and is left out."""
    return "Basic " + ("" if "$" in login else b64encode(login.encode()).decode())


def strings_in(value: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list) and len(place) < 12:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*place, key))


def name_at(place: Place) -> str:
    return next((part for part in reversed(place) if isinstance(part, str)), "")


def asking_rank(place: Place) -> int:
    """How surely the field's name says that it holds the user's text. Zero if it does not."""
    words = words_of(name_at(place)) or ["message"]
    if _NOT_ASKING.intersection(words):
        return 0
    return max((len(_ASKING) - rank for rank, word in enumerate(_ASKING) if {word, f"{word}s"} & {*words}), default=0)


def names_conversation(name: str) -> bool:
    """Whether this is a name such as `session_id`, `threadId`, `X-Chat-Id` or `conversation`."""
    words = [word for word in words_of(name) if word != "x"]
    if words[-1:] in (["id"], ["uuid"], ["key"]):
        return bool(_CONVERSATIONS.intersection(words[-2:]))
    return words in (["session"], ["thread"], ["conversation"], ["sid"])


def names_history(name: str) -> bool:
    return "history" in words_of(name)


def example_text(name: str, *, required: bool) -> str:
    value = {"role": "user", "assistant_id": "agent"}.get(name, FILLER)
    return value if required else OptionalText(value)
