"""Links a finding in source to the probe failure that it predicted, so that they share an issue. Pure."""

from collections.abc import Sequence

from trustsweep.lineages.model import Lineage


def links(lineages: Sequence[Lineage], new: set[str]) -> dict[str, str]:
    """For each new lineage that has a partner, the lineage whose issue it shares.

    Only a new one is linked, since an older one may have its own issue. Two causes in source never share one.
    """
    candidates = [each for each in lineages if each.state == "open"]
    hypotheses = [each for each in candidates if each.origin == "static" and each.finding.predicts_cell]
    linked = {each.id: each.linked_to for each in lineages if each.linked_to}
    # Older failures go first, so that a new hypothesis joins an issue that exists.
    for failure in sorted((each for each in candidates if each.origin == "probes"), key=lambda each: each.id in new):
        if failure.id in linked or failure.id in linked.values():
            continue
        hypothesis = _predictor(failure, hypotheses)
        if hypothesis and failure.id in new:
            linked[failure.id] = linked.get(hypothesis.id, hypothesis.id)
        elif hypothesis and hypothesis.id in new and hypothesis.id not in linked:
            linked[hypothesis.id] = failure.id
    return {member: first for member, first in linked.items() if member in new}


def _predictor(failure: Lineage, hypotheses: Sequence[Lineage]) -> Lineage | None:
    """The one hypothesis that this failure confirms. Where several could be meant, none is."""
    predicting = [each for each in hypotheses if each.finding.predicts_cell in (failure.finding.cell, failure.rule)]
    same_tool = [each for each in predicting if _tools(each) & _tools(failure)]
    fitting = same_tool or [each for each in predicting if not (_tools(each) and _tools(failure))]
    return fitting[0] if len(fitting) == 1 else None


def _tools(lineage: Lineage) -> set[str]:
    return {tool for each in lineage.occurrences for tool in each.finding.tools}
