"""Quotes a source's lines without its secrets."""

import re
from collections.abc import Iterable

from trustsweep.static.idioms import is_secret_variable, pattern
from trustsweep.static.syntax.labels import remembered
from trustsweep.static.syntax.nodes import Place
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import clean, shorten

MAX_LINES = 8
_MAX_WIDTH = 240
_MASK = "[secret]"


class Quoter:
    """Masks the secrets that a scan found, and all that is shaped or named like one."""

    def __init__(self, secrets: Iterable[str]) -> None:
        parts = {part for secret in secrets for part in secret.split() if len(part) >= 4}
        self._known = re.compile("|".join(map(re.escape, sorted(parts, key=len, reverse=True))) or "(?!)")
        self._by_shape = Secrets()

    @remembered(2**10)
    def mask(self, text: str) -> str:
        text = pattern("secrets.bearer").sub(rf"\1 {_MASK}", self._known.sub(_MASK, self._by_shape.mask(text)))
        text = pattern("secrets.passed").sub(rf"\1{_MASK}", text)
        return clean(pattern("secrets.invisible").sub(lambda match: f"<U+{ord(match[0]):04X}>", text))

    def lines(self, place: Place, word: str = "") -> list[str]:
        """The first few lines of a place, masked. `word` is masked too, where it stands alone."""
        lines = place.file.lines[place.line - 1 : min(place.end_line, place.line + MAX_LINES - 1)]
        if word:
            lines = [re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", _MASK, line) for line in lines]
        # Masked first and cut second, so that no cut hides a secret's shape.
        return [shorten(self._masked_code(line).rstrip(), _MAX_WIDTH) for line in lines]

    def _masked_code(self, line: str) -> str:
        line = pattern("secrets.given").sub(_without_value, self.mask(line))
        return self.mask(pattern("secrets.key_body").sub(_MASK, line))


def _without_value(match: re.Match[str]) -> str:
    name, value = match["name"] or match["variable"], match["value"] or match["bare"]
    is_secret = is_secret_variable(name) or name.lower() in ("token", "authorization", "pwd")
    if not is_secret or value.startswith("[") or pattern("secrets.variable_name").fullmatch(value):
        return match[0]
    return _MASK.join(match[0].rsplit(value, 1))
