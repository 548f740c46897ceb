"""Reads SARIF 2.1.0."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from trustsweep.importers.results import ScanResults, moment
from trustsweep.model.evidence import Finding, Location, Occurrence, Severity

Json = dict[str, Any]

_SCORES = {"critical": 9, "high": 7, "medium": 4, "moderate": 4, "low": 1, "info": 0, "informational": 0, "none": 0}
"""For scanners that write `security-severity` as a word."""
_ABOUT_SECRETS = re.compile(r"secret|passw|credential|token|api.?key", re.IGNORECASE)
_HARD_CODED = re.compile(r"^(?:gitleaks|trufflehog) |cwe-0*(?:259|321|798)\b", re.IGNORECASE)
"""The scanners and the weaknesses of a password or key that is written in the source."""


class SarifRun:
    """Reads one run of a SARIF file into `results`."""

    def __init__(self, run: Json, results: ScanResults) -> None:
        self._run, self._results = run, results
        self._components: list[Json] = [run["tool"]["driver"], *(run["tool"].get("extensions") or ())]

    def read(self) -> None:
        run, results = self._run, self._results
        results.scanner = re.split(r"\W", results.text(self._components[0]["name"]).lower())[0]
        results.category = results.text((run.get("automationDetails") or {}).get("id", "").rpartition("/")[0])
        targets = [each for each in run.get("artifacts") or () if "analysisTarget" in each.get("roles", ())]
        results.scanned = {self._path(each.get("location", {})) for each in targets}
        for rule_id in self._enabled_rules():
            results.check(results.rule(rule_id))
        for result in run.get("results") or ():
            self._read_result(result)
        finished = self._read_invocations()
        for check in results.checks.values():
            check.sampled, check.finished = False, finished

    def _enabled_rules(self) -> list[str]:
        """The ids of the rules that are listed and turned on. Only those are known to have run."""
        listed = [rule for component in self._components for rule in component.get("rules") or ()]
        enabled = {rule["id"]: rule.get("defaultConfiguration", {}).get("enabled", True) for rule in listed}
        for invocation in self._run.get("invocations") or ():
            for override in invocation.get("ruleConfigurationOverrides") or ():
                if "enabled" in override["configuration"]:
                    enabled[self._rule(override["descriptor"])["id"]] = override["configuration"]["enabled"]
        return [rule_id for rule_id, is_on in enabled.items() if is_on]

    def _read_invocations(self) -> bool:
        """Notes the files that the scanner could not read. Returns whether it ran to its end."""
        results, finished = self._results, self._run.get("results") is not None
        for invocation in self._run.get("invocations") or ():
            finished &= invocation.get("executionSuccessful", True)
            results.made_at = moment(invocation.get("endTimeUtc"))
            for kind in ("toolExecutionNotifications", "toolConfigurationNotifications"):
                for notice in invocation.get(kind, ()):
                    level, words = notice.get("level", "warning"), results.text(notice["message"].get("text", ""), 120)
                    if level in ("error", "warning") and (path := self._location(notice).path):
                        results.unread[path] = f"{results.scanner} could not read it: {words}"
                    elif level == "error":
                        finished = False
        if results.unread:
            results.problems.append(f"{results.scanner} could not read {', '.join(sorted(results.unread)[:5])}.")
        if not finished:
            results.problems.append(f"{results.scanner} did not run to its end, so it shows nothing to be clean.")
        return finished

    def _read_result(self, result: Json) -> None:
        kind = result.get("kind", "fail")
        if kind == "pass" or result.get("baselineState") == "absent":
            return
        named = {"id": result.get("ruleId"), "index": result.get("ruleIndex")}
        reference = (result.get("rule") or {}) | {key: value for key, value in named.items() if value is not None}
        occurrence = self._occurrence(result, self._rule(reference))
        check, scanner = self._results.check(occurrence.finding.rule), self._results.scanner
        if any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ()):
            check.set_aside[occurrence.subject] = f"{scanner} still finds it, and was told to suppress it"
        elif kind != "fail":
            check.set_aside[occurrence.subject] = f"{scanner} gives it neither a pass nor a failure"
        else:
            check.occurrences.append(occurrence)

    def _rule(self, reference: Json) -> Json:
        """Looks up the rule that a result names by id or by index, in the driver or in an extension."""
        rules = self._component(reference.get("toolComponent") or {}).get("rules") or []
        index, rule_id = reference.get("index", -1), reference.get("id")
        if 0 <= index < len(rules) and (rule_id or rules[index]["id"]).startswith(rules[index]["id"]):
            return {**rules[index], "id": rule_id or rules[index]["id"]}
        everywhere = [*rules, *(rule for each in self._components for rule in each.get("rules") or ())]
        return next((rule for rule in everywhere if rule["id"] == rule_id), {"id": rule_id or "unnamed-rule"})

    def _component(self, reference: Json) -> Json:
        driver, extensions = self._components[0], self._components[1:]
        if 0 <= reference.get("index", -1) < len(extensions):
            return extensions[int(reference["index"])]
        key = "guid" if "guid" in reference else "name"
        return next((each for each in extensions if key in reference and each.get(key) == reference[key]), driver)

    def _path(self, artifact: Json) -> str:
        if "uri" not in artifact and "index" in artifact:
            artifact = self._run["artifacts"][artifact["index"]]["location"]
        path = unquote(artifact.get("uri", "")).removeprefix("file://")
        return self._results.text(path.removeprefix(f"{self._results.source}/").removeprefix("./"))

    def _location(self, holder: Json) -> Location:
        physical = (holder.get("locations") or [{}])[0].get("physicalLocation", {})
        path, region = self._path(physical.get("artifactLocation", {})), physical.get("region", {})
        return Location(path=path or None, line=region.get("startLine"), end_line=region.get("endLine"))

    def _occurrence(self, result: Json, rule: Json) -> Occurrence:
        results, where = self._results, self._location(result)
        message = result["message"].get("text") or rule.get("shortDescription", {}).get("text", rule["id"])
        if _ABOUT_SECRETS.search(f"{rule['id']} {rule.get('name')} {message}"):
            # A scanner quotes the secret that it found, and nothing here would know to mask it.
            message = re.sub(r"""(["'`]).*\1""", "[left out]", message)
        advice = f"Mend it as {results.scanner} advises: {rule.get('helpUri', rule['id'])}"
        place = f" in {where.path}" if where.path else ""
        finding = Finding(
            rule=results.rule(rule["id"]),
            title=f"{results.scanner} reports {results.text(rule['id'], 80)}{place}",
            dimension="security",
            severity=_severity(result, rule),
            cell="security:imported",
            location=where if where.path else Location(path=results.name),
            evidence=results.text(message, 500),
            consequence=f"The agent's source has a weakness that {results.scanner} looks for.",
            suggested_fix=results.text(rule.get("help", {}).get("text") or advice),
            fix_surface="code_change",
        )
        tags = str((rule.get("properties") or {}).get("tags"))
        leaked = {f"the credential{place}": ""} if _HARD_CODED.search(f"{results.scanner} {tags}") else {}
        path = where.path or ""
        digest = results.source_digest(path)
        return Occurrence(finding=finding, subject=path, shape=digest, means=results.scan_identity, secrets=leaked)


def _severity(result: Json, rule: Json) -> Severity:
    """The severity by GitHub's bands for `security-severity`, or else by level."""
    for holder in (result, rule):
        with suppress(KeyError, TypeError, ValueError):
            given = str(holder["properties"]["security-severity"]).strip().lower()
            if (score := float(_SCORES.get(given, given))) >= 0:
                return Severity.CRITICAL if score >= 9 else Severity.IMPORTANT if score >= 4 else Severity.MINOR
    level = result.get("level") or rule.get("defaultConfiguration", {}).get("level", "warning")
    return Severity.IMPORTANT if level in ("error", "warning") else Severity.MINOR
