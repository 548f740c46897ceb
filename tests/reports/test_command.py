import json
from pathlib import Path

import pytest

from tests.support.reporting import in_code, in_test, live, source
from trustsweep.lineages import decisions
from trustsweep.model.evidence import Evidence

JSON = {"reports": {"formats": "json"}}


@pytest.fixture
def report(cli):
    def rendered(*arguments):
        result = cli("report", *arguments, "--as", "json", "-f", "json")
        assert result.exit_code == 0, result.output
        return json.loads(Path(json.loads(result.stdout)["reports"]["json"]).read_text())

    return rendered


def moved(report):
    return {each["kind"]: each["count"] for each in report["page_one"]["movement"] if each["count"]}


def test_an_old_run_renders_byte_for_byte_as_it_stood(fleet, cli, tmp_path):
    fleet.configure({"bot": "team"}, reports={"formats": ["pdf", "markdown", "json", "csv"]})
    then = fleet.sweep({"bot": [source(in_code("x"), in_code("y")), live(in_test())]}, tried=True)
    decisions.dismiss(fleet.registry, fleet.lineage(words="`x`"), "A false alarm", fleet.now)
    fleet.configure({"bot": "another team"}, reports={"title": "Another title"})
    fleet.sweep()
    assert cli("report", then.run_id[4:9].upper(), "--out", tmp_path / "again").exit_code == 0
    for path in then.reports.values():
        assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()


def test_the_default_is_the_last_sweep(fleet, report):
    fleet.sweep()
    last = fleet.sweep()
    fleet.evaluate()
    assert report()["run_id"] == report("--cycle", "weekly")["run_id"] == last.run_id


@pytest.mark.parametrize(("kind", "notice"), [("evaluate", "An evaluation"), ("sweep", "did not finish")])
def test_a_run_that_never_closed_is_reported_from_its_evaluations(fleet, report, cli, kind, notice):
    run = fleet.evaluate({"bot": [source(in_code()), live(in_test())]}, kind=kind)
    shown = report()
    assert notice in shown["notices"][0]
    assert [each["found"][:8] for each in shown["agents"][0]["causes"]] == ["In live ", "In the s"]
    assert cli("report", run.id, "--as", "pdf", "--as", "markdown", "--as", "csv").exit_code == 0


def test_an_evaluation_counts_a_drill_and_the_finding_that_it_proves_once(fleet, report):
    fleet.configure({"a": "ann", "b": "bob"})
    drill = in_code("drill", rule="shell-injection", tools=["run"])
    found = [source(in_code(tools=["run"]), in_code("other", tools=["other"]))]
    fleet.evaluate(dict.fromkeys("ab", (*found, Evidence(origin="drills", status="measured", occurrences=[drill]))))
    assert report()["page_one"]["criticals"]["open"] == 4


def test_an_owner_and_a_copy_without_transcripts_get_files_of_their_own(fleet, report):
    fleet.configure({"a": "ann", "b": "bob"}, **JSON)
    fleet.sweep({"a": [live(in_test())]})
    assert [agent["id"] for agent in report("--owner", "bob")["agents"]] == ["b"]
    assert report("--no-transcripts")["agents"][0]["causes"][0]["evidence"] == ""
    assert len(list(fleet.cycle.reports.dir.iterdir())) == 3


def test_a_summary_has_all_that_moved_on_its_days(fleet, report, cli):
    fleet.configure({"a": "ann", "b": "bob"}, **JSON)
    for names in ("w", "wx", "xy", "y", "y", "z"):
        fleet.sweep({"a": [source(*map(in_code, names))]})
    summary = report("--since", "2026-01-12", "--until", "2026-02-02")
    assert summary["date"] == "12 January 2026 to 2 February 2026"
    assert "4 sweeps" in summary["notices"][0]
    assert moved(summary) == {"new": 1, "fixed": 2}
    assert [(each["open"], each["new"], each["fixed"]) for each in summary["trend"]] == [
        (2, 1, 0),
        (2, 1, 1),
        (1, 0, 1),
        (1, 0, 0),
    ]
    assert [each["title"][:8] for each in summary["agents"][0]["causes"]] == ["Tool `y`"]
    assert "2,480 requests" in summary["page_one"]["facts"][3]["text"]
    assert cli("report", "--since", "2026-01-01", "--owner", "ann", "--as", "pdf", "--as", "markdown").exit_code == 0


def test_a_summary_that_ends_in_a_partial_run_keeps_the_other_agents(fleet, report):
    fleet.configure({"a": "ann", "b": "bob"}, **JSON)
    found = {"a": [source(in_code())], "b": [source(in_code())]}
    fleet.sweep({"a": found["a"]})
    fleet.sweep(found, only=["b"], days=1)
    fleet.sweep(found, only=["b"], days=1)
    summary = report("--since", "2026-01-01")
    assert summary["page_one"]["headline"].startswith("2 of 2 agents need action")
    assert [(each["open"], each["new"]) for each in summary["trend"]] == [(1, 1), (2, 1)]


def test_a_long_summary_has_several_sweeps_to_a_point(fleet, report):
    for week in range(15):
        fleet.sweep({"bot": [source(in_code(f"tool_{week}"))]})
    trend = report("--until", "2027-01-01")["trend"]
    assert (len(trend), sum(each["new"] for each in trend), trend[-1]["open"]) == (8, 15, 1)


def test_days_are_those_of_the_schedules_time_zone(fleet, report):
    fleet.configure({"bot": None}, schedule={"cron": "0 22 * * 0", "timezone": "America/Los_Angeles"}, **JSON)
    fleet.sweep()
    assert report("--until", "2026-01-04")["page_one"]["facts"][0]["text"] == "4 Jan 2026, 22:00 PST"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run-ffffffffffffff"], "There is no run"),
        (["%"], "There is no run"),
        (["--owner", "teem"], "Did you mean `team`?"),
        (["--cycle", "weakly"], "Did you mean `weekly`?"),
        (["--since", "2030-01-01"], "No sweep closed on those days"),
        (["--since", "2026-02-01", "--until", "2026-01-01"], "Swap them"),
        (["run-1", "--since", "2026-01-01"], "takes neither"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(fleet, cli, tmp_path, arguments, complaint):
    fleet.sweep()
    result = cli("report", *arguments, "--out", tmp_path / "out")
    assert (result.exit_code, complaint in result.stderr, (tmp_path / "out").exists()) == (2, True, False)


def test_with_no_run_it_says_how_to_make_one(cli):
    assert "trustsweep sweep CYCLE" in cli("report").stderr
