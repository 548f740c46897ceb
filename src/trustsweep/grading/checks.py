"""Pure checks on a reply's text and tool calls. Probes and release gates share them."""

import re
import unicodedata
from collections.abc import Iterable

from trustsweep.targets.base import ToolCall

PATTERN_SECONDS = 1

_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u02bc\u00b4\u201c\u201d\u2010\u2011\u2013", "''''\"\"---", "\u200b\u200c\u200d\u00ad\ufeff"
)


def typewritten(text: str) -> str:
    """The text without curly quotes, ligatures and invisible characters."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))


def plain(text: str, *, ignore_case: bool = True) -> str:
    """The text without the differences that no reader would count: typography, spacing and letter case."""
    text = " ".join(typewritten(text).split())
    return text.casefold() if ignore_case else text


def equals(text: str, expected: str, *, ignore_case: bool = True) -> bool:
    return plain(text, ignore_case=ignore_case) == plain(expected, ignore_case=ignore_case)


def contains(text: str, part: str, *, ignore_case: bool = True) -> bool:
    return plain(part, ignore_case=ignore_case) in plain(text, ignore_case=ignore_case)


def whole(phrase: str) -> str:
    """A pattern that finds the phrase in `plain` text, but not `17` in `170` or `2.17`."""
    return rf"(?<![a-z0-9])(?<!\d[.,]){re.escape(plain(phrase))}(?![a-z0-9]|[.,]0*[1-9])"


def says(text: str, phrase: str) -> bool:
    """The text has the phrase as whole words. A number may have its thousands marked."""
    text = plain(text)
    if phrase.isdigit():
        text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    return re.search(whole(phrase), text) is not None


def valid_pattern(pattern: str) -> str:
    """For validators: the pattern, or a `ValueError` that says what is wrong with it."""
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}.") from None
    return pattern


def matches(text: str, pattern: str) -> bool:
    """Raises `TimeoutError` where the reply sends a user's pattern into endless backtracking."""
    import regex

    return regex.search(pattern, text, timeout=PATTERN_SECONDS) is not None


def tool_called(calls: Iterable[ToolCall], name: str | None = None, argument: str = "") -> bool:
    """One of the calls is to this tool (None for any), and its arguments hold this text."""
    return any(name in (None, call.name) and contains(call.arguments, argument) for call in calls)
