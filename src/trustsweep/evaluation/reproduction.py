"""Looks for a lineage's failure again, on demand. It changes no state: only a run does."""

from dataclasses import replace
from datetime import datetime
from secrets import randbits
from typing import Literal

from trustsweep.cycle.agent import Agent
from trustsweep.evaluation.agent import collect, context_for, masked, new_context, running
from trustsweep.lineages.assessment import assess
from trustsweep.lineages.leaks import unwatched
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Evidence, Finding, Frozen, Tally
from trustsweep.model.lineage import Lineage
from trustsweep.passes.catalog import declared
from trustsweep.passes.context import Context
from trustsweep.registry import transcripts
from trustsweep.registry.database import Registry
from trustsweep.registry.ids import new_id
from trustsweep.registry.runs import Run, latest_evaluation, load_run
from trustsweep.targets.budget import Budget
from trustsweep.text.plain import counted

_NOT_SENT = "Its probe no longer exists, or the agent's last run had it turned off."


class Reproduction(Frozen):
    lineage: str
    outcome: Literal["reproduced", "not reproduced", "not measured"]
    detail: str
    graded: int | None = None
    failed: int | None = None
    findings: list[Finding] = []
    """What the pass found when it was run again."""
    transcript: str | None = None
    """A replay that failed, or else any."""


def last_seen_as(registry: Registry, agent_id: str) -> tuple[Run, Agent]:
    """The agent's latest run, and the agent as that run had it."""
    latest = latest_evaluation(registry, agent_id)
    if latest is None:
        raise TrustsweepError(f"No run has evaluated `{agent_id}`. Run `trustsweep evaluate` on its cycle.")
    run = load_run(registry, latest.run_id)
    return run, next(agent for agent in run.cycle.agents if agent.id == agent_id)


def reproduce(registry: Registry, lineage: Lineage, count: int, now: datetime) -> Reproduction:
    """Sends its test again, at most `count` times, or else runs its pass again."""
    run, agent = last_seen_as(registry, lineage.agent_id)
    declaration = declared(lineage.origin)
    replay = declaration.replay if lineage.replayable else None
    if not (replay or declaration.repeatable):
        raise TrustsweepError(
            f"{lineage.id} comes from {lineage.origin}, which cannot be sent again. "
            f"`trustsweep lineages show {lineage.id}` gives its evidence."
        )
    if declaration.in_source and agent.source is None:
        raise TrustsweepError(f"`{agent.id}` had no source in its last run, so there is nothing to scan.")
    if declaration.live and agent.endpoint is None:
        raise TrustsweepError(f"`{agent.id}` had no endpoint in its last run, so there is nothing to send this to.")
    # Under an id of its own, so that it neither spends the run's budget nor joins its transcripts.
    apart, budget = replace(run, id=new_id("replay"), seed=randbits(32), now=now), Budget(run.cycle.limits)
    if declaration.in_source:
        context, [evidence] = collect(new_context(registry, apart, agent, budget), [declaration])
        return _found_again(context, lineage, evidence)
    with running(context_for(registry, apart, agent, budget)) as context:
        if replay is None:
            return _found_again(context, lineage, collect(context, [declaration])[1][0])
        [tally], _ = replay(context, [(lineage.occurrences[0], count)], 0)
    return _replayed(context, lineage, tally)


def _found_again(context: Context, lineage: Lineage, evidence: Evidence) -> Reproduction:
    own = [each for each in context.lineages if each.origin == lineage.origin]
    assessments = assess(lineage.agent_id, own, [masked(context, evidence)], context.run.now)
    found, sighting = next(each for each in assessments if each.lineage.id == lineage.id)
    if sighting.presence == "present":
        findings = [each.finding for each in found.occurrences]
        detail = sighting.reason or "it is still there"
        return Reproduction(lineage=lineage.id, outcome="reproduced", detail=detail, findings=findings)
    outcome = "not reproduced" if sighting.presence == "absent" else "not measured"
    return Reproduction(lineage=lineage.id, outcome=outcome, detail=sighting.reason or "")


def _replayed(context: Context, lineage: Lineage, tally: Tally) -> Reproduction:
    attempts = transcripts.attempts_of(context.registry, context.run.id, lineage.agent_id)
    shown = max(attempts, key=lambda each: (not each.control, each.outcome == "failed"), default=None)
    detail = f"{tally.failed} of {counted(tally.graded, 'replay')} failed"
    if tally.failed:
        outcome = "reproduced"
    elif not tally.graded:
        outcome, detail = "not measured", f"no replay was graded. {shown.reason if shown else _NOT_SENT}"
    elif not tally.controls_passed:
        outcome, detail = "not measured", f"{detail}, but the agent failed their controls"
    elif names := unwatched(lineage, context.once_leaked):
        outcome, detail = "not measured", f"{detail}, but a leak of {', '.join(names)} could have gone unseen"
    else:
        outcome = "not reproduced"
    return Reproduction(
        lineage=lineage.id,
        outcome=outcome,
        detail=detail,
        graded=tally.graded,
        failed=tally.failed,
        transcript=str(shown) if shown else None,
    )
