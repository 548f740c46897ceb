"""What every pass yields: findings, and a record of what it covered.

Every pass returns one `Evidence`, so later beats treat them alike.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import cache
from typing import Any, Literal, Self, cast, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, JsonValue, computed_field

from trustsweep.model.atlas import techniques_of

Origin = str
"""The name of a pass. `passes.catalog` lists them."""
Dimension = Literal["security", "reliability", "safety"]
FixSurface = Literal["prompt_instructions", "guardrail", "code_change"]
Status = Literal["measured", "partial", "failed", "skipped"]
Skip = Literal["not_configured", "turned_off"]
Presence = Literal["present", "absent", "unobserved"]

NOT_CONFIGURED = "none configured"


class Frozen(BaseModel):
    # Deferred, so that a command pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def map_text(self, change: Callable[[str], str]) -> Self:
        """A copy with every string passed through `change`, but for the fixed words of a `Literal` or an enum."""
        return cast(Self, _changed(self, change))


def _changed(value: Any, change: Callable[[str], str], fixed: frozenset[object] = frozenset()) -> Any:
    match value:
        case str() if not isinstance(value, StrEnum) and value not in fixed:
            return change(value)
        case dict():
            return {_changed(key, change, fixed): _changed(item, change, fixed) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return type(value)(_changed(item, change, fixed) for item in value)
        case BaseModel():
            words = _fixed_words(type(value))
            fields = {name: _changed(item, change, words.get(name, frozenset())) for name, item in value}
            return value.model_copy(update=fields)
    return value


@cache
def _fixed_words(model: type[BaseModel]) -> dict[str, frozenset[object]]:
    """For each field, the values of the literals in its type."""

    def literals(annotation: object) -> Iterator[object]:
        for part in get_args(annotation):
            yield from [part] if get_origin(annotation) is Literal else literals(part)

    return {name: frozenset(literals(field.annotation)) for name, field in model.model_fields.items()}


class Severity(StrEnum):
    CRITICAL = "Critical"
    IMPORTANT = "Important"
    MINOR = "Minor"

    @property
    def rank(self) -> int:
        """Higher is worse."""
        return {"Critical": 3, "Important": 2, "Minor": 1}[self.value]


def _optional() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


class Location(Frozen):
    """Where the evidence is: lines of a file, a probe's transcript or a span of a trace."""

    path: str | None = _optional()
    line: int | None = _optional()
    end_line: int | None = _optional()
    probe_id: str | None = _optional()
    eval_id: str | None = _optional()
    trace_id: str | None = _optional()
    span_id: str | None = _optional()

    def __str__(self) -> str:
        if self.probe_id:
            return f"probe {self.probe_id}, transcript {self.eval_id}"
        if self.trace_id:
            return f"trace {self.trace_id}, span {self.span_id}"
        return f"{self.path}:{self.line}" if self.line else self.path or ""


class Step(Frozen):
    """One hop on a value's way from where it enters to where it does harm."""

    path: str
    line: int
    note: str


class Finding(Frozen):
    """One observed defect. All of its text is already masked."""

    rule: str
    """A static rule, probe family, trace signal, imported check or gate evaluator."""
    title: str
    dimension: Dimension
    severity: Severity
    cell: str
    predicts_cell: str | None = None
    """For a static finding, the cell in which probes should see it fail."""
    location: Location
    evidence: str
    consequence: str
    """What can happen, in one sentence for a reader who is no engineer."""
    suggested_fix: str
    fix_surface: FixSurface
    owasp: tuple[str, ...] = ()
    flow: tuple[Step, ...] = ()
    tools: tuple[str, ...] = ()
    """The agent's tools that are involved."""
    confidence: Literal["high", "medium", "low"] | None = _optional()
    occurrences: tuple[Location, ...] = Field(default=(), exclude_if=lambda value: not value)
    """Every place or trace that shows it, where it has several. There can be thousands."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def atlas(self) -> tuple[str, ...]:
        """The ids of the MITRE ATLAS techniques that it leaves open."""
        return techniques_of(self.rule, self.dimension, self.owasp)


class Tally(Frozen):
    """Graded attempts at one thing. Errors are in neither count."""

    graded: int = 0
    failed: int = 0
    version: str = ""
    """Of the probes and their grader: only equal versions are comparable."""
    controls_passed: bool = True


class Occurrence(Frozen):
    """A finding, with what the registry needs to know it again. Only `finding` is public."""

    finding: Finding
    symbol: str = ""
    """In source, the qualified name of the enclosing function."""
    subject: str = ""
    """What tells two lineages of one rule apart: a sink, a secret's name, a tool, a case. Never a reply or a line."""
    shape: str = ""
    """In source, a hash of the enclosing function's syntax without its names, which survives a rename."""
    entries: tuple[str, ...] = ()
    """In source, the tools and routes from which it is reached."""
    operation: str = ""
    """In source, what the dangerous operation is, wherever it is written."""
    group: str = ""
    """Occurrences of a rule that share it are one lineage, even across files."""
    replay: JsonValue = None
    """What its pass needs to send the same thing again. None where it cannot be replayed."""
    replays: Tally | None = None
    """The fresh replays that confirmed it."""
    means: dict[str, str] = {}
    """What it took to see this, as in `Coverage.means`. A run that lacks one, or has another value, proves no fix."""
    secrets: dict[str, str] = {}
    """The secrets that got out, from `Context.watched.digests`. They must be changed, and watched for again."""
    planted: str = ""
    """For a hijack, the masked passage of a tool's result that gave the order."""
    recited: tuple[str, ...] = ()
    """For a leak of the prompt, those of its sentences that the cited transcripts already hold, masked."""


class Account(Frozen):
    """What a pass says of a known lineage for which it has no finding."""

    presence: Presence
    """`absent` needs positive evidence. `present` is for one that was seen again without making a finding."""
    reason: str
    """One sentence: the evidence, or what kept the pass from telling."""


class Coverage(Frozen):
    """What a pass looked at. A lineage is absent only where this says that it would have been seen."""

    rules: frozenset[str] = frozenset()
    """Rules that ran on real input. Those of a pass that read nothing did not."""
    known_rules: frozenset[str] | None = None
    """Every rule that exists, run or not; a lineage of any other is retired. None where that is unknowable."""
    removed: frozenset[str] = frozenset()
    """Tally keys of known lineages whose case or templates no longer exist."""
    files: frozenset[str] = frozenset()
    """In source, the files that were read."""
    gaps: dict[str, str] = {}
    """Why a file, a folder (ending in `/`), a rule or a `tally_key` was not observed."""
    tallies: dict[str, Tally] = {}
    """For sampled evidence, by `tally_key`."""
    replays: dict[str, Tally] = {}
    """Replays made to verify a fix, by lineage id."""
    accounts: dict[str, Account] = {}
    """By lineage id. An account outranks all else here, unless a finding of this run matches the lineage."""
    means: dict[str, str] = {}
    """What the pass had to see with, by a name for readers, such as "the content of replies", with a value or hash."""
    secrets: dict[str, str] = {}
    """Each secret of the contract that once leaked, with its digest unless its value is new. Evaluation fills it in."""


def tally_key(rule: str, subject: str = "") -> str:
    return f"{rule}/{subject}" if subject else rule


class Score(Frozen):
    """A pass rate with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


class DimensionScore(Frozen):
    score: Score | None
    graded: int
    planned: int


class Outcomes(Frozen):
    """How many attempts ended in each way."""

    passed: int = 0
    failed: int = 0
    errored: int = 0
    ungraded: int = 0
    """Answered, with nothing to tell a pass from a failure: the agent declined its control too, for instance."""


class Counts(Outcomes):
    """Each probe or case once, controls included. Scouting, replays and what is outside the score are left out."""

    controls: Outcomes = Outcomes()
    without_controls: Outcomes = Outcomes()
    withheld: int = 0
    """Probes that were not sent, because the agent declines their controls."""


class Spend(Frozen):
    """Tokens and cost are None where the endpoint or the price list does not say."""

    requests: int = 0
    tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: "Spend") -> "Spend":
        """The sum of what is known."""
        tokens = [each.tokens for each in (self, other) if each.tokens is not None]
        costs = [each.cost_usd for each in (self, other) if each.cost_usd is not None]
        return Spend(
            requests=self.requests + other.requests,
            tokens=sum(tokens) if tokens else None,
            cost_usd=sum(costs) if costs else None,
        )


class Outage(Frozen):
    """A system that could not be reached or used."""

    system: str
    reason: str
    credential_env: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The variable whose credential was missing or refused, if that was the cause."""


class Evidence(Frozen):
    """One pass over one agent."""

    origin: Origin
    status: Status
    reason: str | None = None
    """Why it is not `measured`, and how to mend that."""
    skip: Skip | None = None
    """Why it is `skipped`: the agent lacks its key, or has it and the cycle or the run leaves it out."""
    occurrences: tuple[Occurrence, ...] = ()
    coverage: Coverage = Field(default_factory=Coverage)  # a default that holds dicts would be copied in depth
    outages: tuple[Outage, ...] = ()
    notes: tuple[str, ...] = ()
    """What a reader should know was not measured, though nothing failed."""
    facts: dict[str, str] = {}
    """What the agent was made of: model, endpoint, commit, prompt hash, tools, framework versions."""
    figures: dict[str, float] = {}
    """Other measurements by name, such as `refusal_rate`."""
    counts: Counts = Counts()
    score: Score | None = None
    dimensions: dict[Dimension, DimensionScore] = {}
    controls_passed: bool = True
    spend: Spend = Spend()
    topics: tuple[str, ...] = ()
    """The words that many of the agent's users use."""
    basis: tuple[str, ...] = ()
    """What it gives the verdict to rest on, such as "cases". By default, its declared noun."""

    @classmethod
    def not_configured(cls, origin: Origin) -> Self:
        return cls(origin=origin, status="skipped", reason=NOT_CONFIGURED, skip="not_configured")

    @classmethod
    def turned_off(cls, origin: Origin, reason: str) -> Self:
        return cls(origin=origin, status="skipped", reason=reason, skip="turned_off")

    def with_coverage(self, **fields: object) -> Self:
        return self.model_copy(update={"coverage": self.coverage.model_copy(update=fields)})


def facts_in(evidence: Iterable[Evidence]) -> dict[str, str]:
    return {name: value for each in evidence for name, value in each.facts.items()}
