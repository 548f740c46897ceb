"""A file of known findings, so that CI fails only on new ones. `inspect` writes one, and the registry exports one."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import ValidationError

from trustsweep.cycle.inputs.files import read_data
from trustsweep.model.errors import InputError, Problem
from trustsweep.model.evidence import Frozen, Occurrence, Severity
from trustsweep.static.findings.sites import site_keys
from trustsweep.text.files import write_whole

if TYPE_CHECKING:
    from trustsweep.model.lineage import Lineage

_ALIASES = ("shape in file", "shape and subject", "entries", "essence")


class KnownFinding(Frozen):
    """One entry of a baseline."""

    rule: str
    path: str
    severity: Severity
    """One that has become worse than this is new."""
    fingerprint: str
    aliases: tuple[str, ...] = ()
    """These find it again after a move or a rename."""
    lineage: str | None = None
    reason: str | None = None
    until: date | None = None
    """The last day of an acceptance."""


class _Baseline(Frozen):
    version: Literal[1]
    findings: tuple[KnownFinding, ...]


def fingerprint(occurrence: Occurrence, path: str | None = None) -> str:
    """An id that outlives edits which move the finding's lines. With `path`, its id if it were in that file."""
    finding = occurrence.finding
    return _digest(finding.rule, path or finding.location.path or "", occurrence.symbol, occurrence.subject)


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def _aliases(occurrence: Occurrence) -> dict[str, str]:
    keys = site_keys(occurrence)
    return {kind: _digest(occurrence.finding.rule, kind, *keys[kind]) for kind in _ALIASES if kind in keys}


def _known(occurrence: Occurrence) -> KnownFinding:
    finding = occurrence.finding
    return KnownFinding(
        rule=finding.rule,
        path=finding.location.path or "",
        severity=finding.severity,
        fingerprint=fingerprint(occurrence),
        aliases=tuple(_aliases(occurrence).values()),
    )


def write_baseline(path: Path, occurrences: Sequence[Occurrence]) -> None:
    _write(path, map(_known, occurrences))


def write_decisions(path: Path, lineages: Sequence["Lineage"]) -> None:
    """Writes a baseline of dismissed and accepted lineages. A dismissal holds at any severity."""
    known = []
    for lineage in lineages:
        is_accepted = lineage.state == "accepted"
        decision = {
            "severity": (lineage.accepted_severity or lineage.severity) if is_accepted else Severity.CRITICAL,
            "lineage": lineage.id,
            "reason": lineage.reason,
            "until": lineage.accepted_until if is_accepted else None,
        }
        known += [_known(each).model_copy(update=decision) for each in lineage.occurrences]
    _write(path, known)


def _write(path: Path, known: Iterable[KnownFinding]) -> None:
    if path.is_file() and path.stat().st_size:
        read_baseline(path)  # refuses to overwrite a file that is something else
    findings = tuple(sorted(known, key=lambda each: (each.path, each.rule, each.fingerprint)))
    document = _Baseline(version=1, findings=findings).model_dump(mode="json", exclude_defaults=True)
    text = json.dumps(document, indent=2) + "\n"
    try:
        if path.is_file():
            write_whole(path.resolve(), text)  # a full disk must not cost the decisions that it holds
        else:
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(Problem(path, f"cannot be written: {error.strerror}. Check the path.")) from None


def read_baseline(path: Path) -> tuple[KnownFinding, ...]:
    if not path.exists():
        raise InputError(Problem(path, "does not exist. Write it with --write-baseline."))
    try:
        return _Baseline.model_validate_json(read_data(path)).findings
    except ValidationError as failure:
        error = failure.errors()[0]
        fault = f"{'.'.join(map(str, error['loc']))} {error['msg']}".strip()
        message = f"is not a baseline, or is damaged ({fault}). Mend it, or write one with --write-baseline."
        raise InputError(Problem(path, message)) from None


def new_since(
    known: Iterable[KnownFinding], occurrences: Sequence[Occurrence], files: Collection[str], today: date
) -> list[Occurrence]:
    """The occurrences that the baseline lacks, counting a second like a known one and one that became worse."""
    left = dict(enumerate(each for each in known if not each.until or each.until >= today))
    new = dict(enumerate(occurrences))
    for kind in ("exact", "renamed file", *_ALIASES):
        by_key: dict[str, list[int]] = defaultdict(list)
        for number, each in sorted(left.items(), key=lambda pair: pair[1].severity.rank):
            for key in (each.fingerprint, *each.aliases):
                by_key[key].append(number)
        gone = sorted({(each.rule, each.path) for each in left.values() if each.path not in files})
        for at, occurrence in list(new.items()):
            for number in (number for key in _keys(occurrence, kind, gone) for number in by_key.get(key, ())):
                if number in left and left[number].severity.rank >= occurrence.finding.severity.rank:
                    del left[number], new[at]
                    break
    return list(new.values())


def _keys(occurrence: Occurrence, kind: str, gone: Iterable[tuple[str, str]]) -> list[str]:
    if kind == "exact":
        return [fingerprint(occurrence)]
    if kind == "renamed file":
        return [fingerprint(occurrence, path) for rule, path in gone if rule == occurrence.finding.rule]
    return [_aliases(occurrence).get(kind, "")]
