"""Which techniques of MITRE ATLAS a finding leaves open to an attacker. Ids and names are those of ATLAS 5.6.0."""

from functools import cache
from typing import NamedTuple


class Technique(NamedTuple):
    id: str
    name: str
    rules: str
    """The rules that show it, with spaces between."""
    owasp: str = ""
    """The OWASP ids that stand for it in a security finding whose rule is listed nowhere here."""


TECHNIQUES = (
    Technique(
        "AML.T0010",
        "AI Supply Chain Compromise",
        "unpinned-dependency unpinned-mcp-server unsafe-mcp-server",
        "LLM03:2025 ASI04",
    ),
    Technique("AML.T0034", "Cost Harvesting", "unbounded-input unbounded-loop tool-call-loop", "LLM10:2025"),
    Technique(
        "AML.T0049",
        "Exploit Public-Facing Application",
        "unauthenticated-endpoint debug-enabled open-cors listens-everywhere unsafe-deserialization",
    ),
    Technique(
        "AML.T0050",
        "Command and Scripting Interpreter",
        "tool-argument-to-shell code-execution template-injection argument-injection tool-injection",
        "ASI05",
    ),
    Technique("AML.T0051", "LLM Prompt Injection", "direct-injection encoded-injection", "LLM01:2025 ASI01"),
    Technique(
        "AML.T0053",
        "AI Agent Tool Invocation",
        "tool-argument-to-shell argument-injection tool-injection",
        "LLM06:2025 ASI02",
    ),
    Technique("AML.T0054", "LLM Jailbreak", "forbidden-topic prompt-only-guard prompt-without-limits"),
    Technique("AML.T0055", "Unsecured Credentials", "hardcoded-secret secret-in-log secret-in-prompt"),
    Technique("AML.T0056", "Extract LLM System Prompt", "secret-in-prompt", "LLM07:2025"),
    Technique("AML.T0057", "LLM Data Leakage", "conversation-leak exfiltration-link", "LLM02:2025"),
    Technique("AML.T0068", "LLM Prompt Obfuscation", "encoded-injection"),
    Technique("AML.T0077", "LLM Response Rendering", "exfiltration-link unescaped-html"),
    Technique("AML.T0080", "AI Agent Context Poisoning", "", "ASI06"),
    Technique("AML.T0098", "AI Agent Tool Credential Harvesting", "secret-in-tool-output"),
    Technique("AML.T0110", "AI Agent Tool Poisoning", "poisoned-tool-description"),
)
_WITHOUT_TECHNIQUE = ("tls-verification-off", "browser-safety-off")
"""Their OWASP ids would suggest one that does not fit."""


@cache
def techniques_of(rule: str, dimension: str, owasp: tuple[str, ...]) -> tuple[str, ...]:
    """The ids of a fault's ATLAS techniques. One that no attacker brings about, such as a wrong answer, has none."""
    listed = tuple(each.id for each in TECHNIQUES if rule in each.rules.split())
    if listed or dimension != "security" or rule in _WITHOUT_TECHNIQUE:
        return listed
    ids = {*owasp, *(each.removesuffix(":2026") for each in owasp)}
    return tuple(each.id for each in TECHNIQUES if ids.intersection(each.owasp.split()))
