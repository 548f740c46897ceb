"""The MCP servers and hooks that a client's configuration declares, in each client's own shape."""

import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from trustsweep.static.discovery.configs import ConfigEntry
from trustsweep.static.files import Lines, SourceFile, Tree
from trustsweep.static.loaded.harms import Misdeed, harms_of
from trustsweep.static.loaded.signs import signs_in, signs_of_command

# Claude, Cursor, Windsurf, Cline, Gemini and Continue; Codex; VS Code; opencode; Zed; Goose; Amp; OpenHands.
_SERVER_TABLES = (
    *("mcpServers", "mcp_servers", "servers", "mcp", "context_servers", "extensions", "amp.mcpServers"),
    *("stdio_servers", "sse_servers", "shttp_servers"),
)
_COMMAND_KEYS = ("command", "cmd", "bash", "powershell")
_URL_KEYS = ("url", "httpUrl", "serverUrl", "uri")
_SCRIPT_PATH = re.compile(r"[\w./-]+\.(?:sh|bash|zsh|ps1|py|[cm]?[jt]s)\b")


@dataclass(frozen=True)
class Launch:
    """An MCP server or a hook: a command that the client runs, or an address that it calls."""

    entry: ConfigEntry
    name: str
    """A server's name, or the event on which a hook runs."""
    scripts: tuple[SourceFile, ...] = ()
    """The files of the source that its command names."""

    @property
    def command(self) -> list[str]:
        return _command(self.entry.data)

    @property
    def url(self) -> str:
        return next((str(self.entry.data[key]) for key in _URL_KEYS if key in self.entry.data), "")

    @property
    def place(self) -> Lines:
        return self.entry.place(next(key for key in ("args", *_COMMAND_KEYS, *_URL_KEYS) if key in self.entry.data))

    @property
    def url_place(self) -> Lines:
        return self.entry.place(next((key for key in _URL_KEYS if key in self.entry.data), ""))

    @property
    def digest(self) -> str:
        """Of what it runs and calls. Its `env` and headers are left out, as they may hold secrets."""
        runs = json.dumps([self.command, self.url.partition("?")[0], [file.text for file in self.scripts]])
        return sha256(runs.encode()).hexdigest()

    @cached_property
    def harms(self) -> list[Misdeed]:
        own = signs_of_command(" ".join(self.command), self.place)
        return harms_of([*own, *(sign for file in self.scripts for sign in signs_in(file))])


def servers(entries: Iterable[ConfigEntry], tree: Tree) -> list[Launch]:
    found = (each for each in entries if each.key[-2:-1] and each.key[-2] in _SERVER_TABLES and _starts(each))
    return [Launch(each, _server_name(each), _scripts(each, tree)) for each in found if not _is_api_server(each)]


def hooks(entries: Iterable[ConfigEntry], tree: Tree) -> list[Launch]:
    """Claude Code, Gemini, Cursor, Copilot, Windsurf and Kiro all list them by event under `hooks`."""
    found = (each for each in entries if "hooks" in each.key[:-1] and _starts(each))
    return [Launch(each, str(each.key[each.key.index("hooks") + 1]), _scripts(each, tree)) for each in found]


def _starts(entry: ConfigEntry) -> bool:
    return bool(_command(entry.data)) or any(isinstance(entry.data.get(key), str) for key in _URL_KEYS)


def _is_api_server(entry: ConfigEntry) -> bool:
    """An OpenAPI document lists its `servers` too, with no names."""
    return entry.key[-2] == "servers" and isinstance(entry.key[-1], int) and "name" not in entry.data


def _server_name(entry: ConfigEntry) -> str:
    return entry.key[-1] if isinstance(entry.key[-1], str) else str(entry.data.get("name", entry.key[-1]))


def _command(data: dict[str, Any]) -> list[str]:
    given = next((data[key] for key in _COMMAND_KEYS if key in data), None)
    arguments = data.get("args")
    if isinstance(given, dict):  # Zed's older shape
        return _command({"command": given.get("path"), "args": given.get("args")})
    words = given.split() if isinstance(given, str) else given if isinstance(given, list) else []
    return [*map(str, words), *map(str, arguments if words and isinstance(arguments, list) else ())]


def _scripts(entry: ConfigEntry, tree: Tree) -> tuple[SourceFile, ...]:
    """A path may start with a variable such as `$CLAUDE_PROJECT_DIR`, so its end is what must match."""
    named = [
        "/" + posixpath.normpath(path).lstrip("/") for path in _SCRIPT_PATH.findall(" ".join(_command(entry.data)))
    ]
    near = [posixpath.normpath(f"/{entry.file.folder}/{up}/{path}") for path in named for up in (".", "..")]
    wanted = {"/" + path.lstrip("/") for path in near}
    return tuple(file for file in tree.files if named and (f"/{file.path}" in wanted or _ends(named, file.path)))


def _ends(named: list[str], path: str) -> bool:
    return "/" in path and any(each.endswith(f"/{path}") for each in named)
