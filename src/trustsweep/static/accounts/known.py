"""What a scan's findings alone say of known lineages, with no look at the source."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from trustsweep.model.evidence import Account, Evidence, Occurrence
from trustsweep.static.findings.sites import entries_of, site_keys

if TYPE_CHECKING:
    from trustsweep.model.lineage import Lineage


def accounts_without_looking(known: Sequence[Lineage], evidence: Evidence) -> dict[str, Account] | None:
    """The accounts of the known lineages, or None if they change a finding or one has to be looked for."""
    found = list(evidence.occurrences)
    if undiminished(found, known) != found:
        return None
    missing = not_among(found, known, evidence.coverage.rules)
    accounts = {each.id: account for each in missing if (account := account_of_gone(each))}
    return accounts if len(accounts) == len(missing) else None


def not_among(found: Sequence[Occurrence], known: Sequence[Lineage], rules: Container[str]) -> list[Lineage]:
    """The lineages whose rule ran, and reported none of their places."""
    sites = {(each.finding.rule, site_keys(each)["exact"]) for each in found} if known else set()
    return [
        lineage
        for lineage in known
        if lineage.rule in rules
        and sites.isdisjoint((lineage.rule, site_keys(each)["exact"]) for each in lineage.occurrences)
    ]


def newer_like(lineage: Lineage, found: Sequence[Occurrence], known: Sequence[Lineage]) -> list[Occurrence]:
    """What the lineage's rule reports, apart from what was already known when the lineage was last seen."""
    since = lineage.last_seen_at or lineage.opened_at
    older = (each for each in known if each.rule == lineage.rule and each.opened_at <= since)
    sites = {site_keys(occurrence)["exact"] for each in older for occurrence in each.occurrences}
    return [each for each in found if each.finding.rule == lineage.rule and site_keys(each)["exact"] not in sites]


def account_of_gone(lineage: Lineage) -> Account | None:
    """The account of a lineage that was already shown to be gone, which needs no second proof."""
    is_settled = lineage.gone and lineage.state not in ("open", "accepted")
    return Account(presence="absent", reason="it has not come back") if is_settled else None


def undiminished(found: Sequence[Occurrence], known: Sequence[Lineage]) -> list[Occurrence]:
    """The occurrences, none of them milder only because its path was lost or its code was moved.

    One whose path is lost is left out, so that its lineage is accounted for. One that has moved keeps its severity.
    """
    before: dict[tuple[object, ...], Occurrence] = {}
    for each in (each for lineage in known for each in lineage.occurrences):
        before |= {
            (each.finding.rule, *key): each
            for key in site_keys(each).items()
            if key[0] not in ("shape", "call in function")
        }
    kept = []
    for each in found:
        olds = [old for key in site_keys(each).items() if (old := before.get((each.finding.rule, *key)))]
        old = olds[0] if olds and olds[0].finding.severity.rank > each.finding.severity.rank else None
        if old and each.finding.confidence == "low" and old.finding.confidence != "low" and old.finding.flow:
            continue
        if old and _is_only_rearranged(old, each):
            finding = each.finding.model_copy(update={"severity": old.finding.severity})
            each = each.model_copy(update={"finding": finding, "means": each.means | {"rearranged": "yes"}})
        kept.append(each)
    return kept


def _is_only_rearranged(old: Occurrence, new: Occurrence) -> bool:
    def where(each: Occurrence) -> object:
        return each.finding.location.path, each.means.get("symbol"), bool(entries_of(each))

    has_moved = where(old) != where(new) or "rearranged" in old.means
    return has_moved and "essence" in old.means and old.means["essence"] == new.means.get("essence")
