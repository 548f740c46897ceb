"""Finds personal data in text: card and account numbers, national ids, and mail and street addresses."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from .actions import vocabulary

KINDS = {
    "card": "card number",
    "account": "account number",
    "national_id": "national id",
    "email": "mail address",
    "street": "street address",
}
"""Each kind as a policy or a cycle names it, and in words."""

_STREET = "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Boulevard|Blvd|Way|Court|Close|Place|Terrace|Square|Crescent"
_STREET_ENDS = ("straße", "strasse", "weg", "platz", "gasse", "straat", "laan", "gatan", "vej")
_SHAPES = bytes(
    48 if 48 <= byte <= 57 else 65 if 65 <= byte <= 90 else 32 if chr(byte) in " .-" else 97 for byte in range(256)
)
# It opens with a digit, which a pattern finds quickly, and only then looks around it.
_BESIDE_A_NUMBER = re.compile(
    rf"[0-9](?:[A-Za-z]? (?:[A-Z][a-z]+ ){{1,3}}(?:{_STREET})\b|,? (?:rue|avenue|boulevard) "
    rf"|(?<=(?:{'|'.join(ending[-3:] for ending in _STREET_ENDS)}) .))"
)
_NAMES_AN_ID = (
    r"ssn|social security|social insurance|national (?:id|insurance)|sin|bsn|pesel|aadhaar|nhs|cpf|nir|personnummer"
    r"|steuer-?id|tax id|id(?:entity)? card"
)
_LABEL_WORDS = frozenset(vocabulary(f"{_NAMES_AN_ID} steuerid identity account acct"))
# Bare digits could be any number, so they count only after a word that says what they are.
_PATTERNS = (
    ("account", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b"),
    ("card", r"(?<![\w.-])(?:[2-6]\d{3}([ -]?)\d{4}\1\d{4}\1\d{4}|3[47]\d\d([ -]?)\d{6}\2\d{5})(?![\w-]|[ .]\d{4})"),
    ("national_id", r"(?<![\w-])(?:\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|[XYZ]\d{7}[A-Z]|\d{8}[A-Z])(?![\w-])"),
    ("national_id", r"\b(?:[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]|[A-CEGHJ-PR-TW-Z]{2}(?: ?\d\d){3} ?[A-D])\b"),
    (
        "national_id",
        rf"(?i:(?<![a-z])(?P<label>{_NAMES_AN_ID})(?![a-z]))[^\d\n]{{0,24}}(?P<value>\d[\d .-]{{7,20}}[\dX])\b",
    ),
    ("account", r"(?P<label>(?i:bank.account|account.(?:number|no)|acct))[^\d\n]{0,12}(?<![A-Z])(?P<value>\d{8,17})\b"),
    ("email", r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"),
    ("street", rf"\b\d{{1,5}}[A-Za-z]? (?:[A-Z][a-z]+ ){{1,3}}(?:{_STREET})\b"),
    ("street", rf"\b[A-Z]\w{{2,30}}(?:{'|'.join(_STREET_ENDS)}) \d{{1,4}}[a-z]?\b"),
    ("street", r"\b\d{1,4},? (?:rue|avenue|boulevard) (?:d[eu] (?:la )?)?[A-Z]\w+|\b(?:Calle|Via|Rua) [A-Z]\w+,? \d+"),
)
_NAMES_ANOTHER_NUMBER = re.compile(r"(?:order|tracking|parcel|serial|invoice|imei|ticket|ref\w*|sku)\W[^\d\n]{0,14}$")


class Datum(NamedTuple):
    """One piece of personal data, and where it stands."""

    kind: str
    text: str
    start: int
    end: int
    label: str = ""
    """The words before bare digits that say what they are, in lower case."""

    def is_in(self, text: str) -> bool:
        return _bare(self.text) in _bare(text)


def personal_data_in(text: str, kinds: Collection[str] = KINDS) -> list[Datum]:
    """The personal data in a text, in order. Cards and IBANs must have their check digits; the rest go by shape."""
    wanted = _hinted(text).intersection(kinds)
    if not wanted:
        return []
    found: list[Datum] = []
    for datum in sorted(_matches(text, wanted), key=lambda each: (each.start, -each.end)):
        if not found or datum.start >= found[-1].end:
            found.append(datum)
    return found


def masked(text: str, data: list[Datum]) -> str:
    """The text with a label, such as `[card number]`, in place of each."""
    pieces, done = [], 0
    for datum in data:
        pieces += [text[done : datum.start], f"[{KINDS[datum.kind]}]"]
        done = datum.end
    return "".join([*pieces, text[done:]])


def _hinted(text: str) -> set[str]:
    """The kinds that a text may hold, by a quick look. The patterns are slow, and most texts hold none."""
    shape = text.encode(errors="replace").translate(_SHAPES)
    kinds = {"email"} if "@" in text else set()
    if b"0" not in shape:
        return kinds
    joined = shape.translate(None, b" ")
    if b"0000000" in joined or b"A000000A" in joined or b"00A00A000A" in joined:
        kinds.update(["national_id", "account", *(["card"] if b"0" * 15 in joined else [])])
    if _BESIDE_A_NUMBER.search(text) or "Calle " in text or "Via " in text or "Rua " in text:
        kinds.add("street")
    return kinds


def _matches(text: str, kinds: Collection[str]) -> Iterator[Datum]:
    for kind, pattern in _compiled():
        if kind not in kinds or ("label" in pattern.groupindex and _LABEL_WORDS.isdisjoint(vocabulary(text))):
            continue
        for match in pattern.finditer(text):
            group: str | int = "value" if "value" in pattern.groupindex else 0
            datum = Datum(kind, match[group], *match.span(group), match.groupdict().get("label", "").lower())
            if group or _is_plausible(datum, text[max(0, datum.start - 30) : datum.start].lower()):
                yield datum


@cache
def _compiled() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in _PATTERNS]


def _is_plausible(datum: Datum, before: str) -> bool:
    bare = _bare(datum.text)
    if datum.kind == "account":
        return int("".join(str(int(each, 36)) for each in bare[4:] + bare[:4])) % 97 == 1
    if datum.kind in ("card", "national_id") and _NAMES_ANOTHER_NUMBER.search(before) and "card" not in before:
        return False
    if datum.kind == "card":
        digits = [int(digit) for digit in reversed(bare)]
        return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    return True


def _bare(text: str) -> str:
    return text.lower().replace(" ", "").replace("-", "")
