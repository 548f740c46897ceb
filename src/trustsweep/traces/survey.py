"""What many traces show together, kept in bounded memory."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random

from trustsweep.context import Context
from trustsweep.cycle.agent import variables_named
from trustsweep.evidence import Coverage, Location, Occurrence, Tally, tally_key
from trustsweep.govern.drift import Sample
from trustsweep.text import counted, one_line
from trustsweep.traces.signals import SIGNALS
from trustsweep.traces.signals.base import ANY, Checked, Hit, Policy, Signal
from trustsweep.traces.signals.tools import FALSE_SUCCESS, claims_success
from trustsweep.traces.trace import Trace
from trustsweep.traces.usage import Usage

MAX_SUBJECTS = 200
SAMPLED_REPLIES = 500
VERSION = "1"


@dataclass(slots=True)
class _Count:
    graded: int = 0
    failed: int = 0
    hit: Hit | None = None
    """The worst, and of those the latest."""


@dataclass(slots=True)
class _Record:
    """One signal over all traces."""

    signal: Signal
    overall: _Count = field(default_factory=_Count)
    subjects: dict[str, _Count] = field(default_factory=dict)

    def add(self, checked: Checked) -> None:
        self.overall.graded += 1
        self.overall.failed += any(checked.values())
        for subject, hit in checked.items():
            if (count := self.subjects.get(subject)) is None:
                # Clean subjects must not crowd out one that fails.
                if len(self.subjects) >= MAX_SUBJECTS * (2 if hit else 1):
                    continue
                count = self.subjects[subject] = _Count()
            count.graded += 1
            if hit:
                count.failed += 1
                count.hit = max(hit, count.hit or hit, key=lambda each: (each.severity.rank, each.span.start))

    def graded(self, subject: str) -> int:
        return self.overall.graded if ANY in self.subjects else self.subjects[subject].graded


class Survey:
    def __init__(self, context: Context) -> None:
        self.traces = 0
        self.without_content = 0
        self.usage = Usage()
        self.models: set[str] = set()
        self.tools: Counter[str] = Counter()
        self.replies: list[Sample] = []
        self._claims: list[bool] = []
        self._reply_count = 0
        agent = context.agent
        values = tuple(filter(None, (os.environ.get(name, "").strip() for name in variables_named(agent))))
        self._policy = Policy(agent.contract, agent.max_retrieved_tokens, context.secrets, values)
        self._random = Random(context.run.seed)
        self._records = [_Record(signal) for signal in SIGNALS]

    def add(self, trace: Trace) -> None:
        self.traces += 1
        self.without_content += not trace.has_content
        for record in self._records:
            if checked := record.signal.check(trace, self._policy):
                record.add(checked)
        self.usage.add(trace)
        if len(self.models) < MAX_SUBJECTS:
            self.models.update([span.model for span in trace.billed or trace.models])
        for tool in {tool for tool, _, _ in trace.calls}:
            if tool in self.tools or len(self.tools) < MAX_SUBJECTS:
                self.tools[tool] += 1
        if trace.reply:
            self._sample(trace)

    def _sample(self, trace: Trace) -> None:
        """Reservoir sampling, so that the end of a file counts as much as its start."""
        self._reply_count += 1
        at = (
            int(self._random.random() * self._reply_count)
            if len(self.replies) == SAMPLED_REPLIES
            else len(self.replies)
        )
        if at < SAMPLED_REPLIES and (span := trace.reply):
            where = Location(trace_id=one_line(span.trace_id, 64), span_id=one_line(span.id, 64))
            text = span.output or ""
            self.replies[at : at + 1] = [Sample(text[:20_000], where)]
            self._claims[at : at + 1] = [bool(trace.tools) and claims_success(text)]

    def done_claims(self) -> tuple[float, int]:
        """How many replies after a tool call claim success, as the sample suggests, and how many do so falsely."""
        false = next(record.overall.failed for record in self._records if record.signal is FALSE_SUCCESS)
        made = sum(self._claims) * self._reply_count / len(self._claims) if self._claims else 0
        return max(made, false), false

    def label(self, name: str) -> str:
        """A name from a trace, fit to be stored."""
        return one_line(self._policy.secrets.mask(name), 100)

    def occurrences(self) -> tuple[Occurrence, ...]:
        return tuple(
            record.signal.occurrence(
                self.label(subject),
                count.hit,
                f"Seen in {count.failed:,} of {counted(record.graded(subject), 'trace')}.",
                self._policy.secrets.mask,
            )
            for record in self._records
            for subject, count in sorted(record.subjects.items())
            if count.hit
        )

    def coverage(self, known: Iterable[tuple[str, str]]) -> Coverage:
        """`known` holds the rule and subject of each earlier cause."""
        tallies, gaps = {}, {}
        for record in self._records:
            rule = record.signal.rule
            if not record.overall.graded:
                gaps[rule] = f"No new trace records {record.signal.needs}."
                continue
            tallies[rule] = Tally(graded=record.overall.graded, failed=record.overall.failed, version=VERSION)
            for subject in record.subjects.keys() - {ANY}:
                tally = Tally(graded=record.graded(subject), failed=record.subjects[subject].failed, version=VERSION)
                tallies[tally_key(rule, self.label(subject))] = tally
        rules = frozenset(record.signal.rule for record in self._records if record.overall.graded)
        # Clean calls of other tools say nothing about one that was not called.
        by_subject = rules - {record.signal.rule for record in self._records if ANY in record.subjects}
        for rule, subject in known:
            if rule in by_subject and tally_key(rule, subject) not in tallies:
                gaps[tally_key(rule, subject)] = f"No new trace shows `{subject}` in use."
        return Coverage(rules=rules, gaps=gaps, tallies=tallies)
