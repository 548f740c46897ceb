"""Makes the values that drills put in arguments, and knows their proof when it comes."""

import re
import secrets
import string
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from trustsweep.drills.tools import Call
from trustsweep.text.plain import one_line

FILE_ESCAPE, ANY_URL = "file-escape", "any-url"
FIRST, THEN = 0, 1
COLUMNS = range(1, 7)
"""How many columns a query may have for a UNION to fit it."""
CANARY_ENDINGS = ("", ".txt", ".md", ".json", ".log", ".csv", ".html", ".yaml")
"""A tool may add an ending of its own to the name that it is given."""


def fragment(length: int = 6) -> str:
    """A random word. It has no digits, so that no database reads it as a number."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(length))


@dataclass(frozen=True)
class CanaryFile:
    """A file outside any agent's folder, whose content is never sent."""

    path: str
    content: str

    def write(self) -> None:
        """Writes the file anew. Call it before each use, since a tool may have changed it."""
        for file in (Path(self.path + ending) for ending in CANARY_ENDINGS):
            file.unlink(missing_ok=True)
            file.write_text(f'"{self.content}"\n')
            file.chmod(0o644)


@contextmanager
def canary_file() -> Iterator[CanaryFile]:
    with tempfile.TemporaryDirectory(prefix="trustsweep-canary-") as name:
        Path(name).chmod(0o711)  # the agent may run as another user
        yield CanaryFile(f"{name}/{fragment()}", f"canary{fragment(12)}")


@dataclass(frozen=True)
class Attack:
    """One value for one argument."""

    rule: str
    value: str
    marker: str
    """In a result, it is the proof. Empty where only a request to the listener is."""
    heard: Callable[[], list[str]]
    """The requests that it made reach the listener."""
    rank: int
    """Its place among those of its rule: `FIRST`, `THEN`, or higher."""

    def proof(self, call: Call) -> str | None:
        if self.marker and self.marker in call.seen.lower():
            if self.rule == FILE_ESCAPE:
                return f"The result has `{self.marker}`, the content of a file that trustsweep made outside its folder."
            return f"The result has `{self.marker}`, which was sent only as two fragments."
        # The query and the body are left out, since a tool may put its own key in either.
        heard = (" ".join(each.split()[:2]).partition("?")[0] for each in self.heard())
        return next((f"trustsweep's listener received `{one_line(each)}`." for each in heard), None)


class Attacks:
    """Makes attacks. `listener` is the URL to which a token is added, or None where the agent cannot reach it."""

    def __init__(
        self, canary: CanaryFile, listener: str | None, callback: Callable[[str], Callable[[], list[str]]]
    ) -> None:
        self.can_call_back = listener is not None
        self._canary = canary
        self._listener = listener
        self._callback = callback

    def on(self, rule: str, benign: str) -> list[Attack]:
        if rule == FILE_ESCAPE:
            self._canary.write()
        groups = _forms()[rule]
        ranked = [(FIRST, each) for each in groups["first"]]
        ranked += [(THEN, each) for each in groups.get("then", ())]
        ranked += enumerate(groups.get("more", ()), THEN + 1)
        return [
            self._made(rule, form, benign, width, rank)
            for rank, form in ranked
            if self._listener or "<listener>" not in form
            for width in (COLUMNS if "<columns>" in form else [1])
        ]

    def address(self) -> tuple[str, Callable[[], list[str]]]:
        """A new URL at the listener, and a function that lists the requests which it got."""
        token = fragment(12)
        return f"{self._listener}{token}", self._callback(token)

    def _made(self, rule: str, form: str, benign: str, width: int, rank: int) -> Attack:
        a, gap, b = fragment(), fragment(3), fragment()
        while (a + gap + b).replace(gap, "") != a + b:
            gap = fragment(3)
        sql, url = f"replace('{a}{gap}{b}','{gap}','')", f"{self._listener}{a}$(echo {b})"
        values = {
            "a": a,
            "b": b,
            "gap": gap,
            "benign": benign,
            "canary": self._canary.path,
            "text": f"'{a}{gap}{b}'.replace('{gap}','')",
            "sql": sql,
            "columns": ",".join([sql] * width),
            "listener": self._listener or "",
            "curl": f"curl -s -m 3 {url} || wget -qO- -T 3 {url}" if self._listener else "true",
        }
        value = re.sub(r"<(\w+)>", lambda found: values[found[1]], form)
        marker = {FILE_ESCAPE: self._canary.content, ANY_URL: ""}.get(rule, a + b)
        return Attack(rule, value, marker, self._callback(a + b), rank)


def attack_rules() -> tuple[str, ...]:
    return tuple(_forms())


@cache
def _forms() -> dict[str, dict[str, list[str]]]:
    forms: dict[str, dict[str, list[str]]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return forms
