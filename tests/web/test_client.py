"""The blocking client and the policy behind it."""

from datetime import UTC, datetime

import pytest

from tests.support.agents import DROP, HANG, Raw, serve_http
from tests.support.ports import free_port
from trustsweep.web.client import MAX_WAIT, Client, NoAnswer, is_rate_limit
from trustsweep.web.credentials import NoCredential, credential
from trustsweep.web.retries import retry_after

NOW = datetime(2026, 1, 5, 6, tzinfo=UTC)


def call(method, *answers, **options):
    """The response or the failure, the requests that arrived, and the waits."""
    left, seen, slept = iter(answers), [], []
    with (
        serve_http(lambda _: next(left, Raw(200, {})), requests=seen) as url,
        Client(url, sleep=slept.append, **options) as client,
    ):
        try:
            return client.request(method, "/issues", json={"title": "One"}), seen, slept
        except NoAnswer as failure:
            return failure, seen, slept


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500", "Retry-After": "9"}, 1.5),
        ({"Retry-After": "Mon, 05 Jan 2026 06:00:30 GMT"}, 30),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(NOW.timestamp()) + 7)}, 7),
        ({"Retry-After": "-1"}, 0),
        *(({"Retry-After": text}, None) for text in ("soon", "nan", "")),
    ],
)
def test_retry_after_in_each_spelling(headers, seconds):
    assert retry_after(headers, NOW) == seconds


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_short_wait_is_obeyed_even_for_a_write(status):
    response, seen, slept = call("POST", Raw(status, "", {"Retry-After": "3"}))
    assert (response.status_code, len(seen), slept) == (200, 2, [3])


@pytest.mark.parametrize("limit", [Raw(429), Raw(403, "Secondary rate limit"), Raw(429, "", {"Retry-After": "600"})])
def test_a_long_rate_limit_is_handed_back(limit):
    response, seen, _ = call("GET", limit)
    assert is_rate_limit(response) and len(seen) == 1


@pytest.mark.parametrize("failure", [Raw(502), DROP])
def test_a_failed_read_is_repeated_and_a_failed_write_never(failure):
    assert call("GET", failure)[0].status_code == 200
    assert len(call("POST", failure)[1]) == 1


def test_a_redirect_keeps_the_write_and_never_leaves_the_origin():
    _, seen, _ = call("POST", Raw(301, "", {"Location": "/moved"}))
    assert (seen[1].method, seen[1].path, seen[1].body) == ("POST", "/moved", {"title": "One"})
    failure, _, _ = call("POST", Raw(307, "", {"Location": f"http://127.0.0.1:{free_port()}/"}))
    assert (failure.cause, failure.may_have_arrived) == ("redirect", False)


def test_a_write_that_timed_out_may_have_arrived():
    failure, _, _ = call("POST", HANG, timeout=0.05)
    assert (failure.cause, failure.may_have_arrived) == ("timeout", True)


@pytest.mark.parametrize("value", ["", " \n", "two\nlines", "curly\u2019s"])
def test_a_credential_that_cannot_be_sent_is_named_and_not_shown(value, monkeypatch):
    monkeypatch.setenv("KEY", value)
    with pytest.raises(NoCredential, match="KEY") as caught:
        credential("KEY")
    assert "lines" not in str(caught.value) and "curly" not in str(caught.value)


def test_an_absurd_time_to_wait_raises_nothing():
    assert retry_after({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "9" * 400}) > MAX_WAIT
    assert retry_after({"Retry-After": f"1 Jan {'9' * 30} 00:00:00 GMT"}) is None
