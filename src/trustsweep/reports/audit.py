"""Writes a period's evidence for an auditor: reports, decisions and transcripts, with checksums."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from hashlib import file_digest
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Frozen, Outage
from trustsweep.model.records import JournalEntry
from trustsweep.model.transcript import Transcript
from trustsweep.passes.catalog import declared
from trustsweep.registry import journal, transcripts
from trustsweep.registry.database import Registry
from trustsweep.reports import files, periods, store
from trustsweep.reports.snapshot import Snapshot
from trustsweep.reports.wording.phrases import local
from trustsweep.text.templating import render

CHECKSUMS = "SHA256SUMS"


class EvidenceManifest(Frozen):
    """What an export of evidence holds, and what it lacks."""

    cycle: str
    since: date
    until: date
    made_at: datetime
    made_by: str
    runs: list[str]
    decisions: int
    transcripts: int | None
    """None where they were left out on purpose."""
    expired_transcripts: list[str]
    """Those that a report cites, and that the registry no longer keeps."""
    unreachable: list[Outage]
    """The reports that could not be made."""


@dataclass(frozen=True)
class EvidenceRequest:
    cycle: str
    since: date | None
    until: date | None
    with_transcripts: bool | None
    """None leaves it to the cycle's `reports.transcripts`."""


def export(registry: Registry, request: EvidenceRequest, folder: Path, now: datetime) -> tuple[EvidenceManifest, str]:
    """Returns the manifest, and the SHA-256 of the list of checksums. The folder appears whole or not at all."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise TrustsweepError(f"{folder} is not empty, and evidence is never overwritten. Name a new folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".evidence-", dir=folder.parent) as scratch:
            (partial := Path(scratch, "evidence")).mkdir()
            manifest = _write(registry, request, partial, now)
            digest = _write_checksums(partial)
            partial.replace(folder)
    except OSError as error:
        raise TrustsweepError(f"{folder} cannot be written: {error.strerror}. Check --out.") from None
    return manifest, digest


def _write(registry: Registry, request: EvidenceRequest, folder: Path, now: datetime) -> EvidenceManifest:
    def sweeps() -> Iterable[Snapshot]:
        return store.sweeps_between(registry, request.cycle, request.since, request.until)

    summary = periods.merged(sweeps())
    settings = store.latest_run(registry, request.cycle).cycle.reports
    quoted = settings.transcripts if request.with_transcripts is None else request.with_transcripts
    own = {"dir": folder / "reports", "formats": ("pdf", "json"), "per_owner": False, "transcripts": quoted}
    settings = settings.model_copy(update=own)
    outages = files.write(summary, settings).outages
    days, agents, cited, kept = {}, set[str](), set[str](), set[str]()
    for sweep in sweeps():
        days[sweep.run_id] = local(sweep, sweep.at).date()
        agents |= {agent.id for agent in sweep.agents}
        outages += files.write(sweep, settings).outages
        if quoted:
            cited |= _cited(sweep)
            kept |= _write_transcripts(registry, sweep, folder / "transcripts")
    kept |= _write_older(registry, cited - kept, folder / "transcripts")
    since, until = request.since or min(days.values()), request.until or local(summary, now).date()
    decided = journal.decisions(registry, {request.cycle, *agents})
    decisions = [each for each in decided if since <= local(summary, each.created_at).date() <= until]
    _write_decisions(decisions, folder / "decisions.json")
    manifest = EvidenceManifest(
        cycle=request.cycle,
        since=since,
        until=until,
        made_at=now,
        made_by=f"trustsweep {version('trustsweep')}",
        runs=list(days),
        decisions=len(decisions),
        transcripts=len(kept) if quoted else None,
        expired_transcripts=sorted(cited - kept),
        unreachable=list(dict.fromkeys(outages)),
    )
    (folder / "manifest.json").write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    (folder / "README.md").write_text(render("evidence.md.j2", manifest=manifest), encoding="utf-8")
    return manifest


def _write_decisions(decisions: list[JournalEntry], path: Path) -> None:
    shown = [
        {
            "at": each.created_at.isoformat(),
            "agent": each.agent_id,
            "about": each.subject_id,
            "text": each.text,
            "by": each.payload.get("by"),
            "took_effect": each.applied_at is not None,
        }
        for each in decisions
    ]
    path.write_text(json.dumps(shown, indent=2) + "\n", encoding="utf-8")


def _cited(sweep: Snapshot) -> set[str]:
    faults = [fault for agent in sweep.agents for fault in agent.causes if declared(fault.origin).transcripts]
    return {finding.location.eval_id for fault in faults for finding in fault.findings if finding.location.eval_id}


def _write_transcripts(registry: Registry, sweep: Snapshot, folder: Path) -> set[str]:
    """Returns their ids."""
    written: set[str] = set()
    for agent in sweep.agents:
        found = transcripts.attempts_of(registry, sweep.run_id, agent.id)
        written |= _write_lines(found, folder / sweep.run_id / f"{agent.id}.jsonl")
    return written


def _write_older(registry: Registry, eval_ids: set[str], folder: Path) -> set[str]:
    """Writes the transcripts from before the period that open faults still cite."""
    found = []
    for eval_id in sorted(eval_ids):
        with suppress(TrustsweepError):
            found.append(transcripts.read(registry, eval_id))
    return _write_lines(found, folder / "cited-from-other-runs.jsonl")


def _write_lines(found: list[Transcript], path: Path) -> set[str]:
    if found:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{each.model_dump_json()}\n" for each in found), encoding="utf-8")
    return {each.eval_id for each in found}


def _write_checksums(folder: Path) -> str:
    """Writes the files' checksums in the form that `sha256sum --check` reads."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    lines = [f"{_sha256(path)}  {path.relative_to(folder).as_posix()}\n" for path in paths]
    (folder / CHECKSUMS).write_bytes("".join(lines).encode())
    return _sha256(folder / CHECKSUMS)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
