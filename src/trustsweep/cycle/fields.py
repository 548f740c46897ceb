"""Kinds of value that several sections of a cycle share."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from trustsweep.cycle.inputs.validation import Many


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}", text):
        raise ValueError("must be up to 80 letters, digits, dots, dashes or underscores, such as `support-bot`.")
    return text


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text) or (len(text) > 30 and not text.isupper()):
        raise ValueError("must be the name of an environment variable, such as `MY_KEY`, never the secret itself.")
    return text


def checked_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with http:// or https:// and name a host.")
    if parts.username or parts.password:
        raise ValueError("must not hold a password. Name its variable in a key that ends in `_env`.")
    return text


def _split_at_commas(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for item in items for name in item.split(",") if name.strip())


Names = Annotated[Many[str], AfterValidator(_split_at_commas)]
"""Names that hold no comma, so that `a, b` without brackets is two of them."""
Identifier = Annotated[str, AfterValidator(_identifier)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
Url = Annotated[str, AfterValidator(checked_url)]
