"""Which files a run reads, so that a fault is not called fixed because its traces are now left out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from trustsweep.cycle.inputs.patterns import matching_files
from trustsweep.model.evidence import Evidence
from trustsweep.model.lineage import Lineage

_PATTERN = "trace files"
"""The value of each of the means that is named by a pattern of `traces`."""


def with_scope(evidence: Evidence, patterns: Sequence[Path], read: list[Path], known: list[Lineage]) -> Evidence:
    """Records the patterns with each finding, and a gap for each lineage whose patterns have been narrowed since."""
    own = dict.fromkeys(map(str, patterns), _PATTERN)
    means = evidence.coverage.means | own
    gaps = dict(evidence.coverage.gaps)
    for lineage in known:
        earlier = {name: value for name, value in lineage.occurrences[0].means.items() if value == _PATTERN}
        means |= earlier
        if not earlier.keys() <= own.keys() and (dropped := _dropped(map(Path, earlier), read, lineage)):
            gaps[lineage.key] = f"`traces` now leaves out {dropped[-1].name}. That is a change of scope, and no fix."
    occurrences = tuple(each.model_copy(update={"means": each.means | own}) for each in evidence.occurrences)
    return evidence.model_copy(update={"occurrences": occurrences}).with_coverage(means=means, gaps=gaps)


def _dropped(earlier: Iterable[Path], read: list[Path], lineage: Lineage) -> list[Path]:
    """The files of the earlier patterns that are not read now, unless the traces have moved elsewhere altogether."""
    files = matching_files(earlier)[0]
    unread = [path for path in files if path not in read]
    if len(unread) < len(files):
        return unread
    last_seen = (lineage.last_seen_at or lineage.opened_at).timestamp()
    return [path for path in unread if path.stat().st_mtime > last_seen]
