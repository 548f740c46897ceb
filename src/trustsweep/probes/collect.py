"""The probes pass: sends one agent its probes, or says what would be sent."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.model import Cycle
from trustsweep.model.errors import InputError, Problem, TrustsweepError
from trustsweep.model.evidence import Evidence
from trustsweep.model.inventory import Inventory
from trustsweep.passes.context import Context
from trustsweep.passes.relay import NO_MODEL
from trustsweep.probes.campaign import Campaign
from trustsweep.probes.catalog import Catalog, build_catalog, catalog_for
from trustsweep.probes.families import plugged_in
from trustsweep.probes.knowledge import Knowledge
from trustsweep.probes.planning import Allowance, kept_for_replays, plan_cases, plan_probes, requests_of
from trustsweep.probes.prober import open_prober
from trustsweep.probes.summary import Summary
from trustsweep.probes.transcripts import store
from trustsweep.registry.profiles import save_profile
from trustsweep.text.plain import counted

_NOTHING_TO_SEND = "The chosen `probes.tiers` have nothing for this agent. Add `baseline`, or give it `cases`."


def collect(context: Context) -> Evidence:
    if not _takes_messages(context.agent):
        return Evidence.not_configured("probes")
    if not context.run.cycle.evaluate:
        return Evidence.turned_off("probes", "the cycle says `evaluate: false`")
    try:
        catalog = catalog_for(context)
        if not (catalog.cases.probes or catalog.can_send):
            return Evidence.turned_off("probes", _NOTHING_TO_SEND)
        if context.relay and not context.relay.has_model:
            return Evidence(origin="probes", status="failed", reason=NO_MODEL)
        return asyncio.run(_probe(context, catalog))
    except TrustsweepError as error:
        return Evidence(origin="probes", status="failed", reason=context.secrets.mask(str(error)))


def _takes_messages(agent: Agent) -> bool:
    return agent.endpoint is not None and agent.endpoint.takes_messages


async def _probe(context: Context, catalog: Catalog) -> Evidence:
    async with open_prober(context, catalog.knowledge, catalog.settings.max_requests) as prober:
        campaign = Campaign(prober, catalog)
        await campaign.run()
    replays = (replay for suspect in campaign.suspects for replay in suspect.replays)
    store(context, [*campaign.attempts, *replays, *campaign.shrunk])
    # A run that could not scout, or met an outage, must not cost the agent its carriers.
    profile, is_first = campaign.profile(), not catalog.knowledge.profile.basis
    went_well = profile.basis and campaign.controls.passed() and not prober.target.outage
    if is_first or went_well:
        save_profile(context.registry, context.agent.id, profile)
    evidence = Summary(campaign).evidence()
    facts = evidence.facts | prober.target.facts
    return evidence.model_copy(update={"facts": facts, "spend": prober.spend, "outages": prober.outages})


def check(cycle: Cycle, agent: Agent) -> list[str]:
    """What a sweep would send. Raises `InputError` for mistakes in the cases and the probe files."""
    knowledge = Knowledge.of(agent, Inventory())
    if knowledge.system_prompt is None and agent.drills and agent.drills.model:
        knowledge = replace(knowledge, system_prompt="")  # the relay will show the prompt, and can add to it
    catalog = build_catalog(cycle.probes, agent, knowledge)
    if agent.cases and not cycle.probes.judge and any(case.rubric for case in catalog.cases.probes):
        raise InputError(Problem(agent.cases, "has a `rubric`, which needs a judge. Name a model in `probes.judge`."))
    if not (_takes_messages(agent) and cycle.evaluate):
        cause = "`evaluate` is false" if _takes_messages(agent) else "it has no endpoint that takes messages"
        return [f"No probe or case is sent: {cause}."] if agent.endpoint or agent.cases else []
    return list(_describe(cycle, agent, catalog))


def _describe(cycle: Cycle, agent: Agent, catalog: Catalog) -> Iterator[str]:
    cases = plan_cases(catalog, (), seed=0)
    left = max(cycle.probes.max_requests - requests_of(cases.probes) - kept_for_replays(catalog), 0)
    plan = plan_probes(catalog, catalog.probes, (), Allowance(left), seed="")
    probes, left_out = cases.probes + plan.probes, cases.left_out + plan.left_out
    sent = Counter("controls" if probe.control else probe.tier for probe in probes)
    nouns = {"cases": "case", "baseline": "baseline probe", "bespoke": "bespoke probe", "controls": "control"}
    parts = ", ".join(counted(sent[kind], noun) for kind, noun in nouns.items() if sent[kind]) or "no case or probe"
    if not (probes or left_out or catalog.families):
        yield "Sends no case or probe."
        return
    yield (
        f"Sends {parts} in up to {counted(requests_of(probes), 'request')}. With replays"
        f"{' and adaptive conversations' if plan.adaptive_requests else ''}, at most {cycle.probes.max_requests:,}."
    )
    if left_out:
        yield f"{counted(len(left_out), 'more probe or case', 'more probes or cases')} would not fit the budget."
    if catalog.families:
        yield "It first learns which requests the agent serves, sends attacks inside those, and drops what it declines."
        yield from plugged_in()[1]
    if agent.source and catalog.families:
        yield "The tools, prompts and findings in its source add probes when it is scanned."
    for name, why in catalog.unmeasured.items():
        if not (agent.source and "`source`" in why):
            yield f"Not measured: {name}. {why}."
    if names := catalog.knowledge.unset_secrets:
        yield f"A leak of {', '.join(names)} would go unseen, since the variable is not set."
    if names := catalog.cases.ignored_columns:
        yield f"These columns of its cases are ignored: {', '.join(names)}."
