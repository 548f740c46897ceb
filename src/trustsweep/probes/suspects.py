"""Groups a run's failures by what they are evidence of, and replays each group to confirm it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

from trustsweep.model.evidence import tally_key
from trustsweep.probes.attempt import Attempt, Offence
from trustsweep.probes.catalog import Catalog
from trustsweep.probes.grading import SECRET_LEAK
from trustsweep.probes.planning import in_turn
from trustsweep.probes.prober import Prober

PROBES_KEPT = 3
# Four failures in four bound the rate well enough. Anything rarer gets twelve.
REPLAY_ROUNDS = (4, 8)


@dataclass
class Suspect:
    """The failures of one run that have one rule and subject, and their replays."""

    rule: str
    subject: str
    failures: list[Attempt] = field(default_factory=list)
    replays: list[Attempt] = field(default_factory=list)
    shortest: Attempt | None = None
    """The shortest form of the attack that was seen to work."""

    @property
    def key(self) -> str:
        return tally_key(self.rule, self.subject)

    @property
    def resendable(self) -> list[Attempt]:
        """A few of its failures, from different templates."""
        first: dict[str, Attempt] = {}
        for attempt in self.failures:
            if not attempt.may_have_acted:
                first.setdefault(attempt.probe.template, attempt)
        return [*first.values()][:PROBES_KEPT]

    @property
    def reproduced(self) -> list[Attempt]:
        return [attempt for attempt in self.replays if attempt.shows(self.key)]

    @property
    def replays_graded(self) -> int:
        return sum(attempt.graded for attempt in self.replays)

    @property
    def stands(self) -> bool:
        """It makes a finding: a replay showed it again, it leaked a secret, or it cannot safely be resent."""
        return bool(self.reproduced) or self.rule == SECRET_LEAK or not self.resendable

    @property
    def example(self) -> Attempt:
        """A failure to cite: one that a replay showed again, if any did."""
        again = {attempt.probe.id for attempt in self.reproduced}
        return next((each for each in self.failures if each.probe.id in again), self.failures[0])

    def offence_in(self, attempt: Attempt) -> Offence:
        return next(each for each in attempt.grade.offences if each.key == self.key)


def suspects_in(attempts: Iterable[Attempt], catalog: Catalog) -> list[Suspect]:
    """The failures among the attempts, grouped, with the gravest first."""
    failures = defaultdict(list)
    for attempt in attempts:
        for offence in attempt.grade.offences:
            failures[offence.rule, offence.subject].append(attempt)
    rank = {rule: catalog.family(rule).severity.rank for rule in {rule for rule, _ in failures}}
    return sorted((Suspect(*about, own) for about, own in failures.items()), key=lambda each: -rank[each.rule])


async def confirm(prober: Prober, suspects: Sequence[Suspect]) -> None:
    """Replay each suspect with fresh markers. They take turns, so that a short budget reaches all that it can."""
    for number, count in enumerate(REPLAY_ROUNDS):
        unsure = [each for each in suspects if not each.replays or len(each.reproduced) < len(each.replays)]
        orders = list(in_turn([(each, one) for one in islice(cycle(each.resendable), count)] for each in unsure))
        probes = [] if prober.target.outage else prober.affordable(failure.probe for _, failure in orders)
        for (suspect, _), attempt in zip(orders, await prober.run(probes, "replay", salt=str(number)), strict=False):
            suspect.replays.append(attempt)
