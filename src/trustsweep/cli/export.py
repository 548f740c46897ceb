"""`trustsweep export`."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from trustsweep.cli import frame
from trustsweep.model.errors import TrustsweepError
from trustsweep.registry.agents import registered_agents
from trustsweep.registry.database import open_registry
from trustsweep.text.files import write_whole
from trustsweep.text.plain import counted

_DAY = click.DateTime(["%Y-%m-%d"])


@click.group()
@frame.common_options()
def export() -> None:
    """Write what the registry holds for other tools and for auditors."""


@export.command()
@click.option("--cycle", metavar="ID", help="Only this cycle's agents.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write this file in place of stdout.")
@frame.common_options()
def inventory(cycle: str | None, out: Path | None) -> None:
    """Print the registered agents, their models, tools, MCP servers, skills and open faults as CycloneDX JSON."""
    from trustsweep.reports.bom import bill_of_materials

    with open_registry() as registry:
        active = [agent for agent in registered_agents(registry) if not agent.retired_at]
        if not (agents := [agent for agent in active if cycle in (None, agent.cycle_id)]):
            cycles = ", ".join(sorted({agent.cycle_id for agent in active}))
            remedy = f"These cycles have some: {cycles}." if cycles else "Run `trustsweep sweep CYCLE` first."
            raise TrustsweepError(f"No agent is registered{f' in `{cycle}`' if cycle else ''}. {remedy}")
        document = bill_of_materials(registry, agents, datetime.now(UTC))
    if out is None:
        return frame.emit(json.loads(document), lambda: click.echo(document))
    try:
        write_whole(out.resolve() if out.is_file() else out, f"{document}\n")
    except OSError as error:
        raise TrustsweepError(f"{out} cannot be written: {error.strerror}. Check --out.") from None
    frame.emit(
        {"path": out, "agents": len(agents)}, lambda: frame.say(f"Wrote {counted(len(agents), 'agent')} to {out}.")
    )


@export.command()
@click.option("--cycle", metavar="ID", help="The cycle whose sweeps are meant, where several have run.")
@click.option("--since", type=_DAY, metavar="DATE", help="The first day, as YYYY-MM-DD. By default, the first sweep's.")
@click.option("--until", type=_DAY, metavar="DATE", help="The last day. By default, today.")
@click.option(
    "--out",
    "folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    required=True,
    metavar="DIR",
    help="A new folder.",
)
@click.option("--transcripts/--no-transcripts", default=None, help="In place of the cycle's `reports.transcripts`.")
@frame.common_options()
def evidence(
    cycle: str | None, since: datetime | None, until: datetime | None, folder: Path, transcripts: bool | None
) -> None:
    """Write a period's reports, decisions and transcripts for an auditor, with checksums."""
    from trustsweep.reports import audit, store

    if since and until and since > until:
        raise click.UsageError("--since is after --until. Swap them.")
    with open_registry() as registry:
        days = since and since.date(), until and until.date()
        request = audit.EvidenceRequest(store.known_cycle(registry, cycle), *days, transcripts)
        manifest, digest = audit.export(registry, request, folder, datetime.now(UTC))

    def as_text() -> None:
        held = [counted(len(manifest.runs), "sweep"), counted(manifest.decisions, "decision")]
        frame.say(f"Wrote {', '.join(held)} and {counted(manifest.transcripts or 0, 'transcript')} to {folder}.")
        if manifest.expired_transcripts:
            frame.say(f"Cited, and no longer kept: {counted(len(manifest.expired_transcripts), 'transcript')}.")
        for outage in manifest.unreachable:
            frame.say(f"{outage.system}: {outage.reason}")
        frame.say(f"Send the auditor this SHA-256 of {audit.CHECKSUMS} by another way: {digest}")

    frame.emit({**dict(manifest), "path": folder, "checksums_sha256": digest}, as_text)
    sys.exit(3 if manifest.unreachable else 0)
