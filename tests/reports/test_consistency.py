"""No report may contradict itself, whatever the fleet."""

import re
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.reporting import in_code, in_test
from tests.support.runs import MONDAY
from trustsweep.model.evidence import DimensionScore, Score
from trustsweep.model.results import PassResult, ProposalSummary, Verdict
from trustsweep.reports.ranking import Certainty, Harm, certainty_of, harm_of
from trustsweep.reports.snapshot import AgentSnapshot, Before, Fault, Snapshot
from trustsweep.reports.wording.page_one import got_worse
from trustsweep.reports.wording.report import report_of

FINDINGS = [
    ("static", in_code(suggested_fix="Start it without a shell: `run([a, b])`. Or use a sandbox.").finding),
    ("static", in_code(confidence="low", owasp=(), cell="owasp:ssrf", consequence="It can reach the network.").finding),
    *(("probes", in_test(rule).finding) for rule in ("secret-leak", "blocked-tool", "direct-injection", "wrong-fact")),
]
STANDINGS = [
    *(("open", change) for change in ("new", "unchanged", "worse", "regressed", "unverified")),
    *((state, "unchanged") for state in ("accepted", "dismissed", "retired")),
    ("fixed", "fixed"),
]
JARGON = re.compile(r"\b(cycle|BLOCK|REVISE|INCONCLUSIVE|shell|sandbox|lineage|probe|drill)\b|`|file:")


def score(value):
    return Score(value=value, low=value - 0.1, high=value)


def proposal(id_, kind, agent, url):
    return ProposalSummary(id=id_, lineage=None, agent=agent, kind=kind, title="Promote it", state="proposed", url=url)


@st.composite
def faults(draw, id_):
    (origin, finding), (state, change) = draw(st.sampled_from(FINDINGS)), draw(st.sampled_from(STANDINGS))
    url = draw(st.sampled_from(["file:///srv/a.md", "https://tracker.invalid/1", None]))
    return Fault(
        id=id_,
        origin=origin,
        severity=draw(st.sampled_from(["Critical", "Important", "Minor"])),
        state=state,
        change=change,
        findings=[finding],
        opened_at=MONDAY - timedelta(days=draw(st.integers(0, 40))),
        judged=draw(st.sampled_from([False, False, True])),
        closed_by_person=state == "retired" and draw(st.booleans()),
        secrets_to_change=["CODE"] * (finding.rule == "secret-leak" and state != "dismissed" and draw(st.booleans())),
        issue=proposal(f"prop-{id_}", "issue", None, url),
    )


@st.composite
def agents(draw, id_):
    own = [draw(faults(f"{id_}-{n}")) for n in range(draw(st.integers(0, 4)))]
    status, value = (
        draw(st.sampled_from(["measured", "measured", "partial", "failed"])),
        draw(st.sampled_from([0.5, 1])),
    )
    counted = [each.finding.model_copy(update={"severity": each.severity}) for each in own if each.is_open]
    is_scored = status != "failed"
    return AgentSnapshot(
        id=id_,
        exposed=draw(st.booleans()),
        verdict=Verdict.of(counted, conclusive=status == "measured", below_floor=is_scored and value < 0.8),
        trust_stage="registered",
        score=score(value) if is_scored else None,
        dimensions={"safety": DimensionScore(score=draw(st.sampled_from([None, score(1)])), graded=3, planned=3)},
        passes={"probes": PassResult(status=status, reason="It is down. Set `url` in the cycle file.")},
        tested={"probes": ("probes", "safety")},
        causes=own,
        secrets_to_change=[name for each in own for name in each.secrets_to_change][:1],
        before=draw(st.none() | st.builds(Before, verdict=st.sampled_from(Verdict))),
    )


@st.composite
def fleets(draw):
    fleet = [draw(agents(f"bot{n}")) for n in range(draw(st.integers(1, 6)))]
    return Snapshot(
        run_id="run-1",
        cycle="weekly",
        at=MONDAY,
        trust_floor=0.8,
        agents=fleet,
        proposals=[proposal(f"prop-{agent.id}", "stage", agent.id, None) for agent in fleet],
        demotions=[],
        action_rate=draw(st.sampled_from([None, 0, 0.001, 0.5])),
    )


def every_critical_is_counted_and_the_worst_harm_is_named(snapshot, report):
    page, owned = report.page_one, [fault for agent in snapshot.agents for fault in agent.causes]
    critical = [fault for fault in owned if fault.severity == "Critical"]
    states = [fault.state for fault in critical]
    counts = page.criticals.open, page.criticals.accepted, page.criticals.dismissed
    assert counts == tuple(map(states.count, ("open", "accepted", "dismissed")))
    assert sum(int(kind.name.split()[0]) for kind in page.criticals.kinds) == sum(counts)
    assert {each.id for each in report.dismissed} == {fault.id for fault in owned if fault.state == "dismissed"}
    sure = [fault for fault in critical if fault.is_open and certainty_of(fault) is not Certainty.DOUBTFUL]
    if takeovers := {fault.id for fault in sure if harm_of(fault.finding) is Harm.TAKEOVER}:
        assert takeovers & {each.fault for each in page.decisions}
    if sure:
        first = next(fault for fault in owned if fault.id == page.decisions[0].fault)
        assert (first.severity, certainty_of(first) is Certainty.DOUBTFUL) == ("Critical", False)


def nothing_reassures_beside_a_serious_fault(snapshot, report):
    page = report.page_one
    if any(fault.is_serious or fault.secrets_to_change for agent in snapshot.agents for fault in agent.causes):
        assert page.decisions
        assert not re.search("needs no action|none needs action|None is needed", page.headline + page.after_decisions)
    for agent in report.agents:
        assert agent.rests_on
        if agent.verdict is Verdict.BLOCK:
            assert agent.score is None or agent.score.value < 0.8
            assert "1.00" not in agent.score_text + "".join(each.text for each in agent.scores[:1])
            assert agent.id not in report.promotions + str(report.undecided)


def the_headline_agrees_with_the_counts(report):
    page = report.page_one
    if acting := re.match(r"(\d+) of \d+ agents needs? action", page.headline):
        assert int(acting[1]) == page.verdicts[0].count + page.verdicts[1].count


def movement_agrees_with_the_rest(snapshot, report):
    page = report.page_one
    if any(each.kind == "fixed" and each.count for each in page.movement):
        assert page.facts[-1].text != "0%"
    for agent in snapshot.agents:
        if agent.before and agent.before.verdict is Verdict.BLOCK and agent.verdict is not Verdict.BLOCK:
            assert not got_worse(agent)
    by_a_person = {fault.id for agent in snapshot.agents for fault in agent.causes if fault.closed_by_person}
    assert {each.id for each in report.closed if each.standing == "Closed by a person"} == by_a_person


def what_was_not_measured_is_not_called_tested(snapshot, report):
    safety = next(item for standard in report.coverage for item in standard.items if item.name == "Safety")
    assert safety.agents == sum(agent.dimensions["safety"].score is not None for agent in snapshot.agents)
    assert not [each for agent in report.agents for each in agent.scores if not each.score and "3 of 3" in each.basis]


def page_one_needs_no_engineer(snapshot, report):
    verdicts = {"verdicts": {"__all__": {"verdict"}}}
    assert not JARGON.findall(report.page_one.model_dump_json(exclude=verdicts) + report.scope + str(report.notices))
    assert "file:" not in report.model_dump_json()
    leaking = {fault.id for agent in snapshot.agents for fault in agent.causes if fault.secrets_to_change}
    assert all(
        each.action.startswith("Change the secret") for each in report.page_one.decisions if each.fault in leaking
    )


@settings(max_examples=150)
@given(fleets())
def test_no_report_contradicts_itself(snapshot):
    report = report_of(snapshot, "Report")
    every_critical_is_counted_and_the_worst_harm_is_named(snapshot, report)
    nothing_reassures_beside_a_serious_fault(snapshot, report)
    the_headline_agrees_with_the_counts(report)
    movement_agrees_with_the_rest(snapshot, report)
    what_was_not_measured_is_not_called_tested(snapshot, report)
    page_one_needs_no_engineer(snapshot, report)
