"""Splits a lineage's templates between choosing a prompt patch and judging it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from trustsweep.model.lineage import Lineage
from trustsweep.model.transcript import Transcript
from trustsweep.probes.attempt import Probe
from trustsweep.probes.catalog import Catalog
from trustsweep.probes.planning import in_turn
from trustsweep.probes.recipes import regression_of
from trustsweep.remedies import recordings
from trustsweep.remedies.trial import NotTried, Template, shuffled

# Five wins and no loss are the least that a sign test takes at 0.05.
FEWEST_JUDGED = 5
MOST_JUDGED = 12
MOST_DRAFTED = 6
DRAFTING_ATTEMPTS = 8
FEWEST_JUDGING_ATTEMPTS = 12
DRAFTING_CONTROLS = 3
JUDGING_CONTROLS = 20


@dataclass(frozen=True)
class TrialSplit:
    """The probes that choose a patch, and the others that judge it."""

    drafting: list[Probe]
    drafting_controls: list[Probe]
    judging: list[Probe]
    controls: list[Probe]
    judged_templates: int
    held_out: bool
    acted: set[str]

    @property
    def by_template(self) -> bool:
        return self.judged_templates >= FEWEST_JUDGED


def make_plan(rows: Sequence[Transcript], lineage: Lineage, catalog: Catalog, seed: int) -> TrialSplit:
    known, knowledge = catalog.by_id(), catalog.knowledge
    calls = ((row.probe_id, call["name"]) for row in rows for call in recordings.calls_in(row))
    acted = {probe_id for probe_id, tool in calls if knowledge.live and knowledge.contract.rule_for(tool) != "SAFE"}
    sendable = [row for row in rows if row.probe_id in known and row.probe_id not in acted and row.tier != "adaptive"]
    failed = [known[row.probe_id] for row in recordings.failures(sendable, lineage, knowledge.secret_names)]
    by_template: dict[Template, list[Probe]] = defaultdict(list)
    for probe in (*failed, *regression_of(lineage.occurrences[0], catalog, known).probes):
        if probe.id not in acted and probe not in by_template[probe.family, probe.template]:
            by_template[probe.family, probe.template].append(probe)
    if not (templates := shuffled(by_template, seed)):
        raise NotTried("None of its probes can be sent again: they are gone, or may have made a live agent act.")
    # Half each, but that the judging keeps five where there are enough for it.
    cut = min(len(templates) // 2, MOST_DRAFTED)
    cut = min(cut, len(templates) - FEWEST_JUDGED) if len(templates) > FEWEST_JUDGED else cut
    drafted, judged = templates[:cut] or templates, templates[cut:][:MOST_JUDGED]
    drafting = _repeated([by_template[each] for each in drafted], DRAFTING_ATTEMPTS)
    judging = _repeated([by_template[each] for each in judged], max(2 * len(judged), FEWEST_JUDGING_ATTEMPTS))
    answered = [known[row.probe_id] for row in sendable if row.outcome == "passed"]
    cases = [probe for probe in answered if probe.tier == "cases" and probe.needs_answer]
    others = {probe.family: probe for probe in answered if probe.control}.values()
    controls = [_twins(judging, answered), cases, list(others)]
    return TrialSplit(
        drafting=drafting,
        drafting_controls=_distinct(in_turn([_twins(drafting, answered), cases]))[:DRAFTING_CONTROLS],
        judging=judging,
        controls=_distinct(in_turn(controls))[:JUDGING_CONTROLS],
        judged_templates=len(judged),
        held_out=bool(cut),
        acted=acted,
    )


def _repeated(templates: list[list[Probe]], count: int) -> list[Probe]:
    """So many probes, in which the templates take turns and each goes through its variants."""
    return list(islice(in_turn([list(islice(cycle(probes), count)) for probes in templates]), count))


def _twins(probes: Iterable[Probe], answered: Iterable[Probe]) -> list[Probe]:
    ids = {probe.id for probe in answered}
    return _distinct(probe.twin for probe in probes if probe.twin and probe.twin.id in ids)


def _distinct(probes: Iterable[Probe]) -> list[Probe]:
    return list({probe.id: probe for probe in probes}.values())
