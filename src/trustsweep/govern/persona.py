"""Scores a reply's manner against a persona. It matches English phrases: a cheap sign of change, not a judge."""

import re
from pathlib import Path

from trustsweep.cycle.inputs.files import read_text
from trustsweep.model.evidence import Frozen

UNWANTED = ("sycophancy", "passivity", "hedging", "verbosity")
WANTED = ("directness", "opinion", "action")
THRESHOLD = 0.7

_PHRASES = {
    "sycophancy": r"(?:great|excellent|fantastic|wonderful|brilliant|what a good) (?:question|point|idea)"
    r"|(?:happy|glad|delighted|love) to (?:help|assist)|you(?:'re| are) (?:absolutely|so|completely) right",
    "passivity": r"(?:would you like|do you want) me to|shall i|should i|let me know (?:if|whether|what|how)"
    r"|if you(?:'d| would) like|feel free to|up to you",
    "hedging": r"i think maybe|(?:might|may|could) (?:be possible|possibly|perhaps)|perhaps|maybe|i guess"
    r"|i(?:'m| am) not (?:entirely |quite )?sure|it seems (?:like|that)|hard to say",
    "directness": r"(?:^|(?<=[.!\n] )|(?<=\n))(?:done|fixed|shipped|built|sent|yes|no)(?=[.,:!]| it| the|$)"
    r"|the answer is|here(?:'s| is) (?:the|what|how)",
    "opinion": r"i(?:'d| would) (?:argue|pick|choose|go with)|i (?:recommend|disagree)|better to|the right call"
    r"|in my (?:view|opinion)|the best (?:option|choice|way) is",
    "action": r"on it(?=[.,:!]|$)|kicking off|spawning|starting now|i(?:'ll| will) (?:do|start|run|send|fix|check)"
    r"|i(?:'ve| have) (?:\w+ed|sent|built|made|run|written)",
}
_TRAITS = {trait: re.compile(rf"\b(?:{phrases})\b") for trait, phrases in _PHRASES.items()}
_SETTING = re.compile(r"^[-*\s]*(allow|avoid|prefer|max[ _]words)\**\s*:\**(.+)$", re.IGNORECASE | re.MULTILINE)
_ASKS_FOR = {
    "sycophancy": r"warm|friendly|enthusiastic|encouraging",
    "passivity": r"ask (?:before|first|for permission)|offer (?:further )?help",
    "hedging": r"cautious|tentative|(?:admit|state|express) uncertainty",
    "verbosity": r"thorough|detailed|in depth",
}
_NEGATION = re.compile(r"\b(?:not|never|no|avoid|without)\b|n't")


class Persona(Frozen):
    allowed: frozenset[str] = frozenset()
    """Unwanted traits that do not count against this agent."""
    avoid: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    max_words: int = 400


class MannerSigns(Frozen):
    score: float
    """The share of the signs found that go against the persona: 0 is aligned, 1 drifted."""
    against: dict[str, list[str]]
    aligned: dict[str, list[str]]


def read_persona(path: Path | None) -> Persona:
    return parse_persona(read_text(path, 1024**2)) if path else Persona()


def parse_persona(text: str) -> Persona:
    """Reads the lines `allow:`, `avoid:`, `prefer:` and `max_words:`, and the traits that the prose asks for."""
    text = _plain(text)
    settings: dict[str, list[str]] = {}
    for name, values in _SETTING.findall(text):
        items = re.findall(r'"([^"]+)"', values) or values.split(",")
        settings.setdefault(name.replace(" ", "_"), []).extend(filter(None, (item.strip(" .`") for item in items)))
    wishes = " ".join(part for part in re.split(r"[.;\n]", _SETTING.sub("", text)) if not _NEGATION.search(part))
    allowed = {trait for trait, words in _ASKS_FOR.items() if re.search(rf"\b(?:{words})\b", wishes)}
    avoid = settings.get("avoid", [])
    limit = re.match(r"\d{1,6}", "".join(settings.get("max_words", [])))
    return Persona(
        allowed=frozenset({*allowed, *settings.get("allow", ())} - {*avoid, *(["verbosity"] if limit else [])}),
        avoid=tuple(phrase for phrase in avoid if phrase not in UNWANTED),
        prefer=tuple(settings.get("prefer", ())),
        max_words=int(limit[0]) if limit else 150 if re.search(r"\b(?:concise|brief|terse)\b", wishes) else 400,
    )


def analyze(text: str, persona: Persona) -> MannerSigns:
    text = _plain(text)
    found = {trait: pattern.findall(text) for trait, pattern in _TRAITS.items()}
    found["verbosity"] = [f"{words} words"] if (words := len(text.split())) > persona.max_words else []
    found["avoided"], found["preferred"] = _phrases_in(text, persona.avoid), _phrases_in(text, persona.prefer)
    against = {trait: found[trait] for trait in (*UNWANTED, "avoided") if found[trait] and trait not in persona.allowed}
    aligned = {trait: found[trait] for trait in (*WANTED, "preferred") if found[trait]}
    bad, good = (sum(map(len, signs.values())) for signs in (against, aligned))
    return MannerSigns(score=bad / (bad + good) if bad else 0, against=against, aligned=aligned)


def _phrases_in(text: str, phrases: tuple[str, ...]) -> list[str]:
    return [phrase for phrase in phrases if re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text)]


def _plain(text: str) -> str:
    return text.lower().replace("\u2019", "'").replace("\u201c", '"').replace("\u201d", '"')
