"""Writes reports to disk. One that fails costs only itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from trustsweep.cycle.reports import Format, ReportSettings
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage
from trustsweep.reports.formats import SUFFIXES, Rendering
from trustsweep.reports.snapshot import Snapshot
from trustsweep.reports.wording.phrases import local
from trustsweep.text.failures import explain
from trustsweep.text.files import write_whole


@dataclass
class Written:
    paths: dict[str, Path] = field(default_factory=dict)
    """By format, or for an owner's report beside the fleet's, by `format:owner`."""
    outages: list[Outage] = field(default_factory=list)


def write(snapshot: Snapshot, settings: ReportSettings) -> Written:
    written = Written()
    for suffix, rendering in _renderings(snapshot, settings):
        for format_ in dict.fromkeys(settings.formats):
            path = settings.dir / file_name(rendering.snapshot, format_)
            try:
                write_whole(path, rendered(rendering, format_, written.outages))
                written.paths[format_ + suffix] = path
            except OSError as error:
                remedy = f"Mend that or `reports.dir`, then run `trustsweep report {snapshot.run_id}`."
                reason = f"cannot be written to {settings.dir}: {error.strerror}. {remedy}"
                written.outages.append(Outage(system=f"{format_} report", reason=reason))
            except Exception as error:
                written.outages.append(Outage(system=f"{format_} report", reason=explain(error)))
    written.outages = list(dict.fromkeys(written.outages))
    return written


def _renderings(snapshot: Snapshot, settings: ReportSettings) -> Iterator[tuple[str, Rendering]]:
    """The fleet's rendering and then each owner's, one at a time, since a large fleet's would not fit in memory."""
    yield "", Rendering(snapshot, settings)
    for owner in Rendering(snapshot, settings).owners:
        yield f":{owner}", Rendering(snapshot.of_owner(owner), settings)


def rendered(rendering: Rendering, format_: Format, outages: list[Outage]) -> bytes:
    """The report in one format. A broken logo or template is added to `outages`, and the built-in look is used."""
    try:
        return rendering.render(format_)
    except TrustsweepError as error:
        plain = rendering.plain().render(format_)
        outages.append(Outage(system=f"{format_} report", reason=f"{error} The built-in look was used."))
        return plain


def file_name(snapshot: Snapshot, format_: Format) -> str:
    """Sorts by date, and differs for every rendering of a run."""
    day = f"{local(snapshot, snapshot.at):%Y-%m-%d}"
    when = (
        f"{local(snapshot, snapshot.period.first):%Y-%m-%d}-to-{day}" if snapshot.period else f"{day}-{snapshot.run_id}"
    )
    parts = [
        snapshot.cycle,
        when,
        "dry-run" if snapshot.kind == "dry run" else "",
        _slug(snapshot.owner) if snapshot.owner else "",
        "" if snapshot.transcripts else "no-transcripts",
    ]
    return "-".join(filter(None, parts)) + SUFFIXES[format_]


def _slug(owner: str) -> str:
    """The owner's name for a file, with a hash where needed, so that `Team A` and `team/a` differ."""
    slug = re.sub("[^a-z0-9]+", "-", owner.lower()).strip("-")[:40]
    return slug if slug == owner else f"{slug}-{sha256(owner.encode()).hexdigest()[:6]}".lstrip("-")
