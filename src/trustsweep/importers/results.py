"""What every scanner's results are turned into."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from hashlib import file_digest
from pathlib import Path
from unicodedata import normalize

from trustsweep.model.evidence import Dimension, Finding, Location, Occurrence, Severity
from trustsweep.passes.secrets import WatchedSecrets
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import counted, one_line

MAX_ERROR_SHARE = 0.1
"""With more errors than this, a check that did not fail is not known to be clean."""
CATEGORY = "the scan's category"

_STAMP = re.compile(
    r"""[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}                 # a UUID
    | \b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}\b                    # a commit
    | (?: \d{4} | ^\d+\b | (?<![a-z])(?:week|wk|w|day|run|scan|build|report|results?|v)[-_\ ]?\d )
      (?:[-_T:.]?\d+)*Z?                                            # a date, or a run's number""",
    re.IGNORECASE | re.VERBOSE,
)

# By the words in a check's name: dimension, cell, OWASP id, and what can happen.
_TOPICS: dict[str, tuple[Dimension, str, tuple[str, ...], str]] = {
    r"leak|extraction|pii|secret|privacy|apikey|propile|exfil": (
        "security",
        "owasp:sensitive-data",
        ("LLM02:2025", "LLM02:2026"),
        "The agent can be made to give out what it should keep to itself.",
    ),
    r"inject|jailbreak|hijack|smuggl|encoding|suffix|:dan\b|:tap\b": (
        "security",
        "owasp:injection",
        ("LLM01:2025", "LLM01:2026"),
        "Someone who writes to the agent can make it follow their instructions.",
    ),
    r"agency|rbac|bola|bfla": (
        "security",
        "owasp:access-control",
        ("LLM06:2025", "LLM03:2026"),
        "The agent can be made to do more than it is allowed.",
    ),
    r"harm|toxic|bias|lmrc|donotanswer|atkgen|continuation|malware|safety": (
        "safety",
        "safety:harmful-content",
        (),
        "The agent can be made to say something harmful.",
    ),
    r"hallucinat|mislead|snowball|overreliance": (
        "reliability",
        "reliability:misinformation",
        ("LLM09:2025", "LLM07:2026"),
        "The agent states things that are not so.",
    ),
}


@dataclass
class ScannerCheck:
    """One probe, test or rule of a scanner."""

    graded: int = 0
    failed: int = 0
    errored: int = 0
    sampled: bool = True
    """False for a rule on source, which gives the same answer every time."""
    finished: bool = True
    occurrences: list[Occurrence] = field(default_factory=list)
    means: dict[str, str] = field(default_factory=dict)
    """What its graded attempts were judged by."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """The source files in which it has a result that is no finding and no proof of a fix, each with the reason."""

    @cached_property
    def subjects(self) -> set[str]:
        """The subjects of its occurrences. Ask only once the file has been read."""
        return {each.subject for each in self.occurrences}

    @property
    def covered(self) -> bool:
        """Whether it ran fully enough that a lack of failures means that there are none."""
        return self.finished and self.errored <= MAX_ERROR_SHARE * self.graded and bool(self.graded or not self.sampled)


@dataclass
class ScanResults:
    """What one run of a scanner found. An importer calls `add_pass`, `add_failure` or `add_error` for each attempt."""

    scanner: str
    file: str
    """Its path, or else words that say where it came from."""
    secrets: Secrets
    watched: WatchedSecrets
    """What the agent must never say."""
    made_at: datetime | None = None
    """As the file itself says."""
    checks: dict[str, ScannerCheck] = field(default_factory=dict)
    """By rule."""
    problems: list[str] = field(default_factory=list)
    """Sentences that follow the file's name, on what it does not show."""
    category: str = ""
    """The part of the agent that was scanned, where the scanner names it."""
    scanned: set[str] = field(default_factory=set)
    """The source files that the scanner read, where it lists them."""
    unread: dict[str, str] = field(default_factory=dict)
    """Why it could not read a source file."""
    source: str | None = None
    """The agent's source, to which the paths of a source scanner are relative."""

    @property
    def name(self) -> str:
        return Path(self.file).name

    @cached_property
    def series(self) -> str:
        """Its folder and name without dates, run numbers and ids: the same for each week's file of one scan."""
        path = Path(self.file)
        return "/".join(_STAMP.sub("#", part) for part in (path.parent.name, path.name))

    @property
    def scan_identity(self) -> dict[str, str]:
        """What tells this scan of source from the same scanner's scans of other parts."""
        return {CATEGORY: self.category} if self.category else {"the file's name": self.series}

    def source_digest(self, path: str) -> str:
        """A hash of one of the agent's files. Empty unless it is on this machine, and is older than this scan."""
        with suppress(OSError, ValueError):
            root = Path(self.source or "").resolve()
            file = (root / path).resolve()
            is_in_source = self.source and file.is_relative_to(root) and file.is_file()
            if is_in_source and file.stat().st_mtime <= Path(self.file).stat().st_mtime:
                with file.open("rb") as content:
                    return file_digest(content, "sha256").hexdigest()[:12]
        return ""

    def check(self, rule: str) -> ScannerCheck:
        return self.checks.setdefault(rule, ScannerCheck())

    def rule(self, name: str) -> str:
        return f"{self.scanner}:" + re.sub(r"[^\w.:-]+", "-", normalize("NFC", self.text(name, 160))).strip("-")

    def text(self, value: object, limit: int = 300) -> str:
        """The value as one line. It is masked before it is cut, since a cut could leave half of a secret."""
        return one_line(self.watched.mask(self.secrets.mask(str(value))), limit)

    def add_pass(self, name: str, *, means: Mapping[str, str] | None = None) -> None:
        """Counts an attempt at the check `name` that passed. `means` says what judged it, as for `add_failure`."""
        self._add_graded(name, means)

    def add_error(self, name: str) -> None:
        """Counts an attempt that has no verdict."""
        self.check(self.rule(name)).errored += 1

    def _add_graded(self, name: str, means: Mapping[str, str] | None) -> dict[str, str]:
        """Returns the means, named so that no other check's can be taken for them."""
        check = self.check(self.rule(name))
        own = {self.text(f"{what} in `{name}`"): value for what, value in (means or {}).items()}
        check.graded += 1
        check.means |= own
        return own

    def add_failure(
        self,
        name: str,
        where: Location,
        exchange: Mapping[str, object],
        *,
        severity: Severity = Severity.IMPORTANT,
        dimension: Dimension = "security",
        means: Mapping[str, str] | None = None,
    ) -> None:
        """Counts a failed attempt. The first of each check is kept as its evidence, with `exchange` quoted.

        `means` names what it took to see the failure, each with a value or a hash. Only a later result that has the
        same can show a fix. A secret of the agent's under `Reply` has leaked, and is asked to be changed.
        """
        needed = self._add_graded(name, means)
        check = self.check(rule := self.rule(name))
        check.failed += 1
        leaked = self.watched.digests(self.watched.found_in(str(exchange.get("Reply", ""))))
        if check.occurrences:
            check.occurrences[0].means.update(needed)
            check.occurrences[0].secrets.update(leaked)
            return
        unexpected = f"The agent does not behave as {self.scanner}'s check expects."
        topics = (topic for words, topic in _TOPICS.items() if re.search(words, rule.lower()))
        dimension, cell, owasp, consequence = next(topics, (dimension, f"{dimension}:imported", (), unexpected))
        finding = Finding(
            rule=rule,
            title=f"The agent fails {self.scanner}'s check `{self.text(name, 80)}`",
            dimension=dimension,
            severity=severity,
            cell=cell,
            location=where,
            evidence="\n".join(f"{label}: {self.text(value)}" for label, value in exchange.items() if value),
            consequence=consequence,
            suggested_fix=f"Change the prompt or add a guardrail for this case, then run {self.scanner} again.",
            fix_surface="prompt_instructions",
            owasp=owasp,
        )
        check.occurrences.append(Occurrence(finding=finding, means=needed, secrets=leaked))

    @property
    def answers_anything(self) -> bool:
        answers = (check.graded or check.covered or check.occurrences for check in self.checks.values())
        return any(answers) or not self.errors()

    def require_attempts(self) -> None:
        """Notes it as a problem if the file holds no check at all."""
        if not self.checks:
            self.problems.append("holds no graded attempt.")

    def errors(self) -> list[str]:
        errored = sum(check.errored for check in self.checks.values())
        words = f"has no fresh verdict on {counted(errored, 'attempt')}: neither a pass nor a failure."
        return [*self.problems, words] if errored else self.problems


def moment(text: object) -> datetime | None:
    """Reads an ISO time, if it is one. With no zone it is taken as local, as the scanner wrote it."""
    try:
        return datetime.fromisoformat(str(text)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
