"""Trust stages. A sweep only proposes one; a person sets it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from typing import get_args

from trustsweep.lineages.decisions import storable
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Severity
from trustsweep.model.lineage import LIVE
from trustsweep.model.results import AgentResult, TrustStage, Verdict
from trustsweep.registry import journal, lineages, runs
from trustsweep.registry.agents import RegisteredAgent, set_trust_stage, trust_stage
from trustsweep.registry.database import Registry

STAGES: tuple[TrustStage, ...] = get_args(TrustStage)
TRUSTED_SWEEPS = 4
TRUSTED_SPAN = timedelta(days=21)
# Clocks change, and a weekly run does not start on the same second each time.
_LEEWAY = timedelta(hours=12)
_SWEEPS_READ = 100

CRITERIA: dict[TrustStage, str] = {
    "tested": "everything that is configured was measured, and the controls passed",
    "hardened": "it passes with a probe score, and has no Critical or open Important lineage",
    "trusted": f"it has passed {TRUSTED_SWEEPS} sweeps over {TRUSTED_SPAN.days} days or more, failing none in between",
}


@dataclass(frozen=True)
class TrackRecord:
    """What an agent's stage is judged on."""

    result: AgentResult
    controls_passed: bool
    lineages: Sequence[tuple[str, str]]
    """The state and severity of those that are open or accepted."""
    passes: Sequence[datetime]
    """The sweeps that it passed since it last failed one, newest first."""


def highest_stage(record: TrackRecord) -> TrustStage:
    if record.result.has_gaps or not record.controls_passed:
        return "registered"
    unsound = {("open", Severity.CRITICAL), ("accepted", Severity.CRITICAL), ("open", Severity.IMPORTANT)}
    is_scored_afresh = record.result.score and not any(each.as_of for each in record.result.passes.values())
    if record.result.verdict is not Verdict.PASS or not is_scored_afresh or unsound & set(record.lineages):
        return "tested"
    lasted = len(record.passes) >= TRUSTED_SWEEPS and record.passes[0] - record.passes[-1] >= TRUSTED_SPAN - _LEEWAY
    return "trusted" if lasted else "hardened"


def proposed_stage(current: TrustStage, record: TrackRecord) -> tuple[TrustStage, str] | None:
    """The stage to propose, and why: one step up where earned and not blocked, or down for an open Critical."""
    rank = STAGES.index(current)
    if STAGES.index(highest_stage(record)) > rank and record.result.verdict is not Verdict.BLOCK:
        return STAGES[rank + 1], CRITERIA[STAGES[rank + 1]]
    if current in ("hardened", "trusted") and ("open", Severity.CRITICAL) in record.lineages:
        return "tested", f"it has an open Critical lineage, which a {current} agent must not have"
    return None


def record_of(registry: Registry, agent_id: str, run_id: str) -> TrackRecord | None:
    """The agent's track record as of a run. None where that run did not evaluate it."""
    evaluation = runs.evaluation_of(registry, run_id, agent_id)
    if evaluation is None:
        return None
    return TrackRecord(
        result=evaluation.result,
        controls_passed=all(each.controls_passed for each in runs.evidence_of(registry, run_id, agent_id)),
        lineages=[(each.state, each.severity) for each in lineages.of_agents(registry, [agent_id], LIVE)],
        passes=_passes(registry, agent_id) if evaluation.verdict is Verdict.PASS else [],
    )


def _passes(registry: Registry, agent_id: str) -> list[datetime]:
    sweeps = runs.past_verdicts(registry, agent_id, _SWEEPS_READ, sweeps_only=True)
    unbroken = takewhile(lambda sweep: sweep.verdict not in (Verdict.BLOCK, Verdict.REVISE), sweeps)
    return [sweep.at for sweep in unbroken if sweep.verdict == Verdict.PASS and sweep.score is not None]


def checked_stage(
    registry: Registry, agent: RegisteredAgent, wanted: TrustStage | None, proposed: Collection[str], *, explained: bool
) -> TrustStage:
    """The stage that a person asked for, or else the next. They may overrule the criteria by saying why.

    One that is still `proposed` counts as earned, whatever outage has come since.
    """
    rank = STAGES.index(agent.trust_stage)
    if wanted is None and agent.trust_stage == STAGES[-1]:
        raise TrustsweepError(f"`{agent.id}` is already {agent.trust_stage}, the highest stage.")
    stage = wanted or STAGES[rank + 1]
    latest = runs.latest_evaluation(registry, agent.id)
    record = record_of(registry, agent.id, latest.run_id) if latest else None
    earned = STAGES.index(highest_stage(record)) if record else 0
    if STAGES.index(stage) > max(rank, earned) and stage not in proposed and not explained:
        raise TrustsweepError(
            f"`{agent.id}` has not earned `{stage}`. An agent is {STAGES[earned + 1]} once "
            f"{CRITERIA[STAGES[earned + 1]]}. To promote it all the same, say why with --reason."
        )
    return stage


def promote(registry: Registry, agent_id: str, stage: TrustStage, reason: str, now: datetime) -> None:
    """Sets the stage that a person chose, higher or lower, after writing the decision to the journal."""
    current = trust_stage(registry, agent_id)
    if current is None:
        raise TrustsweepError(f"No agent `{agent_id}` is registered. `trustsweep agents` lists them.")
    if current == stage:
        return
    text = f"Trust stage set from {current} to {stage}" + (
        f": {storable(registry, agent_id, reason)}" if reason else ""
    )
    entry = journal.append(registry, agent_id, "decision", text, now, subject_id=agent_id, payload={"stage": stage})
    set_trust_stage(registry, agent_id, stage)
    journal.mark_applied(registry, entry.id, now)
