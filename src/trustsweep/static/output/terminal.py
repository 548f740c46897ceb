"""An inspection for a terminal. The worst findings come last, next to the prompt."""

import shutil
import textwrap
from collections.abc import Iterator
from itertools import groupby

import click

from trustsweep.model.evidence import Finding, Severity
from trustsweep.static.output import summary
from trustsweep.static.results import Inspection
from trustsweep.text.plain import clean

_COLOURS = {
    "Critical": "red",
    "BLOCK": "red",
    "Important": "yellow",
    "REVISE": "yellow",
    "PASS": "green",
    "INCONCLUSIVE": "magenta",
}


def render(inspection: Inspection) -> str:
    """With colours, which click removes where the output is not a terminal."""
    minor = [finding for finding in inspection.findings if finding.severity is Severity.MINOR]
    serious = [finding for finding in inspection.findings if finding.severity is not Severity.MINOR]
    blocks = [_inventory(inspection)] if inspection.status != "failed" else []
    for _, same in groupby(sorted(minor, key=lambda finding: finding.rule), key=lambda finding: finding.rule):
        blocks.append(_brief(list(same)))
    blocks += [_frame(finding) for finding in sorted(serious, key=lambda finding: finding.severity.rank)]
    if gaps := summary.gaps(inspection):
        blocks.append(iter([_bold("Not covered"), *(_wrapped(gap, "  - ") for gap in gaps)]))
    blocks.append(iter([f"{_bold(inspection.verdict)}  {summary.totals(inspection)}"]))
    return "\n\n".join("\n".join(block) for block in blocks)


def _line(text: str) -> str:
    """The text on one line, since a file's name can hold a line break."""
    return clean(text).replace("\n", "\ufffd")


def _bold(text: str) -> str:
    return click.style(clean(text), bold=True, fg=_COLOURS.get(text))


def _wrapped(text: str, lead: str) -> str:
    width = min(shutil.get_terminal_size((120, 24)).columns, 120)
    return textwrap.fill(
        clean(text),
        max(width, 40),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )


def _inventory(inspection: Inspection) -> Iterator[str]:
    tools = inspection.inventory.tools
    yield from (_wrapped(text, f"{name:<16}") for name, text in summary.parts(inspection.inventory).items())
    yield f"{'Tools':<16}{len(tools) or 'none found'}"
    width = min(max((len(tool.name) for tool in tools), default=0), 40)
    for tool in tools:
        yield _line(f"  {tool.name:<{width}}  {tool.path}:{tool.line}  {summary.abilities(tool)}").rstrip()


def _brief(findings: list[Finding]) -> Iterator[str]:
    yield f"{_bold('Minor')} [{findings[0].rule}]"
    for finding in findings:
        doubt = f" ({summary.doubt(finding)})" if finding.confidence == "low" else ""
        yield _line(f"  {finding.location}  {finding.title}{doubt}")
        if others := summary.other_places(finding):
            yield _wrapped(_line(others), "    also ")
    yield _wrapped(findings[0].suggested_fix, "  Fix:  ")


def _frame(finding: Finding) -> Iterator[str]:
    yield f"{_bold(finding.severity)} [{finding.rule}] {_bold(finding.title)}"
    yield _line(f"  {finding.location}  ") + click.style(summary.doubt(finding), dim=True)
    for number, line in enumerate(textwrap.dedent(finding.evidence).split("\n"), finding.location.line or 1):
        yield click.style(f"  {number:>5} | ", dim=True) + clean(line)
    for at, step in enumerate(finding.flow):
        yield _line(f"  {'Path:' if at == 0 else '   ->'} {step.path}:{step.line}  {step.note}")
    if others := summary.other_places(finding):
        yield _wrapped(_line(others), "  Also: ")
    if finding.tools:
        yield _wrapped(", ".join(finding.tools), "  Tool: ")
    yield _wrapped(finding.consequence, "  Risk: ")
    yield _wrapped(finding.suggested_fix, "  Fix:  ")
