"""A small sample of benchmarks/statistics_simulation.py."""

from random import Random

from tests.support import chance


def test_unchanged_agents_raise_no_false_alarm():
    random = Random(1)
    assert sum(chance.false_alarms(random, {"a": 0.05, "b": 0.3}, noise=0) for _ in range(10)) == 0


def test_a_rise_from_five_to_thirty_percent_is_caught():
    random = Random(1)
    assert sum(chance.rise_is_caught(random, 0.05, 0.3, noise=0) for _ in range(100)) >= 90


def test_an_unfixed_five_percent_leak_is_seldom_called_fixed():
    random = Random(1)
    assert sum(chance.is_called_fixed(random, 0.05, confirmed=True) for _ in range(30)) <= 1


def test_a_sure_failure_that_is_mended_is_verified_in_the_next_run():
    random = Random(1)
    assert {chance.runs_to_verify(random, 1) for _ in range(10)} == {(1, 10)}
