"""Stores a run as it stands, and writes its reports."""

from pathlib import Path

import typst

from trustsweep.errors import TrustsweepError
from trustsweep.markdown import fenced
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.registry.tables.reports import ReportRow
from trustsweep.results import SweepResult


def close(registry: Registry, run: Run, result: SweepResult) -> dict[str, Path]:
    with registry.transaction() as session:
        session.merge(ReportRow(run_id=run.id, view=result.model_dump(mode="json")))
    return write(registry, run.id, run.cycle.reports.dir)


def write(registry: Registry, run_id: str, folder: Path) -> dict[str, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = {"markdown": folder / f"{run_id}.md", "pdf": folder / f"{run_id}.pdf"}
    paths["markdown"].write_text(fenced(_text(registry, run_id)))
    paths["pdf"].write_bytes(stored_pdf(registry, run_id))
    return paths


def stored_pdf(registry: Registry, run_id: str) -> bytes:
    return typst.compile(b"#raw(sys.inputs.text)", sys_inputs={"text": _text(registry, run_id)})


def _text(registry: Registry, run_id: str) -> str:
    with registry.read() as session:
        row = session.get(ReportRow, run_id)
    if row is None:
        raise TrustsweepError(f"There is no report of a run `{run_id}`.")
    result = SweepResult.model_validate(row.view)
    lines = [f"{agent.id}: {agent.verdict}, score {agent.score or 'not measured'}" for agent in result.agents]
    lines += [f"{each.agent}: {each.title} ({each.change})" for each in result.lineages]
    return "\n".join([*lines, *(f"{each.system}: {each.reason}" for each in result.unreachable)])
