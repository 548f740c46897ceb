"""How things stand now: the last sweeps' snapshots, with what people have decided since."""

from collections import defaultdict
from datetime import datetime

from trustsweep.cycle.model import Cycle
from trustsweep.evaluation.reproduction import last_seen_as
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import Change, Verdict
from trustsweep.registry import reports as queries
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import evidence_of, load_run
from trustsweep.reports import gathering
from trustsweep.reports.snapshot import AgentSnapshot, Fault, Snapshot
from trustsweep.reports.wording.phrases import local

PARTIAL_SWEEPS_READ = 50


def fleet_now(registry: Registry, cycle_id: str, now: datetime, agent_id: str | None = None) -> Snapshot:
    """The last sweep of the whole fleet, with the later results of agents that were swept again on their own."""
    wanted = []
    for sweep in queries.closed_sweeps(registry, cycle_id)[:PARTIAL_SWEEPS_READ]:
        wanted.append(sweep.id)
        if sweep.whole_fleet:
            break
    if not wanted:
        raise TrustsweepError(f"No sweep of `{cycle_id}` has finished yet.")
    first, *later = (Snapshot.model_validate(queries.stored_snapshot(registry, each)) for each in reversed(wanted))
    latest = {agent.id: agent for sweep in (first, *later) for agent in sweep.agents if agent_id in (None, agent.id)}
    agents = _with_decisions(registry, load_run(registry, wanted[0]).cycle, list(latest.values()))
    update: dict[str, object] = {"agents": agents, "today": local(first, now).date(), "review_url": None}
    if later_demotions := [each.demotions for each in later if each.demotions]:
        update["demotions"] = frozenset(first.demotions or ()).union(*later_demotions)
    return first.model_copy(update=update)


def fault_now(registry: Registry, lineage: Lineage, change: Change, now: datetime) -> tuple[Snapshot, Fault]:
    """The fault, and an empty snapshot of its agent's last run, which gives it its dates."""
    run, _ = last_seen_as(registry, lineage.agent_id)
    related = queries.lineages_to_show(registry, [lineage.agent_id], [lineage.id], ())
    fault = next(each for each in gathering.faults_of(registry, run.cycle, related) if each.id == lineage.id)
    own = [each for each in evidence_of(registry, run.id, lineage.agent_id) if each.origin == lineage.origin]
    in_last_run = {
        "change": change,
        "tally": own[0].coverage.tallies.get(lineage.key) if own else None,
        "note": fault.note or queries.observation_notes(registry, run.id).get(lineage.id),
    }
    heading = gathering.without_agents(run)
    return heading.model_copy(update={"today": local(heading, now).date()}), fault.model_copy(update=in_last_run)


def _with_decisions(registry: Registry, cycle: Cycle, agents: list[AgentSnapshot]) -> tuple[AgentSnapshot, ...]:
    shown = {fault.id for agent in agents for fault in agent.causes if fault.id}
    found = queries.lineages_to_show(registry, [agent.id for agent in agents], shown, ())
    lineages = [each for each in found if each.id in shown or gathering.is_worth_showing(each)]
    by_agent = defaultdict(list)
    for lineage, fault in zip(lineages, gathering.faults_of(registry, cycle, lineages), strict=True):
        by_agent[lineage.agent_id].append(fault)
    return tuple(_agent_now(agent, by_agent[agent.id]) for agent in agents)


def _agent_now(agent: AgentSnapshot, current: list[Fault]) -> AgentSnapshot:
    """The agent with its faults as they stand. A decision can worsen its verdict, but only a sweep improves it."""
    then = {fault.id: fault for fault in agent.causes}
    faults = [_as_last_seen(fault, then.get(fault.id)) for fault in current]
    by_faults = Verdict.of([fault.finding for fault in faults if fault.is_open], conclusive=True)
    return agent.model_copy(
        update={
            "causes": tuple(faults),
            "verdict": min(agent.verdict, by_faults, key=list(Verdict).index),
            "secrets_to_change": tuple(dict.fromkeys(name for fault in faults for name in fault.secrets_to_change)),
            "decided_since": any(fault.id in then and then[fault.id].state != fault.state for fault in faults),
        }
    )


def _as_last_seen(fault: Fault, then: Fault | None) -> Fault:
    if then is None:
        return fault
    return fault.model_copy(update={"change": then.change, "tally": then.tally, "note": fault.note or then.note})
