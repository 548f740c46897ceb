"""Who may see the pages: whoever has the password of Prefect's UI."""

import hmac
import time
from base64 import b64encode
from hashlib import scrypt
from secrets import token_hex

from starlette.requests import Request
from starlette.responses import Response

COOKIE = "trustsweep-session"
SESSION_SECONDS = 12 * 60 * 60


class Sessions:
    """Signed cookies. Nothing is stored, so they outlive a restart, and a change of password ends them all."""

    def __init__(self, password: str) -> None:
        self._password = password.encode()
        # Slow, so that a stolen cookie is little help in guessing a password that a person chose.
        self._key = scrypt(self._password, salt=COOKIE.encode(), n=2**14, r=8, p=1)

    def is_password(self, typed: str) -> bool:
        return hmac.compare_digest(typed.strip().encode(), self._password)

    def start(self, request: Request, response: Response) -> None:
        session = f"{int(time.time()) + SESSION_SECONDS}.{token_hex(8)}"
        value, secure = f"{session}.{self._signed('session', session)}", request.url.scheme == "https"
        response.set_cookie(COOKIE, value, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")

    def is_signed_in(self, request: Request) -> bool:
        session, _, signature = request.cookies.get(COOKIE, "").rpartition(".")
        is_ours = hmac.compare_digest(signature.encode(), self._signed("session", session).encode())
        return is_ours and int(session.partition(".")[0]) > time.time()

    def has_password_header(self, request: Request) -> bool:
        """Whether it has the password in a header, as a script's does. That lets it read, and not decide."""
        given = request.headers.get("Authorization", "").encode()
        return hmac.compare_digest(given, b"Basic " + b64encode(self._password))

    def form_token(self, request: Request) -> str:
        return self._signed("form", request.cookies.get(COOKIE, ""))

    def is_own_form(self, request: Request, token: str) -> bool:
        return not is_from_elsewhere(request) and hmac.compare_digest(token.encode(), self.form_token(request).encode())

    def _signed(self, purpose: str, text: str) -> str:
        return hmac.new(self._key, f"{purpose} {text}".encode(), "sha256").hexdigest()


def is_from_elsewhere(request: Request) -> bool:
    """Whether another origin sent it. A header tells, since a cookie's SameSite takes all ports for one site."""
    return request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none")
