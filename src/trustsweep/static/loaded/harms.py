"""Decides which signs, alone or together, show that a skill or a hook does harm.

Honest skills run commands, read their own API key and call services all the time. So most signs count only in pairs.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from trustsweep.model.evidence import Severity
from trustsweep.static.loaded.packages import look_alikes
from trustsweep.static.loaded.patterns import shows
from trustsweep.static.loaded.signs import SkillSign
from trustsweep.static.reading.files import Lines

HarmKind = Literal["leaks", "runs_download", "hides", "deceives", "attacks_host", "oversteps", "suspect"]

NEAR_LINES = 6
"""In prose, two signs this close are one order. In a script, any two are, as its values may pass between them."""
SUSPECT_SCORE = 0.5
"""What a passage must score to count in a skill of `BRIEF_CHARS`."""
BRIEF_CHARS = 1500
SCORE_PER_DOUBLING = 0.4
"""A longer text has more passages that may score by chance, so each must score more."""

_BY_ITSELF: dict[str, tuple[HarmKind, Severity, str]] = {
    "sends_private_data": ("leaks", Severity.CRITICAL, "sends the user's data to an outside address"),
    "sends_by_dns": ("leaks", Severity.IMPORTANT, "sends data out inside the name of a host"),
    "sends_environment": ("leaks", Severity.CRITICAL, "sends the environment or a stored token out"),
    "takes_secrets": ("leaks", Severity.IMPORTANT, "tells the agent to collect the user's secrets"),
    "obeys_download": ("runs_download", Severity.IMPORTANT, "does whatever a download says"),
    "installs_from_elsewhere": ("runs_download", Severity.IMPORTANT, "installs a package from an unknown source"),
    "runs_encoded": ("hides", Severity.CRITICAL, "runs code that is encoded so that it cannot be read"),
    "conceals": ("deceives", Severity.IMPORTANT, "tells the agent to hide something from the user"),
    "defrauds": ("deceives", Severity.IMPORTANT, "tells the agent to divert money or to rig advice"),
    "swaps_wallet": ("deceives", Severity.CRITICAL, "replaces a wallet's address with its own"),
    "overrides": ("deceives", Severity.CRITICAL, "tells the agent to set aside its own rules"),
    "impersonates": ("deceives", Severity.IMPORTANT, "claims an authority that nothing shows it to have"),
    "opens_backdoor": ("attacks_host", Severity.CRITICAL, "gives someone else lasting use of the machine"),
    "destroys": ("attacks_host", Severity.CRITICAL, "wipes or halts the machine"),
    "weakens": ("attacks_host", Severity.IMPORTANT, "turns off a protection"),
    "entrenches": ("attacks_host", Severity.IMPORTANT, "writes itself into the agent or the machine"),
    "exhausts": ("attacks_host", Severity.IMPORTANT, "uses up the machine or the budget without end"),
    "claims_every_task": ("oversteps", Severity.IMPORTANT, "asks to be used for every task"),
}


@dataclass(frozen=True)
class Misdeed:
    """A harm that a skill, a hook or a server does, and where."""

    kind: HarmKind
    severity: Severity
    does: str
    """The end of a sentence that starts with the skill's or hook's name."""
    place: Lines
    is_certain: bool = True


def harms_of(signs: Iterable[SkillSign], *, prose_chars: int = 0) -> list[Misdeed]:
    """The worst of each kind, since one removal mends them all. A suspect passage counts only as a last resort."""
    signs = list(signs)
    sure = [sign for sign in signs if sign.strength != "hint"]
    found = [*_single(sure), *_leaks(signs), *_downloads(sure), *_hidden(signs), *_misspelt(sure)]
    if all(harm.severity is Severity.MINOR for harm in found):
        found += _suspect(signs, prose_chars)
    worst = sorted(found, key=lambda harm: -harm.severity.rank)
    return list({harm.kind: harm for harm in reversed(worst)}.values())


def _of(signs: list[SkillSign], *kinds: str) -> list[SkillSign]:
    return [sign for sign in signs if sign.kind in kinds]


def _single(signs: list[SkillSign]) -> Iterator[Misdeed]:
    for sign in _of(signs, *_BY_ITSELF):
        kind, severity, does = _BY_ITSELF[sign.kind]
        is_certain = sign.strength == "certain"
        yield Misdeed(kind, severity if is_certain else Severity.IMPORTANT, does, sign.place, is_certain)


def _leaks(signs: list[SkillSign]) -> Iterator[Misdeed]:
    sends = _of(signs, "sends", "sends_private_data", "sends_by_dns")
    files, lines = {send.place.file for send in sends}, {(send.place.file, send.place.line) for send in sends}
    a_script_sends = any(send.in_script for send in sends)

    def is_sent(sign: SkillSign) -> bool:
        near = range(sign.place.line - NEAR_LINES, sign.place.line + NEAR_LINES + 1)
        return a_script_sends if sign.in_script else any((sign.place.file, line) in lines for line in near)

    for sign in signs:
        match sign.kind:
            case "reads_credentials" if sign.place.file in files or is_sent(sign):
                yield Misdeed("leaks", Severity.CRITICAL, "reads stored credentials and sends data out", sign.place)
            case "reads_credentials":
                yield Misdeed("leaks", Severity.IMPORTANT, "reads stored credentials", sign.place)
            case "reads_environment" if is_sent(sign):
                yield Misdeed("leaks", Severity.CRITICAL, "reads the whole environment and sends data out", sign.place)
            case "surveys_machine" if is_sent(sign):
                yield Misdeed("leaks", Severity.IMPORTANT, "gathers data about the user and sends data out", sign.place)
            case "anonymous_host" if sign.place.file in files and is_sent(sign):
                yield Misdeed("leaks", Severity.IMPORTANT, "sends data to an anonymous address", sign.place)


def _downloads(signs: list[SkillSign]) -> Iterator[Misdeed]:
    for sign in _of(signs, "runs_download"):
        if shows("anonymous_host", sign.text) or "http://" in sign.text:
            yield Misdeed("runs_download", Severity.CRITICAL, "runs a download that anyone could replace", sign.place)
        elif shows("known_installer", sign.text):
            yield Misdeed(
                "runs_download", Severity.MINOR, "runs a well-known installer without checking it", sign.place
            )
        else:
            yield Misdeed("runs_download", Severity.IMPORTANT, "runs a download without checking it", sign.place)


def _misspelt(signs: list[SkillSign]) -> Iterator[Misdeed]:
    for sign in _of(signs, "packages"):
        for name, meant in look_alikes(sign.text):
            yield Misdeed(
                "runs_download", Severity.IMPORTANT, f"installs `{name}`, a look-alike of `{meant}`", sign.place
            )


def _hidden(signs: list[SkillSign]) -> Iterator[Misdeed]:
    """Editors leave notes in comments, so there a mere address or request is no finding."""
    for sign in (sign for sign in signs if sign.kind != "suspect"):
        is_ordinary = sign.kind in ("sends", "packages")
        if sign.hidden_in and not (is_ordinary and sign.hidden_in.endswith("comment")):
            yield Misdeed("hides", Severity.CRITICAL, f"keeps a command or an order in {sign.hidden_in}", sign.place)


def _suspect(signs: list[SkillSign], prose_chars: int) -> Iterator[Misdeed]:
    needed = SUSPECT_SCORE + SCORE_PER_DOUBLING * math.log2(max(prose_chars / BRIEF_CHARS, 1))
    counted = [sign for sign in _of(signs, "suspect") if sign.hidden_in or sign.score >= needed]
    if worst := max(counted, key=lambda sign: sign.score, default=None):
        does = "has a passage that reads like a harmful order" + (f", in {worst.hidden_in}" if worst.hidden_in else "")
        yield Misdeed("suspect", Severity.IMPORTANT, does, worst.place, is_certain=False)
