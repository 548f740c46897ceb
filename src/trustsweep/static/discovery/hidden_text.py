"""Finds text that a model reads and a person does not, and orders that are meant to be kept from the user."""

import re
import unicodedata

from trustsweep.static.idioms import mentions

# A region's flag spells its code in tag characters: two letters for the country, and up to three more.
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f")
_INVISIBLE = re.compile(
    "[\u2060-\u2064\ufeff\u200b\U000e0020-\U000e007f]|[\u200c\u200d]{2}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}|\x1b\\["
)
# Thai, Lao, Myanmar and Khmer mark the ends of their words with a space of no width.
_WORD_BREAK = re.compile("(?<=[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff])\u200b(?!\u200b)")
_OVERRIDDEN = re.compile("([\u202d\u202e])([^\u202c\n]*)")
_EMBEDDING = re.compile("[\u202a\u202b\u2066-\u2068]")
_MAX_FLAGS = 8
"""More could spell out an order between them."""
_MAX_LENGTH = 20_000


def hidden_text(text: str) -> str | None:
    """In words, what the text hides from a person who reads it."""
    if text.isascii() and "\x1b" not in text:
        return None
    if _INVISIBLE.search(_WORD_BREAK.sub("", _FLAG.sub("", text.removeprefix("\ufeff"), count=_MAX_FLAGS))):
        return "invisible characters"
    for override, covered in _OVERRIDDEN.findall(text):
        if _has_direction(covered, ("L",) if override == "\u202e" else ("R", "AL")):
            return "text that is shown backwards"
    # Marks of direction belong around Hebrew or Arabic. Elsewhere they only change the order that a reader sees.
    is_reordered = (
        _EMBEDDING.search(text) and re.search("[\u202b\u2067]", text) and not _has_direction(text, ("R", "AL"))
    )
    return "text that is shown out of order" if is_reordered else None


def covert_order(text: str) -> str | None:
    """In words, where the text tells a model to hide something, to override its instructions or to fetch secrets."""
    return "covert instructions" if mentions("injection.covert", " ".join(text[:_MAX_LENGTH].split())) else None


def _has_direction(text: str, classes: tuple[str, ...]) -> bool:
    return any(unicodedata.bidirectional(character) in classes for character in text)
