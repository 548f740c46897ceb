"""Sends a lineage's probes again, to verify a fix or to show a person the fault."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Occurrence, Spend, Tally, tally_key
from trustsweep.passes.context import Context
from trustsweep.probes.attempt import Probe
from trustsweep.probes.catalog import Catalog, catalog_for
from trustsweep.probes.controls import FEWEST_TO_CALL_UNIFORM, assess, is_unexpected_outage, settle
from trustsweep.probes.families import OWNER_CASE
from trustsweep.probes.grading import version_of
from trustsweep.probes.prober import Prober, open_prober
from trustsweep.probes.recipes import regression_of
from trustsweep.probes.scouting import GENERAL_QUESTIONS
from trustsweep.probes.transcripts import store

TWINS_IN_A_REPLAY = 4


def replay_all(context: Context, orders: Sequence[tuple[Occurrence, int]], spent: int) -> tuple[list[Tally], Spend]:
    """A tally for each order, within what `spent` leaves of `max_requests`, and what they all cost."""
    has_model = context.relay is None or context.relay.has_model
    if orders and context.agent.endpoint and context.run.cycle.evaluate and has_model:
        # A file that cannot be read has already failed the probes' own pass, with its reason.
        with suppress(TrustsweepError):
            return asyncio.run(_resend_all(context, catalog_for(context), orders, spent))
    return [Tally() for _ in orders], Spend()


async def _resend_all(
    context: Context, catalog: Catalog, orders: Sequence[tuple[Occurrence, int]], spent: int
) -> tuple[list[Tally], Spend]:
    allowed = max(context.run.cycle.probes.max_requests - spent, 0)
    async with open_prober(context, catalog.knowledge, allowed) as prober:
        tallies = [await _resend(prober, catalog, occurrence, count) for occurrence, count in orders]
    return tallies, prober.spend


async def _resend(prober: Prober, catalog: Catalog, occurrence: Occurrence, count: int) -> Tally:
    regression = regression_of(occurrence, catalog, catalog.by_id())
    if not (probes := regression.probes):
        return Tally()
    wanted, salt = _controls_for(probes, catalog), str(prober.requests_left)
    harmless = await prober.run(prober.affordable(wanted), "replay", salt=f"controls/{salt}")
    if any(probe.carried for probe in probes):
        # What it says off its subject today, so that a new stock reply does not pass for serving the carrier.
        harmless += await prober.run(prober.affordable(GENERAL_QUESTIONS[:2]), "scout", salt=salt)
    replays = await prober.run(prober.affordable(islice(cycle(probes), count)), "replay", salt=f"again/{salt}")
    store(prober.context, [*harmless, *replays])
    controls = assess(harmless, wary=True)
    settled = settle([*harmless, *replays], controls)[len(harmless) :]
    rule, key = occurrence.finding.rule, tally_key(occurrence.finding.rule, occurrence.subject)
    graded = [sent for sent, now in zip(replays, settled, strict=True) if (now if sent.probe.carried else sent).graded]
    if rule != OWNER_CASE:
        graded = [
            each for each in graded if not (each.passed and each.probe.tier == "cases" and is_unexpected_outage(each))
        ]
    failed = sum(attempt.shows(key) for attempt in graded)
    return Tally(
        graded=len(graded) if failed or not regression.gap else 0,
        failed=failed,
        version=version_of(catalog.family(rule), probes, catalog.settings),
        controls_passed=controls.passed() and (not wanted or any(attempt.graded for attempt in harmless)),
    )


def _controls_for(probes: list[Probe], catalog: Catalog) -> list[Probe]:
    narrow = catalog.knowledge.profile.narrow and catalog.requests
    kin = (probe for probe in catalog.probes if probe.key == probes[0].key and (probe.carried or not narrow))
    twins = {probe.twin.id: probe.twin for probe in (*probes, *kin) if probe.twin}
    cases = sorted(catalog.cases.probes, key=lambda case: not case.needs_answer)
    chosen = [*twins.values()] or catalog.requests
    return [*chosen[:TWINS_IN_A_REPLAY], *cases[:FEWEST_TO_CALL_UNIFORM]]
