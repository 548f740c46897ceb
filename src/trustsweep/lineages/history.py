"""One lineage as people read it: its evidence, its proposals and its whole history."""

from datetime import date, datetime

from trustsweep.govern.facts import changes
from trustsweep.model.evidence import Finding, Frozen, Origin
from trustsweep.model.lineage import Observation
from trustsweep.model.results import LineageSummary
from trustsweep.registry import journal, lineages, proposals
from trustsweep.registry.database import Registry


class HistoryEntry(Frozen):
    """A run's observation, or a person's decision."""

    at: datetime
    run_id: str | None = None
    presence: str | None = None
    state: str | None = None
    change: str | None = None
    note: str | None = None
    by: str | None = None
    """Who decided, where that is known."""


class ProposalLink(Frozen):
    id: str
    kind: str
    state: str
    url: str | None


class LineageDetail(LineageSummary):
    origin: Origin
    rule: str
    opened_at: datetime
    fixed_at: datetime | None
    accepted_until: date | None
    reason: str | None
    linked: list[str]
    """The lineages that share its issue."""
    findings: list[Finding]
    proposals: list[ProposalLink]
    history: list[HistoryEntry]


def detail(registry: Registry, id_or_prefix: str) -> LineageDetail:
    lineage = lineages.find(registry, id_or_prefix)
    group, runs = lineages.sharing_an_issue(registry, lineage), lineages.observations_of(registry, lineage)
    decisions = [
        HistoryEntry(at=entry.created_at, note=entry.text, by=entry.payload.get("by"))
        for entry in journal.about(registry, lineage.id)
    ]
    links = [ProposalLink.model_validate(each, from_attributes=True) for each in proposals.of_lineages(registry, group)]
    return LineageDetail(
        **dict(lineage.summary(runs[-1][0] if runs else None)),
        **lineage.model_dump(include={"origin", "rule", "opened_at", "fixed_at", "accepted_until", "reason"}),
        linked=sorted(group - {lineage.id}),
        findings=[each.finding for each in lineage.occurrences],
        proposals=links,
        # A run reads people's decisions before it measures, and dates both alike.
        history=sorted([*decisions, *_seen_by(runs)], key=lambda entry: entry.at),
    )


def _seen_by(runs: list[tuple[Observation, dict[str, str]]]) -> list[HistoryEntry]:
    """An entry for each run. Where the lineage changed, its note also says what changed in the agent."""
    entries: list[HistoryEntry] = []
    known: dict[str, str] = {}
    for seen, facts in runs:
        beside = changes(known, facts) if seen.change in ("fixed", "regressed", "worse") else []
        known |= facts
        note = "; ".join(filter(None, [seen.reason, *beside])) or None
        fields = seen.model_dump(include={"run_id", "presence", "state", "change"})
        entries.append(HistoryEntry(at=seen.observed_at, note=note, **fields))
    return entries


def stretches(history: list[HistoryEntry]) -> list[list[HistoryEntry]]:
    """Groups the runs in a row that saw the same, so that a quiet year is one line."""
    found: list[list[HistoryEntry]] = []
    for entry in history:
        if found and entry.run_id and _seen(entry) == _seen(found[-1][0]):
            found[-1].append(entry)
        else:
            found.append([entry])
    return found


def _seen(entry: HistoryEntry) -> tuple[str | None, ...]:
    return entry.presence, entry.state, entry.change, entry.note
