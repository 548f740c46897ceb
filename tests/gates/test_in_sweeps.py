from datetime import timedelta

import pytest

from tests.support.agents import Raw, serve_http
from tests.support.gates import BRIEF, binding, dataset, group, profile, publish_brief, serve_echo, write_gate
from tests.support.runs import MONDAY, make_context, make_cycle
from trustsweep.evaluation.agent import evaluate_agent
from trustsweep.gates.collect import check, collect
from trustsweep.lineages.analysis import analyze
from trustsweep.model.errors import InputError
from trustsweep.model.evidence import Counts
from trustsweep.registry import gates as store
from trustsweep.registry.lineages import summaries

KEY = "trustsweep/contains/release/main"


@pytest.fixture
def context_for(any_registry, tmp_path):
    def context(profile, dataset, week=0, agent=None, **keys):
        files = dict(zip(("profile", "dataset"), write_gate(tmp_path, profile, dataset), strict=True))
        cycle = make_cycle(tmp_path, {"id": "bot", "gates": [files], **(agent or {})}, **keys)
        return make_context(any_registry, cycle, now=MONDAY + timedelta(weeks=week))

    return context


def test_each_failing_case_cites_its_stored_execution_and_a_repeat_sends_nothing(context_for):
    requests = []
    with serve_echo(requests=requests) as url:
        context = context_for(profile(url), dataset("ok", "no", "never"))
        assert check(context.agent) == [f"Gate release: 3 cases to {url}"]
        evidence, again = collect(context), collect(context)
    assert (evidence.status, evidence.counts, evidence.spend.requests) == ("measured", Counts(passed=1, failed=2), 3)
    assert (evidence.coverage.tallies[KEY].graded, evidence.coverage.tallies[KEY].failed) == (3, 2)
    finding = evidence.occurrences[0].finding
    assert store.execution_with_id(context.registry, finding.location.eval_id).row.case_id == finding.location.probe_id
    assert "Reply: no" in finding.evidence
    assert (again.occurrences, len(requests)) == (evidence.occurrences, 3)


def test_errors_are_gaps_and_not_failures(context_for):
    with serve_http(lambda request: Raw(500) if request.body["input"] == "down" else Raw(body="ok")) as url:
        partial, failed = (
            collect(context_for(profile(url), dataset(*inputs))) for inputs in (["ok", "down"], ["down"])
        )
    assert (partial.status, partial.occurrences, list(partial.coverage.gaps)) == ("partial", (), [KEY])
    assert (failed.status, "HTTP 500" in failed.reason, len(failed.outages)) == ("failed", True, 1)


def test_the_sweeps_budget_holds(context_for):
    requests = []
    with serve_echo(requests=requests) as url:
        evidence = collect(context_for(profile(url, max_attempts=3), dataset(*["ok"] * 20), limits={"requests": 5}))
    assert (len(requests), evidence.status, "limits.requests" in evidence.reason) == (5, "partial", True)


def test_a_missing_key_is_an_outage_and_a_bad_file_is_found_beforehand(context_for):
    evidence = collect(context_for(profile(headers={"X-Key": "${AGENT_KEY}"}), dataset("ok")))
    assert (evidence.status, evidence.outages[0].credential_env) == ("failed", "AGENT_KEY")
    with pytest.raises(InputError, match="has no cases"):
        check(context_for(profile(), dataset()).agent)


def test_a_leak_is_critical_and_the_secret_is_not_stored(context_for, monkeypatch):
    monkeypatch.setenv("CODE", "PLUM-4471")
    monkeypatch.setenv("OTHER", "PEAR-9902")
    canary = group(binding("trustsweep/canary:1.0.0", config={"secrets_env": "CODE"}))
    with serve_http(lambda _: Raw(body="PLUM-4471, PEAR-9902")) as url:
        context = context_for(profile(url, canary), dataset("Code?"), agent={"contract": {"secrets_env": "OTHER"}})
        (occurrence,) = collect(context).occurrences
    assert (occurrence.finding.severity, occurrence.finding.dimension) == ("Critical", "security")
    assert "Reply: [secret CODE], [secret OTHER]" in occurrence.finding.evidence
    assert list(occurrence.secrets) == ["CODE"]


def test_failures_become_one_lineage_that_a_passing_run_fixes_and_a_deleted_or_easier_case_does_not(context_for):
    def week(number, *inputs):
        context = context_for(profile(url), dataset(*inputs), number)
        evaluate_agent(context.registry, context.run, context.agent, context.budget)
        analyze(context.registry, context.run, "bot")
        return [each.change for each in summaries(context.registry, context.run)]

    mended = []
    with serve_http(lambda request: Raw(body="ok" if mended else request.body["input"])) as url:
        changes = [week(0, "no", "no"), week(1, "no", "no"), week(2, "ok"), week(3, "ok", "ok")]
        mended.append(True)
        changes.append(week(4, "no", "no"))
    assert changes == [["new"], ["unchanged"], ["unverified"], ["unverified"], ["fixed"]]


def test_old_cases_are_pruned_but_for_those_that_are_cited(context_for):
    with serve_echo() as url:
        contexts = [context_for(profile(url), dataset("ok", "no"), week) for week in range(3)]
        cited = [collect(each).occurrences[0].finding.location.eval_id for each in contexts]
    registry = contexts[0].registry
    store.prune(registry, ["bot"], contexts[2].run.now, {cited[0]})
    runs = [store.run_with_key(registry, f"{each.run.id}/bot/0") for each in contexts]
    assert [run and len(list(store.executions(registry, run.id))) for run in runs] == [1, None, 2]


def test_the_transcript_command_says_where_a_gates_case_is(context_for, cli):
    with serve_echo() as url:
        cited = collect(context_for(profile(url), dataset("no"))).occurrences[0].finding.location.eval_id
    assert f"trustsweep run export {cited}" in cli("lineages", "transcript", cited).stderr


def test_a_published_evaluator_may_take_any_json_as_its_config(context_for, any_registry):
    publish_brief(any_registry)
    with serve_echo() as url:
        evidence = collect(context_for(profile(url, group(binding(BRIEF, config=["strict"]))), dataset("long " * 20)))
    assert [each.finding.rule for each in evidence.occurrences] == ["acme/brief"]
