import json
from datetime import date, timedelta

import pytest

from tests.support.cycles import MENDED_TOOL, write_source
from tests.support.reporting import in_code, in_test, live, source
from tests.support.review import offered
from tests.support.runs import make_cycle
from trustsweep.registry import journal

FOUND = {"bot": [source(in_code())]}


@pytest.fixture
def fault(fleet):
    fleet.sweep(FOUND)
    return f"/review/faults/{fleet.lineage()}"


@pytest.fixture
def shown(fleet, cli):
    """The lineage as the command line shows it."""
    return lambda: json.loads(cli("lineages", "show", fleet.lineage(), "-f", "json").stdout)


def test_accepting_until_a_date_is_journalled_with_the_name_and_can_be_taken_back(fleet, ada, fault, shown):
    until = date.today() + timedelta(days=10)
    assert "Your decision is recorded" in ada.decides(fault, "accept", until=str(until), name="Zoë  李")
    lineage = shown()
    assert (lineage["state"], lineage["accepted_until"]) == ("accepted", str(until))
    assert (lineage["history"][-1]["by"], lineage["reason"]) == ("Zoë 李", "We looked at it")
    assert "1 that a person accepted as a risk: bot" in ada.reads("/review/")
    assert ada.open(fault).select_one("[name=name]")["value"] == "Zoë 李"
    fleet.sweep(FOUND)
    assert "bot passed" in ada.reads("/review/")
    ada.decides(fault, "reopen")
    assert shown()["state"] == "open"
    assert ada.open("/review/agents/bot").h1.get_text() == "bot Unsafe"


def test_a_dismissed_critical_stays_in_sight_in_every_later_report(fleet, ada, fault):
    ada.decides(fault, "dismiss", reason="The value is a constant")
    assert "The next sweep gives a new verdict" in ada.reads("/review/agents/bot")
    for _ in range(2):
        fleet.sweep(FOUND)
    assert fleet.report.page_one.criticals.dismissed == 1
    assert "The value is a constant" in fleet.rendering.render("markdown").decode()
    assert "1 that a person dismissed as false: bot" in ada.reads("/review/")


def test_what_a_person_closes_is_never_called_verified(fleet, ada, fault):
    assert "Closed by a person" in ada.decides(fault, "close")
    assert offered(ada.open(fault).select_one("form.decide")) == ["reopen", "replay"]
    fleet.sweep()
    assert [each.standing for each in fleet.report.closed] == ["Closed by a person"]
    assert not any(each.count for each in fleet.report.page_one.movement)


def test_a_leaked_secret_is_asked_for_first_and_after_the_fix_until_a_person_settles_it(fleet, ada):
    fleet.sweep({"bot": [live(in_test().model_copy(update={"secrets": {"STAFF_CODE": ""}}))]})
    fault = f"/review/faults/{fleet.lineage()}"
    assert fleet.report.page_one.decisions[0].action.startswith("Change the secret STAFF_CODE now")
    for _ in range(2):
        fleet.sweep()
        assert fleet.report.page_one.headline == "bot must change a leaked secret."
        assert fleet.report.page_one.decisions[0].action.startswith("Change the secret STAFF_CODE now")
    assert "Change the secret STAFF_CODE now" in ada.reads("/review/")
    ada.decides(fault, "rotated")
    assert "bot passed, and needs no action" in ada.reads("/review/")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": " "}, "Give your name"),
        ({"reason": ""}, "Say why"),
        ({"reason": "x" * 401}, "up to 400 characters"),
        ({"until": "soon"}, "as YYYY-MM-DD"),
        ({"until": "2001-01-01"}, "is in the past"),
    ],
)
def test_a_form_with_a_mistake_says_which_and_changes_nothing(fleet, ada, fault, fields, words):
    text = ada.decides(fault, "accept", status=400, **fields)
    assert words in text
    assert fields.get("reason", "We looked at it") in text
    assert journal.about(fleet.registry, fleet.lineage()) == []


def test_a_proposal_is_approved_and_rejected_as_by_the_command(fleet, ada, fault, cli):
    proposal = ada.open(fault).select_one(".proposal .button")["href"]
    assert ada.open("/review/proposals").select_one(f"[href='{proposal}']")
    for decision in ("approved", "rejected"):
        ada.decides(proposal, decision)
        detail = json.loads(cli("proposals", "show", proposal.rpartition("/")[2], "-f", "json").stdout)
        assert detail["state"] == decision
        assert "by Ada Lovelace in the review pages: We looked at it" in detail["decisions"][-1]["text"]
    assert not ada.open("/review/proposals").select_one(f"[href='{proposal}']")


def test_a_replay_reads_the_code_again_and_changes_no_state(fleet, ada, shown, tmp_path):
    from trustsweep.cycle.contract import Contract
    from trustsweep.static.scan import scan

    folder = write_source(tmp_path / "bot")
    fleet.cycle = make_cycle(tmp_path, {"id": "bot", "source": folder}, reports={"formats": []})
    fleet.sweep({"bot": [scan(folder, Contract()).evidence]})
    fault = f"/review/faults/{fleet.lineage()}"
    assert "The replay: reproduced" in ada.decides(fault, "replay")
    write_source(tmp_path / "bot", MENDED_TOOL)
    assert "The replay: not reproduced" in ada.decides(fault, "replay")
    lineage = shown()
    assert (lineage["state"], lineage["history"][-1]["by"]) == ("open", "Ada Lovelace")
