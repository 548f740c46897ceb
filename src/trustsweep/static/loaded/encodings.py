"""Decodes the parts of a text that a model or a program can read and a person cannot."""

import base64
import codecs
import html
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote

MAX_DECODED_BYTES = 100_000
MAX_LAYERS = 3


def _from_base64(run: str) -> str:
    data = base64.b64decode(run + "==", altchars=b"-_")
    with suppress(zlib.error):
        data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, MAX_DECODED_BYTES)  # zlib or gzip
    return data.replace(b"\0", b"").decode()  # PowerShell encodes UTF-16


def _from_hex(run: str) -> str:
    return bytes.fromhex(re.sub(r"\\x|\\u00", "", run)).decode()


def _from_numbers(run: str) -> str:
    return "".join(chr(int(number)) for number in re.findall(r"\d+", run))


def _from_spaced_letters(run: str) -> str:
    return re.sub(r"(?<=\S)[ .-](?=\S)", "", run)


_RUNS: dict[str, Callable[[str], str]] = {
    r"(?<![\w+/-])[\w+/-]{24,20000}(?![\w+/-])": _from_base64,
    r"(?<!\w)(?:[0-9a-fA-F]{24,20000}(?!\w)|\\(?:x|u00)\w\w(?:\\(?:x|u00)\w\w){7,5000})": _from_hex,
    r"[\[(]\s*(?:(?:1[0-2]\d|[3-9]\d),\s*){12,5000}\d+": _from_numbers,
    r"%\w\w(?:\w{0,20}%\w\w){5,5000}\S*": unquote,
    r"&#\w+;(?:&#\w+;){8,5000}": html.unescape,
    r"(?<!\w)(?:[a-zA-Z](?: {1,3}|[.-])){16,5000}\w": _from_spaced_letters,
}
# Common English words and the start of an address, as each cipher writes them.
_CIPHERS: dict[str, Callable[[str], str]] = {
    r"\b(?:gur|naq|lbhe|hfre|uggcf?)\b": lambda text: codecs.decode(text, "rot13"),
    r"\b(?:eht|ruoy|resu|s?ptth)\b": lambda text: text[::-1],
}


def decodings(text: str, layers: int = MAX_LAYERS) -> Iterator[tuple[int, str]]:
    """Each encoded part's offset and plain text. A part may be encoded more than once."""
    for pattern, decode in _RUNS.items():
        for run in re.finditer(pattern, text):
            with suppress(ValueError):
                decoded = decode(run[0])
                yield run.start(), decoded
                inner = decodings(decoded, layers - 1) if layers > 1 else ()
                yield from ((run.start(), each) for _, each in inner)
    for pattern, decode in _CIPHERS.items():
        if cue := re.search(pattern, text):
            yield cue.start(), decode(text)
