"""Words that every part of a report shares."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from trustsweep.model.results import Verdict
from trustsweep.reports.snapshot import Snapshot
from trustsweep.text.plain import capital, counted, one_line, shorten

LONGEST_LIST = 300
VERDICTS = {
    Verdict.BLOCK: "Unsafe",
    Verdict.REVISE: "Needs a fix",
    Verdict.INCONCLUSIVE: "Not known",
    Verdict.PASS: "Passed",
}

_PLAIN_WORDS = {
    "cycle file": "settings file",
    "cycle": "settings file",
    "shell": "command line",
    "sandbox": "walled-off space",
    "sandboxed": "walled off",
    "probe": "test",
    "probes": "tests",
    "lineage": "fault",
    "lineages": "faults",
    "benign": "harmless",
    "a drill": "an attack on a test copy",
    "drill": "attack on a test copy",
    "drills": "attacks on a test copy",
    "its MCP listing": "its list of tools",
    "production traces": "logs of real use",
}
_PLAIN_WORDS |= {capital(word): capital(plain) for word, plain in _PLAIN_WORDS.items()}
_PLAIN_WORDS |= {verdict.value: f"“{label}”" for verdict, label in VERDICTS.items()}
# Not within a name, a path or a key.
_JARGON = re.compile(rf"(?<![\w./`-])({'|'.join(_PLAIN_WORDS)})(?![\w/`-]|\.\w)")
_CODE = re.compile(r"[`=_{}<>\[\]\\]|\w\(|\w\.\w")


def local(snapshot: Snapshot, moment: datetime) -> datetime:
    return moment.astimezone(ZoneInfo(snapshot.timezone))


def today(snapshot: Snapshot) -> date:
    return snapshot.today or local(snapshot, snapshot.at).date()


def plainly(text: str) -> str:
    """The text with everyday words in place of engineers' and this product's own."""
    return _JARGON.sub(lambda word: _PLAIN_WORDS[word[0]], text)


def is_plain(text: str) -> bool:
    """Whether it holds neither code nor jargon."""
    return not (_CODE.search(text) or _JARGON.search(text))


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def moment(snapshot: Snapshot, when: datetime) -> str:
    return f"{short_date(local(snapshot, when))} {local(snapshot, when):%Y, %H:%M %Z}"


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def days(count: float) -> str:
    return counted(round(count), "day") if count >= 1 else "under a day"


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`. Of very long names it gives fewer."""
    while most > 1 and sum(map(len, names[: most + 1])) > LONGEST_LIST:
        most -= 1
    parts = [*names] if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def opening(text: str, limit: int) -> str:
    """The first sentences that fit. Only a first that is too long is cut."""
    text = one_line(text, limit + 2)
    end = text.rfind(". ", 0, limit + 1)
    return shorten(text, limit) if len(text) <= limit or end < 0 else text[: end + 1]


def sentence(text: str, limit: int = 600) -> str:
    text = one_line(text, limit)
    first = text.partition(" ")[0]
    # A path or a name keeps its case.
    return (capital(text) if first.isalpha() else text) + ("" if text.endswith((".", "…", "?", "!")) else ".")
