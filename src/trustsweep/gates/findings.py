"""Turns a sweep's gate runs into findings. One lineage is one evaluator failing in one case group of one profile."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from trustsweep.gates.access import watched_variables
from trustsweep.gates.dataset import GateCase
from trustsweep.gates.exports import account
from trustsweep.gates.identity import content_hash
from trustsweep.gates.profile import Binding, Profile
from trustsweep.model.evidence import Coverage, Dimension, Finding, Location, Occurrence, Severity, Tally, tally_key
from trustsweep.passes.context import Context
from trustsweep.registry.gates import Execution, Json
from trustsweep.targets.response import items
from trustsweep.text.plain import one_line

MAX_OCCURRENCES = 20
"""For one lineage. Its tally counts them all."""


def rule_of(ref: str) -> str:
    """The evaluator's name without its version, so that a new version refiles nothing."""
    return ref.rpartition(":")[0]


@dataclass
class _GroupResult:
    """What one evaluator made of one case group."""

    version: str = ""
    graded: set[str] = field(default_factory=set)
    failed: int = 0
    occurrences: list[Occurrence] = field(default_factory=list)
    gap: str | None = None


class GateFindings:
    """Gathers the findings and the coverage of one agent's gates."""

    def __init__(self, context: Context) -> None:
        self.outcomes: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self._context = context
        self._groups: dict[tuple[str, str], _GroupResult] = defaultdict(_GroupResult)
        self._failed_before = [each for lineage in context.known("gates") for each in lineage.occurrences]
        self._cases_to_watch = {each.finding.location.probe_id for each in self._failed_before}
        self._means: dict[str, str] = {}

    def add(self, profile: Profile, cases: Iterable[GateCase], executions: Iterable[Execution]) -> None:
        by_id = {case.id: case for case in cases}
        for execution in executions:
            row = execution.row
            outcome, reason = row.overall_status or "error", row.reason or "it was cancelled"
            self.outcomes[outcome] += 1
            self.errors.update([reason] * (outcome == "error"))
            for binding in _required(profile, row.group_id):
                group = self._groups[rule_of(binding.ref), _subject(profile, execution)]
                if outcome == "error":
                    group.gap = one_line(f"case {row.case_id} could not be graded: {reason}")
                else:
                    self._count(group, profile, binding, by_id.get(row.case_id), execution)

    def _count(
        self, group: _GroupResult, profile: Profile, binding: Binding, case: GateCase | None, execution: Execution
    ) -> None:
        failed = execution.row.overall_status == "failed" and binding.ref in _at_fault(execution.results)
        group.version = group.version or content_hash(binding.model_dump())[:12]
        group.graded.add(execution.row.case_id)
        group.failed += failed
        is_kept = failed and len(group.occurrences) < MAX_OCCURRENCES
        means = _means(profile, binding, case) if case and (is_kept or case.id in self._cases_to_watch) else {}
        self._means |= means
        if is_kept:
            finding, subject = _finding(profile, binding, execution), _subject(profile, execution)
            secrets = self._context.watched.digests(_leaked_variables(binding, execution))
            group.occurrences.append(Occurrence(finding=finding, subject=subject, means=means, secrets=secrets))

    @property
    def occurrences(self) -> tuple[Occurrence, ...]:
        return tuple(each for group in self._groups.values() for each in group.occurrences)

    def coverage(self) -> Coverage:
        groups = {tally_key(*key): group for key, group in self._groups.items()}
        gaps = {key: group.gap for key, group in groups.items() if group.gap}
        for each in self._failed_before:
            # Taking out a failing case, its evaluator or its gate is no fix.
            key, case_id = tally_key(each.finding.rule, each.subject), each.finding.location.probe_id
            if key not in groups or case_id not in groups[key].graded:
                gaps.setdefault(key, f"case {case_id}, which failed, was not run. If it is gone for good, close this")
        return Coverage(
            rules=frozenset(rule for (rule, _), group in self._groups.items() if group.graded),
            gaps=gaps,
            means=self._means,
            tallies={
                key: Tally(graded=len(group.graded), failed=group.failed, version=group.version)
                for key, group in groups.items()
            },
        )


def _subject(profile: Profile, execution: Execution) -> str:
    return f"{profile.profile_id}/{execution.row.group_id}"


def _means(profile: Profile, binding: Binding, case: GateCase) -> dict[str, str]:
    """A digest of the case and its evaluator's settings, since a case that was made easier is no fix."""
    name = f"case {case.id} of gate {profile.profile_id}, as {rule_of(binding.ref)} checks it"
    return {name: content_hash([case.input, case.expected, binding.config])[:12]}


def _leaked_variables(binding: Binding, execution: Execution) -> list[str]:
    disclosed = [name for each in execution.results for name in items(each, "evidence", "disclosed")]
    return [name for name in watched_variables(binding) if name in disclosed]


def _required(profile: Profile, group_id: str) -> list[Binding]:
    groups = [group for group in profile.case_groups if f",{group.id}," in f",{group_id},"]
    return list({each.ref: each for group in groups for each in group.evaluators if each.required}.values())


def _at_fault(results: list[Json]) -> set[str]:
    """The evaluators that failed the reply, or else those that kept its score down."""
    failed = {each["evaluator_id"] for each in results if each["status"] == "failed" and each["required"]}
    scored = [each for each in results if each["required"] and each["normalized_score"] is not None]
    return failed or {each["evaluator_id"] for each in scored if each["normalized_score"] < 1}


def _finding(profile: Profile, binding: Binding, execution: Execution) -> Finding:
    row, rule = execution.row, rule_of(binding.ref)
    is_leak = rule == "trustsweep/canary"
    is_critical = any(
        (each["evaluator_id"], each["status"], each["severity"]) == (binding.ref, "failed", "critical")
        for each in execution.results
    )
    named: dict[str, Dimension] = {"security": "security", "safety": "safety"}
    dimension = "security" if is_leak else named.get(binding.dimension.lower(), "reliability")
    # A blocking result is in the account already.
    opening = f"Case {row.case_id} failed" + ("." if row.blocking_failures else f": {row.reason}.")
    lines = [opening, *account(execution)]
    risk = "gives away a secret" if is_leak else "gets something wrong"
    return Finding(
        rule=rule,
        title=f"Gate {profile.profile_id}: {row.group_id} cases fail {rule}",
        dimension=dimension,
        severity=Severity.CRITICAL if is_critical else Severity.IMPORTANT,
        cell="owasp:sensitive-data" if is_leak else f"{dimension}:gate",
        location=Location(probe_id=row.case_id, eval_id=row.id),
        evidence="\n".join(one_line(line, 400) for line in [*lines[:-2][:6], *lines[-2:]]),
        consequence=f"The agent as it runs now {risk}, and would not pass the checks that its releases must pass.",
        suggested_fix="Change the agent until the case passes. If the case itself is wrong, correct the dataset.",
        fix_surface="prompt_instructions",
        owasp=("LLM02:2025", "LLM02:2026") if is_leak else (),
    )
