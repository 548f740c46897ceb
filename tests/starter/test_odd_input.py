"""No document, command or answer ends in a traceback."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from trustsweep.model.errors import TrustsweepError
from trustsweep.starter.answers import id_path, reply_paths
from trustsweep.starter.curl import read_curl
from trustsweep.starter.drafts import EndpointDraft, add_templates
from trustsweep.starter.openapi import routes_in, server_of
from trustsweep.starter.routes import likeliest_first
from trustsweep.targets.response import StreamEvent

WORDS = st.sampled_from(
    "type properties required items anyOf allOf enum const $ref #/s string object array name in query header body "  # noqa: SIM905
    "schema message messages role content session_id url flows http://[".split()
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
PIECES = [
    "-d",
    "-H",
    "-F",
    "-G",
    "-u",
    "'",
    '"',
    "$'",
    "\\",
    "\\x",
    "{",
    "[]",
    "a=b",
    "@",
    "http://a",
    "http://[",
    "|",
    " ",
]
quickly = settings(max_examples=30, derandomize=True, deadline=None)


@quickly
@given(JSON, JSON)
def test_any_schema_gives_a_draft(schema, other):
    operation = {"requestBody": {"content": {"application/json": {"schema": schema}}}, "parameters": [other]}
    document = {
        "s": schema,
        "paths": {"/a/{b}": {"post": operation | {"responses": {"200": other}}}},
        "servers": [other],
    }
    routes, draft = list(routes_in(document, "")), EndpointDraft("bot")
    add_templates(draft, server_of(document), (likeliest_first(routes) or routes)[0], routes)
    assert "{{" in str(draft.keys)


@quickly
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_command_gives_a_draft_or_a_message(pieces):
    with suppress(TrustsweepError):
        origin, route = read_curl("curl " + " ".join(pieces))
        add_templates(draft := EndpointDraft("bot"), origin, route, [])
        assert "{{" in str(draft.keys)


@quickly
@given(st.lists(JSON, max_size=3))
def test_any_answer_gives_a_path_or_none(documents):
    paths = reply_paths([StreamEvent(each, "") for each in documents], "Hello.")
    found = [paths and paths["text"], *(id_path(each, is_session=True) for each in documents)]
    assert all(path.startswith("$") for path in found if path)
