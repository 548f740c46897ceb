"""An inspection for a pull request or a CI summary."""

from collections.abc import Iterator
from textwrap import dedent

from trustsweep.model.evidence import Finding
from trustsweep.static.output import summary
from trustsweep.static.results import Inspection
from trustsweep.text.markdown import fenced, inline


def render(inspection: Inspection) -> str:
    return "\n\n".join(_blocks(inspection))


def _blocks(inspection: Inspection) -> Iterator[str]:
    yield f"# Inspection: {inspection.verdict}"
    yield summary.totals(inspection) + (f" Commit `{inspection.commit[:12]}`." if inspection.commit else "")
    if gaps := summary.gaps(inspection):
        yield from ("## Not covered", "\n".join(f"- {inline(gap)}" for gap in gaps))
    if inspection.findings:
        yield "## Findings"
    for finding in inspection.findings:
        yield from _finding(finding)
    if inspection.suppressed:
        yield "## Suppressed"
        yield "\n".join(
            f"- `{each.rule}` at {inline(str(each.location))}: {inline(each.reason)}" for each in inspection.suppressed
        )
    yield "## Inventory"
    yield "\n".join(f"- {name}: {inline(text)}" for name, text in summary.parts(inspection.inventory).items())
    if tools := inspection.inventory.tools:
        rows = [
            f"| {inline(tool.name)} | {inline(tool.path)}:{tool.line} | {summary.abilities(tool)} |" for tool in tools
        ]
        yield "\n".join(["| Tool | Where | Can use |", "| --- | --- | --- |", *rows])


def _finding(finding: Finding) -> Iterator[str]:
    yield f"### {finding.severity}: {inline(finding.title.replace('`', ''))}"
    yield f"{inline(str(finding.location))}, `{finding.rule}`, {summary.doubt(finding)}. {finding.consequence}"
    yield fenced(dedent(finding.evidence))
    if finding.flow:
        yield "\n".join(
            f"1. {inline(step.path)}:{step.line}: {inline(step.note.replace('`', ''))}" for step in finding.flow
        )
    if others := summary.other_places(finding):
        yield f"Also at {inline(others)}."
    yield f"**Fix:** {finding.suggested_fix}"
