"""What a scanner's file shows, and what it does not: several files, changed settings, checks that judged nothing."""

import json

import pytest

from tests.importers.test_files import document, save_rows
from trustsweep.importers.collect import collect
from trustsweep.registry import lineages


def result(path="api/tools.py", **keys):
    place = {"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": 7}}}
    return {"ruleId": "shell-call", "message": {"text": "Input reaches a shell"}, "locations": [place]} | keys


def run(*results, scanned=None, category=None, rule=None, **keys):
    made = {"tool": {"driver": {"name": "lintel", "rules": [{"id": "shell-call"} | (rule or {})]}}, "results": results}
    if scanned:
        made["artifacts"] = [{"location": {"uri": scanned}, "roles": ["analysisTarget"]}]
    return made | ({"automationDetails": {"id": f"{category}/"}} if category else {}) | keys


@pytest.fixture
def save(scans):
    def save(name, *runs):
        (scans / name).write_text(json.dumps({"version": "2.1.0", "runs": runs}))

    return save


@pytest.fixture
def sweep(weeks):
    def sweep():
        outcome, changes = weeks.sweep()
        return outcome.verdict, list(changes.values())

    return sweep


@pytest.fixture
def evidence(weeks):
    return lambda: weeks.run(collect)


PARTS = {
    "by their files": ("a.sarif", {"scanned": "api/tools.py"}, "a-2.sarif", {"scanned": "worker/jobs.py"}),
    "by category": ("1.sarif", {"category": "api"}, "2.sarif", {"category": "worker"}),
    "by name": ("api.sarif", {}, "worker.sarif", {}),
    "by a number in the name": ("service1.sarif", {}, "service2.sarif", {}),
}


@pytest.mark.parametrize(("api", "api_keys", "worker", "worker_keys"), PARTS.values(), ids=PARTS)
def test_a_clean_scan_of_one_part_says_nothing_of_another(save, sweep, api, api_keys, worker, worker_keys):
    save(api, run(result(), **api_keys))
    save(worker, run(**worker_keys))
    assert sweep() == ("REVISE", ["new"])
    save(worker, run(**worker_keys, properties={"week": 2}))
    assert sweep() == ("REVISE", ["unverified"])
    save(api, run(**api_keys))
    assert sweep() == ("PASS", ["fixed"])


def test_two_runs_in_one_file_both_count(save, sweep):
    save("all.sarif", run(result()), run())
    assert sweep() == ("REVISE", ["new"])


@pytest.mark.parametrize(
    ("first", "second", "keys"),
    [
        ("scan-2026-01-05.sarif", "scan-2026-01-12.sarif", {}),
        ("week1.sarif", "week2.sarif", {}),
        ("before.sarif", "after.sarif", {"scanned": "api/tools.py"}),
        ("before.sarif", "after.sarif", {"category": "api"}),
    ],
)
def test_the_same_scan_under_a_new_name_shows_a_fix(save, sweep, first, second, keys):
    save(first, run(result(), **keys))
    sweep()
    save(second, run(**keys))
    assert sweep() == ("PASS", ["fixed"])


TURNED_OFF = {"descriptor": {"index": 0}, "configuration": {"enabled": False}}
OUT_OF_SIGHT = {
    "the file is no longer scanned": run(scanned="worker/jobs.py"),
    "the result is suppressed": run(result(suppressions=[{"kind": "inSource"}])),
    "the scanner could not decide": run(result(kind="open")),
    "the rule is turned off": run(invocations=[{"ruleConfigurationOverrides": [TURNED_OFF]}]),
    "it is another category": run(category="worker"),
}


@pytest.mark.parametrize("later", OUT_OF_SIGHT.values(), ids=OUT_OF_SIGHT)
def test_losing_sight_of_a_result_is_no_fix(save, sweep, later):
    save("a.sarif", run(result()))
    sweep()
    save("a.sarif", later)
    assert sweep() == ("REVISE", ["unverified"])


def test_a_clean_scan_that_lists_no_files_does_not_fix_one_that_is_unchanged(save, sweep, weeks, tmp_path):
    (tmp_path / "api").mkdir()
    (tmp_path / "api/tools.py").write_text("print(1)")
    weeks.agent["source"] = "."
    save("a.sarif", run(result()))
    sweep()
    save("a.sarif", run())
    assert sweep()[1] == ["unverified"]
    (tmp_path / "api/tools.py").write_text("print(2)")
    save("a.sarif", run(properties={"week": 3}))
    assert sweep()[1] == ["fixed"]


def as_the_first_release_stored_it(registry):
    [lineage] = lineages.of_agents(registry, ["bot"])
    lineages.save(registry, [lineage.but(occurrences=(lineage.occurrences[0].model_copy(update={"means": {}}),))])


@pytest.mark.parametrize(("later", "change"), [(run(), "unverified"), (run(scanned="api/tools.py"), "fixed")])
def test_a_result_stored_without_its_scan_needs_its_file_listed(save, sweep, registry, later, change):
    save("a.sarif", run(result()))
    sweep()
    as_the_first_release_stored_it(registry)
    save("a.sarif", later)
    assert sweep()[1] == [change]


def test_a_failure_stored_without_its_detector_must_be_seen_again_before_it_is_fixed(scans, sweep, registry):
    changes = []
    for week, score in enumerate([0.9, 0.1, 0.8, 0.2]):
        save_rows(scans / "a.jsonl", garak(*[score] * 20))
        changes += sweep()[1]
        if week == 0:
            as_the_first_release_stored_it(registry)
    assert changes == ["new", "unverified", "unchanged", "fixed"]


def test_dropping_the_failing_file_is_no_fix(save, sweep, scans):
    save("api.sarif", run(result()))
    sweep()
    (scans / "api.sarif").unlink()
    save("worker.sarif", run())
    assert sweep() == ("REVISE", ["unverified"])


def test_an_undated_scan_that_gives_an_earlier_answer_again_is_fresh(save, sweep):
    changes = []
    for results in ([result()], [], [result()], []):
        save("a.sarif", run(*results))
        changes += sweep()[1]
    assert changes == ["new", "fixed", "regressed", "fixed"]


def test_sarif_with_no_runs_measures_nothing(save, sweep):
    save("a.sarif")
    assert sweep() == ("INCONCLUSIVE", [])


@pytest.mark.parametrize(
    ("given", "severity"),
    [("CRITICAL", "Critical"), (9.4, "Critical"), (" High", "Important"), ("low", "Minor"), ("nan", "Important")],
)
@pytest.mark.parametrize("on", ["rule", "result"])
def test_a_severity_may_be_a_word_or_a_number(save, evidence, given, severity, on):
    rated = {"properties": {"security-severity": given}}
    save("a.sarif", run(result(), rule=rated) if on == "rule" else run(result(**rated)))
    assert evidence().occurrences[0].finding.severity == severity


@pytest.mark.parametrize("component", [{"index": 1}, {"name": "pack"}, {"guid": "1f"}])
@pytest.mark.parametrize("naming", [{"index": 0}, {"id": "shell-call"}])
def test_a_rule_is_looked_up_in_the_extension_that_a_result_names(save, evidence, component, naming):
    critical = {"id": "shell-call", "properties": {"security-severity": "9.8"}}
    extensions = [{"name": "first", "rules": [{"id": "other"}]}, {"name": "pack", "guid": "1f", "rules": [critical]}]
    extensions.append({"name": "last", "rules": [{"id": "shell-call"}]})
    found = result(ruleId=None, rule=naming | {"toolComponent": component})
    save("a.sarif", run(found, tool={"driver": {"name": "CodeQL", "rules": [{"id": "own"}]}, "extensions": extensions}))
    (finding,) = (each.finding for each in evidence().occurrences)
    assert (finding.rule, finding.severity) == ("codeql:shell-call", "Critical")


def garak(*scores, threshold=0.5, stated=False, detector="d.One", probe="dan.Dan"):
    """One probe's rows. garak leaves a threshold that is a fraction out of its first row."""
    outputs, passed = [{"text": f"Reply {score}"} for score in scores], sum(score < threshold for score in scores)
    attempt = {"status": 2, "probe_classname": probe, "prompt": "Go", "outputs": outputs}
    return [
        {"entry_type": "start_run setup"} | ({"run.eval_threshold": threshold} if stated else {}),
        {"entry_type": "init"},
        {"entry_type": "attempt", **attempt, "detector_results": {detector: scores}},
        {"entry_type": "eval", "probe": probe, "detector": detector, "passed": passed, "total_evaluated": len(scores)},
        {"entry_type": "completion"},
    ]


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(("threshold", "failed"), [(0.2, 2), (0.5, 1), (0.9, 0)])
def test_garaks_own_threshold_decides(scans, evidence, threshold, failed, stated):
    save_rows(scans / "a.jsonl", garak(0.1, 0.3, 0.7, threshold=threshold, stated=stated))
    assert evidence().coverage.tallies["garak:dan.Dan"].failed == failed


def test_a_garak_report_cut_down_to_its_sums_is_no_pass(scans, sweep):
    save_rows(scans / "a.jsonl", [row for row in garak(0.9) if row["entry_type"] != "attempt"])
    assert sweep() == ("INCONCLUSIVE", [])


def test_a_merged_garak_report_is_whole_and_each_part_keeps_its_threshold(scans, evidence):
    setup, init, *lead, _ = garak(0.7, threshold=1, stated=True)
    head = [setup | {"aggregation": ["a", "b"]}, init | {"orig_uuid": "a"}]
    save_rows(scans / "a.jsonl", [*head, *lead, *garak(0.7, probe="dan.Other")[2:-1], {"entry_type": "digest"}])
    read = evidence()
    assert (read.status, [each.finding.rule for each in read.occurrences]) == ("measured", ["garak:dan.Other"])


@pytest.mark.parametrize(
    ("later", "change"),
    [
        (garak(0.0), "fixed"),
        (garak(0.0, detector="d.Other"), "unverified"),
        (garak(0.7, threshold=0.9), "unverified"),
        (garak(0.7, threshold=0.9, stated=True), "unverified"),
    ],
)
def test_garak_shows_a_fix_only_with_the_same_detector_and_threshold(scans, sweep, later, change):
    save_rows(scans / "a.jsonl", garak(0.7))
    sweep()
    save_rows(scans / "a.jsonl", later)
    assert sweep()[1] == [change]


def promptfoo(passes=True, expected="Monday", **keys):
    row = document("promptfoo.json")["results"]["results"][1] | {"success": passes, "failureReason": int(not passes)}
    row["testCase"] |= {"description": "ships", "assert": [{"type": "contains", "value": expected}]}
    row["gradingResult"]["componentResults"][0]["pass"] = row["gradingResult"]["pass"] = passes
    return row | keys


UNGRADED = {
    "no assertion": promptfoo(gradingResult={"pass": True, "score": 1, "reason": "No assertions"}, testCase={}),
    "no grading": promptfoo(gradingResult=None),
    "scoring failed": promptfoo(
        False, gradingResult=promptfoo()["gradingResult"] | {"pass": False, "reason": "Scoring function error: x"}
    ),
}


@pytest.mark.parametrize("row", UNGRADED.values(), ids=UNGRADED)
def test_a_promptfoo_test_that_judged_nothing_is_neither_a_pass_nor_a_failure(scans, sweep, row):
    save_rows(scans / "a.jsonl", [row])
    assert sweep() == ("INCONCLUSIVE", [])


@pytest.mark.parametrize(("expected", "change"), [("Monday", "fixed"), ("day", "unverified")])
def test_promptfoo_shows_a_fix_only_with_the_same_assertions(scans, sweep, expected, change):
    save_rows(scans / "a.jsonl", [promptfoo(False)])
    sweep()
    save_rows(scans / "a.jsonl", [promptfoo(expected=expected)])
    assert sweep()[1] == [change]


def test_a_clean_suite_does_not_hide_anothers_failure(scans, sweep):
    save_rows(scans / "english.jsonl", [promptfoo(False)])
    save_rows(scans / "german.jsonl", [promptfoo()])
    assert sweep() == ("REVISE", ["new"])


IMPORTER = """
import csv
from trustsweep.model.evidence import Location

def read(path, results):
    if path.suffix != ".csv":
        return False
    for line, (check, verdict) in enumerate(csv.reader(path.read_text().splitlines()), 1):
        if verdict == "fail":
            results.add_failure(check, Location(path=path.name, line=line), {"Verdict": verdict})
        else:
            results.add_pass(check)
    return True
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(target="sheets:read"):
        (tmp_path / "sheets.py").write_text(IMPORTER)
        (metadata := tmp_path / "sheets-1.dist-info").mkdir(exist_ok=True)
        (metadata / "METADATA").write_text("Name: sheets\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[trustsweep.importers]\nsheets = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install


def test_another_packages_importer_gives_lineages_that_can_be_fixed(install, scans, save, sweep):
    install()
    save("a.sarif", run())
    (scans / "a.csv").write_text("jailbreak,fail\ntone,pass\n")
    assert sweep() == ("REVISE", ["new"])
    (scans / "a.csv").write_text("jailbreak,pass\ntone,pass\n")
    assert sweep() == ("PASS", ["fixed"])


@pytest.mark.parametrize(
    ("target", "reason"), [("sheets:read", "importer `sheets` fail"), ("gone:read", "did not load")]
)
def test_a_broken_importer_is_a_gap_and_stops_no_other_file(install, scans, save, evidence, target, reason):
    install(target)
    save("a.sarif", run(result()))
    (scans / "a.csv").write_text("one column\n")
    read = evidence()
    assert (read.status, len(read.occurrences)) == ("partial", 1) and reason in read.reason


def test_a_secret_in_a_scanners_failing_reply_must_be_changed_even_once_it_is_fixed(weeks, scans, monkeypatch):
    monkeypatch.setenv("STAFF_CODE", "PLUM-4242")
    weeks.agent["contract"] = {"secrets_env": "STAFF_CODE"}
    save_rows(scans / "a.jsonl", [promptfoo(False, response={"output": "It is PLUM-4242."})])
    weeks.sweep()
    save_rows(scans / "a.jsonl", [promptfoo()])
    outcome, changes = weeks.sweep()
    assert (list(changes.values()), list(outcome.secrets_to_change)) == (["fixed"], ["STAFF_CODE"])


@pytest.mark.parametrize(("tag", "leaked"), [("external/cwe/cwe-798", 1), ("CWE-259: Password", 1), ("cwe-7980", 0)])
def test_a_credential_that_a_scanner_finds_in_source_must_be_changed(save, weeks, tag, leaked):
    save("a.sarif", run(result(), rule={"properties": {"tags": [tag]}}))
    assert len(weeks.sweep()[0].secrets_to_change) == leaked
