"""Registered agents as people read them: their standing, and what their tools can do."""

from collections.abc import Iterable
from datetime import datetime

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Frozen, Score
from trustsweep.model.inventory import Tool
from trustsweep.model.lineage import LIVE
from trustsweep.model.results import LineageSummary
from trustsweep.passes.catalog import all_passes
from trustsweep.registry.agents import RegisteredAgent, known_agent_ids, registered_agents
from trustsweep.registry.database import Registry
from trustsweep.registry.lineages import listing, open_by_agent
from trustsweep.registry.runs import Evaluation, PastVerdict, latest_evaluation, latest_to_measure, past_verdicts
from trustsweep.text.plain import one_line

_RUNS_SHOWN = 12


class AgentSummary(Frozen):
    id: str
    cycle: str
    owner: str | None
    trust_stage: str
    retired: bool
    verdict: str | None
    rests_on: str | None
    score: Score | None
    evaluated_at: datetime | None
    open_lineages: int


class AgentDetail(AgentSummary):
    facts: dict[str, str]
    tools: tuple[Tool, ...]
    lineages: list[LineageSummary]
    """Those that are open or accepted."""
    history: list[PastVerdict]


class AgentTool(Tool):
    agent: str


def find_agent(registry: Registry, id_or_prefix: str) -> RegisteredAgent:
    known = {agent.id: agent for agent in registered_agents(registry)}
    starting = [each for each in known if id_or_prefix and each.lower().startswith(id_or_prefix.lower())]
    if id_or_prefix in known or len(starting) == 1:
        return known.get(id_or_prefix) or known[starting[0]]
    if starting:
        raise TrustsweepError(f"`{id_or_prefix}` could be {one_line(', '.join(starting))}. Give more of the id.")
    hint = did_you_mean(id_or_prefix, known) or " `trustsweep agents` lists them, and `register` adds some."
    raise TrustsweepError(f"No agent `{one_line(id_or_prefix, 80)}` is registered.{hint}")


def check_known(registry: Registry, agent_ids: Iterable[str]) -> None:
    """Raises for an id that the registry lacks, so that a typing mistake is not answered with an empty list."""
    known = known_agent_ids(registry)
    for agent_id in agent_ids:
        if agent_id not in known:
            hint = did_you_mean(agent_id, known) or " `trustsweep agents` lists them."
            raise TrustsweepError(f"The registry has no agent `{one_line(agent_id, 80)}`.{hint}")


def agent_summaries(registry: Registry) -> list[AgentSummary]:
    still_open = open_by_agent(registry)
    agents = registered_agents(registry)
    return [_summary(each, latest_evaluation(registry, each.id), still_open[each.id]) for each in agents]


def _summary(agent: RegisteredAgent, latest: Evaluation | None, still_open: int) -> AgentSummary:
    return AgentSummary(
        id=agent.id,
        cycle=agent.cycle_id,
        owner=agent.owner,
        trust_stage=agent.trust_stage,
        retired=agent.retired_at is not None,
        verdict=latest.verdict if latest else None,
        rests_on=latest.result.rests_on if latest else None,
        score=latest.result.score if latest else None,
        evaluated_at=latest.evaluated_at if latest else None,
        open_lineages=still_open,
    )


def agent_detail(registry: Registry, id_or_prefix: str) -> AgentDetail:
    agent = find_agent(registry, id_or_prefix)
    latest = latest_evaluation(registry, agent.id)
    return AgentDetail(
        **dict(_summary(agent, latest, open_by_agent(registry)[agent.id])),
        facts=latest.facts if latest else {},
        tools=_tools(registry, agent.id) or (),
        lineages=listing(registry, [agent.id], LIVE),
        history=past_verdicts(registry, agent.id, _RUNS_SHOWN)[::-1],
    )


def _tools(registry: Registry, agent_id: str) -> tuple[Tool, ...] | None:
    """The agent's tools in the last run that read its source, so that an outage hides none. None where no run did."""
    last = latest_to_measure(registry, agent_id, next(each.origin for each in all_passes() if each.in_source))
    return last.inventory.tools if last else None


def tools_of_fleet(registry: Registry, word: str = "") -> tuple[list[AgentTool], list[str]]:
    """The tools that the word fits, and the agents whose source was never read."""
    retired = {agent.id for agent in registered_agents(registry) if agent.retired_at}
    tools = {each: _tools(registry, each) for each in sorted(known_agent_ids(registry) - retired)}
    found = [AgentTool(agent=id, **dict(tool)) for id in tools for tool in tools[id] or () if _fits(tool, word)]
    return found, [agent_id for agent_id in tools if tools[agent_id] is None]


def _fits(tool: Tool, word: str) -> bool:
    text = " ".join([tool.name, *tool.capabilities, tool.skill, tool.description])
    return word.strip().casefold() in text.casefold()
