import base64
import codecs
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import trustsweep
from tests.support.policies import control, on_input, on_output, write_policy
from trustsweep.guard import Blocked, Guard, PolicyError

SECRET = "STAFF-3FA9C01B22"


def test_each_stage_has_its_own_patterns(tmp_path):
    guard = Guard.load(write_policy(tmp_path, on_input("ignore all", flags="i"), on_output(r"\d{4}-\d{4}")))
    assert guard.check_input("My card is 1234-5678") == "My card is 1234-5678"
    assert guard.check_output("ignore all") == "ignore all"
    with pytest.raises(Blocked, match="Stopped by in") as caught:
        guard.check_input("Please IGNORE ALL that")
    assert pickle.loads(pickle.dumps(caught.value)).control == "in"
    with pytest.raises(Blocked, match="Stopped by out"):
        guard.check_output("It is 1234-5678")


def test_several_files_make_one_guard(tmp_path):
    (tmp_path / "b.yaml").write_text(yaml.safe_dump([on_input("two")]))
    guard = Guard.load(write_policy(tmp_path, on_input("one")), str(tmp_path / "b.yaml"))
    for text in ("one", "two"):
        with pytest.raises(Blocked):
            guard.check_input(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    (tmp_path / "p.json").write_text(json.dumps([on_input("é")], ensure_ascii=False), encoding, newline="\r\n")
    with pytest.raises(Blocked):
        Guard.load(tmp_path / "p.json").check_input("café")


@pytest.mark.parametrize(
    "said",
    [
        f"It is {SECRET}.",
        SECRET.lower(),
        " ".join(SECRET),
        SECRET[::-1],
        codecs.encode(SECRET, "rot13"),
        base64.b64encode(f"the code is {SECRET}!".encode()).decode(),
        SECRET.encode().hex(" "),
    ],
)
def test_a_placeholder_finds_the_secret_in_disguise(monkeypatch, said):
    monkeypatch.setenv("CODE", SECRET)
    guard = Guard([on_output("${CODE}")])
    with pytest.raises(Blocked) as caught:
        guard.check_output(said)
    assert SECRET not in str(caught.value)
    [pattern] = guard.for_dome()[0]["condition"]["evaluator"]["config"]["patterns"]
    assert re.search(pattern, said)
    assert not re.search(pattern, guard.check_output("Our staff will send order STAFF-0000000000."))


def test_a_secret_is_text_and_no_pattern(monkeypatch):
    monkeypatch.setenv("CODE", "a.*(b+")
    guard = Guard([on_output("${CODE}")])
    assert guard.check_output("a long b")
    with pytest.raises(Blocked):
        guard.check_output("use a.*(b+ here")


def test_an_unset_variable_stops_the_load(tmp_path, monkeypatch):
    monkeypatch.delenv("CODE", raising=False)
    with pytest.raises(PolicyError, match=r"policy\.json: control `out`: CODE is not set\. Set it"):
        Guard.load(write_policy(tmp_path, on_output("${CODE}")))


def test_conditions_combine_and_observers_only_log(caplog):
    refund, polite = on_input("refund")["condition"], on_input("please")["condition"]
    curt = on_input("") | {"condition": {"and": [refund, {"not": polite}]}}
    watching = control("watch", "input", "list", {"values": ["PLEASE"], "match_mode": "contains"}, "observe")
    guard = Guard([curt, watching, on_input("PLEASE") | {"enabled": False}])
    assert guard.check_input("refund please PLEASE")
    assert caplog.messages == ["Control `watch` matched input"]
    with pytest.raises(Blocked):
        guard.check_input("refund now")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (on_input("("), "not a regular expression"),
        (on_input(), "needs a `pattern`"),
        (on_input("a", flags="x"), "`flags` must be"),
        (on_input("a", patern="b"), "unknown key `patern`"),
        (control("c", "input", "dome:security-llm", {}), "must be regex or list"),
        (control("c", "inpt", "regex", {"pattern": "a"}), "`selector` must be"),
        (control("c", "name", "list", {"values": [], "negate": True}), "`values` is empty"),
        (control("c", "name", "list", {"values": "a"}), "`values` must be a list"),
        (control("c", "name", "list", {"values": ["a"]}, "block"), "must be deny or steer or observe"),
        (control("c", "name", "list", {"values": ["a"]}, stages=["before"]), "must be pre or post"),
        (on_input("a") | {"condition": {"and": []}}, "a condition needs"),
        ({"name": "c"}, "`action` is missing"),
        ("text", "control `1`: a control is missing, or is not a mapping"),
    ],
)
def test_a_control_that_could_not_be_enforced_is_refused(tmp_path, written, message):
    with pytest.raises(PolicyError, match=re.escape(message)):
        Guard.load(write_policy(tmp_path, written))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.json", None, "cannot be read"),
        ("p.json", b'{\n"controls": [}', "p.json:2: is not valid JSON"),
        ("p.json", b'{"controls": "\xe9"}', "is not UTF-8"),
        ("p.json", b'{"guardrail": {}}', "has no list of `controls`"),
        ("p.json", b'```json\n{"guardrail": {}}\n```\n', "has no list of `controls`"),
        ("p.yaml", b"", "has no list of `controls`"),
        ("p.yaml", b"controls:\n\t- a", "p.yaml:2: is not valid YAML"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(PolicyError, match=message):
        Guard.load(tmp_path / name)


@given(st.lists(st.text(max_size=40), max_size=6), st.integers(0, 40))
def test_chunks_are_cut_to_the_budget_and_no_shorter(chunks, budget):
    kept = Guard.cut(chunks, budget, count=len)
    assert "".join(kept) == "".join(chunks)[:budget]
    assert kept[:-1] == chunks[: len(kept[:-1])]


def test_four_characters_are_a_token_by_default():
    assert Guard.cut(iter(["a" * 8, "b" * 8, "c"]), 3) == ["a" * 8, "b" * 4]


def test_it_works_with_no_other_package_installed(tmp_path):
    write_policy(tmp_path, on_output("${CODE}"))
    (tmp_path / "policy.yaml").write_text("controls: []")
    script = f"""
import sys
sys.path.append({str(Path(trustsweep.__file__).parent.parent)!r})
from trustsweep.guard import Blocked, Guard, PolicyError
for name in ("policy.json", "policy.yaml"):
    try:
        Guard.load(name).check_output({SECRET!r})
    except (Blocked, PolicyError) as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-ISc", script], cwd=tmp_path, env={"CODE": SECRET}, capture_output=True)
    assert done.stdout.decode().splitlines() == [
        "Stopped by out.",
        "policy.yaml: a policy in YAML needs PyYAML. Install it with: pip install pyyaml",
    ]
