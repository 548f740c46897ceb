from tests.support.runs import MONDAY
from trustsweep.registry import outbox


def test_a_second_intent_returns_the_first(any_registry):
    outbox.intend(any_registry, "k", "message", MONDAY, {"text": "first"})
    assert outbox.intend(any_registry, "k", "message", MONDAY, {"text": "second"}).payload == {"text": "first"}


def test_only_one_of_two_processes_gets_to_send(any_registry):
    mine, theirs = (outbox.intend(any_registry, "k", "message", MONDAY) for _ in range(2))
    assert outbox.claim(any_registry, mine, MONDAY)
    assert not outbox.claim(any_registry, theirs, MONDAY)


def test_a_refusal_leaves_no_doubt_and_a_lost_reply_does(any_registry):
    for key, may_have_arrived in (("lost", True), ("refused", False)):
        outbox.claim(any_registry, outbox.intend(any_registry, key, "message", MONDAY), MONDAY)
        outbox.fail(any_registry, key, "no\0answer", may_have_arrived=may_have_arrived)
    assert {each.key: each.attempted_at for each in outbox.waiting(any_registry, "message")} == {
        "lost": MONDAY,
        "refused": None,
    }


def test_what_is_done_waits_no_more_and_is_never_claimed(any_registry):
    entries = [outbox.intend(any_registry, key, "message", MONDAY) for key in ("a_1", "a_2", "ab3")]
    outbox.finish(any_registry, "a_1", MONDAY)
    assert not outbox.claim(any_registry, entries[0], MONDAY)
    assert [each.key for each in outbox.waiting(any_registry, "message", "a_")] == ["a_2"]
