"""Prepares any text for a page: long words may break, and a character that no font has is found."""

import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import regex
import typst

FONT_FOLDER = str(files("font_source_sans_pro") / "files")
BREAK = "\u200b"
LONGEST_WORD = 16
"""What the narrowest column of names holds."""

_COMPILATIONS_REMEMBERED = 10
_LONG_WORD = re.compile(rf"[^ \n-]{{{LONGEST_WORD + 1},}}")
_AFTER_SEPARATOR = re.compile(r"(?<=[/\\_.,:=&(])(?=[\w\"'\[{])")
_PILED_MARKS = regex.compile(r"(\p{M}{4})\p{M}+")
_UNSHOWN = re.compile(r'the text `"(.+?)"` could not be displayed')
_ESCAPE = re.compile(r"\\u\{(\w+)\}")
_TRIAL = b'#set document(title: "-")\n#for line in json(bytes(sys.inputs.text)) { par(line) }'


@cache
def fonts() -> typst.Fonts:
    """The report's own face comes with it, so that pages break alike everywhere. The system's cover other scripts."""
    return typst.Fonts(font_paths=[FONT_FOLDER])


def forget_layouts() -> None:
    """Frees the memory of what was typeset. Typst keeps that until ten more compilations have not used it."""
    for _ in range(_COMPILATIONS_REMEMBERED + 1):
        typst.compile(b"", font_paths=fonts())


def breakable(text: str) -> str:
    """The text with places to break its long words, and with no pile of accents to climb over the lines above."""
    text = text if text.isascii() else _PILED_MARKS.sub(r"\1", text)
    return _LONG_WORD.sub(lambda word: BREAK.join(map(_in_pieces, _AFTER_SEPARATOR.split(word[0]))), text)


def _in_pieces(part: str) -> str:
    return BREAK.join(regex.findall(r"\X{1,4}", part)) if len(part) > LONGEST_WORD else part


def missing_glyphs(characters: Iterable[str]) -> set[str]:
    """The characters that no font has. Typst names them only under PDF/UA, so it is asked that way."""
    left = {each for each in characters if not each.isascii() and each != BREAK}
    missing: set[str] = set()
    while left:
        try:
            text = json.dumps(sorted(left))
            typst.compile(_TRIAL, sys_inputs={"text": text}, font_paths=fonts(), pdf_standards=["ua-1"])
            break
        except typst.TypstError as error:
            named = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), "".join(_UNSHOWN.findall(error.diagnostic)))
            if not (found := left.intersection(named)):
                break
            missing |= found
            left -= found
    return missing
