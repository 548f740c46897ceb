"""Keeps untrusted text storable and printable."""

import re

# Control characters but tab and newline, lone surrogates, and the overrides that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def clean(text: str) -> str:
    """Replace what PostgreSQL, Typst or a terminal would reject or obey."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """Cut to at most `limit` characters, marking the cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    return shorten(" ".join(clean(text).split()), limit)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 agent`, `2 agents`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
