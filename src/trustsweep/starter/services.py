"""Drafts the endpoint of an agent that has a URL."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from trustsweep.cycle.inputs.documents import read_document
from trustsweep.model.errors import InputError, Problem
from trustsweep.starter import openapi
from trustsweep.starter.answers import id_path, reply_paths
from trustsweep.starter.curl import is_curl, read_curl
from trustsweep.starter.drafts import add_address, add_templates
from trustsweep.starter.interview import MOST_CHOICES, Interview
from trustsweep.starter.routes import FILLER, ApiRoute, likeliest_first
from trustsweep.starter.trying import fetch_document, learn_reply
from trustsweep.targets.connect import GREETING
from trustsweep.targets.response import StreamEvent, dig


def draft_address(interview: Interview) -> None:
    """Drafts an endpoint whose requests have a fixed shape, so that it needs only an address."""
    origin, route, _ = _address(interview)
    add_address(interview.draft, origin, route)
    if interview.given.protocol == "chat_completions":
        question = "The model's name in requests (Enter for none)"
        interview.draft.add(model=interview.given.model or dig(route.body, "model") or interview.person.ask(question))


def draft_templates(interview: Interview) -> None:
    given, draft = interview.given, interview.draft
    document = _document(given.openapi) if given.openapi else None
    origin, route, pasted = _address(interview, openapi.server_of(document))
    # An address that only a document gave is not called until a person has seen it.
    connect = given.connect and bool(given.url or pasted or interview.person.is_there)
    if document is None and connect:
        document = fetch_document(f"{origin}/openapi.json")
    known = _merged(list(openapi.routes_in(document, "its OpenAPI document")), list(interview.source.routes()))
    if not pasted:
        chosen = _chosen(interview, known, route.path)
        route = replace(chosen, query=chosen.query | route.query)
    interview.person.tell(f"Drafting the request for {route} from {route.origin}.")
    add_templates(draft, origin, route, pasted[:-1] or known)
    _guess_from_examples(draft.keys, route, known)
    if connect and _may_run_token_command(interview):
        interview.try_agent(partial(_greet, interview, known))
    if not interview.answered:
        draft.notes.append("`reply` was not read from a real answer, so check it.")


def _address(interview: Interview, default: str = "") -> tuple[str, ApiRoute, list[ApiRoute]]:
    """The origin, what to call there, and the requests of any curl commands."""
    url, commands = interview.given.url, interview.given.curl
    if not commands:
        answer = interview.required("url", "Its URL, or a curl command that calls it", default)
        if not is_curl(answer):
            return *ApiRoute.at(answer), []
        url, commands = None, [answer]
    origins, pasted = zip(*map(read_curl, commands), strict=True)
    if url is None:
        return origins[-1], pasted[-1], list(pasted)
    origin, named = ApiRoute.at(url)
    return origin, replace(pasted[-1], path=named.path.rstrip("/") or pasted[-1].path), list(pasted)


def _document(place: str) -> Any:
    document = fetch_document(place) if "://" in place else read_document(Path(place)).data
    if not isinstance(dig(document, "paths"), dict):
        message = "cannot be read, or is no OpenAPI document with `paths`. Check --openapi."
        raise InputError(Problem(place.partition("?")[0], message))
    return document


def _merged(published: list[ApiRoute], in_source: list[ApiRoute]) -> list[ApiRoute]:
    """The routes of both. The document's win, except where only the source shows a field for the text."""
    routes = {str(route): route for route in published}
    for route in in_source:
        if str(route) not in routes or (route.takes_text and not routes[str(route)].takes_text):
            routes[str(route)] = route
    return list(routes.values())


def _chosen(interview: Interview, known: Sequence[ApiRoute], path: str) -> ApiRoute:
    """The route at this path, or else one of those below it."""
    is_socket = interview.given.protocol == "websocket"
    fitting = [route for route in likeliest_first(known) if (route.method == "WEBSOCKET") == is_socket]
    for route in sorted(fitting, key=lambda route: -len(route.path)):
        if called := route.called_at(path):
            return called
    below = [route for route in fitting if route.path.startswith(path.rstrip("/"))][:MOST_CHOICES]
    if not below:
        return ApiRoute(
            "WEBSOCKET" if is_socket else "POST", path, "a guess, as no route was found", {"message": FILLER}
        )
    if len(below) == 1:
        return below[0]
    numbered = {str(number): route for number, route in enumerate(below, 1)}
    interview.person.tell("\n".join(f"  {number}. {route}" for number, route in numbered.items()))
    return numbered[interview.person.ask("Which route takes a user's message?", "1", list(numbered))]


def _guess_from_examples(keys: dict[str, Any], route: ApiRoute, known: Sequence[ApiRoute]) -> None:
    """The paths of the reply and of a session's id, for where the agent cannot be asked."""
    paths = reply_paths([StreamEvent(route.answer, "")], GREETING)
    keys["reply"] = paths["text"] if paths else "$.reply"
    for opener in known if "session" in keys else ():
        is_it = opener.method == "POST" and opener.called_at(keys["session"]["url"])
        if is_it and (path := id_path(opener.answer, is_session=True)):
            keys["session"]["id"] = path


def _may_run_token_command(interview: Interview) -> bool:
    """Whether a person allows the `$(...)` in a pasted curl command to run. True if there is none."""
    command = interview.draft.keys.get("token_command")
    return not command or interview.person.ask(f"Run `{command}` now, for a token?", "no", ("yes", "no")) == "yes"


def _greet(interview: Interview, known: Sequence[ApiRoute]) -> str:
    return f'It answered "{GREETING}" with: {learn_reply(interview.draft, known, interview.file)}'
