"""What earlier sweeps saw of a run's agents. It reads a fixed window, so week 52 costs what week 12 does."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from trustsweep.registry import reports as queries
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.reports.snapshot import Before, Point

SWEEPS_SHOWN = 12

_Key = tuple[str, str]
"""A run and an agent."""


@dataclass
class Past:
    points: list[Point] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    """The last value that any earlier sweep saw, so that a week of downtime hides no change."""
    before: Before | None = None


def pasts(registry: Registry, run: Run, agent_ids: Collection[str]) -> dict[str, Past]:
    """Each agent's past. A sweep of only some agents gets no point, and counts toward the next that does."""
    runs = queries.sweeps_before(registry, run, SWEEPS_SHOWN) | {run.id: run.whole_fleet}
    open_counts = queries.open_counts(registry, runs, agent_ids)
    openings, fixes = _movement(queries.changes_in(registry, runs, agent_ids))
    found = {agent_id: Past() for agent_id in agent_ids}
    uncounted: dict[str, list[_Key]] = defaultdict(list)
    previous: dict[str, str] = {}
    for run_id, agent_id, at, verdict, score, facts in queries.evaluations_in(registry, runs, agent_ids):
        past = found[agent_id]
        uncounted[agent_id].append((run_id, agent_id))
        if runs[run_id] or run_id == run.id:
            keys = uncounted.pop(agent_id)
            opened, days = sum(openings[each] for each in keys), tuple(day for each in keys for day in fixes[each])
            counts = {"open": open_counts[run_id, agent_id], "opened": opened, "days_to_fix": days}
            past.points.append(Point(at=at, whole_fleet=runs[run_id], verdict=verdict, score=score, **counts))
        if run_id != run.id:
            past.facts |= facts
            previous[agent_id] = run_id
    for run_id in set(previous.values()):
        for result in queries.results_in(registry, run_id, [each for each in previous if previous[each] == run_id]):
            found[result.id].before = Before.model_validate({"verdict": result.verdict, "gaps": list(result.gaps)})
    return found


def _movement(changes: list[queries.PastChange]) -> tuple[dict[_Key, int], dict[_Key, list[float]]]:
    """How many faults appeared or came back, and the days that each fixed one had been open."""
    openings: dict[_Key, int] = defaultdict(int)
    fixes: dict[_Key, list[float]] = defaultdict(list)
    came_back: dict[str, datetime] = {}
    once_a_run = {(each.run_id, each.lineage_id, each.change): each for each in changes}
    for seen in once_a_run.values():
        if seen.change == "fixed":
            took = seen.at - came_back.get(seen.lineage_id, seen.opened_at)
            fixes[seen.run_id, seen.agent_id].append(round(took / timedelta(days=1), 2))
        else:
            openings[seen.run_id, seen.agent_id] += 1
        if seen.change == "regressed":
            came_back[seen.lineage_id] = seen.at
    return openings, fixes
