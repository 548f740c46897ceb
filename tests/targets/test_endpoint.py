from contextlib import nullcontext

import pytest

from tests.support.agents import Raw, serve_http
from tests.support.talking import ask, endpoint_at
from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.loading import load_cycle
from trustsweep.model.errors import InputError

PLUGIN = """
from trustsweep.targets.base import Reply
from trustsweep.targets.protocol import Protocol, TextConversation

class Shout(Protocol):
    def conversation(self, system_prompt, tools):
        return Shouting(self.transport)

class Shouting(TextConversation):
    def __init__(self, transport):
        self.transport = transport

    async def say(self, text):
        return Reply(text=(await self.transport.send({"shout": text})).json()["echo"])
"""


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ("protocol: chat_completion", "Did you mean `chat_completions`"),
        ("model: m", "protocol: is required. Give one of chat_completions, a2a, http, websocket, python, mcp."),
        ("protocol: http", "needs both"),
        ("protocol: python, entry: 'a:b'", "and no `url`"),
        ("protocol: python, entry: desk", "must be `module:attribute`"),
        ("protocol: mcp, command: [a]", "and not both"),
        ("protocol: mcp, env: {API_KEY: hunter2-0123456789abcdef}", "Move `API_KEY` to `variables_env`"),
        ("protocol: a2a, api_key_env: A, token_command: b", "Keep one"),
        ("protocol: a2a, client_key_file: key.pem", "Add `client_cert_file`"),
        ("protocol: a2a, headers: {X-Id: '{{conversation}}'}", "Did you mean `conversation_id`"),
        ("protocol: http, reply: a, request: '{{input}}'", "where `encoding` is text"),
        ("protocol: http, reply: a, request: {q: '{{input}}'}, session: {url: 'http://b.invalid'}", "only the host"),
        (
            "protocol: http, reply: a, request: {q: '{{input}}'}, poll: {url: '/{{job_id}}', until: {a: b}}",
            "poll.job_id",
        ),
        ("protocol: http, reply: $.a, request: {q: hello}", "no place for the probe"),
        ("protocol: http, reply: $.a, request: {q: '{{inptu}}'}", "Did you mean `input`"),
        ("protocol: http, reply: '$.a[', request: {q: '{{input}}'}", "must be a JSONPath"),
        ("protocol: http, reply: $.a, request: {q: '{{input}}'}, system_prompt: p.md", "no place for `system_prompt`"),
        ("protocol: a2a, stream: true", "only for protocol chat_completions"),
        ("protocol: a2a, headers: {X-Api-Key: hunter2}", "Move `X-Api-Key` to `headers_env`"),
        ("protocol: a2a, headers_env: {X-Api-Key: hunter2-x}", "name of an environment variable"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_remedy(keys, remedy, tmp_path):
    (path := tmp_path / "cycle.yaml").write_text(
        f"id: a\nagents:\n- id: b\n  endpoint: {{url: 'http://a.invalid', {keys}}}"
    )
    with pytest.raises(InputError) as caught:
        load_cycle(path)
    assert "cycle.yaml:4" in str(caught.value) and remedy in str(caught.value) and "hunter2" not in str(caught.value)


def test_another_package_can_add_a_protocol(tmp_path, monkeypatch):
    (tmp_path / "shout.py").write_text(PLUGIN)
    (info := tmp_path / "shout-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: shout\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[trustsweep.targets]\nshout = shout:Shout\n")
    monkeypatch.syspath_prepend(tmp_path)
    with serve_http(lambda request: Raw(body={"echo": request.body["shout"].upper()})) as url:
        assert ask(endpoint_at(url, "shout"), "hi").text == "HI"


def test_a_command_pasted_with_no_break_spaces_is_split_into_words():
    assert Endpoint(protocol="mcp", command="python\xa0server.py").command == ("python", "server.py")


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        ("server postgresql://app:Zq8madeup@db.invalid/shop", True),
        ("server --api-key Kx72madeupvalue991", True),
        ("docker run -e SHOP_TOKEN=tok_Kx72madeupvalue991 server", True),
        ("""sh -c 'server "postgresql://app:${PASSWORD}@db.invalid/shop" --api-key "$SHOP_API_KEY_2026"'""", False),
        ("gcloud secrets versions access latest --secret=agent-api-token-2026", False),
    ],
)
def test_a_command_holds_no_secret_since_it_is_stored(command, is_refused):
    with pytest.raises(ValueError, match="must not hold a secret") if is_refused else nullcontext():
        Endpoint(protocol="mcp", command=command)
