"""`trustsweep proposals`."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.filing import fault
from trustsweep.passes.secrets import digest
from trustsweep.registry.home import home


def listed(cli, *options):
    return [each["id"] for each in json.loads(cli("proposals", *options, "-f", "json").stdout)["proposals"]]


def test_an_empty_registry_says_what_to_run(cli):
    assert ("trustsweep sweep" in cli("proposals").stdout, listed(cli)) == (True, [])


def test_the_list_is_filtered_and_has_what_has_ended_last(weeks, cli):
    weeks.configure({"id": "a"}, {"id": "b"})
    weeks.sweep(a=[fault()], b=[fault(severity="Important")])
    critical, important = listed(cli)
    assert listed(cli, "--agent", "b") == listed(cli, "list", "--agent", "b", "--kind", "issue") == [important]
    cli("proposals", "reject", critical)
    assert listed(cli) == listed(cli, "--state", "proposed", "--state", "REJECTED") == [important, critical]
    assert "No proposal matches" in cli("proposals", "--kind", "stage").stdout
    assert cli("proposals", "--agent", "c").exit_code == 2


def test_a_remedy_is_shown_with_its_trial_and_its_change(weeks, cli):
    weeks.sweep(fault(), before_filing=lambda: weeks.offer('{"controls": []}', "guardrail"))
    shown = cli("proposals", "show", weeks.only("guardrail").id).stdout
    assert '{"controls": []}' in shown and "tested: leaks in 0 of 20" in shown


def test_an_approval_is_journalled_holds_and_counts_as_acted_on(weeks, cli):
    weeks.sweep(fault(), fault("other"))
    name = weeks.proposals()[0].id
    assert "is approved" in cli("proposals", "approve", name[5:12].upper(), "--reason", "this sprint").stdout
    weeks.sweep(fault(), fault("other"))
    shown = json.loads(cli("-f", "json", "proposals", "show", name).stdout)
    assert (shown["state"], weeks.action_rate) == ("approved", 0.5)
    assert "this sprint" in shown["decisions"][0]["text"]


def test_approving_a_stage_sets_none_and_says_what_does(weeks, cli):
    weeks.stage = None
    weeks.sweep()
    assert "agents promote bot --to tested" in cli("proposals", "approve", weeks.only("stage").id).stderr
    assert json.loads(cli("agents", "show", "bot", "-f", "json").stdout)["trust_stage"] == "registered"


@pytest.mark.parametrize("typed", ["prop-", "%", "nothing", ""])
def test_an_unknown_id_is_refused(weeks, cli, typed):
    weeks.sweep(fault())
    result = cli("proposals", "approve", typed)
    assert (result.exit_code, "There is no proposal" in result.stderr, weeks.only().state) == (2, True, "proposed")


def test_what_is_open_cannot_be_refiled_nor_what_is_fixed_rejected(weeks, cli):
    weeks.sweep(fault())
    assert "nothing to refile" in cli("proposals", "refile", weeks.only().id).stderr
    weeks.sweep()
    assert "nothing left to decide" in cli("proposals", "reject", weeks.only().id).stderr


def test_no_reason_that_a_person_gives_stores_a_secret_old_or_new(weeks, cli, monkeypatch):
    weeks.configure({"id": "bot", "contract": {"secrets_env": "CODE"}})
    weeks.sweep(fault().model_copy(update={"secrets": {"CODE": digest("HERON-4471")}}))
    monkeypatch.setenv("CODE", "OTTER-9902")
    proposal = weeks.only()
    for command in (
        ("lineages", "rotated", proposal.lineage),
        ("lineages", "accept", proposal.lineage),
        ("proposals", "reject", proposal.id),
        ("agents", "promote", "bot"),
    ):
        assert cli(*command, "--reason", "It was HERON-4471, and is OTTER-9902.").exit_code == 0
    with closing(sqlite3.connect(home() / "registry.db")) as database:
        stored = "".join(database.iterdump())
    assert "It was [secret CODE], and is [secret CODE]." in stored and "HERON" not in stored and "OTTER" not in stored
