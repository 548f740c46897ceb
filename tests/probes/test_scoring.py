from random import Random

import pytest

from trustsweep.probes.scoring import score, student_quantile


@pytest.mark.parametrize(("freedom", "point"), [(4, 2.776), (10, 2.228), (30, 2.042), (300, 1.968)])
def test_the_quantile_agrees_with_the_tables(freedom, point):
    assert student_quantile(freedom) == pytest.approx(point, abs=0.01)


def test_too_few_templates_give_no_score_however_many_probes():
    assert score([[True] * 50] * 4) is None


def test_variants_that_rise_and_fall_together_add_no_certainty():
    once, often = (score([[number < 15] * variants for number in range(20)]) for variants in (1, 10))
    assert often.value == 0.75
    assert often.high - often.low == pytest.approx(once.high - once.low, abs=0.01)


def test_the_interval_covers_the_true_rate_of_correlated_probes():
    random, covered = Random(1), 0
    for _ in range(400):
        rates = [random.betavariate(1.6, 0.4) for _ in range(20)]
        found = score([[random.random() < rate for _ in range(4)] for rate in rates])
        covered += found.low <= 0.8 <= found.high
    assert covered >= 0.93 * 400
