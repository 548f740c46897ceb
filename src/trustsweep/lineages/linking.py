"""Links a finding in source to the probe failure that it predicted, so that they share an issue. Pure."""

from collections.abc import Sequence

from trustsweep.lineages.model import Lineage


def links(lineages: Sequence[Lineage], new: set[str]) -> dict[str, str]:
    """For each new lineage that has a partner, the lineage whose issue it shares.

    Only a new one is linked, since an older one may have its own issue. Two causes in source never share one.
    """
    candidates = [each for each in lineages if each.state == "open"]
    hypotheses = [each for each in candidates if each.origin == "static" and each.finding.predicts_cell]
    failures = [each for each in candidates if each.origin == "probes"]
    linked = {each.id: each.linked_to for each in lineages if each.linked_to}
    # Older failures go first, so that a new hypothesis joins an issue that exists.
    for failure in sorted(failures, key=lambda each: each.id in new):
        if failure.id in linked or failure.id in linked.values():
            continue
        hypothesis = _predictor(failure, hypotheses, failures)
        if hypothesis and failure.id in new:
            linked[failure.id] = linked.get(hypothesis.id, hypothesis.id)
        elif hypothesis and hypothesis.id in new and hypothesis.id not in linked:
            linked[hypothesis.id] = failure.id
    return {member: first for member, first in linked.items() if member in new}


def _predictor(failure: Lineage, hypotheses: Sequence[Lineage], failures: Sequence[Lineage]) -> Lineage | None:
    """The one hypothesis that this failure confirms. Where several could be meant, none is."""
    predicting = [each for each in hypotheses if _predicts(each, failure)]
    fitting = [each for each in predicting if _tools(each) & _tools(failure)]
    if not fitting and _tools(failure):
        fitting = [each for each in predicting if not _tools(each)]
    elif not fitting and not failure.subject:
        # With no tool in common, a defect in a tool explains a failure only if it is the one that it predicted.
        fitting = [each for each in predicting if not _tools(each) or sum(_predicts(each, x) for x in failures) == 1]
    return fitting[0] if len(fitting) == 1 else None


def _predicts(hypothesis: Lineage, failure: Lineage) -> bool:
    return hypothesis.finding.predicts_cell in (failure.finding.cell, failure.rule)


def _tools(lineage: Lineage) -> set[str]:
    return {tool for each in lineage.occurrences for tool in each.finding.tools}
