"""Whether a run would have seen a lineage had it been there, and what to send again to verify a fix. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass

from trustsweep.lineages.leaks import unwatched
from trustsweep.lineages.statistics import clean_needed
from trustsweep.model.evidence import Coverage, Evidence, Occurrence, Tally, tally_key
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.passes.catalog import declared

MAX_REPLAYS = 200
"""Per lineage and run. A rare failure that needs more is verified over several runs."""


@dataclass(frozen=True)
class ReplayOrder:
    lineage_id: str
    occurrence: Occurrence
    count: int


def why_removed(lineage: Lineage, evidence: Evidence) -> str | None:
    coverage = evidence.coverage
    if evidence.status in ("failed", "skipped"):
        return None
    if coverage.known_rules is not None and lineage.rule not in coverage.known_rules:
        return f"the rule `{lineage.rule}` no longer exists"
    return "the case, probe or check that showed it no longer exists" if lineage.key in coverage.removed else None


def why_unobserved(lineage: Lineage, evidence: Evidence) -> str | None:
    """Why the pass could have missed the lineage. None where it looked in the right place, with the same means."""
    coverage, declaration = evidence.coverage, declared(evidence.origin)
    because = f": {evidence.reason}" if evidence.reason else ""
    if evidence.skip == "not_configured":
        return f"it was seen in {declaration.wording.noun}, which the cycle does not now set up for this agent"
    if evidence.status in ("failed", "skipped"):
        return f"the {evidence.origin} pass {'failed' if evidence.status == 'failed' else 'did not run'}{because}"
    if not declaration.samples:
        return f"the {evidence.origin} pass gave no evidence that it is gone{because}"
    if why := _lost_means(lineage, coverage) or coverage.gaps.get(lineage.key) or coverage.gaps.get(lineage.rule):
        return why
    if lineage.rule not in coverage.rules:
        return f"`{lineage.rule}` did not run{because}"
    tally = tally_of(lineage, coverage)
    if not evidence.controls_passed or (tally and not tally.controls_passed):
        return "the agent failed its controls, so a clean reply shows nothing"
    return f"nothing was graded for `{lineage.key}`" if tally and not tally.graded else None


def _lost_means(lineage: Lineage, coverage: Coverage) -> str | None:
    if names := unwatched(lineage, coverage.secrets):
        return f"a leak of {', '.join(names)} would go unseen: `contract.secrets_env` must name it, and it must be set"
    for name, value in (means for each in lineage.occurrences for means in each.means.items()):
        if name not in coverage.means:
            return f"this run lacked {name}, with which it was seen"
        if coverage.means[name] != value:
            return f"there has been a change to {name} since it was seen"
    return None


def tally_of(lineage: Lineage, coverage: Coverage) -> Tally | None:
    """The lineage's own tally where the pass keeps one, or else its rule's."""
    return coverage.tallies.get(lineage.key) or coverage.tallies.get(lineage.rule)


def failed_unconfirmed(lineage: Lineage, coverage: Coverage) -> bool:
    """Whether an attempt at the lineage failed in this run, though that made no finding."""
    return coverage.tallies.get(lineage.key, Tally()).failed > 0


def orders_for(lineages: Iterable[Lineage], evidence: Evidence, *, agent_changed: bool) -> list[ReplayOrder]:
    """The replays that one pass owes, cheapest first, so that a tight budget verifies the most."""
    found = {tally_key(each.finding.rule, each.subject) for each in evidence.occurrences}
    orders = [
        ReplayOrder(each.id, each.occurrences[0], min(max(clean_needed(each) - each.proof.clean, 1), MAX_REPLAYS))
        for each in lineages
        if each.origin == evidence.origin and each.key not in found and _is_due(each, evidence, agent_changed)
    ]
    return sorted(orders, key=lambda order: order.count)


def _is_due(lineage: Lineage, evidence: Evidence, agent_changed: bool) -> bool:
    """Whether to replay it. Each try may err, so it takes a clean run, a changed agent or a closed issue."""
    if lineage.state not in LIVE or not lineage.replayable:
        return False
    if lineage.id in evidence.coverage.accounts or why_removed(lineage, evidence):
        return False
    if failed_unconfirmed(lineage, evidence.coverage):
        return agent_changed or lineage.fix_signalled
    return why_unobserved(lineage, evidence) is None
