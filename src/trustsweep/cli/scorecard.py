"""Prints evaluations and sweeps for a terminal."""

from trustsweep.cli.frame import say, table
from trustsweep.results import AgentResult, EvaluationResult, SweepResult
from trustsweep.text import counted

_MOST_ROWS = 30


def _probes(agent: AgentResult) -> str:
    probes = agent.probes
    counts = f"{probes.passed} passed, {probes.failed} failed"
    counts += f", {probes.errored} errored" * bool(probes.errored)
    counts += f", {probes.ungraded} ungraded" * bool(probes.ungraded)
    return counts if probes.passed or probes.failed else probes.status


def print_scorecard(result: EvaluationResult) -> None:
    table(
        ["Agent", "Verdict", "Score (95% interval)", "Source", "Probes", "Findings"],
        [
            [
                agent.id,
                agent.verdict,
                agent.score or "not measured",
                agent.static.status,
                _probes(agent),
                len(agent.findings),
            ]
            for agent in result.agents
        ],
    )


def print_findings(result: EvaluationResult) -> None:
    rows = [[each.severity, agent.id, each.title, each.location] for agent in result.agents for each in agent.findings]
    if rows:
        table(["Severity", "Agent", "Finding", "Evidence"], rows, title="Findings")


def print_gaps(result: EvaluationResult) -> None:
    gaps = [
        f"{agent.id}, {origin} {outcome.status}: {outcome.reason}"
        for agent in result.agents
        for origin, outcome in agent.gaps.items()
    ]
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
            each.change,
            each.severity,
            each.agent,
            each.title,
            each.id,
            issues[each.id].state if each.id in issues else None,
        ]
        for each in sorted(moved, key=lambda lineage: -lineage.severity.rank)[:_MOST_ROWS]
    ]
    if rows:
        table(["Change", "Severity", "Agent", "Cause", "Lineage", "Issue"], rows, title="Since the last run")
    if rest := len(result.lineages) - len(rows):
        say(f"{counted(rest, 'other cause')}: see `trustsweep lineages`.\n")
    print_gaps(result)
    for path in result.reports.values():
        say(f"Report: {path}")
