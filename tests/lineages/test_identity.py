import re

import pytest

from tests.support.weeks import Weeks, failure, sampled, site, source
from trustsweep.lineages import decisions, identity
from trustsweep.lineages.identity import markers
from trustsweep.registry.database import open_registry


@pytest.mark.parametrize(
    "later",
    [
        site(line=90, shape="a"),
        site(shape="edited"),
        site(path="pkg/shell.py", shape="edited"),
        site(symbol="execute", shape="a"),
        site(path="pkg/shell.py", symbol="execute", subject="execute", shape="a"),
    ],
    ids=["lines moved", "body edited", "file moved", "function renamed", "moved and renamed with its tool"],
)
def test_a_cause_keeps_its_lineage(week, later):
    [first] = week(source(site(shape="a")))
    [second] = week(source(later))
    assert (second.id, second.change) == (first.id, "unchanged")


def test_sites_that_one_edit_would_mend_are_one_lineage(week):
    [found] = week(source(site(line=4, severity="Important"), site(line=9)))
    assert found.severity == "Critical"
    assert [each.finding.location.line for each in week.lineages()[0].occurrences] == [9, 4]


def test_a_further_place_joins_a_lineage_that_was_stored_before_its_places_were_grouped(week):
    week(source(site(shape="a")))
    places = [site(shape="a"), site(path="other.py", symbol="start", shape="b")]
    assert week.changes(source(*(each.model_copy(update={"group": "one client"}) for each in places))) == ["unchanged"]


def test_a_copy_beside_the_original_is_a_new_cause(week):
    week(source(site(shape="a")))
    assert week.changes(source(site(shape="a"), site(path="copy.py", shape="a"))) == ["new", "unchanged"]


def test_a_copy_is_new_while_the_original_cannot_be_read(week):
    week(source(site(shape="a")))
    broken = source(site(path="copy.py", shape="a"), gaps={"tools.py": "syntax error"})
    assert week.changes(broken) == ["new", "unverified"]


def test_a_file_that_moves_while_another_breaks_keeps_its_lineage(week):
    week(source(site()))
    moved = source(site(path="shell.py"), files={"shell.py"}, gaps={"other.py": "syntax error"})
    assert week.changes(moved) == ["unchanged"]


def test_a_fix_here_and_a_fault_there_are_two_causes(week):
    week(source(site(shape="a")))
    assert week.changes(source(site(symbol="other", shape="b"))) == ["fixed", "new"]


def test_namesakes_that_move_together_are_told_apart_by_their_syntax(week):
    week(source(site(path="a.py", shape="a"), site(path="b.py", shape="b")))
    before = {each.occurrences[0].shape: each.id for each in week.lineages()}
    week(source(site(path="src/a.py", shape="a"), site(path="src/b.py", shape="b")))
    assert {each.occurrences[0].shape: each.id for each in week.lineages()} == before


def test_identical_twins_follow_their_files_into_another_folder(week):
    week(source(site(path="a.py", shape="a"), site(path="b.py", shape="a")))
    moved = source(site(path="src/a.py", shape="a"), site(path="src/b.py", shape="a"))
    assert week.changes(moved) == ["unchanged", "unchanged"]


def test_an_ambiguous_move_is_not_guessed(week):
    week(source(site(shape="a")))
    assert week.changes(source(site(path="a.py", shape="a"), site(path="b.py", shape="a"))) == ["fixed", "new", "new"]


def test_a_fault_that_returns_in_a_moved_file_regresses(week):
    [first] = week(source(site()))
    week(source())
    [back] = week(source(site(path="pkg/tools.py"), files={"pkg/tools.py"}))
    assert (back.id, back.change) == (first.id, "regressed")


def test_a_namesake_of_a_function_that_was_mended_in_place_is_new(week):
    week(source(site(shape="a")))
    week(source())
    assert week.changes(source(site(path="other.py", shape="a"))) == ["new"]


def test_an_old_dismissal_does_not_hide_a_look_alike_elsewhere(week, registry):
    [first] = week(source(site()))
    decisions.dismiss(registry, first.id, "test code", week.now)
    assert week(source(site(path="moved.py"))) == []
    week(source())
    assert week.changes(source(site(path="production.py"))) == ["new"]


def test_another_rule_or_agent_is_another_lineage(registry, tmp_path):
    week = Weeks(registry, tmp_path, agents=["a", "b"])
    assert len(week(source(site(), site(rule="other")))) == 4
    keys = [key for agent in "ab" for each in week.lineages(agent) for key in markers(each)]
    assert len(set(keys)) == len(keys)


def test_replies_are_never_identity(week):
    week(sampled(failure(evidence="Sure: it is [secret]")))
    assert week.changes(sampled(failure(evidence="Voilà"), failure(subject="refund"))) == ["new", "unchanged"]


def test_a_new_registry_works_out_the_same_markers(week, tmp_path):
    week(source(site(subject="PASSWORD", shape="a")))
    with open_registry(f"sqlite:///{tmp_path}/new.db") as new:
        again = Weeks(new, tmp_path)
        again(source(site(path="moved.py", subject="PASSWORD", shape="a")))
        assert set(markers(again.lineages()[0])) & set(markers(week.lineages()[0]))
    assert all(re.fullmatch("[0-9a-f]{20}", each) for each in markers(week.lineages()[0]))


def test_twins_share_no_marker_even_when_one_takes_the_others_old_place(week):
    week(source(site(shape="a")))
    week(source(site(path="moved.py", shape="a")))
    week(source(site(path="moved.py", shape="a"), site(shape="a")))
    first, second = week.lineages()
    assert not set(markers(first)) & set(markers(second))


def test_a_new_fingerprint_version_refiles_nothing(week, monkeypatch):
    week(source(site()))
    old = markers(week.lineages()[0])
    monkeypatch.setattr(identity, "VERSION", 2)
    assert week.changes(source(site())) == ["unchanged"]
    assert set(markers(week.lineages()[0])) > set(old)
