"""The keys by which a finding in source is known again, in lineages and in baselines."""

from trustsweep.model.evidence import Occurrence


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
