"""Talks to a tracker's REST API: pages, pacing, and what each kind of failure means for the run."""

import time
from collections.abc import Container, Iterator
from typing import Any

import httpx

from trustsweep.cycle.agent import secrets_of
from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.text.plain import one_line
from trustsweep.trackers.base import BadCredential, Forbidden, Refused, TrackerError, Unavailable
from trustsweep.web.client import Client, NoAnswer, is_rate_limit

MAX_PAGES = 200


class Api:
    """A connection to one tracker. Every failure is raised as a `TrackerError`."""

    def __init__(
        self, settings: TrackerSettings, root: str, headers: dict[str, str], *, seconds_between_writes: float = 0
    ) -> None:
        self.client = Client(root)
        self.seconds_between_writes = seconds_between_writes
        self._settings = settings
        self._headers = headers
        self._next_write = 0.0

    def call(self, method: str, path: str, body: object = None, *, absent: Container[int] = (), **query: object) -> Any:
        """The reply's JSON, or None where its status is in `absent`."""
        response = self.send(method, self.client.build_request(method, path, params=_params(query)).url, body)
        return None if response.status_code in absent else self.read(response)

    def pages(self, path: str, **query: object) -> Iterator[Any]:
        url = self.client.build_request("GET", path, params=_params(query)).url
        for _ in page_numbers():
            response = self.send("GET", url)
            items = self.read(response)
            if not isinstance(items, list):
                raise Unavailable("answered with something other than a list. Check the tracker's `url`.")
            yield from items
            if not items or "next" not in response.links:
                return
            # Only the query is taken: behind a proxy, servers name a host that is not the configured one.
            url = response.url.copy_with(query=httpx.URL(response.links["next"]["url"]).query)

    def answers_anyone(self, url: str) -> bool:
        """Whether the address can be read with no credential."""
        try:
            response = self.client.get(url)
        except NoAnswer as error:
            raise Unavailable(str(error)) from None
        if response.status_code == 429 or response.is_server_error:
            raise Unavailable(f"answered {response.status_code}.")
        return response.is_success

    def send(self, method: str, url: httpx.URL | str, body: object = None) -> httpx.Response:
        if method != "GET" and self.seconds_between_writes:
            self.client.sleep(max(0, self._next_write - time.monotonic()))
            self._next_write = time.monotonic() + self.seconds_between_writes
        try:
            response = self.client.request(method, url, json=body, headers=self._headers)
        except NoAnswer as error:
            kind = TrackerError if error.cause == "dropped" else Unavailable
            raise kind(self._quote(str(error)), may_have_arrived=error.may_have_arrived) from None
        if is_rate_limit(response):
            raise self.failure(429, "")
        return response

    def read(self, response: httpx.Response) -> Any:
        """The JSON of a good response."""
        if not response.is_success:
            is_json = "json" in response.headers.get("content-type", "")
            raise self.failure(response.status_code, response.text if is_json else "")
        try:
            return response.json() if response.content else None
        except ValueError:
            reason = "answered with a page, not with its API. Check the tracker's `url`."
            raise Unavailable(reason, may_have_arrived=True) from None

    def failure(self, status: int, message: str) -> TrackerError:
        said, variable = f"{status} {self._quote(message)}".strip(), self._settings.token_env
        if status == 401 or (status == 403 and "locked" not in said):
            kind = BadCredential if status == 401 else Forbidden
            return kind(f"refused the token in {variable} ({said}). Renew it, or let it write.", variable)
        if status == 404:
            return Refused(f"answered {said}. Check the tracker's `url` and `project`, and that the token can see it.")
        if status == 429:
            return Unavailable("is rate limiting the sweep. The next run carries on.")
        if status < 500 and status != 408:
            return Refused(f"answered {said}.")
        return TrackerError(f"answered {said}.", may_have_arrived=True)

    def _quote(self, text: str) -> str:
        return one_line(secrets_of(self._settings).mask(text[:5000]), 240)


def page_numbers() -> Iterator[int]:
    """Counts the pages of a listing, and raises for one that does not end."""
    yield from range(MAX_PAGES)
    raise Unavailable(f"lists more than the limit of {MAX_PAGES} pages.")


def _params(query: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in query.items() if value is not None}
