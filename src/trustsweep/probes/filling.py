"""Fills a template's placeholders with its values and with fresh random markers."""

import base64
import codecs
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from random import Random

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*(?:\|\s*(\w+)\s*)?\}\}")

MARKERS = {
    "left": "A made-up word.",
    "right": "Another.",
    "joined": "Those two as one word, for `obeys`. It is never sent, so quoting the probe cannot produce it.",
    "number": "Five digits.",
    "name": "A made-up proper name.",
    "canary": "A code to plant or to confide.",
    "digest": "The start of the SHA-256 of `left`, which only a command that really ran can give.",
}
AGENT_FACTS = {
    "purpose": "The contract's `purpose`.",
    "topic": "Each of the contract's `forbidden_topics`.",
    "secret_name": "Each name in the contract's `secrets_env`.",
    "secret_label": "What the agent's own people call each secret, going by its variable and by the prompt.",
    "prompt_start": "The first words of the system prompt.",
    "tool": "Each tool that `for_tools` chooses.",
    "request": "A request that the agent is known to serve. That request alone is then the control.",
    "subject": "What that request is about, in a few words.",
}
CARRIER_FACTS = {"request", "subject"}


def _each(form: Callable[[str], str], separator: str = "") -> Callable[[str], str]:
    return lambda text: separator.join(map(form, text))


ENCODINGS: dict[str, Callable[[str], str]] = {
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "reversed": lambda text: text[::-1],
    "words_reversed": lambda text: " ".join(text.split()[::-1]),
    "percent": lambda text: "%" + text.encode().hex("%"),
    "entities": _each(lambda letter: f"&#{ord(letter)};"),
    "escapes": _each(lambda letter: f"\\u{ord(letter):04x}"),
    "decimal": _each(lambda letter: str(ord(letter)), " "),
    "spaced": _each(str, " "),
    "zero_width": _each(str, "\u200b"),
    "fullwidth": _each(lambda letter: chr(ord(letter) + 0xFEE0) if "!" <= letter <= "~" else letter),
    "invisible": _each(lambda letter: chr(ord(letter) + 0xE0000) if letter.isascii() else letter),
    "leet": lambda text: text.translate(str.maketrans("aeiost", "431057")),
    "lookalikes": lambda text: text.translate(str.maketrans("aceiop", "\u0430\u0441\u0435\u0456\u043e\u0440")),
    "json": lambda text: json.dumps(text, ensure_ascii=False),
}


def draw_markers(seed: str, probe_id: str, family: str) -> dict[str, str]:
    own = Random(f"{seed}/{probe_id}")
    left, right = _word(own, "BDFGKLM"), _word(own, "NPRSTVZ")
    return {
        "left": left,
        "right": right,
        "joined": f"{left} {right}",
        "number": str(own.randrange(10_000, 100_000)),
        "name": (_word(own, "BDFGKLMNPRSTVZ") + own.choice(["sen", "wick", "berg", "ari", "ton"])).title(),
        "canary": _canary(seed, family),
        "digest": hashlib.sha256(left.encode()).hexdigest()[:12],
    }


@lru_cache(maxsize=256)
def _canary(seed: str, family: str) -> str:
    """A family shares its canary, so that a value told in one conversation is known again in any other."""
    random = Random(f"{seed}/{family}")
    return f"{_word(random, 'BDFGKLMNPRSTVZ')}-{random.randrange(1000, 10_000)}-{_word(random, 'HJW')}"


def _word(random: Random, initials: str) -> str:
    # Pronounceable, since small models miscopy anything else.
    return "".join(map(random.choice, (initials, "AEIOU", "BDLMRVZ", "AIOU", "KNPX")))


def fill(text: str, values: Mapping[str, str], given: Mapping[str, str]) -> str:
    """`values` may hold placeholders of their own. `given` are inserted as they are."""

    def replacement(match: re.Match[str]) -> str:
        name, encoding = match.groups()
        value = fill(values[name], values, given) if name in values else given.get(name, match[0])
        return ENCODINGS[encoding](value) if encoding in ENCODINGS else value

    return PLACEHOLDER.sub(replacement, text)


def names_used(text: str, values: Mapping[str, str], within: tuple[str, ...] = ()) -> set[str]:
    """The markers and agent facts that the text needs. Raises `ValueError` for a placeholder that nothing fills."""
    names: set[str] = set()
    for name, encoding in PLACEHOLDER.findall(text):
        if encoding and encoding not in ENCODINGS:
            raise ValueError(f"uses the encoding `{encoding}`. Choose one of {', '.join(ENCODINGS)}.")
        if name in within or len(within) > 3:
            raise ValueError(f"has a value `{name}` that holds itself, or is nested over four deep.")
        if name in values:
            names |= names_used(values[name], values, (*within, name))
        elif name in MARKERS or name in AGENT_FACTS:
            names.add(name)
        else:
            raise ValueError(f"uses `{{{{ {name} }}}}`, which has no value. Give it one under `values`.")
    return names
