"""What a .gitignore file leaves out."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MAX_STARS = 8
"""A pattern with more can take very long to match."""


class Ignore:
    """The patterns of one .gitignore file. Each is compiled only once it might match, since most never do."""

    def __init__(self, text: str) -> None:
        lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
        self._patterns = [(_longest_word(line), line) for line in lines if line.count("*") <= _MAX_STARS]

    def verdict(self, path: str) -> bool | None:
        """Whether the path is ignored, or None if no pattern speaks of it."""
        likely = tuple(line for word, line in self._patterns if word in path and _may_match(line, path))
        spec = _compiled(likely) if likely else None
        return spec.check_file(path).include if spec else None


def _longest_word(pattern: str) -> str:
    """Text that every path that it matches must hold."""
    return max(re.findall(r"[\w.-]+", pattern.partition("[")[0]), key=len, default="")


def _may_match(pattern: str, path: str) -> bool:
    """Whether the pattern's last name may match a name in the path. False only where it surely does not."""
    last = pattern.lstrip("!").rstrip("/").rpartition("/")[2]
    is_plain = re.fullmatch(r"([\w.*?~$-]|\[[\w-]+\])+", last)
    return not is_plain or any(fnmatchcase(name, last) for name in path.split("/"))


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec | None":
    from pathspec import GitIgnoreSpec  # slow to import

    try:
        return GitIgnoreSpec.from_lines(patterns, backend="simple")
    except (ValueError, re.error):
        return None  # reading too much is the safe mistake
