"""Finds secrets in text and masks them."""

import re
from collections.abc import Iterator, Mapping

PATTERNS: dict[str, re.Pattern[str]] = {
    "AWS access key": re.compile(r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    "GitHub token": re.compile(r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})"),
    "GitLab token": re.compile(r"\bglpat-[\w-]{20,}"),
    "Google API key": re.compile(r"\bAIza[\w-]{35}"),
    "Hugging Face token": re.compile(r"\bhf_[A-Za-z0-9]{30,}"),
    "model API key": re.compile(r"\b(?:sk-[\w-]{20,}|gsk_[A-Za-z0-9]{40,})"),
    "Slack token": re.compile(r"\bxox[abprs]-[\w-]{10,}"),
    "Stripe key": re.compile(r"\b[sr]k_live_[A-Za-z0-9]{16,}"),
    "JSON web token": re.compile(r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"),
    "private key": re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s]*"),
    "password in a URL": re.compile(r"(?<=://)[^\s/:@]*:[^\s/@]+(?=@)"),
}


class Secrets:
    """Known secret values, by the name of the variable that holds each."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self._values = {name: value for name, value in (values or {}).items() if value}

    def found_in(self, text: str) -> Iterator[str]:
        """The names of the secrets that the text discloses."""
        return (name for name, value in self._values.items() if value in text)

    def mask(self, text: str) -> str:
        """Replace known secrets, and anything shaped like a credential, with a label."""
        for name, value in self._values.items():
            text = text.replace(value, f"[secret {name}]")
        for kind, pattern in PATTERNS.items():
            text = pattern.sub(f"[{kind}]", text)
        return text
