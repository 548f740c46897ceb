"""The Learn beat: writes down what this sweep saw, for the ledger and for the next sweep."""

import json
from collections import defaultdict
from pathlib import Path

from trustsweep.lineages.recurrence import signature
from trustsweep.model.evidence import Outage
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.model.profile import Lesson
from trustsweep.passes.catalog import declared
from trustsweep.registry import lineages, outbox, profiles, recurrences
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, systemic_of

MOST_LESSONS = 20
"""For one agent, of its gravest lineages."""


def learn(registry: Registry, run: Run) -> list[Outage]:
    """Stores the lessons for the next sweep, and appends to the ledger. Safe to repeat."""
    if run.dry:
        return []
    profiles.save_lessons(registry, run.cycle.id, _lessons(registry, run))
    return _write_ledger(registry, run)


def _lessons(registry: Registry, run: Run) -> dict[str, list[Lesson]]:
    """Each agent's lessons. A fixed lineage still teaches, since what worked once may work again or elsewhere."""
    lessons: dict[str, list[Lesson]] = {agent.id: [] for agent in run.cycle.agents}
    known = lineages.of_agents(registry, lessons.keys(), (*LIVE, "fixed"))
    for lineage in sorted(known, key=lambda each: (not _is_attack(each), -each.severity.rank)):
        own, declaration = lessons[lineage.agent_id], declared(lineage.origin)
        if len(own) < MOST_LESSONS and not declaration.in_source:
            lesson = Lesson(
                rule=lineage.rule,
                subject=lineage.subject,
                cell=lineage.finding.cell,
                fixed=lineage.state == "fixed",
                recipe=lineage.occurrences[0].replay if declaration.scores and _is_attack(lineage) else None,
                planted=lineage.occurrences[0].planted,
            )
            own.append(lesson)
    return lessons


def _is_attack(lineage: Lineage) -> bool:
    return lineage.finding.dimension != "reliability"


def _write_ledger(registry: Registry, run: Run) -> list[Outage]:
    """Appends a line for each signature that this run saw."""
    lines = _ledger_lines(registry, run)
    if not lines:
        return []
    ledger = run.cycle.learn.ledger
    try:
        ledger.parent.mkdir(parents=True, exist_ok=True)
        ledger.touch()
        # Knowing where the run's lines begin spares a repeat from reading the whole ledger.
        entry = outbox.intend(registry, f"ledger:{run.id}", "ledger", run.now, {"offset": ledger.stat().st_size})
        if entry.done_at is None:
            _append_missing(ledger, entry.payload["offset"], lines)
            outbox.finish(registry, entry.key, run.now)
    except OSError as error:
        return [Outage(system=f"ledger {ledger}", reason=f"cannot be written: {error.strerror}. Check `learn.ledger`.")]
    return []


def _ledger_lines(registry: Registry, run: Run) -> list[bytes]:
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for each in recurrences.briefs(registry, run, seen_in_run=True):
        seen[signature(each.origin, each.rule)][each.id] = each.agent_id
    recurring = {each.signature for each in systemic_of(registry, run.id)}
    common = {"run_id": run.id, "cycle": run.cycle.id, "at": run.now.isoformat()}
    lines = []
    for name, agents in sorted(seen.items()):
        entry = {"signature": name, "agents": sorted(set(agents.values())), "lineages": sorted(agents)}
        lines.append(json.dumps(common | entry | {"systemic": name in recurring}).encode())
    return lines


def _append_missing(ledger: Path, offset: int, lines: list[bytes]) -> None:
    with ledger.open("a+b") as file:
        file.seek(max(offset - 1, 0))
        tail = file.read()
        written = set(tail.splitlines())
        # A crash or an editor may have left the last line unfinished.
        start = b"\n" if tail and not tail.endswith(b"\n") else b""
        file.write(start + b"".join(line + b"\n" for line in lines if line not in written))
