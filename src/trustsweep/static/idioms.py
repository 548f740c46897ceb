"""Reads idioms.toml, and answers what a call or a name is."""

import re
import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

IDIOMS: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _by_method() -> dict[str, list[tuple[str, str]]]:
    index = defaultdict(list)
    for tag, lines in IDIOMS["calls"].items():
        for line in lines:
            receiver, _, methods = line.rpartition(": ")
            for method in methods.split():
                index[method].append((receiver, tag))
    return dict(index)


_BY_METHOD = _by_method()
_NO_TAGS: frozenset[str] = frozenset()


@cache
def _compiled(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE | re.DOTALL)


@cache
def pattern(key: str) -> re.Pattern[str]:
    """The one at `table.name` in idioms.toml."""
    table, _, name = key.partition(".")
    return _compiled(IDIOMS[table][name])


# The same few names are asked about again and again.
@lru_cache(maxsize=4096)
def matches(key: str, text: str) -> bool:
    return pattern(key).fullmatch(text) is not None


@lru_cache(maxsize=4096)
def mentions(key: str, text: str) -> bool:
    return pattern(key).search(text) is not None


@lru_cache(maxsize=4096)
def says(key: str, text: str) -> bool:
    """Whether names or a route hold the pattern as whole words: `ping` is not in `shipping`."""
    table, _, name = key.partition(".")
    words = snake(re.sub(r"(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", "_", text))  # `HTTPBearer` is two
    return _compiled(rf"(?<![^_])(?:{IDIOMS[table][name]})(?![^_])").search(words) is not None


@lru_cache(maxsize=50_000)
def tags_of(name: str) -> frozenset[str]:
    """The keys of `[calls]` that a dotted name falls under."""
    receiver, _, method = name.rpartition(".")
    if method not in _BY_METHOD:
        return _NO_TAGS
    return frozenset(
        tag
        for owner, tag in _BY_METHOD[method]
        if owner == "*" or (_compiled(owner).fullmatch(receiver[-200:]) and (receiver or owner != ".*"))
    )


@lru_cache(maxsize=4096)
def framework_of(module: str) -> str | None:
    frameworks = IDIOMS["frameworks"].items()
    return next((name for start, name in frameworks if module == start or _continues(module, start)), None)


def _continues(module: str, start: str) -> bool:
    # `langchain_core` is LangChain, but `ai_helpers` and `mcp_tools` are somebody's own modules.
    return module.startswith(start) and module[len(start)] in ("./_-" if len(start) > 6 else "./")


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name)).lower().strip("_")


@lru_cache(maxsize=50_000)
def is_secret_name(name: str) -> bool:
    """Whether an identifier says that it holds a credential."""
    if len(name) > 80 or not mentions("secrets.name_hint", name):
        return False
    return matches("secrets.name", snake(name)) and not matches("secrets.about", snake(name))


def is_secret_variable(name: str) -> bool:
    """Among environment variables, any key or token is a credential."""
    return matches("secrets.variable", name[:80]) or is_secret_name(name)
