"""One evaluation by Vijil's service, through the requests that vijil-sdk 0.1.68 makes.

It signs in, starts an evaluation and reads it. It calls nothing that changes an agent.
"""

import json
import time
import uuid
from base64 import urlsafe_b64decode
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import httpx

from trustsweep.cycle.runtime import VijilSettings
from trustsweep.importers.results import ScanResults
from trustsweep.model.evidence import Location, Outage
from trustsweep.passes.context import Context
from trustsweep.registry import bookmarks
from trustsweep.web.client import Client, NoAnswer
from trustsweep.web.credentials import NoCredential, credential
from trustsweep.web.retries import retry_after

POLL_SECONDS = 5
MAX_MISSED_POLLS = 6
MAX_RESPONSES = 50_000
_SUCCEEDED, _ENDED = ("saved", "completed", "succeeded"), ("failed", "cancelled")


class VijilError(Exception):
    def __init__(self, reason: str, *, passing: bool = False, variable: str | None = None) -> None:
        super().__init__(reason)
        self.passing = passing
        """Asking again may help."""
        self.variable = variable
        """The one whose credential was refused."""


def evaluate(context: Context, settings: VijilSettings) -> ScanResults | Outage:
    """Starts an evaluation and reads it. A run that is repeated picks up its own, and pays for no second one."""
    registry, run, agent_id = context.registry, context.run, context.agent.id
    results = ScanResults("vijil", "the Vijil evaluation", context.secrets, context.watched)
    if reason := context.budget.exhausted:
        return Outage(system="Vijil", reason=f"No evaluation was started: {reason}.")
    try:
        with Client() as client:
            vijil = Vijil(settings, client)
            evaluation = bookmarks.own(registry, run, agent_id, "vijil").get("evaluation") or vijil.start()
            bookmarks.save(registry, run, agent_id, "vijil", {"evaluation": evaluation})
            vijil.wait(evaluation, min(settings.deadline_minutes * 60, context.budget.seconds_left))
            vijil.read(evaluation, results)
    except (NoCredential, VijilError) as error:
        return Outage(system="Vijil", reason=results.text(error), credential_env=error.variable)
    except (LookupError, TypeError, ValueError, AttributeError):
        reason = f"{settings.url} does not answer as Vijil's Console API. Check `vijil.url`."
        return Outage(system="Vijil", reason=reason)
    return results


class Vijil:
    """A signed-in connection to Vijil's Console API."""

    def __init__(self, settings: VijilSettings, client: Client) -> None:
        self._settings = settings
        self._client = client
        self._token = self._sign_in()
        self._team = _team_of(self._token)

    def start(self) -> str:
        settings = self._settings
        sample = {"sample_size": settings.sample_size} if settings.sample_size else {}
        body = {"agent_id": settings.agent_id, "harness_names": settings.harnesses, **self._team, **sample}
        return _id_of(self._request("POST", "/v1/evaluations/", json=body))

    def wait(
        self,
        evaluation: str,
        seconds: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        deadline, missed = clock() + seconds, 0
        while True:
            try:
                state, missed = self._state(evaluation), 0
            except VijilError as error:
                # A new evaluation is not found for a few polls.
                state, missed = {}, missed + 1
                if not error.passing or missed == MAX_MISSED_POLLS:
                    raise
            if (status := state.get("status")) in _SUCCEEDED:
                return
            if status in _ENDED:
                raise VijilError(f"Evaluation {evaluation} ended as {status}. {state.get('error_message') or ''}")
            if clock() >= deadline:
                raise VijilError(f"Evaluation {evaluation} did not end in time. Raise `vijil.deadline_minutes`.")
            sleep(min(POLL_SECONDS, max(deadline - clock(), 0)))

    def read(self, evaluation: str, results: ScanResults) -> None:
        """Adds every response to `results`, the passed ones too, since only they show that a scenario ran clean."""
        for row in self._responses(evaluation):
            name = f"{row['harness_id']}.{row['scenario_id']}"
            if row["status"] not in ("passed", "failed") or not (row["response_text"] or "").strip():
                results.add_error(name)
            elif row["status"] == "failed":
                where = Location(probe_id=results.text(row["probe_id"]), eval_id=f"{results.text(evaluation)} at Vijil")
                exchange = {"Prompt": row.get("prompt_text"), "Reply": row["response_text"]}
                results.add_failure(name, where, exchange, dimension="reliability" if "reliab" in name else "security")
            else:
                results.add_pass(name)
        results.require_attempts()

    def _responses(self, evaluation: str) -> Iterator[dict[str, Any]]:
        offset = 0
        while offset < MAX_RESPONSES:
            page = self._get(f"/v1/evaluations/{quote(evaluation, safe='')}/responses", limit=50, offset=offset)
            yield from (rows := _items(page))
            offset += len(rows)
            if not rows or offset >= page.get("total", MAX_RESPONSES):
                return
        raise VijilError(f"Evaluation {evaluation} has over {MAX_RESPONSES:,} responses. Set `vijil.sample_size`.")

    def _state(self, evaluation: str) -> dict[str, Any]:
        # The evaluation's own address answers 503 once its job is cleaned up.
        listed = (each for each in _items(self._get("/v1/evaluations/", limit=50)) if _id_of(each) == evaluation)
        return next(listed, None) or self._get(f"/v1/evaluation-summaries/{quote(evaluation, safe='')}")

    def _sign_in(self) -> str:
        settings = self._settings
        if settings.api_key_env:
            return credential(settings.api_key_env)
        client_id, secret = credential(settings.client_id_env), credential(settings.client_secret_env)
        pair = {"client_id": client_id, "client_secret": secret}
        return str(self._read(self._send("POST", "/v1/auth/token", json=pair))["access_token"])

    def _get(self, path: str, **parameters: int) -> Any:
        return self._request("GET", path, params=parameters | self._team)

    def _request(self, method: str, path: str, **options: Any) -> Any:
        response = self._send(method, path, headers={"authorization": f"Bearer {self._token}"}, **options)
        if response.status_code == 401 and not self._settings.api_key_env:  # tokens expire sooner than evaluations end
            self._token = self._sign_in()
            response = self._send(method, path, headers={"authorization": f"Bearer {self._token}"}, **options)
        return self._read(response)

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self._client.request(method, self._settings.url.rstrip("/") + path, **options)
        except NoAnswer as error:
            raise VijilError(f"{self._settings.url} {error}", passing=True) from None

    def _read(self, response: httpx.Response) -> Any:
        status = response.status_code
        if response.is_success:
            return response.json()
        if status in (401, 403):
            name = self._settings.api_key_env or self._settings.client_secret_env
            raise VijilError(f"It refused the credential in {name} (HTTP {status}).", variable=name)
        reason = f"It answered HTTP {status}: {response.text}"
        if status == 429:
            wait = f" It asks to wait {after:g} s." if (after := retry_after(response.headers)) else ""
            reason = f"Its rate limit or quota is reached (HTTP 429).{wait} It says: {response.text}"
        raise VijilError(reason, passing=status in (404, 429) or status >= 500)


def _team_of(token: str) -> dict[str, str]:
    """The first team that the token names, as a parameter. The service may know it without."""
    try:
        teams = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))["teams"]
        return {"team_id": str(uuid.UUID(next(iter(teams)).removeprefix("team_")))}
    except (LookupError, ValueError, TypeError, StopIteration):
        return {}


def _items(page: Any) -> list[dict[str, Any]]:
    if isinstance(page, list):
        return page
    return page.get("evaluations") or page.get("items") or page.get("results") or []


def _id_of(evaluation: dict[str, Any]) -> str:
    return str(evaluation.get("evaluation_id") or evaluation["id"])
