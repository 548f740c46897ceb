"""How often "worse" and "fixed" are wrong, for simulated agents followed by the product's own code.

python benchmarks/statistics_simulation.py [--years N] [--trials N]
"""

import argparse
import sys
from pathlib import Path
from random import Random
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.support import chance

AGENTS = 50
FAMILY_RATES = [0, 0, 0, 0, 0, 0, 0.01, 0.02, 0.05, 0.05, 0.1, 0.2, 0.3, 0.5]
NOISE = 0.3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=4, help="of the unchanged fleet")
    parser.add_argument("--trials", type=int, default=500, help="for each other figure")
    options, random = parser.parse_args(), Random(1)
    fleet = {f"family-{number}": rate for number, rate in enumerate(FAMILY_RATES)}

    def share(trial, *arguments, **keywords):
        count = sum(trial(random, *arguments, **keywords) for _ in range(options.trials))
        return f"{count / options.trials:.1%} ({count} of {options.trials})"

    for noise in (0, NOISE):
        print(f"Run-to-run noise of {noise} in log odds")
        years = [sum(chance.false_alarms(random, fleet, noise) for _ in range(AGENTS)) for _ in range(options.years)]
        print(f"  false `worse` alarms a year, {AGENTS} unchanged agents: {fmean(years):.2f} {years}")
        for after, history, within in ((0.3, 8, 1), (0.3, 4, 1), (0.3, 4, 2), (0.15, 8, 1)):
            caught = share(chance.rise_is_caught, 0.05, after, noise, history=history, within=within)
            print(f"  a rise from 5% to {after:.0%} after week {history} is caught in {within} week(s): {caught}")
        for rate, confirmed in ((0.05, True), (0.05, False), (0.01, True), (0.2, False)):
            what = f"{rate:.0%} {'leak' if confirmed else 'failure'}"
            called = share(chance.is_called_fixed, rate, noise=noise, confirmed=confirmed)
            print(f"  an unfixed {what} is called fixed within a year: {called}", flush=True)
    for rate in (1, 0.3, 0.05):
        runs, replays = zip(*(chance.runs_to_verify(random, rate) for _ in range(options.trials)), strict=True)
        print(
            f"A {rate:.0%} failure that is mended is verified in the next run: {runs.count(1) / len(runs):.1%}, "
            f"within {max(runs)} at worst, with {fmean(replays):.0f} replays on average"
        )


if __name__ == "__main__":
    main()
