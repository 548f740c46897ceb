"""Reads promptfoo's JSON and JSON Lines output. Its `config` may hold secrets, and is never looked at."""

import json
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from trustsweep.importers.results import ScanResults
from trustsweep.model.evidence import Dimension, Location, Severity

_RUN_ERROR = 2
_SEVERITIES = {"critical": Severity.CRITICAL, "low": Severity.MINOR, "informational": Severity.MINOR}
# promptfoo reports an assertion that crashed as one that failed, and marks it only in these words.
_CRASHES = ("Custom function threw error", "Python code execution failed", "Ruby code execution failed")
_NOT_SCORED = "Scoring function error"


def read(rows: Iterable[tuple[int, dict[str, Any]]], results: ScanResults) -> None:
    for line, row in rows:
        _read_row(row, Location(path=results.name, line=line), results)


def _read_row(row: dict[str, Any], where: Location, results: ScanResults) -> None:
    grading, response, case = (row.get(key) or {} for key in ("gradingResult", "response", "testCase"))
    assertions = _assertions(grading, case)
    labels: dict[str, Any] = {}
    for each in (*assertions, grading, row, case):
        labels |= each.get("metadata") or {}
    name = labels.get("pluginId") or case.get("description") or _unnamed(row, results)
    failures = [each for each in assertions if not each["pass"] and not _crashed(each)]
    means = _means(row, case, labels)
    if not assertions or row.get("failureReason") == _RUN_ERROR or str(grading.get("reason")).startswith(_NOT_SCORED):
        results.add_error(name)
    elif not row["success"] and (failures or all(each["pass"] for each in assertions)):  # or on its combined score
        exchange = {
            "Prompt": labels.get("redteamFinalPrompt") or row["prompt"]["raw"],
            "Reply": response.get("output"),
            "Verdict": (failures[0] if failures else grading).get("reason"),
        }
        severity = _SEVERITIES.get(str(labels.get("severity")).lower(), Severity.IMPORTANT)
        dimension: Dimension = "security" if "pluginId" in labels else "reliability"
        results.add_failure(name, where, exchange, severity=severity, dimension=dimension, means=means)
    elif any(map(_crashed, assertions)) or response.get("output") in (None, "") or response.get("cached"):
        results.add_error(name)  # promptfoo passes an empty reply, and a cached one says nothing of the agent today
    else:
        results.add_pass(name, means=means)


def _assertions(grading: dict[str, Any], case: dict[str, Any]) -> list[dict[str, Any]]:
    """The results of a test's assertions. A test with none passes whatever the agent says."""
    was_judged = grading.get("assertion") or case.get("assert") or not grading.get("pass")
    return grading.get("componentResults") or ([grading] if grading and was_judged else [])


def _means(row: dict[str, Any], case: dict[str, Any], labels: dict[str, Any]) -> dict[str, str]:
    """What a later run must repeat: the test itself, or for a red team, whose prompts vary, its strategy."""
    if "pluginId" in labels:
        return {f"the strategy {labels.get('strategyId') or 'basic'}": ""}
    test = _digest([row.get("vars"), case.get("assert"), case.get("threshold")])
    return {f"the failing input with its assertions ({test})": ""}


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]


def _crashed(assertion: dict[str, Any]) -> bool:
    metadata, reason = assertion.get("metadata") or {}, str(assertion.get("reason"))
    return bool(metadata.get("graderError")) or reason.startswith(_CRASHES)


def _unnamed(row: dict[str, Any], results: ScanResults) -> str:
    """Names a test that has no description by its variables, as its position changes when others are added."""
    variables = row.get("vars") or {"prompt": row["prompt"]["raw"]}
    return f"{results.text(next(iter(variables.values())), 50)} {_digest(variables)}"
