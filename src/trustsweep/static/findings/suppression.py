"""`# trustsweep: ignore[rule] reason`, on a finding's line or alone on the line above it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from trustsweep.static.reading.files import SourceFile

_COMMENT = re.compile(r"(?:#|//|/\*|<!--)\s*trustsweep:\s*ignore\b\s*(?:\[([^\]]*)\])?(.*)", re.IGNORECASE)
_ALONE = re.compile(r"\s*\{?(#|//|/\*|<!--|@)")
_MAX_REACH = 50
"""Lines of comments and decorators between a suppression and its code."""


class Suppression(Struct, frozen=True):
    """A comment that sets findings aside."""

    line: int
    rules: tuple[str, ...]
    reason: str
    covers: range
    """Its own line, or the first line of code below it and any decorators between."""

    @property
    def is_complete(self) -> bool:
        return bool(self.rules and self.reason)


def suppressions(file: SourceFile) -> Iterator[Suppression]:
    for number, line in enumerate(file.lines if "trustsweep:" in file.text else (), 1):
        if match := _COMMENT.search(line):
            last = number
            while last < min(len(file.lines), number + _MAX_REACH) and _ALONE.match(file.lines[last - 1]):
                last += 1
            reason = re.sub(r"^[\s:—–-]+|\s*(\*/\}?|-->)?\s*$", "", match[2][:500])  # noqa: RUF001 (people type dashes)
            yield Suppression(number, tuple(re.findall(r"[\w-]+", match[1] or "")), reason, range(number, last + 1))
