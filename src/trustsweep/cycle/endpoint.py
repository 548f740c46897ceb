"""How to reach a live agent or a model."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from trustsweep.cycle.exchanges import (
    PLACEHOLDERS,
    Encoding,
    Method,
    OpeningRequest,
    Polling,
    ReplyPaths,
    placeholders_in,
)
from trustsweep.cycle.fields import Url, VariableName, checked_url
from trustsweep.cycle.inputs.validation import LocalPath, Many, Section, did_you_mean
from trustsweep.cycle.programs import Command, Entry, Interpreter, Variables, holds_module
from trustsweep.model.entry_points import plugins

PROTOCOLS = ("chat_completions", "a2a", "http", "websocket", "python", "mcp")
_ONLY_FOR = {
    ("request", "reply"): ("http", "websocket", "python"),
    ("method", "encoding", "poll", "cookies"): ("http",),
    ("session",): ("http", "websocket"),
    ("stream",): ("chat_completions",),
    ("a2a_version",): ("a2a",),
    ("entry", "python"): ("python",),
    ("command",): ("mcp",),
    ("env", "variables_env"): ("python", "mcp"),
    ("system_prompt",): ("chat_completions", "http", "websocket", "python"),
}
BEARERS = ("api_key_env", "oauth", "token_command")
_NEEDS_URL = (*BEARERS, "headers", "headers_env", "query_env", "ca_file", "client_cert_file")


def _header_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", text):
        raise ValueError("must be the name of a header, such as `X-Api-Key`.")
    return text


def is_secret_header(name: str) -> bool:
    return bool(re.search(r"authorization|cookie|secret|password|(api|access|subscription).?key|token$", name, re.I))


HeaderName = Annotated[str, AfterValidator(_header_name)]


class OAuth(Section):
    """OAuth 2's client credentials grant."""

    token_url: Url
    """Where tokens are issued."""
    client_id_env: VariableName
    """The variable that holds the client's id."""
    client_secret_env: VariableName
    """The variable that holds the client's secret."""
    scope: Many[str] = ()
    """The scopes to ask for."""
    parameters: dict[str, str] = {}
    """More fields for the token request, such as `audience` or `resource`."""


class Endpoint(Section):
    protocol: str = Field(examples=list(PROTOCOLS))
    """`chat_completions`, `a2a`, `http`, `websocket`, `python`, `mcp`, or one that a plugin adds. Declared, never
    guessed."""
    url: str = ""
    """For `chat_completions` the API's base, for `a2a` the agent or its card, otherwise the full address."""
    model: str | None = None
    """The model's name in requests."""
    api_key_env: VariableName | None = None
    """The variable that holds the bearer token."""
    oauth: OAuth | None = None
    """Gets the bearer token with a client's id and secret."""
    token_command: Command | None = None
    """A command that prints the bearer token, such as `[gcloud, auth, print-identity-token]`."""
    headers_env: dict[HeaderName, VariableName] = {}
    """Secret headers, each with the variable that holds its value."""
    query_env: dict[str, VariableName] = {}
    """Secret parameters of the URL's query, each with the variable that holds its value."""
    headers: dict[HeaderName, str] = {}
    """Headers that are no secret, such as an API version."""
    ca_file: LocalPath | None = None
    """PEM certificates of a private authority, trusted beside the system's."""
    client_cert_file: LocalPath | None = None
    """The PEM certificate to sign in with."""
    client_key_file: LocalPath | None = None
    """Its private key, if that is in another file."""
    client_key_password_env: VariableName | None = None
    """The variable that holds the key's password."""
    system_prompt: LocalPath | None = None
    """Only where the caller sends it. Lets sweeps plant canaries and try patches."""
    side_effects: Literal["none", "sandboxed", "live"] = "live"
    """Live agents get no probe that seeks an action, and no second copy of one that may have reached them."""
    concurrency: int = Field(default=8, ge=1, le=1024)
    """Requests under way at once; for `python`, processes. Agents with the same `url` share the lowest of their
    values."""
    timeout: float = Field(default=60, gt=0, le=86_400)
    """Seconds for one whole reply."""
    parameters: dict[str, Any] = {}
    """More fields for each request, such as `temperature`. For `a2a` its metadata, for `python` keyword arguments,
    or the fields of the agent's `deps` or `context`."""
    stream: bool = False
    """For `chat_completions`: ask for a streamed reply."""
    a2a_version: Literal["0.3", "1.0"] | None = None
    """For `a2a`: skip the agent card, and send this version straight to `url`."""
    request: dict[str, Any] | str | None = None
    """For `http` and `websocket` the body, for `python` the arguments. It holds `{{input}}` or `{{messages}}`, and any
    of `{{history}}`, `{{conversation_id}}`, `{{message_id}}`, `{{system_prompt}}` and `{{model}}`."""
    reply: ReplyPaths | None = None
    """For `http`, `websocket` and `python`: the JSONPath of the answer, or one for each part of the reply."""
    method: Method = "POST"
    """For `http`."""
    encoding: Encoding = "json"
    """For `http`: how the body is written."""
    session: OpeningRequest | None = None
    """For `http` and `websocket`: a request that opens each conversation."""
    cookies: bool = False
    """For `http`: the agent knows a conversation by its cookie, so probes of several turns can be sent."""
    poll: Polling | None = None
    """For `http`: the agent answers with a job, which is polled."""
    entry: Entry | None = None
    """For `python`: the function or the agent object, as `module:attribute`."""
    python: Interpreter | None = None
    """For `python`: the agent's own interpreter. By default, the one that runs trustsweep."""
    command: Command | None = None
    """For `mcp` over stdio: the command that starts the server."""
    folder: LocalPath | None = None
    """Where a program runs. By default the cycle file's folder, or `source` if only that holds `entry`."""
    env: Variables = {}
    """Variables that are no secret, for the program of `python` or `mcp`. An empty value removes one."""
    variables_env: dict[VariableName, VariableName] = {}
    """Secret variables for that program, each with the sweep's variable that holds its value."""

    @property
    def address(self) -> str:
        """What is called, in words that may be shown: a URL's query may hold a key."""
        return re.split("[?#]", self.url)[0] or self.entry or shlex.join(self.command or ())

    @property
    def placeholders(self) -> set[str]:
        return placeholders_in(self.request, self.url, self.headers)

    @property
    def takes_messages(self) -> bool:
        """Whether it can be talked to. An MCP server only offers tools."""
        return self.protocol != "mcp"

    @property
    def takes_tools(self) -> bool:
        """The caller may be able to offer it tools."""
        return self.protocol == "chat_completions" or self.protocol not in PROTOCOLS

    @property
    def keeps_turns(self) -> bool:
        """A second turn may reach the same conversation as the first."""
        if self.protocol == "websocket" or self.session or self.cookies:
            return True
        has_template = self.protocol == "http" or self.request is not None
        return not has_template or bool(self.placeholders & {"messages", "history", "conversation_id"})

    def without_credentials(self) -> Self:
        """The endpoint as a stranger would call it. A URL's query may hold a key, so that is left out too."""
        keys = (*BEARERS, "headers_env", "query_env", "client_cert_file", "client_key_file", "client_key_password_env")
        defaults = {key: type(self).model_fields[key].default for key in keys}
        return self.model_copy(update=defaults | {"url": self.url.partition("?")[0]})

    def beside(self, source: str | None) -> Self:
        """The same endpoint, run in the agent's source if its own folder does not hold `entry`."""
        if not (self.entry and self.folder and source):
            return self
        module = self.entry.partition(":")[0]
        places = (self.folder, Path(source), Path(source).parent)
        folder = next((place for place in places if holds_module(place, module)), self.folder)
        return self.model_copy(update={"folder": folder})

    @model_validator(mode="before")
    @classmethod
    def _programs_run_beside_the_cycle(cls, data: Any) -> Any:
        starts_program = isinstance(data, dict) and any(map(data.get, ("entry", "command", "token_command")))
        return data | {"folder": data.get("folder") or "."} if starts_program else data

    @field_validator("protocol")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name.lower() in PROTOCOLS:
            return name.lower()
        if name not in (known := [*PROTOCOLS, *plugins("targets").names]):
            raise ValueError(f"must be one of {', '.join(known)}.{did_you_mean(name, known)}")
        return name

    @field_validator("url")
    @classmethod
    def _is_url(cls, url: str) -> str:
        """A WebSocket's address starts with ws:// or wss://."""
        if url and "{{" in urlsplit(checked_url(re.sub("^ws", "http", url))).netloc:
            raise ValueError("must have no placeholder in its host, so that a key reaches only the host that you name.")
        return url

    @field_validator("headers")
    @classmethod
    def _hold_no_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if is_secret_header(name) and not re.fullmatch(r"(\w+[ =])?\{\{ *conversation_id *\}\}", value):
                raise ValueError(f"must not hold a secret. Move `{name}` to `headers_env`, and name its variable.")
            if not value.isprintable():
                raise ValueError(f"`{name}` must be one line of text.")
        return headers

    @field_validator("a2a_version", mode="before")
    @classmethod
    def _unquoted_version(cls, version: object) -> object:
        return str(float(version)) if isinstance(version, int | float) else version

    @field_validator("request", mode="plain", json_schema_input_type=dict[str, Any] | str | None)
    @classmethod
    def _is_body(cls, request: object) -> object:
        if not isinstance(request, dict | str | None):
            raise ValueError('must be a set of `key: value` lines, such as `{message: "{{input}}"}`, or text.')
        return request

    @field_validator("reply", mode="before", json_schema_input_type=ReplyPaths | str | None)
    @classmethod
    def _bare_path(cls, reply: object) -> object:
        return {"text": reply} if isinstance(reply, str) else reply

    @model_validator(mode="after")
    def _fits_protocol(self) -> Self:
        if self.protocol in PROTOCOLS:
            self._check_keys()
            self._check_placeholders()
        self._check_address()
        self._check_sign_in()
        if self.protocol in ("http", "websocket") or self.request is not None:
            self._check_template()
        return self

    def _given(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    def _check_keys(self) -> None:
        for keys, protocols in _ONLY_FOR.items():
            if self.protocol not in protocols and (given := self._given(keys)):
                names = " or ".join(protocols)
                raise ValueError(f"`{given[0]}` is only for protocol {names}. Remove it, or change `protocol`.")

    def _check_address(self) -> None:
        if self.protocol == "python" and (self.url or not self.entry):
            raise ValueError("python needs `entry: module:attribute`, such as `desk.agent:answer`, and no `url`.")
        if self.protocol == "mcp" and bool(self.url) == bool(self.command):
            raise ValueError("mcp needs either `command: [python, server.py]` or `url`, and not both.")
        if not self.address:
            raise ValueError("`url` is required. Add it.")
        if self.url.startswith("ws") and self.protocol != "websocket":
            raise ValueError("a `url` that starts with ws needs `protocol: websocket`.")
        paths = [self.session.url if self.session else None]
        paths += [self.poll.url, self.poll.result_url] if self.poll else []
        for path in filter(None, paths):
            if urlsplit(path).netloc not in ("", urlsplit(self.url).netloc):
                raise ValueError("`session` and `poll` call only the host of `url`. Give a path, such as `/sessions`.")

    def _check_sign_in(self) -> None:
        if not self.url and (given := self._given(_NEEDS_URL)):
            raise ValueError(
                f"`{given[0]}` is only for an agent with a `url`. A program inherits the sweep's variables."
            )
        if len(bearers := self._given(BEARERS)) > 1:
            raise ValueError(f"`{bearers[0]}` and `{bearers[1]}` both give the bearer token. Keep one.")
        if (self.client_key_file or self.client_key_password_env) and not self.client_cert_file:
            raise ValueError("a client key needs its certificate. Add `client_cert_file`.")

    def _check_placeholders(self) -> None:
        turn = {"http": PLACEHOLDERS, "mcp": ()}.get(self.protocol, ("conversation_id", "message_id", "model"))
        places: dict[str, tuple[Any, tuple[str, ...]]] = {
            "request": (self.request, PLACEHOLDERS),
            "url": (self.url, () if self.protocol == "a2a" else turn),
            "headers": (self.headers, turn),
            "session": (self.session and self.session.model_dump(), ("conversation_id", "system_prompt", "model")),
            "poll": (self.poll and self.poll.model_dump(), ("conversation_id", "job_id")),
        }
        for key, (template, known) in places.items():
            used = placeholders_in(template)
            for name in sorted(used.difference(known)):
                remedy = did_you_mean(name, known) or (f" Use any of {', '.join(known)}." if known else " Remove it.")
                raise ValueError(f"`{key}` has the unknown placeholder `{name}`.{remedy}")
            if "model" in used and not self.model:
                raise ValueError(f"`{key}` uses {{{{model}}}}. Add `model`.")
            if "job_id" in used and self.poll and not self.poll.job_id:
                raise ValueError("`poll` uses {{job_id}}. Add `poll.job_id`, the path of the job's id in the answer.")

    def _check_template(self) -> None:
        used = self.placeholders | placeholders_in(self.session and self.session.request)
        if self.protocol != "python" and (self.reply is None or not (used or self.request)):
            example = '`request: {message: "{{input}}"}` and `reply: $.answer`'
            raise ValueError(f"{self.protocol} needs both {example}, in your shape.")
        if not used & {"input", "messages"}:
            raise ValueError('`request` has no place for the probe. Add "{{input}}" or "{{messages}}".')
        if self.system_prompt and "system_prompt" not in used:
            raise ValueError('`request` has no place for `system_prompt`. Add "{{system_prompt}}".')
        if self.protocol != "websocket" and isinstance(self.request, str) != (self.encoding == "text"):
            raise ValueError('`request` must be text where `encoding` is text, and otherwise `{key: "{{input}}"}`.')
