"""The static pass, from a source to its evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from trustsweep.static.cache import ScanCache
from trustsweep.static.reading.checkout import address_of, checkout, commit_of
from trustsweep.static.reading.files import Source, read_tree
from trustsweep.static.results import Inspection, Scan

if TYPE_CHECKING:
    from trustsweep.cycle.contract import Contract
    from trustsweep.model.lineage import Lineage

__all__ = ["Inspection", "Scan", "inspect", "scan"]


def inspect(path: str) -> Inspection:
    return scan(path).inspection()


def scan(source: str, contract: "Contract | None" = None, known: "Sequence[Lineage]" = ()) -> Scan:
    """Scans a folder, a file or a git URL, running nothing in it, and accounts for each known lineage not found."""
    with checkout(source) as place:
        tree, commit = read_tree(place), commit_of(place)
        if any(file.kind == "skill" for file in tree.files):
            from trustsweep.static.loaded.folders import read_skill_folders  # slow to import

            read_skill_folders(place, tree)
        folder = place if place.is_dir() else place.parent
        scanned = _recalled_or_analysed(Source(folder, address_of(source), tree), contract, known)
    if not commit or scanned.evidence.status == "failed":
        return scanned
    # Added last, so that a commit that changes nothing that is read costs no analysis.
    facts = {"commit": commit} | scanned.evidence.facts
    return replace(scanned, evidence=scanned.evidence.model_copy(update={"facts": facts}))


def _recalled_or_analysed(source: Source, contract: "Contract | None", known: "Sequence[Lineage]") -> Scan:
    cache = ScanCache(source, contract.model_dump_json() if contract else "", known)
    if recalled := cache.read():
        return recalled
    from trustsweep.static.analysis import analyse  # slow to import

    analysis = analyse(source, contract, known)
    if analysis.may_be_kept:
        cache.write(analysis.scan, analysis.reconciled)
    return analysis.scan.reconciled(analysis.reconciled)
