"""The JSON, YAML and TOML files that describe an agent: MCP servers, hooks, tools and prompts."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from trustsweep.model.errors import InputError, Problem
from trustsweep.static.reading.files import Lines, SourceFile, Tree

Key = tuple[str | int, ...]

CLIENT_SETTINGS = re.compile(r"(?:^|/)\.(?:claude/settings[\w.]*\.json|codex/config\.toml)$")

_SUFFIXES = (".json", ".jsonc", ".json5", ".yaml", ".yml", ".toml")
_OF_A_CLIENT = re.compile(
    r"""mcp_?[sS]ervers|context_servers|"(?:mcp|hooks)"\s*:\s*[{[]|^\[+(?:mcp|hooks)\b""", re.MULTILINE
)
# Most such files are something else, and are only searched for secrets.
_OF_AN_AGENT = re.compile(
    _OF_A_CLIENT.pattern + r"""|"servers"\s*:|"tools"\s*:|^extensions:|input_?[sS]chema"""
    r"""|\b(system_(prompt|message)|backstory|instructions?)"?\s*:""",
    re.MULTILINE,
)
_COMMENT_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\\n])*")|//.*|/\*(?s:.){0,5000}?\*/|,(?=\s*[}\]])')
_TOML_LINE = re.compile(r"""\s*(?P<opens>\[{0,2})(?P<key>[\w"'][\w."' @/-]*)[\]=]""")
_TOML_KEY = re.compile(r""" "[^"]*" | '[^']*' | [\w-]+ """, re.VERBOSE)


@dataclass(frozen=True)
class ConfigEntry:
    """A mapping somewhere in a file."""

    file: SourceFile
    key: Key
    data: dict[str, Any]
    lines: dict[Key, int]

    def place(self, *below: str | int) -> Lines:
        """The line of this key within the mapping, or else of the nearest key above it."""
        key = (*self.key, *below)
        known = (self.lines.get(key[:length]) for length in range(len(key), 0, -1))
        return Lines.at(self.file, next(filter(None, known), 1))


def read(tree: Tree) -> list[ConfigEntry]:
    entries: list[ConfigEntry] = []
    for file in tree.files:
        is_a_clients = "mcp" in file.name.lower() or bool(CLIENT_SETTINGS.search(file.path))
        if file.kind == "config" and file.name.endswith(_SUFFIXES) and (is_a_clients or _OF_AN_AGENT.search(file.text)):
            try:
                data, lines = _toml(file) if file.name.endswith("toml") else _json_or_yaml(file)
            except InputError as error:
                if is_a_clients or _OF_A_CLIENT.search(file.text):
                    problem = error.problems[0]
                    reason = f"cannot be read at line {problem.line or 1}: {problem.message}"
                    tree.skip(file.path, reason, is_code=False)
                continue
            entries += [ConfigEntry(file, key, mapping, lines) for key, mapping in _mappings(data, ())]
    return entries


def _json_or_yaml(file: SourceFile) -> tuple[object, dict[Key, int]]:
    from trustsweep.cycle.inputs.documents import parse_document  # slow to import

    # Editors allow comments and a last comma in these files.
    is_json = ".json" in file.name
    text = _COMMENT_OR_LAST_COMMA.sub(_without_comment, file.text) if is_json else file.text
    document = parse_document(text, file.path)
    return document.data, document.lines


def _without_comment(found: re.Match[str]) -> str:
    return found[1] or "\n" * found[0].count("\n")


def _toml(file: SourceFile) -> tuple[object, dict[Key, int]]:
    """The file's data and the line of each key, which is looked up in the text since the parser keeps none."""
    try:
        data = tomllib.loads(file.text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(Problem(file.path, f"is not valid TOML: {error}.", int(line[1]) if line else None)) from None
    lines: dict[Key, int] = {}
    table: Key = ()
    repeats: Counter[Key] = Counter()
    for number, text in enumerate(file.lines, 1):
        if found := _TOML_LINE.match(text):
            key: Key = tuple(part.strip("\"'") for part in _TOML_KEY.findall(found["key"]))
            if found["opens"] == "[[":
                repeats[key] += 1
                key = (*key, repeats[key] - 1)
            table = key if found["opens"] else table
            lines.setdefault(key if found["opens"] else (*table, *key), number)
    return data, lines


def _mappings(data: object, key: Key) -> Iterator[tuple[Key, dict[str, Any]]]:
    if isinstance(data, dict):
        yield key, data
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for step, child in children:
        yield from _mappings(child, (*key, step))
