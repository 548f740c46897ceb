import pytest

from tests.support.reporting import Fleet, down, live
from trustsweep.model.evidence import Outage


@pytest.mark.parametrize(
    ("found", "outages", "gaps"),
    [
        ([down("bot")], [], ["probes failed"]),
        ([live(controls_passed=False)], [], ["too little was measured for a verdict"]),
        ([], [Outage(system="GitHub", reason="It is down.")], ["none", "could not use GitHub"]),
    ],
)
def test_a_run_with_gaps_has_them_in_its_scorecard(registry, tmp_path, found, outages, gaps):
    from trustsweep.flows.artifacts import final_state, scorecard

    result = Fleet(registry, tmp_path, reports={"formats": []}).sweep({"bot": found})
    result = result.model_copy(update={"unreachable": [*result.unreachable, *outages]})
    assert (final_state(result).name, [row["Gaps"] for row in scorecard(result)]) == ("With gaps", gaps)


def test_a_long_table_is_cut_and_keeps_the_sweeps_own_gaps(registry, tmp_path, monkeypatch):
    from trustsweep.flows import artifacts

    monkeypatch.setattr(artifacts, "MOST_ROWS", 2)
    result = Fleet(registry, tmp_path, dict.fromkeys("abc"), reports={"formats": []}).sweep({"c": [down("c")]})
    result = result.model_copy(update={"unreachable": [Outage(system="GitHub", reason="It is down.")]})
    shown = [row["Agent"] for row in artifacts.cut(artifacts.scorecard(result))]
    assert shown == ["c", "(the sweep itself)", "and 2 more: see the reports"]
