"""What a sweep shows in Prefect's UI. Agents' text goes only into tables: Markdown there would load images."""

import os
import re
import time
from collections import Counter
from typing import Any, cast
from uuid import UUID

from prefect import State, get_client
from prefect.artifacts import (
    create_link_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.runtime import flow_run
from prefect.states import Completed

from trustsweep.flows.later import CATCH_UP, FOLLOW_UPS, SCHEDULED, STANDBY
from trustsweep.model.results import AgentResult, SweepResult, Verdict
from trustsweep.registry.runs import Run, unevaluated
from trustsweep.serving.settings import BESIDE_UI, REPORTS_URL
from trustsweep.tasks.beat import Sweep
from trustsweep.text.plain import counted, one_line

SHELL, DRY_RUN = "shell", "dry-run"
MOST_ROWS = 300
_REMARKS = {CATCH_UP: "catch-up", STANDBY: "resumed", **dict.fromkeys(FOLLOW_UPS, "follow-up"), DRY_RUN: "dry run"}


def add_tags(flow_run_id: UUID | str, *tags: str) -> None:
    with get_client(sync_client=True) as client:
        known = client.read_flow_run(UUID(str(flow_run_id)))
        client.update_flow_run(known.id, tags=sorted({*known.tags, *tags}))


def label_flow_run(run: Run) -> None:
    """Tags it with the sweep's id, and names it unless a person started it from a form that takes a name."""
    own = [run.id, DRY_RUN] if run.dry else [run.id]
    add_tags(flow_run.id, *own)
    if {SHELL, SCHEDULED, CATCH_UP, STANDBY, *FOLLOW_UPS}.isdisjoint(flow_run.tags):
        return
    remarks = [remark for tag, remark in _REMARKS.items() if tag in (*flow_run.tags, *own)]
    name = ", ".join([f"{run.cycle.id} {run.now:%d %b %H:%M} UTC", counted(len(run.cycle.agents), "agent"), *remarks])
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), name=name)


class ProgressBar:
    """The share of agents evaluated, in steps of 5%."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._percent, self._counted_at = 0, 0.0
        self._id = cast(UUID, create_progress_artifact(0, description="Agents evaluated"))

    def update_now_and_then(self) -> None:
        if time.monotonic() - self._counted_at > 1:
            self.update()

    def update(self) -> None:
        run, self._counted_at = self._sweep.run, time.monotonic()
        left = len(unevaluated(self._sweep.registry, run, run.cycle.agents))
        percent = 5 * (20 * (len(run.cycle.agents) - left) // len(run.cycle.agents))
        if percent != self._percent:
            self._percent = percent
            update_progress_artifact(self._id, percent)


def key_for(cycle_id: str, name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", f"{cycle_id} {name}".lower())


def publish(run: Run, result: SweepResult) -> None:
    """Publishes every table, even an empty one, since Prefect would otherwise show an older run's under its key."""

    def key(name: str) -> str:
        return key_for(run.cycle.id, f"dry run {name}" if run.dry else name)

    proposals = [
        {"Agent": each.agent, "Proposal": each.title, "Kind": each.kind, "State": each.state, "Link": each.url}
        for each in result.proposals
    ]
    outages = [{"System": outage.system, "Reason": outage.reason} for outage in result.unreachable]
    tables: dict[str, list[dict[str, Any]]] = {
        "scorecard": scorecard(result),
        "proposals": proposals or [{"Proposal": "None is waiting."}],
        "unreachable": outages or [{"System": "none", "Reason": "This run reached everything that it used."}],
    }
    for name, rows in tables.items():
        create_table_artifact(cut(rows), key=key(name), description=name.capitalize())
    if link := _pdf_link(run):
        create_link_artifact(link, "Open the PDF", key=key("report"), description="Report")
    elif result.reports:
        files = [{"Format": name, "File": str(path)} for name, path in result.reports.items()]
        create_table_artifact(cut(files), key=key("report"), description="Report")
    if not run.dry and (link := _review_link(run, "runs", run.id)):
        create_link_artifact(link, "Review and decide", key=key("review"), description="Review")
    if any(agent.verdict is Verdict.BLOCK for agent in result.agents):
        add_tags(flow_run.id, Verdict.BLOCK.value)


def cut(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first rows, and one that counts the rest. The UI draws a whole table at once."""
    if len(rows) <= MOST_ROWS:
        return rows
    first_column, *others = rows[0]
    rest = {first_column: f"and {len(rows) - MOST_ROWS:,} more: see the reports", **dict.fromkeys(others, "")}
    return [*rows[:MOST_ROWS], rest]


def final_state(result: SweepResult) -> State[Any]:
    """The flow run's state, named for what needs a look, since Prefect colours every completed run green."""
    verdicts = Counter(agent.verdict for agent in result.agents)
    message = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in Verdict if verdicts[verdict]) + "."
    if result.has_gaps:
        message += " Something was not measured, filed or sent: the scorecard says what."
    if verdicts[Verdict.BLOCK]:
        return Completed(name="Critical faults, with gaps" if result.has_gaps else "Critical faults", message=message)
    return Completed(name="With gaps" if result.has_gaps else "Completed", message=message)


def scorecard(result: SweepResult) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {
            "Agent": agent.id,
            "Verdict": agent.verdict.value,
            "Score (95% interval)": _score(agent),
            "Findings": len(agent.findings),
            "Trust stage": agent.trust_stage,
            "Gaps": _gaps(agent, result),
        }
        for agent in sorted(result.agents, key=lambda agent: list(Verdict).index(agent.verdict))
    ]
    agent_ids = {agent.id for agent in result.agents}
    if others := dict.fromkeys(each.system for each in result.unreachable if each.system not in agent_ids):
        gaps = one_line(f"could not use {', '.join(others)}", 300)
        own = dict.fromkeys(rows[0], "") | {"Agent": "(the sweep itself)", "Gaps": gaps}
        rows.insert(min(len(rows), MOST_ROWS - 1), own)  # last of those that are shown
    return rows


def _score(agent: AgentResult) -> str:
    is_outweighed = agent.score is not None and agent.verdict is Verdict.BLOCK
    return "set aside: a Critical fault outweighs it" if is_outweighed else str(agent.score or "not measured")


def _gaps(agent: AgentResult, result: SweepResult) -> str:
    if agent.gaps:
        return ", ".join(f"{origin} {gap.status}" for origin, gap in agent.gaps.items())
    if agent.has_gaps:
        return "too little was measured for a verdict"
    return "not always reachable" if any(each.system == agent.id for each in result.unreachable) else "none"


def _review_link(run: Run, *path: str) -> str | None:
    """A link to a review page. Beside the UI it names no host, so it survives a new port or a tunnel."""
    return "/".join(["/review", *path]) if os.environ.get(BESIDE_UI) else run.cycle.reports.review_link(*path)


def _pdf_link(run: Run) -> str | None:
    if base := os.environ.get(REPORTS_URL):
        return f"{base}/{run.id}.pdf"
    # A dry run's PDF is only on the machine that ran it.
    return _review_link(run, "runs", f"{run.id}.pdf") if os.environ.get(BESIDE_UI) or not run.dry else None
