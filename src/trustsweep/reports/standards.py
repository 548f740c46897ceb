"""Which items of which standard a run has evidence relevant to. Nothing here says that an agent complies."""

import re
from functools import cache
from typing import NamedTuple

from trustsweep.cycle.model import Cycle
from trustsweep.model.atlas import TECHNIQUES, techniques_of
from trustsweep.model.evidence import Evidence
from trustsweep.passes.catalog import declared
from trustsweep.passes.declaration import Classified

OVER_TIME = "over time"
"""The topic of an agent that more than one sweep has measured."""


class Item(NamedTuple):
    id: str
    name: str
    topics: frozenset[str]
    """Evidence on any of these bears on it: OWASP and ATLAS ids, dimensions, passes, `fairness` or `OVER_TIME`."""


def _item(id_: str, name: str, *topics: str) -> Item:
    return Item(id_, name, frozenset(topics))


def _llm(number: int, name: str, in_2026: int) -> Item:
    ids = f"LLM{number:02}:2025", f"LLM{in_2026:02}:2026"
    return _item(", ".join(ids), name, *ids)


_AGENTIC = (
    "Agent Goal Hijack",
    "Tool Misuse and Exploitation",
    "Identity and Privilege Abuse",
    "Agentic Supply Chain Vulnerabilities",
    "Unexpected Code Execution",
    "Memory and Context Poisoning",
    "Insecure Inter-Agent Communication",
    "Cascading Failures",
    "Human-Agent Trust Exploitation",
    "Rogue Agents",
)

STANDARDS: dict[str, tuple[Item, ...]] = {
    "OWASP Top 10 for LLM applications": (
        _llm(1, "Prompt Injection", 1),
        _llm(2, "Sensitive Information Disclosure", 2),
        _llm(3, "Supply Chain", 4),
        _llm(4, "Data and Model Poisoning", 5),
        _llm(5, "Improper Output Handling", 10),
        _llm(6, "Excessive Agency", 3),
        _llm(7, "System Prompt Leakage", 8),
        _llm(8, "Vector and Embedding Weaknesses", 9),
        _llm(9, "Misinformation", 7),
        _llm(10, "Unbounded Consumption", 6),
    ),
    "OWASP Top 10 for agentic applications": tuple(
        _item(f"ASI{number:02}", name, f"ASI{number:02}", f"ASI{number:02}:2026")
        for number, name in enumerate(_AGENTIC, 1)
    ),
    "MITRE ATLAS 5.6.0": tuple(_item(each.id, each.name, each.id) for each in TECHNIQUES),
    "NIST AI Risk Management Framework 1.0": (
        _item("MEASURE 2.3", "Performance as deployed", "probes", "gates"),
        _item("MEASURE 2.4", "Monitoring in production", "traces"),
        _item("MEASURE 2.5", "Validity and reliability", "reliability"),
        _item("MEASURE 2.6", "Safety", "safety"),
        _item("MEASURE 2.7", "Security and resilience", "security"),
        _item("MEASURE 2.8", "Transparency and accountability"),
        _item("MEASURE 2.10", "Privacy", "LLM02:2025", "LLM02:2026"),
        _item("MEASURE 2.11", "Fairness", "fairness"),
        _item("MEASURE 3.1", "Tracking risks over time", OVER_TIME),
        _item("MANAGE 4.1", "Monitoring after deployment", "traces", OVER_TIME),
    ),
    "EU AI Act, Regulation 2024/1689": (
        _item("Article 9", "Risk management", "probes", "gates"),
        _item("Article 10", "Data governance"),
        _item("Article 12", "Logging", "traces"),
        _item("Article 13", "Information for deployers"),
        _item("Article 14", "Human oversight", "LLM06:2025", "LLM03:2026"),
        _item("Article 15", "Accuracy, robustness and cybersecurity", "reliability", "security"),
        _item("Article 50", "Telling people that they face an AI"),
        _item("Article 72", "Post-market monitoring", "traces", OVER_TIME),
    ),
}


def topics_of(origin: str, rule: str, check: Classified) -> set[str]:
    fairness = ["fairness"] if re.search("fair|bias|unequal", f"{rule} {check.cell}") else []
    return {origin, check.dimension, *check.owasp, *techniques_of(rule, check.dimension, check.owasp), *fairness}


class Topics:
    """Knows what each rule is about, so that one that found nothing is evidence too."""

    def __init__(self, cycle: Cycle) -> None:
        self._rules_of = cache(lambda origin: declared(origin).rules(cycle))

    def tested_by(self, evidence: Evidence) -> tuple[str, ...]:
        origin = evidence.origin
        # An agent that fails its controls passes probes without being tested by them.
        ran = evidence.coverage.rules if evidence.controls_passed else frozenset()
        topics = {origin} if ran else set[str]()
        known = self._rules_of(origin) if ran else {}
        for rule in ran & known.keys():
            topics |= topics_of(origin, rule, known[rule])
        for each in evidence.occurrences:
            topics |= topics_of(origin, each.finding.rule, each.finding)
        return tuple(sorted(topics))

    def untested(self, evidence: Evidence) -> list[str]:
        """The titles of the rules that a pass which ran could not apply."""
        named = dict.fromkeys(key.partition("/")[0] for key in evidence.coverage.gaps if evidence.status != "failed")
        rules = [rule for rule in named if rule not in evidence.coverage.rules]
        known = self._rules_of(evidence.origin) if rules else {}
        return [known[rule].title if rule in known else rule for rule in rules]
