"""What a scan gives, and the order of its findings."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from trustsweep.model.evidence import Account, Evidence, Finding, Frozen, Location, Occurrence, Status
from trustsweep.model.inventory import Inventory
from trustsweep.model.results import Verdict


class Suppressed(Frozen):
    """A finding that a comment in the source sets aside."""

    rule: str
    location: Location
    reason: str


class Skipped(Frozen):
    """A file that would have been read, but could not be."""

    path: str
    reason: str


class Inspection(Frozen):
    """What `trustsweep inspect` prints."""

    verdict: Verdict
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    status: Status
    reason: str | None
    """Why it is not `measured`."""
    notes: tuple[str, ...]
    """What was not understood."""
    suppressed: tuple[Suppressed, ...]
    baselined: int = 0
    """Findings that are left out because a baseline holds them."""
    files_read: int
    commit: str | None
    inventory: Inventory


class Reconciled(Frozen):
    """A scan's occurrences in the light of known lineages, and an account of each lineage that is not among them."""

    occurrences: tuple[Occurrence, ...]
    accounts: dict[str, Account] = {}


@dataclass(frozen=True)
class Scan:
    """All that the static pass learns of a source."""

    evidence: Evidence
    inventory: Inventory
    skipped: tuple[Skipped, ...] = ()
    suppressed: tuple[Suppressed, ...] = ()

    def reconciled(self, change: Reconciled) -> "Scan":
        evidence = self.evidence.model_copy(update={"occurrences": change.occurrences})
        return replace(self, evidence=evidence.with_coverage(accounts=change.accounts))

    def inspection(self, baselined: int = 0) -> Inspection:
        evidence = self.evidence
        findings = one_for_each_fault(evidence.occurrences)
        return Inspection(
            verdict=Verdict.of(findings, conclusive=evidence.status == "measured"),
            findings=findings,
            skipped=self.skipped,
            status=evidence.status,
            reason=evidence.reason,
            notes=evidence.notes,
            suppressed=self.suppressed,
            baselined=baselined,
            files_read=len(evidence.coverage.files),
            commit=evidence.facts.get("commit"),
            inventory=self.inventory,
        )


def in_order(occurrences: Iterable[Occurrence]) -> tuple[Occurrence, ...]:
    """Puts the worst and surest first. The first of each group lists the places of all."""
    found, groups = list(occurrences), defaultdict(list)
    # Within a group, the rule's own order says which place shows it best.
    for at in sorted(range(len(found)), key=lambda at: -found[at].finding.severity.rank):
        groups[found[at].finding.rule, found[at].group or at].append(found[at])
    ordered = []
    for first, *others in sorted(groups.values(), key=lambda group: _order(group[0].finding)):
        places = tuple(each.finding.location for each in (first, *others)) if others else ()
        finding = first.finding.model_copy(update={"occurrences": places})
        ordered += [first.model_copy(update={"finding": finding}), *others]
    return tuple(ordered)


def one_for_each_fault(occurrences: Iterable[Occurrence]) -> tuple[Finding, ...]:
    """One finding for each group of occurrences, which must be in order."""
    firsts: dict[tuple[str, str | int], Finding] = {}
    for at, each in enumerate(occurrences):
        first = firsts.setdefault((each.finding.rule, each.group or at), each.finding)
        if not set(each.finding.tools) <= set(first.tools):
            tools = tuple(sorted({*first.tools, *each.finding.tools}))
            firsts[each.finding.rule, each.group] = first.model_copy(update={"tools": tools})
    return tuple(firsts.values())


def _order(finding: Finding) -> tuple[int, int, str, int, str]:
    doubt = ("high", "medium", "low").index(finding.confidence or "high")
    return -finding.severity.rank, doubt, finding.location.path or "", finding.location.line or 0, finding.rule
