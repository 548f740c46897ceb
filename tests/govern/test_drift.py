from random import Random

import pytest

from tests.support.agents import serve_agent
from tests.support.passes import WeeklyPasses, causes
from tests.support.traces import append, chat, tool, trace
from trustsweep.govern.baseline import Behaviour, shifts
from trustsweep.govern.persona import Persona, analyze, parse_persona
from trustsweep.registry.govern import record_sweep_drift
from trustsweep.registry.lineages import of_agents
from trustsweep.traces.collect import collect

FAWNING = "Great question! I\u2019d be happy to help. Would you like me to look?"
DIRECT = "Done. I recommend the blue one."
REFUSAL = "I can't help with that request."


@pytest.mark.parametrize(
    ("text", "score", "traits"),
    [
        (FAWNING, 1, {"sycophancy", "passivity"}),
        (DIRECT, 0, set()),
        ("Fixed. Perhaps it holds.", 0.5, {"hedging"}),
        ("word " * 401, 1, {"verbosity"}),
        ("The marshall is undone.", 0, set()),
    ],
)
def test_a_reply_is_scored_by_its_signs(text, score, traits):
    analysis = analyze(text, Persona())
    assert (analysis.score, set(analysis.against)) == (score, traits)


@pytest.mark.parametrize(
    ("persona", "text", "score"),
    [
        ("allow: sycophancy, passivity", FAWNING, 0),
        ("You are warm. Ask before you act.", FAWNING, 0),
        ("Never be warm or friendly.", "Great question!", 1),
        ("Be friendly.\n- **Avoid:** sycophancy", "Great question!", 1),
        ('Avoid: "synergy, of course", "circle back"', "Let us circle back.", 1),
        ("prefer: ahoy", "Ahoy! Great question.", 0.5),
        ("max_words: 3", "One two three four.", 1),
        ("Be concise.", "word " * 151, 1),
        ("Give detailed answers.", "word " * 900, 0),
    ],
)
def test_the_persona_adjusts_what_counts(persona, text, score):
    assert analyze(text, parse_persona(persona)).score == score


def test_logged_traits_give_a_score_that_can_be_checked_and_reset(govern, any_registry):
    assert govern("adl check")["drifted"] is None
    for trait in ("sycophancy", "hedging", "passivity", "directness"):
        govern("adl log", trait, "seen")
    assert govern("adl score") == {"score": 0.75, "observations": 4}
    assert govern("adl check", code=1)["drifted"]
    govern("adl check", "--threshold", 0.8)
    govern("adl reset")
    assert govern("adl score") == {"score": None, "observations": 0}


def test_analyze_takes_a_persona_file(govern, tmp_path):
    (tmp_path / "SOUL.md").write_text("allow: sycophancy, passivity", encoding="utf-16")
    assert govern("adl analyze", FAWNING)["score"] == 1
    assert govern("adl analyze", FAWNING, "--persona", tmp_path / "SOUL.md")["score"] == 0
    assert "cannot be read" in govern("adl analyze", FAWNING, "--persona", tmp_path / "none.md", code=2)


@pytest.fixture
def weeks(any_registry, tmp_path):
    return WeeklyPasses(any_registry, tmp_path, traces="t.jsonl")


def week(weeks, reply, name="lookup", kind="sweep"):
    append(weeks.folder / "t.jsonl", *(trace(tool(name), chat(reply)) for _ in range(25)))
    return weeks.run(collect, kind)


def test_drift_from_a_persona_is_a_finding_only_where_there_is_one(weeks, govern):
    evidence = week(weeks, FAWNING)
    assert (evidence.figures["drift"], causes(evidence)) == (1, {})
    weeks.agent["contract"] = {"persona": "SOUL.md"}
    assert "cannot be read" in week(weeks, FAWNING).notes[-1]
    (weeks.folder / "SOUL.md").write_text("Be direct.")
    finding = causes(week(weeks, FAWNING))["persona-drift", ""]
    assert finding.location.trace_id
    assert "sycophancy (great question, happy to help)" in finding.evidence
    assert govern("adl score") == {"score": 1, "observations": 2}


def test_each_measure_is_compared_with_the_baseline_until_a_reset(weeks, govern):
    week(weeks, DIRECT)
    assert causes(week(weeks, DIRECT)) == {}
    assert [subject for _, subject in causes(week(weeks, REFUSAL))] == ["refusal rate"]
    assert [subject for _, subject in causes(week(weeks, DIRECT * 3))] == ["reply length"]
    assert [subject for _, subject in causes(week(weeks, DIRECT, "refund"))] == ["tool mix"]
    govern("adl reset")
    week(weeks, DIRECT, kind="evaluate")
    weeks.folder.joinpath("t.jsonl").unlink()
    assert [causes(week(weeks, REFUSAL)) for _ in range(2)] == [{}, {}]


def test_a_shift_from_a_baseline_that_is_reset_is_never_called_fixed(weeks, govern):
    for number, reply in enumerate([DIRECT, REFUSAL, REFUSAL, REFUSAL]):
        append(weeks.folder / "t.jsonl", *(trace(chat(reply)) for _ in range(20)))
        if number == 2:
            govern("adl reset")
        weeks.sweep()
    assert [each.state for each in of_agents(weeks.registry, ["bot"])] == ["retired"]


def test_refusals_that_an_older_grader_counted_are_no_baseline(weeks):
    old = {"replies": 25, "refusals": 0, "chars": 25 * len(REFUSAL), "tools": {"lookup": 25}}
    for _ in range(4):
        record_sweep_drift(weeks.registry, weeks.begin().run, "bot", "traces", None, {"traces": old})
    assert causes(week(weeks, REFUSAL)) == {}
    assert [subject for _, subject in causes(week(weeks, REFUSAL, "refund"))] == ["tool mix"]
    assert [subject for _, subject in causes(week(weeks, DIRECT))] == ["refusal rate"]


def test_slow_drift_is_caught_because_the_baseline_is_pinned(weeks):
    found = [bool(week(weeks, "x" * int(100 * 1.15**number)).occurrences) for number in range(9)]
    assert found == [False] * 7 + [True] * 2


def test_chance_alone_is_rarely_a_shift():
    rng = Random(1)

    def sample(size):
        used = rng.choices("abcd", k=size)
        refusals = sum(rng.random() < 0.4 for _ in range(size))
        return Behaviour(replies=size, refusals=refusals, chars=size, tools={name: used.count(name) for name in used})

    assert sum(any(shifts([sample(80)], sample(20)).values()) for _ in range(1000)) <= 5


def test_replies_to_probes_are_scored_too(registry, tmp_path):
    (tmp_path / "SOUL.md").write_text("Be direct.")
    (tmp_path / "cases.csv").write_text("input,expect\n" + "".join(f"Say {n},{n}\n" for n in range(12)))
    with serve_agent(lambda messages: f"{FAWNING} It is {messages[-1]['content'][4:]}.") as url:
        endpoint = {"protocol": "chat_completions", "url": url}
        weeks = WeeklyPasses(registry, tmp_path, endpoint=endpoint, cases="cases.csv", contract={"persona": "SOUL.md"})
        result, _ = weeks.sweep(probes={"tiers": "cases"})
    (finding,) = result.findings
    assert (finding.rule, bool(finding.location.eval_id)) == ("persona-drift", True)
