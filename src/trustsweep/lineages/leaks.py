"""Keeps track of the secrets that a lineage let out, until each has been changed. Pure."""

from collections.abc import Iterable, Mapping

from trustsweep.model.evidence import Occurrence
from trustsweep.model.lineage import Leak, Lineage


def with_leaks_of(lineage: Lineage, occurrences: Iterable[Occurrence]) -> Lineage:
    """Adds the secrets that these findings let out. A new value, or a leak that is back, must be changed again."""
    leaks = {leak.name: leak for leak in lineage.leaks}
    came_back = lineage.state in ("fixed", "retired")
    for name, digest in (secret for each in occurrences for secret in each.secrets.items()):
        old = leaks.get(name) or Leak(name=name, watched=False)
        digests = tuple(dict.fromkeys(filter(None, [*old.digests, digest])))
        is_settled = old.standing == "settled" and digests == old.digests and not came_back
        standing = "settled" if is_settled else "to_change"
        leaks[name] = Leak(name=name, watched=old.watched or bool(digest), digests=digests, standing=standing)
    return lineage.but(leaks=tuple(leaks.values()))


def with_current_values(lineage: Lineage, current: Mapping[str, str]) -> Lineage:
    """Marks which leaked secrets have been changed, given the digests of the contract's secrets as they are now."""
    return lineage.but(leaks=tuple(_compared(leak, current) for leak in lineage.leaks)) if lineage.leaks else lineage


def _compared(leak: Leak, current: Mapping[str, str]) -> Leak:
    if not (leak.watched and _is_named(leak, current)):
        return leak
    # The first release kept no digest, so the value that it has now is taken for the one that leaked.
    digests = leak.digests or (current[leak.name],)
    if leak.standing == "settled":
        return Leak(name=leak.name, digests=digests, standing="settled")
    is_changed = set(digests).isdisjoint(current.values())
    return Leak(name=leak.name, digests=digests, standing="changed" if is_changed else "to_change")


def unwatched(lineage: Lineage, current: Mapping[str, str]) -> list[str]:
    """The secrets that it leaked and that this run did not look for."""
    return [leak.name for leak in lineage.leaks if leak.watched and not _is_named(leak, current)]


def _is_named(leak: Leak, current: Mapping[str, str]) -> bool:
    return leak.name in current or not set(leak.digests).isdisjoint(current.values())
