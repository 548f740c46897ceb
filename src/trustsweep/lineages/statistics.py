"""The arithmetic behind "worse" and "fixed"."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from math import ceil, exp, fsum, lgamma, log, log1p, sqrt
from statistics import NormalDist

from trustsweep.model.evidence import Tally
from trustsweep.model.lineage import Lineage, Rate, Trend
from trustsweep.passes.catalog import declared

FIRST_ALPHA = 0.025
"""Halved on each try, so that all tries together call an unfixed failure fixed at most one time in twenty."""
LEAST_ALPHA = 1e-6
"""Beyond this, halving only costs requests: a century of weekly tries adds half a percent."""
FEWEST_CLEAN = 10
RARE = 0.02
"""The rate assumed for a failure that was reproduced only once."""
FLAKY_RERUNS = 3

BASELINE_RUNS = 8
"""The baseline is pinned once it has this many, since a rolling one would miss slow drift."""
CONFIRMING_RUNS = 2
SCREEN = 0.05
CONFIRM = 0.005
WOBBLE = 1.5
"""An unchanged agent's odds of failing move from day to day, so a rise must be shown to exceed this factor."""
FORGET_AFTER = timedelta(days=366)


def chance_of_rise(before: Rate, after: Rate, odds: float = 1) -> float:
    """Fisher's exact test, one-sided: the chance of this many failures in `after` if its odds are `odds` times more."""
    failed = before.failed + after.failed
    counts = range(max(failed - before.graded, 0), min(failed, after.graded) + 1)
    weights = {k: _log_ways(after.graded, k) + _log_ways(before.graded, failed - k) + k * log(odds) for k in counts}
    top = max(weights.values())
    chances = {k: exp(weight - top) for k, weight in weights.items()}
    return fsum(chance for k, chance in chances.items() if k >= after.failed) / fsum(chances.values())


@lru_cache(maxsize=10_000)
def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def lower_bound(rate: Rate, confidence: float = 0.8) -> float:
    """Wilson's one-sided bound. Without the continuity correction it is twice too high for a single failure."""
    if not rate.failed:
        return 0.0
    z, failed = NormalDist().inv_cdf(confidence), rate.failed - 0.5
    spread = z * sqrt(failed * (1 - failed / rate.graded) + z * z / 4)
    return (failed + z * z / 2 - spread) / (rate.graded + z * z)


def clean_attempts_needed(failure_rate: float, alpha: float) -> int:
    """How many clean attempts in a row an unfixed failure gives with a chance of at most `alpha`."""
    return ceil(log(alpha) / log1p(-failure_rate))


def clean_needed(lineage: Lineage) -> int:
    """How many clean attempts in a row show that a sampled failure is gone."""
    proof = lineage.proof
    once = lower_bound(proof.rate + Rate(failed=1, graded=1))
    alpha = max(FIRST_ALPHA * 0.5**proof.tries, LEAST_ALPHA)
    needed = max(FEWEST_CLEAN, clean_attempts_needed(lower_bound(proof.rate) or min(RARE, once), alpha))
    if declared(lineage.origin).absence == "reruns" and proof.sample:
        # One fixed set of checks is often a single one, which the bound would hold open for months.
        reruns = 1 if proof.rate.failed == proof.rate.graded else FLAKY_RERUNS
        return min(needed, proof.sample * reruns * (1 << proof.tries))
    return needed


def unbiased(confirming: Tally | None) -> Tally:
    """The confirming replays less one failure, which every confirmed finding has and so says nothing of its rate."""
    if confirming is None or not confirming.failed:
        return confirming or Tally()
    return Tally(graded=confirming.graded - 1, failed=confirming.failed - 1)


def advance(trend: Trend, tally: Tally) -> tuple[Trend, str | None]:
    """The trend after one more run, and the rise that it confirms, if any. Each run is screened; two more confirm."""
    filling = {"baseline": trend.baseline + tally, "baseline_runs": trend.baseline_runs + 1}

    def but(**fields: object) -> Trend:
        return trend.model_copy(update=(filling if trend.baseline_runs < BASELINE_RUNS else {}) | fields)

    if trend.before is None:
        # The suspicious run is left out of the confirmation: it was picked for being high.
        suspicious = tally.failed and chance_of_rise(trend.baseline, Rate() + tally) < SCREEN
        return but(before=trend.baseline, fresh=Rate(), fresh_runs=0) if suspicious else but(), None
    fresh, runs = trend.fresh + tally, trend.fresh_runs + 1
    if runs < CONFIRMING_RUNS:
        return but(fresh=fresh, fresh_runs=runs), None
    if chance_of_rise(trend.before, fresh, WOBBLE) >= CONFIRM:
        return but(before=None), None
    # The new level becomes the baseline, so that one rise is one alarm.
    rise = f"{fresh} fresh attempts failed, against {trend.before} in the baseline"
    return but(baseline=fresh, baseline_runs=runs, before=None), rise


def advance_all(
    trends: Iterable[Trend], tallies: Mapping[str, Tally], now: datetime
) -> tuple[list[Trend], dict[str, str]]:
    """The trends to keep, and the confirmed rises by tally key. Only equal versions are compared."""
    known = {(each.key, each.version): each for each in trends if now - each.measured_at < FORGET_AFTER}
    rises = {}
    for key, tally in tallies.items():
        # A lone case can never reach significance, and an owner may have thousands.
        if tally.graded > 1:
            trend = known.get((key, tally.version)) or Trend(key=key, version=tally.version, measured_at=now)
            known[key, tally.version], rise = advance(trend.model_copy(update={"measured_at": now}), tally)
            if rise:
                rises[key] = rise
    return list(known.values()), rises
