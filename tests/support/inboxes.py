"""A real mail server and a real webhook on loopback."""

import asyncio
import json
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.support.ports import free_port


class Mailbox:
    def __init__(self):
        self.port, self.mails, self.refused, self.busy_for, self.hangs_up = free_port(), [], set(), 0, False
        self._controller = None

    def url(self, *recipients):
        return f"mailto://127.0.0.1:{self.port}?from=sweep@example.com&to={','.join(recipients or ['ann@example.com'])}"

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30)
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.busy_for:
            self.busy_for -= 1
            return "451 Try later"
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.hangs_up:
            server.transport.abort()
            await asyncio.sleep(0)
        return "250 OK"


def text_of(mail, kind="plain"):
    return mail.get_body((kind,)).get_content()


def pdfs_in(mail):
    return [part.get_content() for part in mail.walk() if part.get_content_type() == "application/pdf"]


@pytest.fixture
def mailbox(monkeypatch):
    """Its address is in MAIL_URL."""
    box = Mailbox()
    monkeypatch.setenv("MAIL_URL", box.url())
    box.start()
    yield box
    box.stop()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.posts.append(body)
        self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def webhook(monkeypatch):
    """Its address, which holds a token, is in HOOK_URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.posts, server.status, server.token = [], 200, "t0ken-8f3a1c77"
        monkeypatch.setenv("HOOK_URL", f"json://127.0.0.1:{server.server_port}/hooks/{server.token}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
