"""A fleet that is too large to read agent by agent: its counts by owner, and by kind of fault."""

from collections import Counter, defaultdict

from trustsweep.model.evidence import Severity
from trustsweep.model.results import Verdict
from trustsweep.reports.snapshot import NO_OWNER, AgentSnapshot, Snapshot
from trustsweep.reports.view import CommonFault, OwnerView
from trustsweep.reports.wording.faults import is_overdue
from trustsweep.reports.wording.phrases import listed
from trustsweep.text.plain import one_line


def owner_of(agent: AgentSnapshot) -> str:
    return one_line(agent.owner or NO_OWNER, 60)


def by_owner(snapshot: Snapshot) -> list[OwnerView]:
    """Each owner's counts, worst first."""
    owned = defaultdict(list)
    for agent in snapshot.agents:
        owned[agent.owner].append(agent)
    found = [_counts(snapshot, agents) for agents in owned.values()]
    return sorted(found, key=lambda each: (-each.critical, -each.verdicts[Verdict.REVISE], each.name))


def _counts(snapshot: Snapshot, agents: list[AgentSnapshot]) -> OwnerView:
    faults = [fault for agent in agents for fault in agent.open_faults]
    return OwnerView(
        name=owner_of(agents[0]),
        verdicts={verdict: sum(agent.verdict is verdict for agent in agents) for verdict in Verdict},
        critical=sum(fault.severity is Severity.CRITICAL for fault in faults),
        overdue=sum(is_overdue(snapshot, fault) for fault in faults),
    )


def common_faults(snapshot: Snapshot) -> list[CommonFault]:
    """The serious faults by what they allow: the most severe first, and then the most widespread."""
    affected: dict[tuple[Severity, str], dict[str, str]] = defaultdict(dict)
    for agent in snapshot.agents:
        for fault in agent.open_faults:
            if fault.is_serious:
                affected[fault.severity, fault.finding.consequence][agent.id] = owner_of(agent)
    found = [
        CommonFault(
            severity=severity,
            consequence=one_line(consequence, 300),
            agents=len(owners),
            owners=listed([f"{owner} ({count:,})" for owner, count in Counter(owners.values()).most_common()]),
        )
        for (severity, consequence), owners in affected.items()
    ]
    return sorted(found, key=lambda each: (-each.severity.rank, -each.agents))
