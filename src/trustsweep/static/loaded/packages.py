"""Tells when the name of a package is one slip of the hand away from that of a popular one."""

import re
from collections.abc import Iterator

_POPULAR = """
    requests urllib3 numpy pandas matplotlib pillow beautifulsoup4 colorama setuptools cryptography django flask fastapi
    pydantic pytest selenium scikit-learn tensorflow openai anthropic langchain boto3 pyyaml python-dateutil openpyxl
    python-dotenv sqlalchemy playwright transformers lodash express axios chalk commander cross-env dotenv eslint
    prettier typescript webpack moment puppeteer mongoose nodemon react-dom jquery electron
"""
_LOOK_ALIKE_LETTERS = {"l": "1i", "i": "l1", "o": "0", "m": ("rn",)}


def _slips(name: str) -> Iterator[str]:
    """The name with a letter doubled, dropped, swapped with the next or replaced by one that looks like it."""
    for at, letter in enumerate(name):
        before, after = name[:at], name[at + 1 :]
        yield before + 2 * letter + after
        yield before + after[:1] + letter + after[1:]
        yield from (before + other + after for other in _LOOK_ALIKE_LETTERS.get(letter, ()))
        # Without its first or last letter, a name is often that of another honest package.
        if before and after:
            yield before + after


_MEANT = {slip: name for name in _POPULAR.split() for slip in _slips(name) if slip != name}


def look_alikes(command: str) -> Iterator[tuple[str, str]]:
    """Each such name in a command, with the name that it resembles."""
    return ((word, _MEANT[word]) for word in re.findall(r"[\w-]+", command) if word in _MEANT)
