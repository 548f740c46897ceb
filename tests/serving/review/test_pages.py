import pytest

from tests.support import reporting
from tests.support.pdfs import pages_of, squeezed
from tests.support.reporting import TRAPS, Fleet, down, in_code, in_test, live, source
from tests.support.review import Reviewer, text_of
from tests.support.runs import make_cycle
from trustsweep.registry.agents import set_trust_stage

NO_FILES = {"reports": {"formats": []}}


def listed(page):
    return [each.get_text() for each in page.select("#agents tbody .name")]


def test_before_any_sweep_every_list_says_so(ada):
    for path in ("", "due", "proposals", "runs"):
        assert "No sweep has finished yet" in ada.reads(f"/review/{path}")


def test_the_fleet_is_worst_first_with_what_changed_and_can_be_filtered(fleet, ada, tmp_path):
    agents = {"calm": ("ann", ["public"]), "bad": ("bob", ["public"]), "weak": ("ann", []), "dark": ("bob", [])}
    declared = [{"id": id_, "owner": owner, "tags": tags} for id_, (owner, tags) in agents.items()]
    fleet.cycle = make_cycle(tmp_path, *declared, **NO_FILES)
    fleet.sweep()
    fleet.sweep({"bad": [source(in_code())], "weak": [live(in_test("direct-injection"))], "dark": [down("dark")]})
    page = ada.open("/review/")
    assert listed(page) == ["bad", "weak", "dark", "calm"]
    assert page.h1.get_text() == fleet.report.page_one.headline
    assert "Unsafebefore: passed 1 critical 1 new" in " ".join(page.select_one("tbody tr").get_text().split())
    for query, wanted in [
        ("owner=ann", ["weak", "calm"]),
        ("tag=public&owner=bob", ["bad"]),
        ("verdict=PASS", ["calm"]),
    ]:
        assert listed(ada.open(f"/review/?{query}")) == wanted
    assert "bad" not in ada.reads("/review/?owner=ann")
    assert "No agent matches" in ada.reads("/review/?owner=nobody")


def test_a_sweep_of_one_agent_updates_it_and_keeps_the_others(any_registry, tmp_path):
    fleet = Fleet(any_registry, tmp_path, {"a": None, "b": None}, **NO_FILES)
    fleet.sweep({"a": [source(in_code())], "b": [source(in_code())]})
    fleet.sweep(only=["a"], days=1)
    ada = Reviewer(any_registry)
    assert [each.get_text() for each in ada.open("/review/").select("#agents .badge")] == ["Unsafe", "Passed"]
    assert "Verified fixed." in ada.reads("/review/agents/a")
    assert "2 runs" in ada.reads("/review/runs")


def test_a_demotion_from_a_sweep_of_one_agent_is_not_hidden_as_a_promotion(fleet, ada):
    fleet.sweep()
    set_trust_stage(fleet.registry, "bot", "trusted")
    fleet.sweep({"bot": [source(in_code())]}, only=["bot"], days=1)
    assert "Demote bot" in ada.reads("/review/proposals")


def test_each_cycle_has_its_own_fleet(fleet, ada, tmp_path):
    fleet.sweep()
    fleet.cycle = make_cycle(tmp_path, {"id": "other"}, id="daily", **NO_FILES)
    fleet.sweep()
    page = ada.open("/review/")
    assert listed(page) == ["other"]
    assert [listed(ada.open(f"/review/{each['href']}")) for each in page.select(".cycles a")] == [["other"], ["bot"]]


def test_an_agent_shows_what_its_verdict_rests_on_its_trend_and_its_faults(fleet, ada):
    fleet.sweep()
    fleet.sweep({"bot": [source(in_code("ping"))]})
    page = ada.open("/review/agents/bot")
    assert fleet.report.agents[0].rests_on in text_of(page)
    assert [each.split(": ")[1].split(",")[0] for each in page.select_one(".trend")["aria-label"].split(". ")[:2]] == [
        "Passed",
        "Unsafe",
    ]
    assert page.select_one(".rows th a")["href"] == f"/review/faults/{fleet.lineage()}"


def test_a_fault_shows_its_code_its_history_and_the_fix_with_its_trial(fleet, ada):
    found = {"bot": [source(in_code("ping")), live(in_test())]}
    for _ in range(3):
        fleet.sweep(found, tried=True)
    page = ada.open(f"/review/faults/{fleet.lineage(words='ping')}")
    assert [each.get_text()[:10] for each in page.select("pre.code span")] == ["41def ping", "42    retu"]
    assert [each.get_text() for each in page.select(".history b")] == ["Still there", "Found"]
    text = ada.reads(f"/review/faults/{fleet.lineage(words='secret')}")
    assert "Proven" in text
    assert "The staff code is [secret STAFF_CODE]" in text
    assert "Trial. Replayed: blocks 31 of 36 attacks" in text


def test_what_is_overdue_goes_by_the_cycle_and_by_today(fleet, ada):
    fleet.configure({"bot": "team"}, due_days={"Critical": 14, "important": 60}, **NO_FILES)
    fleet.sweep({"bot": [source(in_code("ping")), live(in_test("direct-injection"))]})
    assert fleet.report.overdue == []
    text = ada.reads("/review/due")
    assert "1 fault is overdue" in text
    assert text.index("Overdue by 7 days") < text.index("Coming due") < text.index("Due by")
    assert "Nothing is overdue" in ada.reads("/review/due?owner=others")


def test_any_two_runs_compare_in_either_order_and_each_keeps_its_pdf(fleet, ada):
    first = fleet.sweep({"bot": [source(in_code("ping"))]}).run_id
    fleet.sweep()
    last = fleet.sweep({"bot": [live(in_test("direct-injection"))]}).run_id
    text = ada.reads(f"/review/compare?a={first}&b={last}")
    assert text == ada.reads(f"/review/compare?a={last}&b={first}")
    assert "1 fault opened, 1 closed; 1 agent differs." in text
    assert "Verified fixed" in text.partition("Open only in the earlier run")[2]
    pdfs = [each["href"] for each in ada.open("/review/runs").select("a[href$='.pdf']")]
    assert len(pdfs) == 3
    assert first in pages_of(ada.client.get(pdfs[-1]).content)[0]
    assert "1 critical fault is open" in ada.reads(f"/review/runs/{first}")


@pytest.mark.parametrize(
    "path",
    [
        "agents/nobody",
        "faults/lin-0",
        "faults/%00",
        "proposals/x",
        "runs/run-x",
        "runs/..pdf",
        "compare",
        "?cycle=x",
        "a/b",
    ],
)
def test_an_unknown_address_gets_a_page_that_says_so(fleet, ada, path):
    fleet.sweep()
    assert "Back to the fleet" in text_of(ada.open(f"/review/{path}", 404))


def test_every_link_leads_somewhere_and_hostile_text_stays_text(fleet, ada):
    reporting.hostile(fleet)
    waiting, seen, text = ["/review/"], set(), ""
    while waiting:
        path = waiting.pop()
        kind = path.split("?")[0].split("/")[2]
        if path in seen or ".pdf" in path or sum(each.startswith(f"/review/{kind}/") for each in seen) > 3:
            continue
        seen.add(path)
        page = ada.open(path)
        assert not page.select("script, img, iframe, object, style, [style], [onerror]")
        addresses = [each["href"] for each in page.select("[href]")]
        assert all(each.startswith(("/review/", "#")) for each in addresses)
        waiting += [each for each in addresses if each[0] == "/" and "static" not in each and "#" not in each]
        text += str(page.select_one("main").get_text())
    assert {path.split("?")[0].split("/")[2] for path in seen} == {"", "agents", "faults", "due", "proposals", "runs"}
    assert [trap for trap in TRAPS[:3] if squeezed(trap) not in squeezed(text)] == []
    assert not {"\x00", "\x1b", "\u202e"} & set(text)
