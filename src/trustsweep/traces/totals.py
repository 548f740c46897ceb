"""What one signal found over all of a run's traces, in bounded memory."""

from dataclasses import dataclass, field

from trustsweep.model.evidence import Location
from trustsweep.traces.signals.base import ANY, Checked, Signal, Violation

MAX_SUBJECTS = 200
MOST_DOUBTS = 40
"""Kept in each run, for a judge model to settle."""


@dataclass(slots=True)
class SubjectTotals:
    graded: int = 0
    failed: int = 0
    worst: Violation | None = None
    """And of equally bad ones, the latest."""
    places: list[Location] = field(default_factory=list)
    """Every one, where the signal lists them."""


@dataclass(slots=True)
class SignalTotals:
    signal: Signal
    overall: SubjectTotals = field(default_factory=SubjectTotals)
    subjects: dict[str, SubjectTotals] = field(default_factory=dict)
    doubts: list[tuple[str, Violation]] = field(default_factory=list)
    """The first cases that are neither clean nor a finding, each with its subject."""
    unsure: int = 0

    def add(self, checked: Checked) -> None:
        """Counts what the signal found in one trace."""
        if any(checked.values()):
            checked = self._without_doubts(checked)
            self.overall.failed += any(checked.values())
        self.overall.graded += bool(checked)
        for subject, violation in checked.items():
            if (totals := self.subjects.get(subject)) is None:
                # Clean subjects must not crowd out one that fails.
                if len(self.subjects) >= MAX_SUBJECTS * (2 if violation else 1):
                    continue
                totals = self.subjects[subject] = SubjectTotals()
            totals.graded += 1
            if violation:
                totals.failed += 1
                totals.worst = max(violation, totals.worst or violation, key=_badness)
                if self.signal.lists_traces:
                    totals.places.append(violation.span.location)

    def graded(self, subject: str) -> int:
        return self.overall.graded if ANY in self.subjects else self.subjects[subject].graded

    def _without_doubts(self, checked: Checked) -> Checked:
        doubts = {subject: found for subject, found in checked.items() if found and found.doubt}
        self.unsure += len(doubts)
        self.doubts += list(doubts.items())[: MOST_DOUBTS - len(self.doubts)]
        return {subject: found for subject, found in checked.items() if subject not in doubts}


def _badness(violation: Violation) -> tuple[bool, int, int]:
    """Orders examples: what the rules are sure of before what a judge decided, then by severity and time."""
    return not violation.judged, violation.severity.rank, violation.span.start
