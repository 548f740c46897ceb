"""The sentences that the terminal and Markdown share."""

from collections import Counter

from trustsweep.model.evidence import Finding, Severity
from trustsweep.model.inventory import Inventory, Tool
from trustsweep.static.results import Inspection
from trustsweep.text.plain import counted


def totals(inspection: Inspection) -> str:
    counts = Counter(finding.severity for finding in inspection.findings)
    found = ", ".join(f"{counts[severity]} {severity}" for severity in Severity if counts[severity]) or "No findings"
    aside = {
        "in the baseline": inspection.baselined,
        "suppressed": len(inspection.suppressed),
        "skipped": len(inspection.skipped),
    }
    extras = "".join(f"; {count} {what}" for what, count in aside.items() if count)
    return f"{found} in {counted(inspection.files_read, 'file')}{extras}."


def parts(inventory: Inventory) -> dict[str, str]:
    listed = {
        "Frameworks": inventory.frameworks,
        "Models": inventory.models,
        "System prompts": tuple(f"{prompt.path}:{prompt.line}" for prompt in inventory.prompts),
        "Guardrails": inventory.guardrails,
    }
    exposure = inventory.exposure
    if_any = {
        "Skills": [each.name for each in inventory.skills],
        "MCP servers": [each.name for each in inventory.servers],
        "Hooks": [each.name for each in inventory.hooks],
        "Outside text": exposure.untrusted,
        "Private data": exposure.private,
        "Sends out": exposure.outbound,
    }
    listed |= {name: tuple(items) for name, items in if_any.items() if items}
    return {name: _some(items) for name, items in listed.items()}


def doubt(finding: Finding) -> str:
    return f"{finding.confidence} confidence" if finding.confidence else ""


def other_places(finding: Finding) -> str:
    return _some(tuple(map(str, finding.occurrences[1:])), 20) if finding.occurrences else ""


def _some(items: tuple[str, ...], limit: int = 6) -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more or "none found"


def abilities(tool: Tool) -> str:
    marks = [mark for mark, is_so in (("raw", tool.raw), ("needs approval", tool.needs_approval)) if is_so]
    return ", ".join(tool.capabilities) + (f" ({', '.join(marks)})" if marks else "")


def gaps(inspection: Inspection) -> list[str]:
    skipped = [f"{each.path} {each.reason}" for each in inspection.skipped]
    is_said = (inspection.reason or "").endswith(tuple(skipped))
    return [*([inspection.reason] if inspection.reason and not is_said else []), *skipped, *inspection.notes]
