"""Prints evaluations and sweeps for a terminal."""

from collections import defaultdict

from trustsweep.cli.frame import say, table
from trustsweep.model.evidence import Outcomes
from trustsweep.model.results import AgentResult, EvaluationResult, LineageSummary, SweepResult
from trustsweep.passes.catalog import all_passes
from trustsweep.text.plain import capital, counted

_MOST_ROWS = 30


def state_of(lineage: LineageSummary) -> str:
    return "closed by a person" if lineage.closed_by_person else lineage.state


def _probes(agent: AgentResult) -> str:
    """The counts of its probes. Failed controls are counted apart, since they are no attacks that worked."""
    controls = agent.probes.controls
    probes = agent.probes if controls == Outcomes() else agent.probes.without_controls
    others = {"errored": probes.errored, "ungraded": probes.ungraded, "controls failed": controls.failed}
    counts = [f"{probes.passed} passed, {probes.failed} failed", *(f"{n} {word}" for word, n in others.items() if n)]
    return ", ".join(counts) if agent.probes.passed or agent.probes.failed else agent.probes.status


def print_scorecard(result: EvaluationResult) -> None:
    ran = {origin for agent in result.agents for origin, each in agent.passes.items() if each.status != "skipped"}
    others = [each for each in all_passes() if each.origin in ran and not (each.in_source or each.scores)]
    headings = [capital(each.wording.short) for each in others]
    table(
        ["Agent", "Verdict", "Score (95% interval)", "Source", "Probes", *headings, "Findings"],
        [
            [
                agent.id,
                agent.verdict,
                agent.score or "not measured",
                agent.static.status,
                _probes(agent),
                *(agent.passes[each.origin].status for each in others),
                len(agent.findings),
            ]
            for agent in result.agents
        ],
    )
    _print_grounds(result.agents)


def _print_grounds(agents: list[AgentResult]) -> None:
    """What each verdict rests on, with agents that are alike on one line, and then what must be done or known."""
    alike: dict[str, list[str]] = defaultdict(list)
    for agent in agents:
        alike[agent.rests_on].append(agent.id)
    for grounds, ids in alike.items():
        say(f"{', '.join(ids) if len(ids) <= 3 else counted(len(ids), 'agent')}: the verdict rests on {grounds}.")
    for agent in agents:
        if agent.secrets_to_change:
            say(f"{agent.id}: change {', '.join(agent.secrets_to_change)}, which leaked.")
        for shortfall in agent.shortfalls:
            say(f"{agent.id}: {shortfall}")
    say()


def print_findings(result: EvaluationResult) -> None:
    rows = [[each.severity, agent.id, each.title, each.location] for agent in result.agents for each in agent.findings]
    if rows:
        table(["Severity", "Agent", "Finding", "Evidence"], rows, title="Findings")


def _gaps(agent: AgentResult) -> list[str]:
    """A line for each pass that gave a reason, also for failed controls, which no status shows."""
    ran = {origin: each for origin, each in agent.passes.items() if each.status != "skipped"}
    if not ran:
        return [f"{agent.id}: {note}" for note in agent.notes if note not in agent.shortfalls]
    return [
        f"{agent.id}, {origin}{f' {each.status}' if origin in agent.gaps else ''}: {each.reason}"
        for origin, each in ran.items()
        if each.reason
    ]


def print_gaps(result: EvaluationResult) -> None:
    gaps = [line for agent in result.agents for line in _gaps(agent)]
    gaps += [
        f"{outage.system}: {outage.reason}"
        for outage in result.unreachable
        if not any(outage.reason in gap for gap in gaps)
    ]
    if gaps:
        say("Not measured, filed or sent")
        for gap in gaps:
            say(f"  {gap}")
        say()


def print_sweep(result: SweepResult) -> None:
    print_scorecard(result)
    issues = {each.lineage: each for each in result.proposals if each.kind == "issue"}
    moved = [lineage for lineage in result.lineages if lineage.change != "unchanged"]
    rows = [
        [
            state_of(each) if each.state == "retired" else each.change,
            each.severity,
            each.agent,
            each.title,
            each.id,
            issue.state if (issue := issues.get(each.id) or issues.get(each.linked_to or each.id)) else None,
        ]
        for each in sorted(moved, key=lambda lineage: -lineage.severity.rank)[:_MOST_ROWS]
    ]
    if rows:
        table(["Change", "Severity", "Agent", "Fault", "Lineage", "Issue"], rows, title="What changed")
    if rest := len(result.lineages) - len(rows):
        others = counted(rest, "other fault") if rows else f"No change in {counted(rest, 'fault')}"
        say(f"{others}: see `trustsweep lineages`.\n")
    print_gaps(result)
    for path in result.reports.values():
        say(f"Report: {path}")
