"""An inspection as SARIF 2.1.0, within what GitHub code scanning asks for."""

import json
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from trustsweep.model.atlas import techniques_of
from trustsweep.model.evidence import Occurrence, Severity
from trustsweep.static.findings.baseline import fingerprint
from trustsweep.static.output import summary
from trustsweep.static.results import Inspection
from trustsweep.static.rules import Rule, all_rules
from trustsweep.text.plain import shorten

_MAX_RESULTS = 25_000
_LEVELS = {Severity.CRITICAL: "error", Severity.IMPORTANT: "warning", Severity.MINOR: "note"}
_SECURITY_SEVERITIES = {Severity.CRITICAL: "9.3", Severity.IMPORTANT: "7.0", Severity.MINOR: "3.0"}
Json = dict[str, Any]


def render(inspection: Inspection, occurrences: Sequence[Occurrence], prefix: str) -> str:
    """`prefix` is the inspected folder's path in its repository, since GitHub resolves paths from the root."""
    rules, _ = all_rules()
    index = {rule.id: at for at, rule in enumerate(rules)}
    results, seen = [], Counter[str]()
    for each in occurrences[:_MAX_RESULTS]:
        seen[key := fingerprint(each)] += 1
        results.append(_result(each, index[each.finding.rule], f"{key}:{seen[key]}", prefix))
    gaps = summary.gaps(inspection)
    if len(occurrences) > _MAX_RESULTS:
        gaps.append(f"Only the worst {_MAX_RESULTS:,} of {len(occurrences):,} results are listed.")
    notifications = [{"level": "warning", "message": _message(gap)} for gap in gaps]
    run = {
        "tool": {"driver": {"name": "trustsweep", "version": version("trustsweep"), "rules": list(map(_rule, rules))}},
        "automationDetails": {"id": f"trustsweep/{prefix}"},
        "invocations": [
            {"executionSuccessful": inspection.status != "failed", "toolExecutionNotifications": notifications}
        ],
        "results": results,
    }
    return json.dumps(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}, indent=2
    )


def _message(text: str) -> Json:
    # Square brackets would make a link of text from the source.
    return {"text": text.replace("[", "\\[").replace("]", "\\]")}


def _rule(rule: Rule) -> Json:
    techniques = techniques_of(rule.id, rule.dimension, rule.owasp)
    properties: Json = {"tags": [rule.dimension, rule.cell, *rule.owasp, *techniques]}
    if rule.dimension == "security":
        properties["security-severity"] = _SECURITY_SEVERITIES[rule.severity]
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": shorten(f"{rule.title}. {rule.consequence} {rule.description}".strip(), 1024)},
        "help": {"text": rule.fix or rule.title},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": properties,
    }


def _result(occurrence: Occurrence, rule_index: int, key: str, prefix: str) -> Json:
    finding, location = occurrence.finding, occurrence.finding.location
    place = _place(prefix + (location.path or ""), location.line or 1)
    place["physicalLocation"]["region"] |= {
        "endLine": location.end_line,
        "endColumn": len(finding.evidence.rpartition("\n")[2]) + 1,
        "snippet": {"text": finding.evidence},
    }
    result = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{finding.title}. {finding.consequence}"),
        "locations": [place],
        "partialFingerprints": {"primaryLocationLineHash": key},
    }
    steps = [
        {"location": _place(prefix + step.path, step.line) | {"message": _message(step.note)}} for step in finding.flow
    ]
    return result | ({"codeFlows": [{"threadFlows": [{"locations": steps}]}]} if steps else {})


def _place(path: str, line: int) -> Json:
    uri = quote(path, errors="replace")
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": 1}}}
