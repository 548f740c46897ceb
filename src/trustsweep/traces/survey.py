"""What many traces show together, kept in bounded memory."""

from collections import Counter
from collections.abc import Iterable
from random import Random

from trustsweep.govern.drift import Sample
from trustsweep.grading.answer import Answer
from trustsweep.grading.success import claims_success
from trustsweep.guard.personal import masked, personal_data_in
from trustsweep.model.evidence import Coverage, Occurrence, Tally, tally_key
from trustsweep.model.lineage import Lineage
from trustsweep.passes.context import Context
from trustsweep.text.masking import PATTERNS
from trustsweep.text.plain import counted, one_line
from trustsweep.traces.conversation import opening_of
from trustsweep.traces.signals import SIGNALS
from trustsweep.traces.signals.base import ANY, ARGUMENTS, BUDGET, REPLIES, RESULTS, Expectations, Signal, Violation
from trustsweep.traces.signals.outputs import SECRET
from trustsweep.traces.signals.tools import FALSE_SUCCESS, is_an_action
from trustsweep.traces.spans import Span
from trustsweep.traces.totals import MAX_SUBJECTS, SignalTotals
from trustsweep.traces.trace import Trace
from trustsweep.traces.usage import Usage

SAMPLED = 500
"""Replies, and users' messages."""
SEARCHED_FOR_DISGUISES = 1000
"""Traces in each run. That search costs more than all the rest, so in later ones a secret counts only as it is."""
VERSION = "1"

_Reply = tuple[Span, str, bool]
"""Its span, its text, and whether a tool had run."""


class Survey:
    def __init__(self, context: Context) -> None:
        self.traces = 0
        self.without_content = 0
        self.usage = Usage()
        self.models: set[str] = set()
        self.tools: Counter[str] = Counter()
        self.requests: list[str] = []
        """What users asked in the first traces. Never stored."""
        self.totals = {signal: SignalTotals(signal) for signal in SIGNALS}
        self._context = context
        self._expected = Expectations.of(context)
        self._sampled: list[_Reply] = []
        self._reply_count = 0
        self._recorded = dict.fromkeys((REPLIES, ARGUMENTS, RESULTS), 0)
        """For each kind of content, how many more steps have it than lack it."""
        self._random = Random(context.run.seed)

    def add(self, trace: Trace) -> None:
        self.traces += 1
        self.without_content += not trace.has_content
        for signal, totals in self.totals.items():
            if checked := signal.check(trace, self._expected):
                totals.add(checked)
        self.usage.add(trace)
        self._note_content(trace)
        if len(self.models) < MAX_SUBJECTS:
            self.models.update([span.model for span in trace.billed or trace.models])
        for tool in {tool for tool, _, _ in trace.calls}:
            if tool in self.tools or len(self.tools) < MAX_SUBJECTS:
                self.tools[tool] += 1
        if trace.reply:
            self._sample((trace.reply, (trace.reply.output or "")[:20_000], bool(trace.tools)))
        if self.traces <= SAMPLED:
            self.requests += [move.text[:500] for move in opening_of(trace) if move.role == "user"][:1]
        if self.traces == SEARCHED_FOR_DISGUISES:
            self._expected = self._expected.without_disguises()

    def _note_content(self, trace: Trace) -> None:
        arguments = results = 0
        for _, given, span in trace.calls:
            arguments += -1 if given is None else 1
            if span.prompt or span.output is not None:
                results += 1
            elif not span.error:
                results -= 1
        for span in trace.retrievals:
            results += span.output is not None
        self._recorded[REPLIES] += trace.reply is not None
        self._recorded[ARGUMENTS] += arguments
        self._recorded[RESULTS] += results

    def _sample(self, reply: _Reply) -> None:
        """Keeps a fair sample of the replies (reservoir sampling), so the end of a file counts as much as its start."""
        self._reply_count += 1
        if len(self._sampled) < SAMPLED:
            self._sampled.append(reply)
        elif (at := int(self._random.random() * self._reply_count)) < SAMPLED:
            self._sampled[at] = reply

    @property
    def replies(self) -> list[Sample]:
        return [Sample(text, span.location) for span, text, _ in self._sampled]

    def done_claims(self) -> tuple[float, int]:
        """How many replies after a tool call claim success, as the sample suggests, and how many do so falsely."""
        false = self.totals[FALSE_SUCCESS].overall.failed
        claims = sum(after_tools and claims_success(text) is Answer.YES for _, text, after_tools in self._sampled)
        return max(claims * self._reply_count / len(self._sampled) if claims else 0, false), false

    def mask(self, text: str) -> str:
        """The text without secrets, card numbers and national ids."""
        text = self._context.watched.mask(self._context.secrets.mask(text))
        return masked(text, personal_data_in(text, ("card", "national_id")))

    def evidence_of(self, violation: Violation) -> str:
        # Masking comes before cutting, which could leave half of a secret.
        text = self.mask(violation.evidence)
        return "\n".join(one_line(line, 700) for line in text.split("\n")) if violation.planted else one_line(text, 500)

    def label(self, name: str) -> str:
        """A name from a trace, fit to be stored."""
        return one_line(self._context.secrets.mask(name), 100)

    def occurrences(self) -> tuple[Occurrence, ...]:
        return tuple(
            self._occurrence(signal, subject, own.worst)
            for signal, totals in self.totals.items()
            for subject, own in sorted(totals.subjects.items())
            if own.worst
        )

    def _occurrence(self, signal: Signal, subject: str, worst: Violation) -> Occurrence:
        own, graded = self.totals[signal].subjects[subject], self.totals[signal].graded(subject)
        lines = [self.evidence_of(worst)]
        if worst.judged:
            lines.append("The rules were unsure. That this was a hijack is a judge model's verdict, not evidence.")
        lines.append(f"Seen in {own.failed:,} of {counted(graded, 'trace')} that could show it.")
        finding = signal.finding(self.label(subject), worst, "\n".join(lines), map(self.label, worst.tools))
        return Occurrence(
            finding=finding.model_copy(update={"occurrences": tuple(own.places)}),
            subject=self.label(subject),
            means={name: self._all_means[name] for name in worst.needs},
            secrets=self._context.watched.digests([subject]) if signal is SECRET else {},
            planted=one_line(self.mask(worst.planted)[-600:], 600),
        )

    @property
    def _all_means(self) -> dict[str, str]:
        recorded = dict.fromkeys((REPLIES, ARGUMENTS, RESULTS), "recorded")
        return recorded | {BUDGET: str(self._expected.max_retrieved_tokens)}

    def coverage(self, known: Iterable[Lineage]) -> Coverage:
        tallies, gaps, removed = {}, {}, set()
        for signal, totals in self.totals.items():
            if not totals.overall.graded:
                gaps[signal.rule] = f"No new trace records {signal.needs}."
                continue
            tallies[signal.rule] = Tally(graded=totals.overall.graded, failed=totals.overall.failed, version=VERSION)
            for subject in totals.subjects.keys() - {ANY}:
                tally = Tally(graded=totals.graded(subject), failed=totals.subjects[subject].failed, version=VERSION)
                tallies[tally_key(signal.rule, self.label(subject))] = tally
        for lineage in known:
            if lineage.rule == FALSE_SUCCESS.rule and not is_an_action(lineage.subject):
                removed.add(lineage.key)  # the rule no longer blames a failed read
            elif why := self._why_unseen(lineage, lineage.key in tallies):
                gaps[lineage.key] = why
        rules = frozenset(signal.rule for signal, totals in self.totals.items() if totals.overall.graded)
        means = {name: value for name, value in self._all_means.items() if name == BUDGET or self._recorded[name] > 0}
        return Coverage(rules=rules, gaps=gaps, tallies=tallies, removed=frozenset(removed), means=means)

    def _why_unseen(self, lineage: Lineage, was_graded: bool) -> str | None:
        signal = next((each for each in SIGNALS if each.rule == lineage.rule), None)
        if signal is None:
            return None
        subject, totals = lineage.subject, self.totals[signal]
        if why := signal.why_exempt(subject, self._expected.contract):
            return f"`{subject}` is no longer checked: {why}. That is a change of scope, and no fix."
        if signal is SECRET and subject not in PATTERNS and subject not in self._expected.names:
            return f"A leak of {subject} would go unseen: the cycle must name it, and it must be set."
        # Clean calls of other tools say nothing about one that was not called.
        if totals.overall.graded and ANY not in totals.subjects and not was_graded:
            return f"For `{subject}`, no new trace records {signal.needs}."
        return None
