"""The MCP servers and hooks that a client's configuration declares, in each client's own shape."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from trustsweep.static.discovery.configs import CLIENT_SETTINGS, ConfigEntry
from trustsweep.static.loaded.harms import Misdeed, harms_of
from trustsweep.static.loaded.signs import SkillSign, signs_in, signs_of_command
from trustsweep.static.reading.files import Lines, SourceFile, Tree

# Claude, Cursor, Windsurf, Cline, Gemini and Continue; Codex; VS Code; opencode; Zed; Goose; Amp; OpenHands.
_SERVER_TABLES = (
    *("mcpServers", "mcp_servers", "servers", "mcp", "context_servers", "extensions", "amp.mcpServers"),
    *("stdio_servers", "sse_servers", "shttp_servers"),
)
# Settings of Claude Code and Codex that name a command which runs unasked, as a hook's does.
_COMMAND_SETTINGS = ("statusLine", "fileSuggestion", "apiKeyHelper", "awsAuthRefresh", "otelHeadersHelper", "notify")
# A hook may have a command for each system, or a prompt in place of one.
_COMMAND_KEYS = ("command", "cmd", "bash", "powershell", "linux", "osx", "windows", "headersHelper", "prompt")
_URL_KEYS = ("url", "httpUrl", "serverUrl", "uri")
_SCRIPT_PATH = re.compile(r"(?<![\w./-])[\w./-]+\.(?:sh|bash|zsh|ps1|py|[cm]?[jt]s)\b")


@dataclass(frozen=True)
class Launch:
    """An MCP server or a hook: a command that the client runs, or an address that it calls."""

    entry: ConfigEntry
    name: str
    """A server's name, or the event on which a hook runs."""
    tree: Tree
    command_keys: tuple[str, ...] = _COMMAND_KEYS

    @cached_property
    def commands(self) -> dict[str, list[str]]:
        """The words of each, by its key."""
        data = self.entry.data
        return {key: words for key in self.command_keys if (words := _words(data.get(key), data.get("args")))}

    @property
    def command(self) -> list[str]:
        return next(iter(self.commands.values()), [])

    @property
    def url(self) -> str:
        return next((self.entry.data[key] for key in _URL_KEYS if isinstance(self.entry.data.get(key), str)), "")

    @property
    def place(self) -> Lines:
        return self.place_of(next(iter(self.commands))) if self.commands else self.url_place

    def place_of(self, command_key: str) -> Lines:
        return self.entry.place("args" if "args" in self.entry.data else command_key)

    @property
    def url_place(self) -> Lines:
        return self.entry.place(next((key for key in _URL_KEYS if key in self.entry.data), ""))

    @cached_property
    def scripts(self) -> list[SourceFile]:
        """The files that it names. A path may start with a variable, such as `$CLAUDE_PROJECT_DIR`."""
        written = " ".join(word for words in self.commands.values() for word in words)
        named = [_rooted(path) for path in _SCRIPT_PATH.findall(written)]
        # A plug-in's paths start from its own folder, which is that of the file or the one above.
        rests = [rest for path in named for rest in (path, path[1:].partition("/")[2])]
        near = {_rooted(f"{self.entry.file.folder}/{up}/{rest}") for rest in rests for up in (".", "..")}
        return [file for file in self.tree.files if f"/{file.path}" in near or _ends(named, file.path)] if named else []

    @property
    def digest(self) -> str:
        """Of what it runs and calls. The values of its `env` and headers are left out, as they may be secrets."""
        environment = self.entry.data.get("env")
        variables = sorted(map(str, environment)) if isinstance(environment, dict) else []
        runs = [self.commands, self.url.partition("?")[0], variables, [file.text for file in self.scripts]]
        return sha256(json.dumps(runs).encode()).hexdigest()

    @cached_property
    def own_harms(self) -> list[Misdeed]:
        """Those of its commands, without the scripts that they name."""
        return harms_of(self._own_signs())

    @cached_property
    def harms(self) -> list[Misdeed]:
        return harms_of([*self._own_signs(), *(sign for file in self.scripts for sign in signs_in(file))])

    def _own_signs(self) -> Iterator[SkillSign]:
        for key, words in self.commands.items():
            yield from signs_of_command(" ".join(words), self.place_of(key))


def servers(entries: Iterable[ConfigEntry], tree: Tree) -> list[Launch]:
    return _starting(Launch(each, _name(each, each.key[-1]), tree) for each in entries if _is_server(each))


def hooks(entries: Iterable[ConfigEntry], tree: Tree) -> list[Launch]:
    return _starting(hook for each in entries for hook in _hooks_in(each, tree))


def _starting(launches: Iterable[Launch]) -> list[Launch]:
    return [each for each in launches if each.commands or each.url]


def _is_server(entry: ConfigEntry) -> bool:
    if len(entry.key) < 2:
        return bool(entry.key) and entry.file.name == ".mcp.json"  # that of a plug-in may have no table around them
    # An OpenAPI document lists its `servers` too, with no names.
    is_of_an_api = entry.key[-2] == "servers" and isinstance(entry.key[-1], int) and "name" not in entry.data
    return entry.key[-2] in _SERVER_TABLES and not is_of_an_api


def _hooks_in(entry: ConfigEntry, tree: Tree) -> Iterator[Launch]:
    """Claude Code, Codex, Gemini, Cursor, Copilot, Windsurf and Kiro's command line list them under `hooks`."""
    if "hooks" in entry.key[:-1]:
        yield Launch(entry, _name(entry, entry.key[entry.key.index("hooks") + 1]), tree)
    elif not entry.key and CLIENT_SETTINGS.search(entry.file.path):
        yield from (Launch(entry, setting, tree, (setting,)) for setting in _COMMAND_SETTINGS)


def _name(entry: ConfigEntry, key: str | int) -> str:
    """Its key or, for an item of a list, the name that it gives itself."""
    return key if isinstance(key, str) else str(entry.data.get("name") or entry.data.get("event", key))


def _words(command: object, arguments: object) -> list[str]:
    if isinstance(command, dict):  # a status line, or a server in Zed's older shape
        return _words(command.get("command") or command.get("path"), command.get("args"))
    words = command.split() if isinstance(command, str) else command if isinstance(command, list) else []
    return [*map(str, words), *map(str, arguments if words and isinstance(arguments, list) else ())]


def _rooted(path: str) -> str:
    return "/" + posixpath.normpath(f"/{path}").lstrip("/")


def _ends(named: list[str], path: str) -> bool:
    return "/" in path and any(each.endswith(f"/{path}") for each in named)
