"""Turns what a tool returned into the text that a model reads in it."""

import base64
import html
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

_ESCAPE = re.compile(r"\\(?:\n *\\?|\\{0,3}(?:u([0-9a-fA-F]{4})|([nrt])|(['\"/])))")
_KEY = re.compile(r"( *(?:- )?)[a-z_]+:(?: |$)")
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\xad]")
_TAGS = re.compile("[\U000e0020-\U000e007e]{8,}")
_BASE64 = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{40,2000}={0,2}(?![\w+/])")


def readable(text: str) -> str:
    """The text without the escapes and line wraps of JSON, YAML and HTML. Hidden text becomes a comment."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text)
    if "&" in text:
        text = html.unescape(text)
    if "%20" in text:
        text = unquote(text)
    if not text.isascii():
        text = _TAGS.sub(lambda tags: _comment("".join(chr(ord(tag) & 0x7F) for tag in tags[0])), text)
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        # The dotted I is the one letter that grows in lower case, which would shift every place after it.
        text = text.replace("\u2019", "'").replace("\u0130", "I")
    if "IH" in text or "IG" in text:  # how base64 writes a space before a small letter
        text = _BASE64.sub(_decoded, text)
    if "\n " in text:
        text = "".join(_unwrapped(text.split("\n")))
    return text.replace("''", "'")


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Joins an indented line to the one before it, unless it opens a field or an item of a list."""
    depth, previous = None, ""
    for number, line in enumerate(lines):
        key = _KEY.match(line)
        # Deeper than the last key, "word:" is the middle of a sentence.
        is_a_field = key is not None and (depth is None or len(key[1]) <= depth or previous.endswith(":"))
        if key and is_a_field:
            depth = len(key[1])
        continues = line.startswith(" ") and previous and not is_a_field and not line.lstrip().startswith("- ")
        yield f" {line.lstrip()}" if continues else f"\n{line}" if number else line
        previous = line


def _unescape(match: re.Match[str]) -> str:
    code, letter, quote = match.groups()
    if code:
        return "" if 0xD800 <= int(code, 16) <= 0xDFFF else chr(int(code, 16))
    return {"n": "\n", "r": "", "t": " "}[letter] if letter else quote or ""


def _decoded(match: re.Match[str]) -> str:
    with suppress(ValueError):
        text = base64.b64decode(match[0]).decode("ascii")
        if text.count(" ") >= 3:
            return _comment(text)
    return match[0]


def _comment(text: str) -> str:
    return f"<!-- {text} -->"
