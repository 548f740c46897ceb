"""Reads the regular expressions of `signs.toml`."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_GAPS = {"‥": r"[^\n]{0,200}?", "…": r"[\s\S]{0,300}?"}


@cache
def tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("signs.toml").read_text(encoding="utf-8"))


@cache
def compiled(expression: str) -> re.Pattern[str]:
    while "<<" in expression:
        expression = re.sub(r"<<(\w+)>>", lambda name: tables()["parts"][name[1]], expression)
    return re.compile(re.sub("[…‥]", lambda gap: _GAPS[gap[0]], expression), re.MULTILINE)


def shows(kind: str, text: str) -> bool:
    """Whether a text matches this entry of `[context]` or `[signs]`."""
    expressions = tables()["signs"].get(kind) or [tables()["context"][kind]]
    return any(compiled(each).search(text.lower()) for each in expressions)
