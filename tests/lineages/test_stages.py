from tests.support.weeks import sampled, site, source
from trustsweep.lineages import decisions
from trustsweep.lineages.stages import promote, proposed_stage, record_of
from trustsweep.model.evidence import Score
from trustsweep.registry import journal
from trustsweep.registry.agents import trust_stage

SCORED = sampled(score=Score(value=0.95, low=0.9, high=0.98))


def proposed(week, *evidence, **options):
    week(*evidence, **options)
    earned = proposed_stage(trust_stage(week.registry, "bot"), record_of(week.registry, "bot", week.run.id))
    return earned and earned[0]


def at_stage(week, stage):
    week()
    promote(week.registry, "bot", stage, "", week.now)


def test_a_stage_is_only_proposed_and_one_step_at_a_time(week, registry):
    assert proposed(week, source(), SCORED) == "tested"
    assert trust_stage(registry, "bot") == "registered"


def test_an_agent_with_gaps_is_not_tested(week):
    assert proposed(week, source(site()), sampled(status="failed")) is None
    assert proposed(week, source(site()), sampled(controls_passed=False)) is None
    assert proposed(week, source(site(severity="Important"))) == "tested"


def test_hardened_needs_a_score_and_no_accepted_critical(week, registry):
    at_stage(week, "tested")
    assert proposed(week, source()) is None
    assert proposed(week, source(site(severity="Minor")), SCORED) == "hardened"
    [found] = week(source(site()), SCORED)
    decisions.accept(registry, found.id, "sandboxed", week.now)
    assert proposed(week, source(site()), SCORED) is None


def test_trusted_needs_four_passes_over_three_weeks(week):
    at_stage(week, "hardened")
    assert [proposed(week, source(), SCORED, days=1) for _ in range(5)] == [None] * 5
    assert proposed(week, source(site(severity="Important")), SCORED) is None
    assert [proposed(week, source(), SCORED) for _ in range(4)] == [None, None, None, "trusted"]


def test_an_open_critical_proposes_a_demotion_and_an_outage_does_not(week):
    at_stage(week, "trusted")
    assert proposed(week, source(status="failed")) is None
    assert proposed(week, source(site())) == "tested"


def test_a_promotion_is_journalled_and_applied(week, registry):
    at_stage(week, "tested")
    assert trust_stage(registry, "bot") == "tested"
    assert (journal.status(registry, "bot")["entries"], journal.replay(registry, "bot")) == (1, [])


def test_no_higher_stage_is_proposed_under_a_block(week):
    assert proposed(week, source(site())) is None
