"""The blocking HTTP client, for trackers and other services."""

import time
from collections.abc import Callable
from functools import cache
from ssl import SSLContext
from typing import Any, Literal

import httpx

from trustsweep.web.retries import Retries, may_resend, retry_after

PAUSES = (0.1, 0.3, 0.9)
MAX_WAIT = 10
"""Seconds of waiting for one request. What would take longer is left for the next run."""
MAX_REDIRECTS = 3

_certificates: Callable[[], SSLContext] = cache(httpx.create_ssl_context)


class NoAnswer(Exception):
    """No response came. The message follows the service's name, as in "GitHub dropped the connection."."""

    def __init__(self, cause: Literal["unreachable", "redirect", "timeout", "dropped"], reason: str) -> None:
        super().__init__(reason)
        self.cause = cause
        self.may_have_arrived = cause in ("timeout", "dropped")


class Client(httpx.Client):
    """An httpx client whose every request gives the last response, whatever its status, or raises `NoAnswer`.

    It waits out short rate limits, repeats a failed GET and never a write that may have been acted on. It follows
    redirects only within one origin, so credentials cannot reach another.
    """

    def __init__(self, base_url: str = "", *, timeout: float = 30, sleep: Callable[[float], None] = time.sleep) -> None:
        headers = {"User-Agent": "trustsweep", "Accept": "application/json"}
        super().__init__(base_url=base_url, headers=headers, timeout=timeout, verify=_certificates())
        self.sleep = sleep

    def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        repeatable = request.method == "GET"
        retries = Retries(lambda outcome: _wait_for(outcome, repeatable), PAUSES, MAX_WAIT)
        return retries.run(lambda: self._follow(request), self.sleep)

    def _follow(self, request: httpx.Request) -> httpx.Response:
        for _ in range(MAX_REDIRECTS + 1):
            response = self._send_once(request)
            if not response.has_redirect_location:
                return response
            target = request.url.join(response.headers["location"])
            if (target.scheme, target.netloc) != (request.url.scheme, request.url.netloc):
                place = f"{target.scheme}://{target.netloc.decode()}"
                raise NoAnswer("redirect", f"redirects to {place}, which is not followed. If that is right, set `url`.")
            request.url = target
        raise NoAnswer("redirect", f"redirects more than {MAX_REDIRECTS} times. Check `url`.")

    def _send_once(self, request: httpx.Request) -> httpx.Response:
        try:
            return super().send(request)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise NoAnswer("unreachable", f"could not be reached: {error}.") from None
        except httpx.TimeoutException:
            raise NoAnswer("timeout", f"gave no answer within {self.timeout.read:g} s.") from None
        except httpx.HTTPError:
            raise NoAnswer("dropped", "dropped the connection.") from None


def is_rate_limit(response: httpx.Response) -> bool:
    """Whether the response says to slow down, which GitHub also does under 403."""
    if response.status_code == 403:
        return retry_after(response.headers) is not None or "rate limit" in response.text.lower()
    return response.status_code == 429


def _wait_for(outcome: httpx.Response | BaseException, repeatable: bool) -> float | None:
    if isinstance(outcome, BaseException):
        return 0 if repeatable and isinstance(outcome, NoAnswer) and outcome.cause == "dropped" else None
    asked = retry_after(outcome.headers)
    if is_rate_limit(outcome):
        return asked  # a limit that names no time lasts a minute or more
    return (asked or 0) if may_resend(outcome.status_code, outcome.headers, repeatable=repeatable) else None
