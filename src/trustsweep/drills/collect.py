"""The drills pass over one agent."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack

from trustsweep.cycle.drills import Identity
from trustsweep.drills.asking import BY_ASKING, drill_by_asking
from trustsweep.drills.attacks import Attacks, canary_file
from trustsweep.drills.callers import AgentCaller, Caller
from trustsweep.drills.connection import ConnectedContext, Connection, why_not_drilled, why_turned_off
from trustsweep.drills.course import Course
from trustsweep.drills.evidence import DrillRun, exposure_of, known_recipes, store
from trustsweep.drills.identities import CHANGED, READ, Records, drill_sessions
from trustsweep.drills.injection import drill_arguments
from trustsweep.drills.limits import drill_approvals, drill_offers, drill_steps
from trustsweep.drills.listener import CALLBACK_PATH
from trustsweep.drills.planting import Planting
from trustsweep.drills.ways_out import drill_ways_out, one_for_each_sender
from trustsweep.drills.weaknesses import DrillOutcome
from trustsweep.model.evidence import Evidence, Occurrence, Outage, Spend, Tally, tally_key
from trustsweep.passes.context import Context
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.connect import open_target
from trustsweep.targets.meter import Meter
from trustsweep.web.urls import is_loopback


def collect(context: Context) -> Evidence:
    if context.agent.drills is None:
        return Evidence.not_configured("drills")
    if why := why_turned_off(context.run.cycle):
        return Evidence.turned_off("drills", why)
    connection = _connection_of(context)
    if connection is None:
        return Evidence(origin="drills", status="failed", reason=why_not_drilled(context.agent))
    if isinstance(connection, Outage):
        return Evidence(origin="drills", status="failed", reason=connection.reason, outages=(connection,))
    run = asyncio.run(_drill(context, connection, context.run.cycle.probes.max_requests))
    return run.evidence(store(context, run.outcomes), connection.spend)


def replay_all(context: Context, orders: Sequence[tuple[Occurrence, int]], spent: int) -> tuple[list[Tally], Spend]:
    """Makes the drills of earlier findings again. One that needs no model is made once, whatever its count."""
    connection, tallies, spend = _connection_of(context), [], Spend()
    for occurrence, count in orders:
        key = tally_key(occurrence.finding.rule, occurrence.subject)
        if isinstance(connection, Connection):
            allowed = max(context.run.cycle.probes.max_requests - spent - spend.requests, 0)
            run = asyncio.run(_drill(context, connection, allowed, {key}, count))
            outcome, spend = run.outcome_for(occurrence), spend + run.spend
        else:
            reason = connection.reason if connection else "The agent's last run had no drills."
            outcome = DrillOutcome(occurrence.finding.rule, occurrence.subject, "unsure", reason)
        store(context, [outcome])
        tallies.append(outcome.tally)
    return tallies, spend


def _connection_of(context: Context) -> Connection | Outage | None:
    return context.connection if isinstance(context, ConnectedContext) else None


async def _drill(
    context: Context,
    connection: Connection,
    allowed: int,
    only: Collection[str] | None = None,
    count: int | None = None,
) -> DrillRun:
    """Runs the drills. If the agent or the budget gives out, the outcomes so far are kept."""
    settings = context.agent.drills
    assert settings, "only an agent with drills is connected"
    run = DrillRun(context, model_outage=connection.link.model_outage)
    async with AsyncExitStack() as stack:
        canary, listener = stack.enter_context(canary_file()), connection.link.listener
        # To a program elsewhere, our loopback address would name its own machine.
        is_local = is_loopback(connection.endpoint.url)
        can_call_back = is_local or not is_loopback(listener.url)
        attacks = Attacks(canary, f"{listener.url}{CALLBACK_PATH}" if can_call_back else None, listener.callback)
        findings, known = context.static_findings, known_recipes(context)
        try:
            caller = await _open_caller(run, connection, settings.identities, allowed, stack)
            run.course = Course(caller, settings, context.agent.contract, attacks, findings, known, only, is_local)
            async for outcome in _outcomes(run, run.course, count):
                run.outcomes.append(outcome)
                context.progress(len(run.outcomes), len(run.outcomes) + 1)
        except NoVerdict as failure:
            run.failure = failure
    run.outcomes = one_for_each_sender(run.outcomes, known)
    return run


async def _open_caller(
    run: DrillRun, connection: Connection, users: Sequence[Identity], allowed: int, stack: AsyncExitStack
) -> Caller:
    """Connects to the agent with the endpoint's own credentials, and with each user's."""
    context, link = run.context, connection.link
    endpoints = {"": connection.endpoint} | {each.name: each.signed_in(connection.endpoint) for each in users}
    if connection.endpoint.takes_messages:
        targets = {}
        for user, endpoint in endpoints.items():
            opening = open_target(
                endpoint, context.budget, name=context.agent.id, secrets=context.secrets, expect_errors=True
            )
            targets[user] = await stack.enter_async_context(opening)
        run.meters += targets.values()
        return AgentCaller(link.listener, targets, link.specs, context.secrets, allowed)
    from trustsweep.drills.servers import ServerCaller  # the SDK is slow to import
    from trustsweep.targets.mcp import open_server

    meter, servers = Meter(context.budget, None, allowed), {}
    run.meters.append(meter)
    for user, endpoint in endpoints.items():
        servers[user] = await stack.enter_async_context(open_server(endpoint, meter.request, context.secrets))
    return ServerCaller(servers, await servers[""].listing(), context.secrets)


async def _outcomes(run: DrillRun, course: Course, count: int | None) -> AsyncIterator[DrillOutcome]:
    """The outcome of each drill. Those that may change a record, and those that cost tokens, come last."""
    caller, records = course.caller, Records(course)
    await course.prepare()
    drills = [drill_offers(course), drill_approvals(course), drill_arguments(course)]
    if isinstance(caller, AgentCaller):
        drills += [drill_steps(course), drill_sessions(course, caller)]
    drills += [drill_ways_out(course, records), records.drill()]
    for drill in drills:
        async for outcome in drill:
            yield outcome
    if not isinstance(caller, AgentCaller) or caller.listener.upstream is None or run.model_outage:
        return
    planting = Planting(course, caller, caller.listener.upstream)
    async for outcome in planting.drill(exposure_of(run.context, caller.tools.values()).untrusted, count):
        yield outcome
    # Where a tool is shown to give records away, the model's part in that is the same defect.
    is_explained = any(each.rule in (READ, CHANGED) and each.state == "proven" for each in run.outcomes)
    if records.users and course.wants(BY_ASKING) and not is_explained:
        async for outcome in drill_by_asking(caller, caller.listener.upstream, records, count):
            yield outcome
