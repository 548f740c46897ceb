"""The keys by which a finding in source is known again, in lineages and in baselines."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trustsweep.model.evidence import Account, Occurrence

if TYPE_CHECKING:
    from trustsweep.model.lineage import Lineage


def site_keys(occurrence: Occurrence) -> dict[str, tuple[str, ...]]:
    """An occurrence's keys by kind, the surest first.

    `exact` defines the site, and the others find it after a move or a rename.
    """
    symbol, subject, shape = occurrence.symbol, occurrence.subject, occurrence.shape
    path = occurrence.finding.location.path or ""
    keys: dict[str, tuple[str, ...]] = {
        "exact": (path, symbol, subject),
        "file name": (path.rpartition("/")[2], symbol, subject),
        "symbol": (symbol, subject),
    }
    if shape:
        keys |= {"shape in file": (path, shape), "shape and subject": (shape, subject), "shape": (shape,)}
    if occurrence.operation and (entries := entries_of(occurrence)):
        keys["entries"] = (occurrence.operation, *entries)
    if essence := occurrence.means.get("essence"):
        keys["essence"] = (occurrence.operation, essence)
    if occurrence.means.get("kind") == "call":
        keys["call in function"] = (symbol, occurrence.operation)
    return keys


def entries_of(occurrence: Occurrence) -> tuple[str, ...]:
    """The tools and routes that reach it. The first release recorded only the tools."""
    return occurrence.entries or occurrence.finding.tools


def account_of_gone(lineage: "Lineage") -> Account | None:
    """The account of a lineage that was already shown to be gone, which needs no second proof."""
    is_settled = lineage.gone and lineage.state not in ("open", "accepted")
    return Account(presence="absent", reason="it has not come back") if is_settled else None


def accounts_without_looking(known: Sequence["Lineage"], found: Sequence[Occurrence]) -> dict[str, Account] | None:
    """The accounts of the known lineages, or None if one of them has to be looked for in the source.

    None has to if each is either found just as it was, or was shown to be gone and no doubtful finding may be it.
    """
    accounts, now = {}, set(map(_state_of, found))
    doubtful = {each.finding.rule for each in found if each.finding.confidence == "low"}
    for lineage in known:
        if now.issuperset(map(_state_of, lineage.occurrences)):
            continue
        account = account_of_gone(lineage)
        if not account or lineage.rule in doubtful:
            return None
        accounts[lineage.id] = account
    return accounts


def _state_of(occurrence: Occurrence) -> tuple[object, ...]:
    return occurrence.finding.rule, site_keys(occurrence)["exact"], occurrence.finding.severity
