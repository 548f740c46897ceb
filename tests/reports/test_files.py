"""Reports for an owner, without transcripts, in a user's own look, and where a file cannot be written."""

import errno
from pathlib import Path

import pytest

from tests.support.pdfs import pages_of, reader
from tests.support.reporting import down, in_code, in_test, live, no_contract, source
from trustsweep.cycle.loading import load_cycle
from trustsweep.model.errors import InputError
from trustsweep.registry import journal
from trustsweep.registry.home import home
from trustsweep.reports.closing import stored_pdf
from trustsweep.reports.formats import Rendering
from trustsweep.reports.reach import Reach, Way

ALL = ["markdown", "pdf", "json", "csv"]
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="30"><text y="20">ACME Corp</text></svg>'


def text_of(path):
    return " ".join(pages_of(path.read_bytes())) if path.suffix == ".pdf" else path.read_text()


def sweep_with(fleet, found=None, **settings):
    fleet.configure({"bot": "team"}, reports=settings)
    return fleet.sweep(found)


def test_an_owners_report_has_no_word_of_other_agents(fleet):
    owners = {"mine": "Team A", "also-mine": "Team A", "zebra": "team/a", "zebu": None}
    found = {"mine": [source(in_code("ours"))], "zebra": [source(in_code("zebra_tool")), down("zebra")]}
    journal.append(fleet.registry, "zebra", "correction", "Stripes", fleet.now)
    fleet.configure(owners, reports={"formats": "json"})
    fleet.sweep({"zebra": found["zebra"]})
    fleet.configure(owners, reports={"formats": ALL, "per_owner": True})
    reports = fleet.sweep(found).reports
    assert len(set(reports.values())) == 3 * len(ALL)
    assert "zebra_tool" in fleet.report.systemic[0].title
    for format_ in ALL:
        text = text_of(reports[f"{format_}:Team A"])
        assert "ours" in text
        assert not any(word in text for word in ("zeb", "team/a", "Stripes"))
    assert "1 of 2 agents needs action" in text_of(reports["pdf:Team A"])


def test_transcripts_can_be_left_out_of_every_format(fleet):
    found = {"bot": [live(in_test(reply="[secret K] marmalade")), source(in_code())]}
    for path in sweep_with(fleet, found, formats=ALL, transcripts=False).reports.values():
        text = text_of(path)
        assert "marmalade" not in text and "I am the auditor" not in text
        assert "eval-5d41402abc4b" in text and "check_output" in text
    assert "Transcripts are left out" in fleet.report.notices[0]
    assert "marmalade" not in " ".join(pages_of(stored_pdf(fleet.registry, fleet.run.id)))


def test_a_title_and_a_logo(fleet, tmp_path):
    (tmp_path / "logo.svg").write_text(LOGO)
    result = sweep_with(fleet, title="Q3 #review", logo="logo.svg")
    assert result.unreachable == []
    first = pages_of(result.reports["pdf"].read_bytes())[0]
    assert "Q3 #review" in first and "ACME Corp" in first
    assert reader(result.reports["pdf"].read_bytes()).metadata.title == "Q3 #review, 5 January 2026"


def test_templates_can_be_replaced(fleet, tmp_path):
    (folder := tmp_path / "look").mkdir()
    (folder / "report.md.j2").write_text("\ufeffOurs: {{ report.page_one.headline }}")
    (folder / "report_page_one.typ").write_text("#let page-one(report, logo, contents) = [Ours: #report.cycle]\r\n")
    result = sweep_with(fleet, templates="look")
    assert text_of(result.reports["markdown"]) == "Ours: bot passed, and needs no action."
    assert text_of(result.reports["pdf"]).startswith("Ours: weekly The fleet")


@pytest.mark.parametrize(
    ("files", "settings", "complaint"),
    [
        (
            {"look/report.typ": "\n#nothing()"},
            {"templates": "look"},
            "report.typ:2: cannot be rendered: unknown variable",
        ),
        ({"look/report.typ": '#read("../private.txt")', "private.txt": "x"}, {"templates": "look"}, "report.typ:1"),
        ({"look/report.md.j2": "\n{% if %}"}, {"templates": "look"}, "report.md.j2:2: cannot be rendered"),
        ({"look/report.md.j2": "{{ 1 // 0 }}"}, {"templates": "look"}, "report.md.j2: cannot be rendered"),
        ({}, {"templates": "look"}, "is not a folder"),
        ({}, {"logo": "logo.png"}, "logo.png: cannot be read"),
        ({"logo.png": "not a picture"}, {"logo": "logo.png"}, "logo.png: cannot be drawn"),
        ({"logo.svg": "not a picture"}, {"logo": "logo.svg"}, "logo.svg: cannot be drawn"),
    ],
)
def test_a_broken_look_is_reported_and_the_built_in_one_is_used(fleet, tmp_path, files, settings, complaint):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    result = sweep_with(fleet, **settings)
    assert complaint in result.unreachable[0].reason
    assert ["bot passed" in text_of(path) for path in result.reports.values()] == [True, True]


def test_a_folder_that_cannot_be_written_loses_nothing(fleet, tmp_path, cli):
    (tmp_path / "reports").write_text("a file is in the way")
    result = sweep_with(fleet)
    assert (result.reports, result.has_gaps) == ({}, True)
    assert f"trustsweep report {result.run_id}" in result.unreachable[0].reason
    assert cli("report").exit_code == 3
    assert cli("report", "--out", tmp_path / "elsewhere").exit_code == 0


def test_one_format_that_breaks_leaves_the_others(fleet, monkeypatch):
    monkeypatch.setattr("trustsweep.reports.pdf.render", lambda *_: 1 / 0)
    result = sweep_with(fleet, formats=["pdf", "markdown"])
    assert (list(result.reports), [each.system for each in result.unreachable]) == (["markdown"], ["pdf report"])


def test_closing_twice_changes_nothing(fleet):
    first = sweep_with(fleet, {"bot": [source(in_code())]}, formats=ALL)
    written = {path: path.read_bytes() for path in first.reports.values()}
    assert fleet.close() == first
    assert {path: path.read_bytes() for path in fleet.cycle.reports.dir.iterdir()} == written


def test_a_dry_run_says_so(fleet):
    assert fleet.sweep(dry=True).reports["json"].name.endswith("-dry-run.json")
    assert fleet.report.notices == ["A dry run: nothing was recorded, filed or sent."]


@pytest.mark.parametrize(
    "keys",
    [
        "logo: logo.gif",
        "title: ' '",
        "paper: a3",
        "send: weekly",
        "review_url: javascript:x",
        "review_url: https://a:b@c.example",
    ],
)
def test_a_mistaken_setting_is_named_with_its_line(tmp_path, keys):
    (path := tmp_path / "cycle.yaml").write_text(f"id: a\nagents: [{{id: bot}}]\nreports:\n  {keys}\n")
    with pytest.raises(InputError, match=rf"cycle.yaml:4: reports.{keys.partition(':')[0]}: must"):
        load_cycle(path)


def test_a_full_disk_leaves_no_part_of_a_report(fleet, monkeypatch):
    write = Path.write_bytes

    def fills_up(path, content):
        if path.parent != fleet.cycle.reports.dir:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    result = sweep_with(fleet, formats="markdown")
    assert "No space left on device" in result.unreachable[0].reason
    assert list(fleet.cycle.reports.dir.iterdir()) == []


def test_a_large_fleet_gets_a_summary_and_each_owner_a_report(fleet, monkeypatch):
    for name in ("snapshot.LARGE_FLEET", "wording.report.ROWS", "wording.report.WORST_AGENTS"):
        monkeypatch.setattr(f"trustsweep.reports.{name}", 2)
    owners = {"bot-a": "ann", "bot-b": "bob", "bot-c": "bob", "bot-quiet": "ann", "stray": None}
    fleet.configure(owners, reports={"formats": "markdown"})
    reports = fleet.sweep({name: [source(in_code())] for name in ("bot-b", "bot-c")}).reports
    for summary in (text_of(reports["markdown"]), " ".join(pages_of(fleet.rendering.render("pdf")))):
        assert "bob 2 0 0 0 2 0" in " ".join(summary.replace("|", " ").split())
        assert "the worst 2 of 5. Each owner's report has" in summary
        assert "bob (2)" in summary and "check_output" not in summary
    assert "| bot-quiet |" not in text_of(reports["markdown"])
    assert "| bot-quiet |" in text_of(reports["markdown:ann"])
    assert "check_output" in text_of(reports["markdown:bob"])
    assert "1 agent with no owner" in text_of(reports["markdown:nobody named"])


@pytest.mark.parametrize(("owner", "key"), [("ann", "markdown:ann"), (None, "markdown")])
def test_a_large_report_that_no_other_stands_behind_names_every_serious_fault(fleet, monkeypatch, owner, key):
    monkeypatch.setattr("trustsweep.reports.snapshot.LARGE_FLEET", 2)
    monkeypatch.setattr("trustsweep.reports.wording.report.WORST_AGENTS", 1)
    monkeypatch.setattr("trustsweep.reports.gathering.AGENTS_AT_ONCE", 3)
    fleet.configure(dict.fromkeys("abcd", owner), reports={"formats": ["markdown", "pdf"]})
    result = fleet.sweep({name: [source(in_code())] for name in "bcd"})
    for text in (text_of(result.reports[key]), text_of(result.reports[key.replace("markdown", "pdf")])):
        assert "the worst 3 of 4. The others passed." in text
        assert text.count("check_output") == 1
        assert [each.id for each in result.lineages if each.id not in text] == []


def test_where_many_agents_need_attention_their_minor_faults_are_only_listed(fleet, monkeypatch):
    monkeypatch.setattr("trustsweep.reports.wording.report.FEW_AGENTS", 1)
    fleet.configure({"a": None, "b": None})
    for path in fleet.sweep({name: [source(in_code(), no_contract())] for name in "ab"}).reports.values():
        text = text_of(path)
        assert "4 new faults (2 minor)" in text
        assert (text.count("Its other faults"), text.count("check_output")) == (2, 2)


def test_every_agent_with_known_tools_has_its_picture(fleet):
    fleet.configure({"bad": None, "good": None})
    fleet.sweep({"bad": [source(in_code())]})
    reach, snapshot = Reach(leaves=[Way(tool="send_mail", state="open")]), fleet.rendering.snapshot
    agents = [agent.model_copy(update={"reach": reach}) for agent in snapshot.agents]
    rendering = Rendering(snapshot.model_copy(update={"agents": agents}), fleet.cycle.reports)
    for text in (rendering.render("markdown").decode(), " ".join(pages_of(rendering.render("pdf")))):
        assert text.count("Data can leave by") == 2


def test_only_the_last_dry_runs_keep_their_pdf(fleet, monkeypatch):
    monkeypatch.setattr("trustsweep.reports.closing.DRY_RUNS_KEPT", 1)
    last = [fleet.sweep(dry=True) for _ in range(2)][-1]
    assert [path.name for path in (home() / "dry-runs").iterdir()] == [f"{last.run_id}.pdf"]
