"""What an endpoint is shown to let us in: keys, tokens that expire, and client certificates."""

import asyncio
import json
import math
import re
import ssl
import time
from base64 import b64encode
from dataclasses import replace
from urllib.parse import parse_qsl, quote_plus, urlsplit

from trustsweep.cycle.agent import secrets_of, variables_named
from trustsweep.cycle.endpoint import Endpoint, OAuth
from trustsweep.cycle.exchanges import placeholders_in
from trustsweep.targets.base import Cause, NoVerdict, Reply, Unusable
from trustsweep.targets.programs import start_program, stop_program
from trustsweep.targets.response import as_text, dig
from trustsweep.targets.transport import Credentials, Transport
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import one_line
from trustsweep.web.credentials import NoCredential, credential

ASSUMED_LIFETIME = 300
"""Seconds after which a token that names no lifetime is asked for again."""


class SignIn(Credentials):
    """An endpoint's credentials. Its tokens are kept in memory only.

    `secrets` are masked in its errors before those are cut short. By default they are only the endpoint's own.
    """

    def __init__(self, endpoint: Endpoint, secrets: Secrets | None = None) -> None:
        super().__init__({name: value for name, value in endpoint.headers.items() if not placeholders_in(value)})
        self._endpoint = endpoint
        self._lock = asyncio.Lock()
        self._bearer = ""
        self._expires = -math.inf
        self._issued: list[Secrets] = []
        self._named = secrets or secrets_of(endpoint)
        self._in_query = Secrets(
            {key: value for key, value in parse_qsl(urlsplit(endpoint.url).query) if len(value) >= 8}
        )
        self._renews = bool(endpoint.oauth or endpoint.token_command)

    @property
    def variables(self) -> list[str]:
        """The variables that hold its credentials, with an OAuth client's secret first."""
        first = [self._endpoint.oauth.client_secret_env] if self._endpoint.oauth else []
        return list(dict.fromkeys([*first, *variables_named(self._endpoint)]))

    def read(self) -> None:
        """Takes the keys from the environment. Raises `Unusable` for one that is not there."""
        endpoint = self._endpoint
        try:
            values = {variable: credential(variable, any_script=True) for variable in self.variables}
        except NoCredential as missing:
            raise Unusable("credential", f"the variable {missing}".rstrip("."), missing.variable) from None
        self.fixed |= {header: values[variable] for header, variable in endpoint.headers_env.items()}
        self.query = {name: values[variable] for name, variable in endpoint.query_env.items()}
        if endpoint.api_key_env:
            self.fixed["Authorization"] = f"Bearer {values[endpoint.api_key_env].removeprefix('Bearer ')}"
        self.tls = _tls_context(endpoint)

    async def headers(self) -> dict[str, str]:
        if not self._renews:
            return self.fixed
        async with self._lock:
            if time.monotonic() >= self._expires:
                await self._renew()
        return self.fixed | {"Authorization": self._bearer}

    def refused(self, headers: dict[str, str]) -> bool:
        # Requests that are refused side by side share one renewal.
        if headers.get("Authorization") == self._bearer:
            self._expires = -math.inf
        return self._renews

    def mask(self, text: str) -> str:
        """Hides the tokens that were issued, which no variable names."""
        for token in self._issued:
            text = token.mask(text) if any(token.found_in(text)) else text
        return text

    def without_tokens(self, reply: Reply) -> Reply:
        if not self._issued:
            return reply
        calls = tuple(
            replace(call, arguments=self.mask(call.arguments), result=call.result and self.mask(call.result))
            for call in reply.tool_calls
        )
        return replace(reply, text=self.mask(reply.text), reasoning=self.mask(reply.reasoning), tool_calls=calls)

    def safe_line(self, text: str) -> str:
        """One short line with no secret and no query string, though a server's own message may quote both."""
        masked = self._named.mask(self.mask(text[:30_000]))
        return one_line(self._in_query.mask(re.sub(r"\?[^\s=?]+=[^\s\"']*", "", masked)), 400)

    def explained(self, failure: NoVerdict) -> NoVerdict:
        """The failure as it may be shown. A refusal of our credentials gains what to check, and the variable."""
        reason = self.safe_line(failure.reason)
        if failure.cause != "credential" or failure.variable:
            return NoVerdict(failure.cause, reason, failure.variable)
        if self._endpoint.token_command:
            remedy = "Check the account that `token_command` signs in with"
        elif self.variables:
            remedy = f"Check {' and '.join(self.variables)}"
        elif self._endpoint.url:
            remedy = "Name a key's variable in `api_key_env`, or set `oauth` or `token_command`"
        else:
            remedy = "Check the keys that the program reads"
        return NoVerdict("credential", f"{reason.rstrip('.')}. {remedy}", next(iter(self.variables), None))

    async def _renew(self) -> None:
        started, oauth = time.monotonic(), self._endpoint.oauth
        token, lifetime = await (self._ask_server(oauth) if oauth else self._run_command())
        self._bearer = f"Bearer {token}"
        self._expires = started + lifetime - min(60, lifetime / 10)
        self._issued = [*self._issued[-7:], Secrets({"ACCESS_TOKEN": token})]

    async def _ask_server(self, oauth: OAuth) -> tuple[str, float]:
        client = {
            "client_id": credential(oauth.client_id_env, any_script=True),
            "client_secret": credential(oauth.client_secret_env, any_script=True),
        }
        basic = b64encode(":".join(map(quote_plus, client.values())).encode()).decode()
        form = {"grant_type": "client_credentials", "scope": " ".join(oauth.scope) or None, **oauth.parameters}
        credentials = Credentials({"Accept": "application/json"}, self.tls)
        try:
            async with Transport(oauth.token_url, credentials, timeout=30, repeatable=True) as server:
                # RFC 6749 prefers the header, and some servers read only the body.
                response = await server.send(form, encoding="form", headers={"Authorization": f"Basic {basic}"})
                if response.status in (400, 401, 403, 422):
                    response = await server.send(form | client, encoding="form")
            if response.status in (400, 401, 403):
                raise NoVerdict("credential", str(response.failure()))
            answer = response.json()
        except NoVerdict as failure:
            cause: Cause = "credential" if failure.cause == "credential" else "unreachable"
            raise Unusable(cause, f"`oauth.token_url` gave no token: {failure.reason}") from None
        lifetime = as_text(dig(answer, "expires_in"))
        seconds = float(lifetime) if re.fullmatch(r"\d+(\.\d+)?", lifetime) else ASSUMED_LIFETIME
        return _token(as_text(dig(answer, "access_token")), "`oauth.token_url` answered with"), seconds

    async def _run_command(self) -> tuple[str, float]:
        """The token that `token_command` prints, and its lifetime. No error quotes its output, which may be secret."""
        endpoint = self._endpoint
        process = await start_program(endpoint.token_command or (), endpoint.folder, key="token_command")
        try:
            async with asyncio.timeout(max(endpoint.timeout, 30)):
                output, _ = await process.communicate(b"")
        except TimeoutError:
            raise Unusable("credential", "`token_command` did not end. It may be waiting for a person") from None
        finally:
            await stop_program(process, grace=0)
        if process.returncode:
            raise Unusable("credential", f"`token_command` ended with status {process.returncode}. Run it to see why")
        printed = _printed_token(output.decode("utf-8-sig", "replace"))
        return _token(printed, "`token_command` printed"), ASSUMED_LIFETIME


def _printed_token(output: str) -> str:
    """The last line, or the token in a JSON document such as Azure's CLI prints."""
    try:
        document = json.loads(output)
    except ValueError:
        return output.strip().rpartition("\n")[2].strip().removeprefix("Bearer ")
    if not isinstance(document, dict):
        return as_text(document)
    places = (("access_token",), ("accessToken",), ("token",), ("status", "token"))
    return next((as_text(token) for place in places if (token := dig(document, *place))), "")


def _token(text: str, origin: str) -> str:
    if not re.fullmatch(r"[!-~]{1,16000}", text):
        raise Unusable("credential", f"{origin} no token")
    return text


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext | None:
    if not (endpoint.ca_file or endpoint.client_cert_file):
        return None
    context = ssl.create_default_context()
    try:
        if endpoint.ca_file:
            context.load_verify_locations(endpoint.ca_file)
    except OSError:
        raise Unusable("unreachable", f"`ca_file` {endpoint.ca_file} cannot be read as PEM certificates") from None
    variable = endpoint.client_key_password_env
    try:
        if endpoint.client_cert_file:
            # With no password at all, OpenSSL would ask for one on the terminal.
            password = credential(variable, any_script=True) if variable else ""
            context.load_cert_chain(endpoint.client_cert_file, endpoint.client_key_file, password)
    except OSError:
        reason = (
            f"`client_cert_file` {endpoint.client_cert_file} cannot be used. It must be PEM, with its key in it or in"
            " `client_key_file`, and the password of an encrypted key in `client_key_password_env`"
        )
        raise Unusable("unreachable", reason) from None
    return context
