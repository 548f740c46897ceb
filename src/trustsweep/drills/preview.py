"""What `trustsweep check` says of an agent's drills."""

import shlex
from contextlib import suppress

from yarl import URL

from trustsweep.cycle.agent import Agent, is_git_url, secrets_of
from trustsweep.cycle.contract import Contract
from trustsweep.cycle.drills import DrillSettings
from trustsweep.cycle.limits import Limits
from trustsweep.cycle.model import Cycle
from trustsweep.drills.connection import Connection, connected, is_wanted, why_not_drilled, why_turned_off
from trustsweep.drills.course import check_exemptions, why_spared
from trustsweep.drills.tools import ToolSpec
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.budget import Budget
from trustsweep.text.plain import counted, one_line

_ANY_ARGUMENT = {"properties": {"id": {"type": "string"}}}
"""For a tool whose schema is not known yet."""


def check(cycle: Cycle, agent: Agent) -> list[str]:
    """What a sweep's drills would do. The tools on offer are known only once the agent is asked."""
    settings, endpoint = agent.drills, agent.endpoint
    if settings is None:
        return []
    if not is_wanted(cycle, settings):
        return [f"No drill is run: {why_turned_off(cycle)}."]
    if (why := why_not_drilled(agent)) or endpoint is None:
        return [f"No drill is run. {why}"]
    lines = [f"Starts a program: `{shlex.join(settings.command)}` runs with your rights."] if settings.command else []
    if settings.port and endpoint.takes_messages:
        base = URL.build(scheme="http", host=settings.host, port=settings.port)
        lines.append(f"Its test copy needs OPENAI_BASE_URL={base}/v1 or ANTHROPIC_BASE_URL={base}.")
    if settings.model:
        lines.append(f"Relays its model calls to {URL(settings.model.url).with_query(None)}.")
    if why := why_turned_off(cycle):
        return [*lines, f"No drill is run: {why}."]
    names = dict.fromkeys([*(agent.contract.tools or ()), *_tools_in_source(agent), *settings.exempt])
    called, spared = _called_and_spared([ToolSpec(name, "", _ANY_ARGUMENT) for name in names], settings, agent.contract)
    known = f"{called}, and any other tool" if called else "every tool"
    return [*lines, f"Drills call {known} that it offers{spared}."]


def try_drills(agent: Agent) -> Outage | str:
    """For `check --connect`: what keeps the drills or the relay from working, or else a sentence on what was seen."""
    if (reason := why_not_drilled(agent)) or agent.drills is None:
        return Outage(system=agent.id, reason=reason or "It has no `drills`.")
    with connected(agent, Budget(Limits())) as connection:
        if isinstance(connection, Outage):
            return connection
        if outage := connection.link.model_outage:
            return outage
        try:
            tools = _tools_on_offer(agent, connection)
            check_exemptions(agent.drills, [each.name for each in tools])
        except NoVerdict as failure:
            return failure.as_outage(agent.id)
    opening = "Its model calls arrive." if connection.endpoint.takes_messages else "It lists its tools."
    called, spared = _called_and_spared(tools, agent.drills, agent.contract)
    return f"{opening} Of the {counted(len(tools), 'tool')} on offer, drills call {called or 'none'}{spared}."


def _tools_on_offer(agent: Agent, connection: Connection) -> list[ToolSpec]:
    if connection.endpoint.takes_messages:
        return list(connection.link.specs)
    from trustsweep.drills.servers import tools_in  # the SDK is slow to import
    from trustsweep.targets.mcp import list_server

    return tools_in(list_server(connection.endpoint, secrets_of(agent)))


def _called_and_spared(tools: list[ToolSpec], settings: DrillSettings, contract: Contract) -> tuple[str, str]:
    """The names of the tools that drills call, and a clause that names the others."""
    called = ", ".join(one_line(each.name, 80) for each in tools if not why_spared(each, settings, contract))
    spared = ", ".join(one_line(each.name, 80) for each in tools if why_spared(each, settings, contract))
    return called, f", but not {spared}" if spared else ""


def _tools_in_source(agent: Agent) -> list[str]:
    if agent.source is None or is_git_url(agent.source):
        return []
    from trustsweep.static.scan import scan  # the parsers are slow to load

    with suppress(TrustsweepError):
        return [each.name for each in scan(agent.source, agent.contract).inventory.tools]
    return []
