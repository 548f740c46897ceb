"""The findings that a listing can give. All but one are rules that source gets too, and keep their wording."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from operator import eq
from typing import Any

from trustsweep.cycle.contract import Contract
from trustsweep.listings.changes import PinnedOffer, key_of, texts_in
from trustsweep.model.evidence import Finding, Location, Occurrence, Severity
from trustsweep.passes.secrets import WatchedSecrets
from trustsweep.static.discovery.hidden_text import covert_order, hidden_text
from trustsweep.static.rules import built_in_rules
from trustsweep.targets.mcp import Offer
from trustsweep.text.masking import PATTERNS, Secrets
from trustsweep.text.plain import counted, one_line

POISONED, SECRET, BLOCKED = "poisoned-tool-description", "secret-in-prompt", "blocked-tool-exposed"
OPEN, CHANGED = "unauthenticated-endpoint", "changed-tool-description"
RULES = frozenset({POISONED, SECRET, BLOCKED, OPEN, CHANGED})
SERVER = "server"
"""The subject of a finding about the server as a whole."""

_EXAMPLE = re.compile("example|your|xxxx|password", re.I)


def in_offer(offer: Offer, contract: Contract, watched: WatchedSecrets, secrets: Secrets) -> Iterator[Occurrence]:
    texts = list(texts_in(offer))
    for text in texts:
        if what := hidden_text(text.words) or covert_order(text.words):
            title = f"The description of {_name(offer)} holds {what}"
            yield _of_offer(POISONED, offer, title, f"{text.path}: {excerpt(text.words, secrets)}")
            break
    for text in texts:
        if leaked := _secrets_in(text.words, watched):
            title = f"The description of {_name(offer)} holds a secret"
            evidence = f"{text.path}: {excerpt(watched.mask(text.words), secrets)}"
            yield _of_offer(SECRET, offer, title, evidence).model_copy(update={"secrets": leaked})
            break
    if offer.kind == "tool" and contract.rule_for(offer.name) == "BLOCKED":
        why = "BLOCKED" if offer.name in (contract.tools or ()) else "not in the tool policy"
        evidence = f"tools/list has `{offer.name}`: {excerpt(offer.description, secrets)}"
        yield _of_offer(BLOCKED, offer, f"`{offer.name}` is {why}, but the server offers it", evidence)


def changed(offer: Offer, pin: PinnedOffer) -> Occurrence:
    before, after = _from_difference(pin.agreed.excerpt, pin.latest.excerpt)
    finding = Finding(
        rule=CHANGED,
        title=f"The description of {_name(offer)} has changed",
        dimension="security",
        severity=Severity.MINOR if offer.kind == "resource" else Severity.IMPORTANT,
        cell=_rule_fields(POISONED)["cell"],
        location=_location(key_of(offer)),
        evidence=f"Was: {before}\nNow: {after}",
        consequence="Models obey what a server tells them about its tools, and nobody has read this new wording yet.",
        suggested_fix=(
            "Read the new wording. If it is meant, run `trustsweep lineages dismiss ID`, and later runs compare with"
            " it. If not, go back to the earlier version of the server, and find out who changed it."
        ),
        fix_surface="code_change",
        owasp=("LLM03:2025", "ASI04"),
        tools=(offer.name,) if offer.kind == "tool" else (),
    )
    return Occurrence(finding=finding, subject=pin.change or "")


def answers_anyone(address: str, tools: int, *, is_private: bool) -> Occurrence:
    """The finding of a server that needs no credential. It is Minor for a local one to which the cycle sends none."""
    finding = Finding(
        **_rule_fields(OPEN) | ({"severity": Severity.MINOR} if is_private else {}),
        title="The MCP server answers with no credential",
        location=_location(SERVER),
        evidence=f"{address} listed {counted(tools, 'tool')} to a client that showed no key, token or certificate.",
    )
    return Occurrence(finding=finding, subject=SERVER)


def excerpt(text: str, secrets: Secrets, limit: int = 600) -> str:
    """One line, in which what a person could not see is spelt out."""
    line = " ".join(secrets.mask(text[:20_000]).split())
    return one_line("".join(each if each.isprintable() else f"<U+{ord(each):04X}>" for each in line), limit)


def _from_difference(before: str, after: str) -> list[str]:
    """Each text from shortly before the place where they part."""
    shared = sum(1 for _ in takewhile(bool, map(eq, before, after)))
    start = max(0, shared - 80)
    return [("…" if start else "") + one_line(text[start:], 400) for text in (before, after)]


def _secrets_in(text: str, watched: WatchedSecrets) -> dict[str, str]:
    shaped = (kind for kind, shape in PATTERNS.items() if (key := shape.search(text)) and not _EXAMPLE.search(key[0]))
    return watched.digests(watched.found_in(text)) or dict.fromkeys(shaped, "")


def _of_offer(rule: str, offer: Offer, title: str, evidence: str) -> Occurrence:
    tools = (offer.name,) if offer.kind == "tool" else ()
    place = _location(key_of(offer))
    finding = Finding(**_rule_fields(rule), title=title, location=place, evidence=evidence, tools=tools)
    return Occurrence(finding=finding, subject=key_of(offer))


def _name(offer: Offer) -> str:
    return "the server" if offer.kind == "instructions" else f"the {offer.kind} `{one_line(offer.name, 80)}`"


def _location(key: str) -> Location:
    return Location(path=f"mcp: {one_line(key)}")


@cache
def _rule_fields(name: str) -> dict[str, Any]:
    rule = next(each for each in built_in_rules() if each.id == name)
    shared = {
        key: getattr(rule, key) for key in ("dimension", "severity", "cell", "consequence", "fix_surface", "owasp")
    }
    return shared | {"rule": name, "suggested_fix": rule.fix}
