"""The asynchronous HTTP client, for the agents under test and for the model behind the relay."""

import os
import re
import ssl
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from trustsweep.web.urls import public_url, same_origin

CONNECT_SECONDS = 30
FAILURES = (aiohttp.ClientError, OSError, ValueError)
"""What a request can raise."""


class OtherOrigin(Exception):
    """A request was about to leave the client's origin. The message is where it would have gone."""


class AsyncClient:
    """Calls no origin but that of `url`, so credentials cannot reach another. The caller sets each deadline."""

    def __init__(self, url: URL, tls: ssl.SSLContext | None = None) -> None:
        self._url = url
        self._tls = tls

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            # A request that is lost on a stale connection may not be safe to resend, so idle ones are dropped early.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=1, ssl=self._tls or True),
            headers={"User-Agent": "trustsweep"},
            proxy=_proxy_for(self._url),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),  # a shared jar would join separate conversations
            middlewares=[self._stay_on_origin],
        )

    def request(
        self, method: str, url: URL, data: Any, headers: Mapping[str, str]
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """The response, with its body still unread. A redirect is not followed."""
        self._check_origin(url)
        return self._session.request(method, url, data=data, headers=headers, allow_redirects=False, middlewares=())

    async def open_socket(self, url: URL, headers: Mapping[str, str], max_size: int) -> aiohttp.ClientWebSocketResponse:
        timeout = aiohttp.ClientWSTimeout(ws_close=1)
        return await self._session.ws_connect(url, headers=headers, max_msg_size=max_size, timeout=timeout)

    async def close(self) -> None:
        await self._session.close()

    async def _stay_on_origin(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Checks each step of a WebSocket's handshake, whose redirects aiohttp follows by itself."""
        self._check_origin(request.url)
        return await send(request)

    def _check_origin(self, url: URL) -> None:
        if url is not self._url and not same_origin(url, self._url):
            raise OtherOrigin(public_url(url.with_user(None)))


def why_unreachable(error: Exception, url: URL) -> str | None:
    """Why no connection was made, or None if one was. aiohttp's own messages quote the whole URL."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            detail = getattr(error.certificate_error, "verify_message", "not trusted")
            return f"its certificate was refused ({detail}). For a private CA, set `ca_file` or SSL_CERT_FILE"
        case _ if re.search("certificate required|unknown ca|bad certificate|certificate expired", str(error)):
            return "it wants a client certificate that it trusts. Check `client_cert_file`"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed. Check whether `url` should start with http://"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}. Check HTTPS_PROXY and NO_PROXY"
        case aiohttp.ClientConnectorError():
            proxy = "the proxy at " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            detail = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or "no answer"
            return f"cannot connect to {proxy}{error.host}:{error.port} ({detail})"
        case aiohttp.ConnectionTimeoutError():
            return f"cannot connect to {url.host}:{url.port} within {CONNECT_SECONDS} s"
        case ValueError():
            return f"no valid request can be made to {public_url(url)}. Check it and the proxy"
    return None


def _proxy_for(url: URL) -> str | None:
    # Looked up once: aiohttp's trust_env would do so in a thread for every request, and would read ~/.netrc.
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
