"""Turns a route and its example into an endpoint's keys, with placeholders where the example had values."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, urlencode, urljoin

from trustsweep.cycle.endpoint import is_secret_header
from trustsweep.guard.actions import words_of
from trustsweep.starter.routes import (
    FILLER,
    PARAMETER,
    ApiRoute,
    OptionalText,
    Place,
    asking_rank,
    name_at,
    names_conversation,
    names_history,
    strings_in,
)
from trustsweep.targets.response import dig
from trustsweep.text.masking import Secrets

INPUT, CONVERSATION = "{{input}}", "{{conversation_id}}"
_OPENS = re.compile(
    r"\b(sessions?|threads?|conversations|chats|(new|create|start) (chat|conversation))( new| create)?$"
)
_VARIABLE = re.compile(r"\$\{?(?:env:)?(\w+)\}?")
_SECRET_ENDINGS = ("key", "sig", "signature", "auth", "jwt")


@dataclass
class EndpointDraft:
    """An endpoint's keys, while they are being worked out."""

    agent_id: str
    keys: dict[str, Any] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    """Values that were pasted, by the variable that the cycle names in their place. They are never written."""
    notes: list[str] = field(default_factory=list)
    """What the user should know or check."""
    may_omit_id: bool = False
    """A first request needs no conversation id, so the server may be the one to issue it."""

    def add(self, **keys: Any) -> None:
        """Sets those keys that have a value."""
        self.keys |= {key: value for key, value in keys.items() if value}

    def section(self, key: str) -> dict[str, str]:
        section: dict[str, str] = self.keys.setdefault(key, {})
        return section

    def variable(self, suffix: str, pasted: str = "") -> str:
        """The one that the pasted value names, or a new one that is to hold it."""
        if named := _VARIABLE.fullmatch(pasted):
            return named[1]
        name = re.sub(r"[^A-Z0-9]+", "_", f"{self.agent_id}_{suffix}".upper()).lstrip("0123456789_")
        if pasted.strip() not in ("", "Basic", FILLER) and not _VARIABLE.search(pasted):
            name += "_2" if self.secrets.get(name, pasted) != pasted else ""
            self.secrets[name] = pasted
        return name


def add_address(draft: EndpointDraft, origin: str, route: ApiRoute) -> None:
    """The URL, headers and other keys, with a variable in place of each secret."""
    draft.keys["url"] = origin + _path(draft, route.path) + _query(draft, route.query)
    draft.keys |= route.keys
    if "oauth" in draft.keys:
        _add_oauth(draft, origin)
    for name, value in route.headers.items():
        _add_header(draft, name, value)


def add_templates(draft: EndpointDraft, origin: str, route: ApiRoute, others: Sequence[ApiRoute]) -> None:
    """Adds the URL, the request and any session. `others` are the service's routes, one of which may open a session."""
    body, query = copy.deepcopy(route.body), dict(route.query)
    if isinstance(body, str):
        body = INPUT
    elif not _place_input(body if any(strings_in(body)) else query):
        draft.notes.append("No field of the request is plainly the message, so check `request`.")
        body = (body if isinstance(body, dict) else {}) | {"message": INPUT}
    add_address(draft, origin, replace(route, path=route.path_with_id, query=query))
    draft.add(
        method=route.method not in ("POST", "WEBSOCKET") and route.method,
        encoding=route.encoding != "json" and route.encoding,
        request=_template(draft, body),
    )
    if CONVERSATION in str(draft.keys) and (opener := _opener(route, others)):
        session = draft.keys["session"] = {"url": _path(draft, opener.path)}
        if opener.body is not None:
            session["request"] = _template(draft, opener.body)
        if opener.encoding != "json":
            session["encoding"] = opener.encoding


def _add_oauth(draft: EndpointDraft, origin: str) -> None:
    """Adds `oauth` if tokens come from the agent's own origin. A document may not choose where a secret is sent."""
    token_url = urljoin(origin, draft.keys.pop("oauth")["token_url"])
    if token_url.startswith(f"{origin}/"):
        client = {f"{name}_env": draft.variable(name) for name in ("client_id", "client_secret")}
        draft.add(oauth={"token_url": token_url, **client})
    else:
        draft.notes.append(f"It takes OAuth tokens from {token_url}. If you trust that, add `oauth`.")


def _add_header(draft: EndpointDraft, name: str, value: str) -> None:
    scheme, _, token = value.partition(" ")
    if names_conversation(name):
        draft.section("headers")[name] = CONVERSATION
    elif isinstance(value, OptionalText):
        pass
    elif name.lower() == "authorization" and scheme.lower() in ("bearer", FILLER):
        if command := re.fullmatch(r"\$\((.+)\)", token):
            draft.add(token_command=command[1])
        elif "api_key_env" not in draft.keys:
            draft.add(api_key_env=draft.variable("key", token))
    elif _is_secret(name, value):
        draft.section("headers_env")[name] = draft.variable(name.lower().removeprefix("x-"), value)
    else:
        draft.section("headers")[name] = value


def _is_secret(name: str, value: str) -> bool:
    """Whether a value is a secret: by its name or its shape, or because a variable or a blank stands for it."""
    if is_secret_header(name) or name.lower().endswith(_SECRET_ENDINGS):
        return True
    return not value or bool(_VARIABLE.search(value)) or Secrets().mask(value) != value


def _path(draft: EndpointDraft, path: str) -> str:
    def value(parameter: re.Match[str]) -> str:
        if names_conversation(parameter[1]):
            return CONVERSATION
        draft.notes.append(f"`{FILLER}` stands for `{parameter[1]}` in the URL. Put the right value there.")
        return FILLER

    return PARAMETER.sub(value, path)


def _query(draft: EndpointDraft, query: dict[str, str]) -> str:
    plain = {}
    for name, value in query.items():
        is_fixed = value != INPUT and not isinstance(value, OptionalText) and not names_conversation(name)
        # Azure Functions take their key as `code`.
        if is_fixed and (name == "code" or _is_secret(name, value)):
            draft.section("query_env")[name] = draft.variable(name, value)
        elif (filled := _template(draft, value, name)) is not None:
            plain[name] = filled
    return f"?{urlencode(plain, safe='{}', quote_via=quote)}" if plain else ""


def _place_input(example: Any) -> bool:
    """Puts `{{input}}` in the field that holds the user's text: known by its name, or else by being a sentence."""
    texts = {place: text for place, text in strings_in(example) if _is_the_users(example, place)}
    if not texts or not isinstance(example, dict):
        return False

    def likelihood(place: Place) -> tuple[bool, bool, int, bool, list[int]]:
        rank, turn = asking_rank(place), [part for part in place if isinstance(part, int)]
        return rank > 0, not isinstance(texts[place], OptionalText), rank, " " in texts[place] and not turn, turn

    *parents, key = max(texts, key=likelihood)
    dig(example, *parents)[key] = INPUT
    return True


def _is_the_users(example: Any, place: Place) -> bool:
    if names_conversation(name_at(place)) or any(isinstance(part, str) and names_history(part) for part in place):
        return False
    return all(dig(example, *place[:length], "role") in (None, "user", "human") for length in range(len(place)))


def _template(draft: EndpointDraft, value: Any, name: str = "") -> Any:
    """The example with placeholders for its values, or None if it can be left out."""
    if isinstance(value, list):
        return _list_template(draft, value, name)
    if isinstance(value, dict):
        names = {key: "message_id" if (name, key) == ("messages", "id") else key for key in value}
        fields = {key: _template(draft, each, names[key]) for key, each in value.items()}
        return {key: each for key, each in fields.items() if each is not None and (each != {} or value[key] == {})}
    if value != INPUT and names_conversation(name):
        draft.may_omit_id = isinstance(value, OptionalText) or not value
        return CONVERSATION
    return _text_template(draft, value, name) if isinstance(value, str) and value != INPUT else value


def _list_template(draft: EndpointDraft, values: list[Any], name: str) -> Any:
    if names_history(name):
        return "{{history}}"
    are_turns = values and all(isinstance(turn, dict) and turn.keys() == {"role", "content"} for turn in values)
    if are_turns and values[0]["role"] == "user" and values[-1]["content"] == INPUT:
        return "{{messages}}"
    return [item for each in values if (item := _template(draft, each, name)) is not None]


def _text_template(draft: EndpointDraft, value: str, name: str) -> str | None:
    if isinstance(value, OptionalText):
        return None
    if words_of(name)[-2:] in (["message", "id"], ["request", "id"], ["run", "id"]):
        return "{{message_id}}"
    if value and _is_secret(name, value):
        draft.notes.append(f"`{name}` in the body looks like a secret, so it is left out. Send it in a header.")
        return None
    return "{{model}}" if name == "model" and "model" in draft.keys else value


def _opener(route: ApiRoute, others: Sequence[ApiRoute]) -> ApiRoute | None:
    """The route that makes a session: the one above the message's own, or else one that is named for sessions."""
    posts = [other for other in others if other.method == "POST" and str(other) != str(route)]
    above, has_id, _ = route.path_with_id.partition("/{session_id}")
    for other in posts if has_id else ():
        if called := other.called_at(above):
            return called
    for other in posts:
        if _OPENS.search(" ".join(words_of(other.path))) and not (other.takes_text or PARAMETER.search(other.path)):
            return other
    return None
