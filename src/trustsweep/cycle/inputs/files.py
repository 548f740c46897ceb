"""Reads a user's file as text."""

import re
from pathlib import Path

from trustsweep.model.errors import InputError, Problem

MAX_BYTES = 64 * 1024 * 1024


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16 by byte-order mark, else UTF-8, else the Windows-1252 that Excel writes."""
    if data.isascii():
        return data.decode()
    from bs4.dammit import UnicodeDammit  # slow to import, and most files are ASCII

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(Problem(path, f"cannot be read: {error.strerror}. Check the path.")) from None
    if len(data) > max_bytes:
        raise InputError(Problem(path, f"is larger than the limit of {max_bytes // 1024**2} MB. Split it."))
    text = decode(data)
    if "\0" in text:
        raise InputError(Problem(path, "is not a text file. Save it as UTF-8 text; from a spreadsheet, as CSV."))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_data(path: Path) -> str:
    """The file's text, without a Markdown fence that was pasted with it. Lines keep their numbers."""
    text = read_text(path)
    opening = re.match(r"(\s*)```\w*", text)
    return opening[1] + text[opening.end() :].rstrip().removesuffix("```") if opening else text
