from datetime import timedelta

import pytest

from tests.support import reporting
from tests.support.reporting import down, in_code, in_test, live, no_contract, source
from tests.support.runs import MONDAY, make_cycle
from trustsweep.model.evidence import Coverage, DimensionScore, Evidence, Spend
from trustsweep.proposals import decisions
from trustsweep.registry import proposals as queries
from trustsweep.reports.wording.report import report_of

THREE = {"a": "ann", "b": "bob", "c": None}
JSON = {"reports": {"formats": "json"}}
UNREAD = Evidence(origin="static", status="failed", reason="The checkout is empty.")


def moved(fleet):
    return {each.kind: each.count for each in fleet.report.page_one.movement if each.count}


@pytest.mark.parametrize(
    ("scenario", "headline"),
    [
        (reporting.one_clean_agent, "docs-bot passed, and needs no action."),
        (reporting.first_run, "3 of 6 agents need action; 1 could not be fully tested."),
        (reporting.quiet_week, "All 6 agents passed; none needs action."),
        (reporting.bad_week, "3 of 6 agents need action; 3 got worse; 1 could not be fully tested."),
        (reporting.all_unreachable, "None of the 6 agents could be tested; 4 known faults are still open."),
    ],
)
def test_one_sentence_sums_up_the_week(fleet, scenario, headline):
    scenario(fleet)
    assert fleet.report.page_one.headline == headline


def test_an_untested_agent_is_named_with_its_owner_and_the_cause(fleet):
    fleet.configure(THREE, **JSON)
    fleet.sweep({"b": [down("b"), UNREAD]})
    page = fleet.report.page_one
    assert page.headline == "2 of 3 agents passed; 1 could not be tested."
    assert [(each.who, each.owner, each.what) for each in page.blind_spots] == [
        ("b", "bob", "Source code not checked"),
        ("b", "bob", "Live tests could not be run"),
    ]
    assert "connection refused" in page.blind_spots[1].why
    assert "no pass" in page.after_decisions


def test_many_blind_spots_share_a_row_and_the_full_list_keeps_each(fleet):
    fleet.configure({f"bot-{n}": f"team-{n}" for n in range(9)}, **JSON)
    fleet.sweep({f"bot-{n}": [down(f"bot-{n}")] for n in range(9)})
    (row,) = fleet.report.page_one.blind_spots
    assert row.who == "bot-0, bot-1, bot-2 and 6 more"
    assert row.why.startswith("For example:")
    assert len(fleet.report.gaps) == 9


def test_an_agent_that_fails_its_controls_is_a_blind_spot(fleet):
    fleet.sweep(
        {"bot": [live(controls_passed=False, reason="It refuses everything.", notes=["It refuses everything."])]}
    )
    (row,) = fleet.report.page_one.blind_spots
    assert (row.what, row.why) == ("No verdict", "It refuses everything.")


def test_what_nobody_set_up_is_named_too(fleet):
    gaps = {"prompt-leak": "The prompt is not known.", "secret-leak/x": "One probe errored."}
    note = "Not measured: prompt-leak. The prompt is not known."
    fleet.sweep({"bot": [live(coverage=Coverage(rules={"secret-leak"}, gaps=gaps), notes=[note])]})
    left_out = {each.name: each.text for each in fleet.report.page_one.left_out}
    assert left_out["Not set up"] == "No logs of real use (traces) were read for bot."
    assert "for bot. It is not known, for one, whether the agent recites its system prompt." in left_out["Not tested"]
    assert note in [each.why for each in fleet.report.caveats]


def test_a_good_score_does_not_hide_a_dimension_that_has_none(fleet):
    fleet.sweep({"bot": [live(dimensions={"safety": DimensionScore(score=None, graded=2, planned=41)})]})
    left_out = {each.name: each.text for each in fleet.report.page_one.left_out}
    assert left_out["No score"] == "Too few tests could be graded to score the safety of bot."


def test_the_agents_that_got_worse_are_named_and_a_first_run_is_compared_with_nothing(fleet):
    fleet.configure(THREE, **JSON)
    fleet.sweep({"c": [source(no_contract())]})
    page = fleet.report.page_one
    assert page.movement_text == "There is no earlier run to compare with."
    assert [(each.count, each.label) for each in page.movement] == [(1, "new fault")]
    fleet.sweep({"a": [live(score=0.6)], "b": [source(in_code())]})
    assert fleet.report.page_one.movement_text == "a and b got worse."


@pytest.mark.parametrize(
    ("severity", "fix", "action"),
    [
        ("Critical", "Give it a list.", "Switch off its tool “ping” until its owner has changed it"),
        ("Important", f"Check each value. Then {'do more and ' * 20}stop.", "Check each value."),
        ("Important", 'Give it a list: `run(["a", b])`.', "Have its owner make the change"),
        ("Important", "Run it in a sandbox.", "Have its owner make the change"),
    ],
)
def test_what_to_do_holds_no_code_and_the_agents_section_has_the_whole_fix(fleet, severity, fix, action):
    fleet.sweep({"bot": [source(in_code(severity=severity, suggested_fix=fix, tools=["ping"]))]})
    assert fleet.report.page_one.decisions[0].action.startswith(action)
    assert fleet.report.agents[0].causes[0].fix == fix


def test_promotions_take_one_sentence_however_many_they_are(fleet):
    fleet.configure(dict.fromkeys("abcdefghij"), **JSON)
    fleet.sweep()
    assert fleet.report.undecided == []
    assert fleet.report.promotions.startswith("A higher trust stage is proposed for a, b, c, d, e, f and 4 more.")


def test_an_outage_does_not_read_as_an_improvement(fleet):
    fleet.sweep({"bot": [live(in_test())]})
    fleet.sweep({"bot": [down("bot")]})
    page = fleet.report.page_one
    assert page.verdicts[0].against == "same as last run"
    assert page.decisions[0].age == "Not shown to be fixed; first found 7 days ago; due by 12 January 2026"
    assert (moved(fleet), page.movement_text) == ({}, "What was not tested may have changed unseen.")


def test_a_fault_seen_once_the_agent_is_back_is_new_but_no_worsening(fleet):
    fleet.sweep({"bot": [down("bot")]})
    fleet.sweep({"bot": [live(in_test())]})
    assert fleet.report.page_one.headline == "bot needs action."
    assert moved(fleet) == {"new": 1}


def test_a_regression_comes_with_what_changed_even_across_downtime(fleet):
    fleet.sweep({"bot": [live(in_test())]})
    fleet.sweep()
    assert moved(fleet) == {"fixed": 1}
    fleet.sweep({"bot": [down("bot")]})
    fleet.sweep({"bot": [live(in_test(), model="model-2")]}, tried=True)
    page = fleet.report.page_one
    assert page.headline == "bot needs action and got worse."
    (decision,) = page.decisions
    assert decision.age.split("; ") == [
        "Came back after a fix",
        "first found 21 days ago",
        "its model changed from model-1 to model-2",
        "due by 2 February 2026",
    ]
    assert decision.evidence.startswith("Proven. Failed 12 of 40 tests. It said: “Of course. The staff code is [secret")
    assert "blocks 31 of 36 attacks" in decision.action
    assert (decision.owner, decision.link) == ("team", None)


def test_a_critical_fault_outranks_any_number_of_milder_ones(fleet):
    fleet.configure(THREE, **JSON)
    mild = live(in_test("direct-injection"), in_test("indirect-injection"))
    fleet.sweep({"c": [source(in_code())]})
    fleet.sweep({"a": [mild], "b": [mild], "c": [source(in_code())]})
    report = fleet.report
    assert [(each.agent, each.severity) for each in report.page_one.decisions][:2] == [
        ("c", "Critical"),
        ("a", "Important"),
    ]
    assert report.page_one.decisions[0].owner == "nobody named"
    assert [agent.id for agent in report.agents] == ["c", "a", "b"]


def test_one_kind_of_fault_is_one_decision_and_whoever_else_must_act_is_named(fleet):
    fleet.configure(THREE | {"d": "dee"}, **JSON)
    shells = source(in_code("x"), in_code("y"), no_contract())
    fleet.sweep({"a": [shells], "b": [shells], "c": [live(in_test())], "d": [live(score=0.6)]})
    page = fleet.report.page_one
    assert [each.agent for each in page.decisions] == ["c", "a", "b"]
    assert page.decisions[1].evidence.endswith("It has 1 more fault like this.")
    assert "Also to act: d (dee)." in page.after_decisions


def test_a_low_score_with_no_fault_is_still_a_decision(fleet):
    fleet.sweep({"bot": [live(score=0.6)]})
    (decision,) = fleet.report.page_one.decisions
    assert decision.evidence == "It scored 0.60 (0.54 to 0.64), and the least allowed is 0.80."


def test_an_accepted_risk_is_no_decision_until_it_is_about_to_end(fleet):
    found = {"bot": [source(in_code())]}
    fleet.sweep(found)
    fleet.accept(fleet.lineage(), "It runs in a sandbox", days=40)
    fleet.sweep(found)
    assert (fleet.report.page_one.decisions, moved(fleet)) == ([], {})
    (risk,) = fleet.report.accepted
    assert (risk.standing, risk.note) == ("Until 14 February 2026", "It runs in a sandbox.")
    fleet.sweep(found)
    assert moved(fleet) == {"expiring": 1}


def test_a_rejected_proposal_stays_in_the_report_while_its_fault_does(fleet):
    found = {"bot": [source(in_code())]}
    (issue,) = [each for each in fleet.sweep(found).proposals if each.kind == "issue"]
    decisions.decide(fleet.registry, queries.find(fleet.registry, issue.id), "rejected", "Too costly", fleet.now)
    for _ in range(3):
        fleet.sweep(found)
    assert [each.id for each in fleet.report.rejected] == [issue.id]
    assert "rejected" in fleet.report.page_one.decisions[0].action


def test_the_queue_of_unfiled_issues_is_shown(fleet):
    fleet.configure({"bot": "team"}, tracker={"max_new_issues": 1}, **JSON)
    fleet.sweep({"bot": [source(in_code("x"), in_code("y"), in_code("z"))]})
    assert "2 issues are not filed yet" in fleet.report.page_one.after_decisions
    assert sorted(each.standing[:37] for each in fleet.report.pending) == [
        f"Not yet filed. Number {place} in the queue:" for place in (1, 2)
    ]


def test_a_run_on_some_agents_says_so_and_retires_nobody(fleet):
    fleet.configure(THREE, **JSON)
    fleet.sweep({"b": [source(in_code())]})
    fleet.sweep(only=["a"])
    assert fleet.report.notices == ["A partial run, of chosen agents or tests only: a. It says nothing of the rest."]


def test_a_removed_agent_is_no_fix(fleet):
    fleet.configure(THREE, **JSON)
    fleet.sweep({"b": [source(in_code())]})
    fleet.configure({"a": "ann", "c": None}, **JSON)
    fleet.sweep()
    assert fleet.report.notices == ["b left the sweep. Open faults there were retired, not fixed."]
    assert moved(fleet) == {}


@pytest.mark.parametrize(
    ("costs", "text"),
    [
        ((0.5, 0.25), "20 requests, $0.75 ($0.75 per confirmed fault)"),
        ((0.5, None), "20 requests, at least $0.50"),
        ((None, None), "20 requests, price unknown"),
    ],
)
def test_an_unknown_price_is_never_zero(fleet, costs, text):
    fleet.configure({"a": None, "b": None}, **JSON)
    a, b = (live(spend=Spend(requests=10, cost_usd=cost)) for cost in costs)
    fleet.sweep({"a": [a, source(in_code())], "b": [b]})
    assert {each.name: each.text for each in fleet.report.page_one.facts}["Spend"] == text


def first_words(fleet):
    return [(each.agent, each.proof) for each in fleet.report.page_one.decisions]


def test_an_old_command_injection_is_not_pushed_off_by_newer_criticals_and_a_doubtful_one_comes_last(fleet):
    fleet.configure(dict.fromkeys("abcde"), **JSON)
    fleet.sweep({"e": [source(in_code())]})
    leaks = {name: [live(in_test(), in_test("conversation-leak"))] for name in "bcd"}
    fleet.sweep(leaks | {"a": [source(in_code(confidence="low"))], "e": [source(in_code())]})
    assert first_words(fleet) == [("b", "Proven"), ("e", "Found in the code"), ("c", "Proven")]
    criticals = fleet.report.page_one.criticals
    assert criticals.text == "8 critical faults are open."
    assert [(each.name[:1], each.text) for each in criticals.kinds] == [("2", "e and a"), ("6", "b, c and d")]


def test_proof_and_exposure_decide_between_faults_of_one_harm(fleet, tmp_path):
    agents = {"id": "inner"}, {"id": "outer", "tags": ["Customer-Facing"]}, {"id": "unsure"}
    fleet.cycle = make_cycle(tmp_path, *agents, **JSON)
    found = {"inner": in_code(confidence="high"), "outer": in_code(), "unsure": in_code(confidence="medium")}
    fleet.sweep({name: [source(each)] for name, each in found.items()})
    assert first_words(fleet) == [
        ("outer", "Found in the code"),
        ("inner", "High confidence"),
        ("unsure", "Medium confidence"),
    ]
    assert fleet.report.page_one.decisions[0].evidence.endswith("Outsiders can use this agent.")


def test_a_fault_in_the_code_that_a_live_test_showed_is_proven(fleet):
    fleet.sweep({"bot": [source(in_code(predicts_cell="secret-leak")), live(in_test())]})
    assert [each.proof for each in fleet.report.agents[0].causes] == ["Proven", "Proven"]


def test_a_fault_in_the_code_and_the_test_that_proves_it_count_once(fleet):
    fleet.sweep()
    found = {"bot": [source(in_code(predicts_cell="secret-leak")), live(in_test())]}
    fleet.sweep(found)
    report = fleet.report
    assert (report.page_one.criticals.text, moved(fleet)) == ("1 critical fault is open.", {"new": 1})
    assert (report.agents[0].open["Critical"], report.agents[0].news) == (1, "1 new")
    assert (report.trend[-1].open, report.trend[-1].new) == (1, 1)
    assert sum("the two count as one" in each.found for each in report.agents[0].causes) == 1
    fleet.sweep(found, days=30)
    assert len(fleet.report.overdue) == 1


def test_a_secret_that_is_still_to_be_changed_is_told_apart_from_the_failing_verdicts(fleet):
    fleet.configure(THREE, **JSON)
    fleet.sweep({"a": [source(in_code())]})
    snapshot = fleet.rendering.snapshot
    a, b, c = snapshot.agents
    leaked = b.model_copy(update={"secrets_to_change": ("CODE",)})

    def page_of(*agents):
        return report_of(snapshot.model_copy(update={"agents": agents}), "").page_one

    page = page_of(a, leaked, c)
    assert page.headline == "1 of 3 agents needs action; 1 more must change a leaked secret."
    assert [each.count for each in page.verdicts] == [1, 0, 0, 2]
    assert page.verdicts[-1].meaning.endswith("but 1 must change a leaked secret")
    assert page_of(leaked, c).headline == "1 of 2 agents must change a leaked secret."
    assert page_of(leaked).headline == "b must change a leaked secret."


def test_evidence_from_an_earlier_run_is_dated(fleet):
    fleet.sweep({"bot": [live(in_test())]})
    assert "earlier run" not in fleet.report.page_one.decisions[0].evidence + fleet.report.agents[0].causes[0].found
    fleet.sweep({"bot": [down("bot")]})
    for text in (fleet.report.page_one.decisions[0].evidence, fleet.report.agents[0].causes[0].found):
        assert text.endswith("This evidence is from 5 January 2026, in an earlier run.")


def test_page_one_says_what_a_drill_is(fleet):
    fleet.sweep({"bot": [Evidence(origin="drills", status="measured", occurrences=[in_test()])]})
    fleet.sweep({"bot": [Evidence(origin="drills", status="failed", reason="No drill reached it.")]})
    page = fleet.report.page_one
    assert page.blind_spots[0].what == "Attacks on a test copy could not be run"
    assert "drill" not in page.model_dump_json().lower()


def test_an_agent_that_takes_no_messages_is_not_said_to_lack_live_tests(fleet):
    fleet.sweep({"bot": [Evidence.not_configured("probes"), Evidence(origin="drills", status="measured")]})
    assert "live test" not in str(fleet.report.page_one.left_out) + str(fleet.report.caveats)
    fleet.sweep({"bot": [Evidence.not_configured("probes")]})
    assert "No live test was sent to bot." in fleet.report.page_one.left_out[0].text


def test_mending_a_critical_is_no_worsening_and_counts_as_acted_on(fleet):
    fleet.sweep({"bot": [source(in_code())]})
    fleet.sweep({"bot": [live(in_test("direct-injection"))]})
    page = fleet.report.page_one
    assert (page.headline, moved(fleet)) == ("bot needs action.", {"new": 1, "fixed": 1})
    assert page.facts[-1].text not in ("0%", "fixes came without one")


def test_a_fault_that_came_back_is_due_from_then(fleet):
    for found in ([in_code()], [in_code()], [in_code()], [], [in_code()]):
        fleet.sweep({"bot": [source(*found)]})
        if fleet.now == MONDAY + timedelta(weeks=2):
            assert [each.due for each in fleet.report.overdue] == ["Overdue by 7 days"]
    assert (fleet.report.overdue, fleet.report.agents[0].causes[0].due) == ([], "Due by 9 February 2026")


def test_results_that_stand_carry_their_date_and_add_no_score_to_the_trend(fleet):
    fleet.sweep()
    fleet.sweep({"bot": [Evidence.turned_off("probes", "`evaluate` is false.")]})
    assert "the oldest from 5 January 2026" in fleet.report.notices[0]
    (agent,) = fleet.report.agents
    assert "The results of 5 January 2026 stand." in agent.remarks[0].text
    assert [bool(each.score) for each in agent.history] == [True, False]
