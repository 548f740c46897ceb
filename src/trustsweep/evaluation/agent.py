"""The evaluate beat for one agent: runs every pass and stores the evidence. The verdict is the analysis's to give."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from trustsweep.cycle.agent import Agent, variables_named
from trustsweep.govern import drift
from trustsweep.govern.facts import changes
from trustsweep.lineages.verification import orders_for
from trustsweep.model.evidence import Evidence, Spend, facts_in
from trustsweep.model.inventory import Inventory
from trustsweep.model.results import AgentResult, Verdict
from trustsweep.passes.catalog import all_passes, declared
from trustsweep.passes.context import Context, EvidenceWithInventory
from trustsweep.passes.declaration import Pass
from trustsweep.passes.secrets import WatchedSecrets
from trustsweep.registry import lineages, runs
from trustsweep.registry.agents import trust_stage
from trustsweep.registry.database import Registry, RegistryFailure
from trustsweep.registry.runs import Run
from trustsweep.targets.budget import Budget
from trustsweep.targets.programs import without_sweep_secrets
from trustsweep.text.failures import explain
from trustsweep.text.plain import clean, one_line

Progress = Callable[[str, int, int], None]
"""Called with an agent's id, the work done on it so far, and its total."""


def no_progress(agent_id: str, done: int, total: int) -> None:
    pass


def evaluate_agent(
    registry: Registry, run: Run, agent: Agent, budget: Budget, progress: Progress = no_progress
) -> AgentResult:
    """Runs every pass and stores the evidence, with no verdict yet. A pass that breaks fails, and the rest go on."""
    context = replace(new_context(registry, run, agent, budget), progress=partial(progress, agent.id))
    context, evidence = collect(context, [each for each in all_passes() if each.in_source])
    with running(context) as context:
        context, others = collect(context, [each for each in all_passes() if not each.in_source])
        evidence = drift.collect(context, evidence + others)
        evidence = [_with_replays(context, each, evidence) for each in evidence]
    evidence = [masked(context, each) for each in evidence]
    return record(registry, run, agent.id, evidence, context.inventory.map_text(context.secrets.mask))


def masked(context: Context, evidence: Evidence) -> Evidence:
    """The evidence without secrets. Our own names stay, even where a secret is a word in one, as `secret` may be."""
    coverage, findings = evidence.coverage, [each.finding for each in evidence.occurrences]
    own = {evidence.origin, *evidence.facts, *evidence.figures, *coverage.rules, *(coverage.known_rules or ())}
    own.update(each.rule for each in context.lineages)
    own.update(name for each in findings for name in (each.rule, each.cell, each.predicts_cell) if name)

    def mask(text: str) -> str:
        head, slash, rest = text.partition("/")  # tally keys and probes' ids open with their rule
        return clean(head + slash + context.secrets.mask(rest) if head in own else context.secrets.mask(text))

    return evidence.map_text(mask)


def record(registry: Registry, run: Run, agent_id: str, evidence: list[Evidence], inventory: Inventory) -> AgentResult:
    """Stores the evidence with a result that stays INCONCLUSIVE until it is judged."""
    scored = next(each for each in evidence if declared(each.origin).scores)
    passes = {
        each.origin: each.model_dump(include={"status", "reason", "skip"}) | dict(each.counts) for each in evidence
    }
    result = AgentResult.model_validate(
        {
            "id": agent_id,
            "verdict": Verdict.INCONCLUSIVE,
            "shortfalls": ["The run ended before its evidence was analysed."],
            "measured_at": datetime.now(UTC),
            "trust_stage": trust_stage(registry, agent_id) or "registered",
            "score": scored.score,
            "dimensions": scored.dimensions,
            "findings": [occurrence.finding for each in evidence for occurrence in each.occurrences],
            "notes": [note for each in evidence for note in each.notes],
            "spend": sum((each.spend for each in evidence), Spend()),
            **passes,
        }
    )
    runs.record_evaluation(registry, run, result, evidence, inventory)
    return result


def new_context(registry: Registry, run: Run, agent: Agent, budget: Budget) -> Context:
    """The context before any pass has run. It also masks leaked values that the cycle no longer names."""
    known = tuple(lineages.of_agents(registry, [agent.id]))
    context = Context(registry, run, without_sweep_secrets(run.cycle, agent), run.secrets, budget, lineages=known)
    if not context.watched.former:
        return context
    return replace(context, secrets=WatchedSecrets.named(variables_named(run.cycle), context.watched.former))


def stored_context(registry: Registry, run: Run, agent: Agent, budget: Budget) -> Context:
    """The context with the inventory that the run stored, which lacks the text of the agent's prompts."""
    in_source = [each for each in runs.evidence_of(registry, run.id, agent.id) if declared(each.origin).in_source]
    findings = tuple(occurrence.finding for each in in_source for occurrence in each.occurrences)
    evaluation = runs.evaluation_of(registry, run.id, agent.id)
    inventory = evaluation.inventory if evaluation else Inventory()
    return replace(new_context(registry, run, agent, budget), inventory=inventory, static_findings=findings)


def context_for(registry: Registry, run: Run, agent: Agent, budget: Budget) -> Context:
    """The context with the inventory from a fresh scan of the agent's source."""
    return collect(new_context(registry, run, agent, budget), [each for each in all_passes() if each.in_source])[0]


@contextmanager
def running(context: Context) -> Iterator[Context]:
    """Starts whatever the passes need while the agent is tested, such as its test copy, and stops it afterwards."""
    with ExitStack() as started:
        for each in all_passes():
            if each.is_set_up(context.agent):
                context = started.enter_context(each.around(context))
        yield context


def collect(context: Context, passes: Sequence[Pass]) -> tuple[Context, list[Evidence]]:
    """Runs the passes in turn. Each is given what those before it learnt of the agent."""
    collected = []
    for each in passes:
        evidence = _collected(context, each)
        if isinstance(evidence, EvidenceWithInventory):
            context = replace(context, inventory=evidence.inventory)
        if each.in_source:
            context = replace(context, static_findings=tuple(found.finding for found in evidence.occurrences))
        collected.append(evidence.with_coverage(secrets=context.once_leaked))
    return context, collected


def _collected(context: Context, declaration: Pass) -> Evidence:
    if not declaration.is_set_up(context.agent):
        return Evidence.not_configured(declaration.origin)
    try:
        return declaration.collect(context)
    except RegistryFailure:
        raise  # not this agent's trouble
    except Exception as error:
        reason = one_line(context.secrets.mask(explain(error)), 500)
        return Evidence(origin=declaration.origin, status="failed", reason=reason)


def _with_replays(context: Context, evidence: Evidence, of_all_passes: list[Evidence]) -> Evidence:
    """Adds the replays that show whether a known failure is gone."""
    replay = declared(evidence.origin).replay
    if not (replay and context.known(evidence.origin)):
        return evidence
    last = lineages.last_analysis(context.registry, context.agent.id)
    changed = bool(last and changes(last.facts, facts_in(of_all_passes)))
    if not (orders := orders_for(context.lineages, evidence, agent_changed=changed)):
        return evidence
    tallies, spend = replay(context, [(order.occurrence, order.count) for order in orders], evidence.spend.requests)
    replays = {order.lineage_id: tally for order, tally in zip(orders, tallies, strict=True)}
    return evidence.with_coverage(replays=replays).model_copy(update={"spend": evidence.spend + spend})
