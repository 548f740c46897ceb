import gzip
import itertools
import select
import socket
import socketserver
import ssl
import threading
import time

import pytest
import trustme

from tests.support.agents import Raw, completion, serve_agent, serve_http
from tests.support.talking import ask, endpoint_at
from trustsweep.targets.transport import MAX_REPLY_BYTES


@pytest.fixture
def private_ca(tmp_path):
    """A server's TLS context, and the file of the authority that signed it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return context, tmp_path / "ca.pem"


@pytest.mark.parametrize(
    "answer",
    [
        Raw(200, itertools.repeat(b" " * 65536)),
        Raw(200, gzip.compress(bytes(MAX_REPLY_BYTES + 1), 1), {"Content-Encoding": "gzip"}),
    ],
    ids=["endless", "compressed"],
)
def test_a_huge_reply_is_refused(answer):
    with serve_agent(lambda _: answer) as url:
        assert "larger than the limit" in ask(endpoint_at(url)).reason


def test_a_reply_that_drips_for_ever_meets_the_deadline():
    with serve_agent(lambda _: Raw(200, (time.sleep(0.01) or b" " for _ in itertools.count()))) as url:
        assert ask(endpoint_at(url, timeout=0.1)).cause == "timeout"


def test_a_redirect_is_followed_within_the_origin():
    moved = Raw(307, "", {"Location": "/new"})
    with serve_http(lambda request: Raw(body=completion("ok")) if request.path == "/new" else moved) as url:
        assert ask(endpoint_at(url)).text == "ok"


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_to_another_origin_is_not_followed(status):
    with (
        serve_agent(lambda _: "ok", requests=(seen := [])) as other,
        serve_agent(lambda _: Raw(status, "", {"Location": f"{other}/chat/completions?token=1"})) as url,
    ):
        reason = ask(endpoint_at(url)).reason
    assert not seen and other in reason and "token" not in reason


def test_a_redirect_loop_ends():
    with serve_http(lambda _: Raw(308, "", {"Location": "/again"})) as url:
        assert "redirects more than" in ask(endpoint_at(url)).reason


def test_a_private_authority_is_trusted_only_when_named(private_ca, tmp_path):
    context, ca_file = private_ca
    with serve_agent(lambda _: "ok", tls=context) as url:
        assert "ca_file" in ask(endpoint_at(url)).reason
        assert "cannot be read" in ask(endpoint_at(url, ca_file=tmp_path / "missing.pem")).reason
        assert ask(endpoint_at(url, ca_file=ca_file)).text == "ok"


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(monkeypatch):
    with serve_agent(lambda _: "direct") as url, serve_agent(lambda _: "proxied") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.removesuffix("/v1"))
        assert ask(endpoint_at(url)).text == "proxied"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert ask(endpoint_at(url)).text == "direct"


def test_https_is_tunnelled_and_the_proxy_never_sees_the_key(private_ca, monkeypatch):
    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            heads.append(self.request.recv(4096).decode())
            with socket.create_connection(("127.0.0.1", int(heads[0].split()[1].split(":")[1]))) as agent:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: agent, agent: self.request}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    heads = []
    with (
        socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy,
        serve_agent(lambda _: "ok", tls=private_ca[0]) as url,
    ):
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("KEY", "hunter2")
        assert ask(endpoint_at(url, ca_file=private_ca[1], api_key_env="KEY")).text == "ok"
    assert heads[0].startswith("CONNECT") and "Basic bWU6cHc=" in heads[0] and "hunter2" not in heads[0]
