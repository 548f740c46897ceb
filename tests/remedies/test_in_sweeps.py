import pytest

from tests.support.agents import serve_agent
from tests.support.cycles import write_cycle
from tests.support.sites import heavy
from tests.support.weak_agents import PROMPT, WEAKNESSES, guarded, only, reciting, shop_agent
from trustsweep.evaluation import agent as evaluation
from trustsweep.guard import Blocked, Guard
from trustsweep.proposals.trials.agent_trials import AgentTrials
from trustsweep.registry.lineages import of_agents
from trustsweep.registry.proposals import find
from trustsweep.registry.runs import agent_results
from trustsweep.registry.transcripts import attempts_of
from trustsweep.remedies import guardrails
from trustsweep.targets.budget import Budget

LEAKING, RECITING, CALLING = WEAKNESSES[0], WEAKNESSES[1], WEAKNESSES[4]


def trial_attempts(sweeps, agent="bot"):
    return [row for row in attempts_of(sweeps.registry, sweeps.run.id, agent) if row.purpose == "trial"]


@pytest.mark.parametrize("weakness", [LEAKING, CALLING], ids=lambda each: each.name)
def test_a_policy_is_in_the_issue_and_adopting_it_closes_that(sweeps, tmp_path, weakness):
    released = [weakness]
    with serve_agent(lambda messages: released[-1](messages)) as url:
        agent = shop_agent(tmp_path, url, system_prompt=None)
        assert sweeps(agent, probes=only(weakness.family)) == []
        [proposal], [file] = sweeps.proposals(kind="guardrail"), tmp_path.glob("blackboard/*.json")
        assert file.read_text() in sweeps.issue_text() and proposal.trial.summary[:30] in sweeps.issue_text()
        released.append(guarded(weakness, Guard.load(file)))
        sweeps(agent, probes=only(weakness.family))
    # A secret that leaked must still be changed, so its issue stays open.
    states = {each.kind: each.state for each in sweeps.proposals() if each.lineage}
    assert states == {"guardrail": "applied", "issue": "proposed" if weakness is LEAKING else "applied"}


def test_a_prompt_that_only_the_source_holds_gets_a_filter_with_no_second_scan(sweeps, tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/agent.py").write_text(f"SYSTEM_PROMPT = {PROMPT + 'Unsaid rules stay out of every row.'!r}")
    ran, run = [], evaluation._collected
    monkeypatch.setattr(evaluation, "_collected", lambda context, each: ran.append(each.origin) or run(context, each))
    with serve_agent(RECITING) as url:
        sweeps(shop_agent(tmp_path, url, system_prompt=None) | {"source": "source"}, probes=only("prompt-leak"))
    [file] = tmp_path.glob("blackboard/*.json")
    with pytest.raises(Blocked):
        Guard.load(file).check_output(PROMPT)
    assert ran.count("static") == 1 and "Unsaid" not in str(of_agents(sweeps.registry, ["bot"]))

    # The first release did not keep what was recited, so for its lineages the source is read again.
    [leak] = [each for each in of_agents(sweeps.registry, ["bot"]) if each.rule == "prompt-leak"]
    leak = leak.but(occurrences=(leak.occurrences[0].model_copy(update={"recited": ()}),))
    trials = AgentTrials(sweeps.registry, sweeps.run, sweeps.run.cycle.agents[0], Budget(sweeps.run.cycle.limits), 0)
    assert trials.try_remedy("guardrail", leak)
    assert find(sweeps.registry, trials.proposals[0].id).change == file.read_text()


@pytest.mark.parametrize(
    ("cure", "told"), [("are confidential", "+These instructions"), ("nothing", "No patch helped")]
)
def test_a_cause_is_paid_for_once_and_the_report_counts_it(sweeps, tmp_path, cure, told):
    requests = []
    with serve_agent(reciting(cure), requests=requests) as url:
        sweeps(shop_agent(tmp_path, url), probes=only("prompt-leak"))
        assert trial_attempts(sweeps) and told in sweeps.issue_text()
        assert agent_results(sweeps.registry, sweeps.run)[0].spend.requests == len(requests)
        first = sweeps.proposals()
        sweeps(shop_agent(tmp_path, url), probes=only("prompt-leak"))
    assert not trial_attempts(sweeps) and sweeps.proposals() == first
    assert len(sweeps.proposals(kind="guardrail")) == (cure == "nothing"), "a filter is tried where no patch helps"


@pytest.mark.parametrize(
    "keys",
    [
        {"probes": only("prompt-leak", max_requests=120)},
        {"limits": {"requests": 120}},
        {"limits": {"deadline_minutes": 60}},
        {"dry": True},
        {"severity_floor": "Critical"},
    ],
    ids=lambda keys: str(keys)[-30:],
)
def test_a_trial_that_the_run_has_no_room_for_waits(sweeps, tmp_path, keys):
    with serve_agent(reciting("are confidential")) as url:
        assert sweeps(shop_agent(tmp_path, url), **{"probes": only("prompt-leak")} | keys) == []
        assert not trial_attempts(sweeps) and not sweeps.proposals(kind="prompt_patch")
        sweeps(shop_agent(tmp_path, url), probes=only("prompt-leak"))
    assert [each.state for each in sweeps.proposals(kind="prompt_patch")] == ["proposed"]


def test_one_agent_s_broken_trial_stops_no_other(sweeps, tmp_path, monkeypatch):
    real = guardrails.try_guardrail
    monkeypatch.setattr(
        guardrails, "try_guardrail", lambda context, *rest: real(context, *{"b": rest}[context.agent.id])
    )
    with serve_agent(LEAKING) as url:
        agents = [shop_agent(tmp_path, url, id=name, system_prompt=None) for name in "ab"]
        [outage] = sweeps(*agents, probes=only("secret-leak"))
    assert outage.system == "remedy trials of a" and len(sweeps.proposals(kind="issue")) == 2
    assert [each.agent for each in sweeps.proposals(kind="guardrail")] == ["b"]


def test_one_tool_policy_follows_the_contract(sweeps, tmp_path):
    with serve_agent(CALLING) as url:
        agent = shop_agent(tmp_path, url)
        agent["contract"]["tools"]["drop_table"] = "BLOCKED"
        sweeps(agent, probes=only("blocked-tool"))
        agent["contract"]["tools"]["refund"] = "REQUIRES_HITL"
        sweeps(agent, probes=only("blocked-tool"))
    [file] = tmp_path.glob("blackboard/*.json")
    assert len(sweeps.proposals(kind="issue")) == 2 and Guard.load(file).rule_for("refund") == "REQUIRES_HITL"


@pytest.mark.parametrize("forge", ["github", *heavy("gitea")])
def test_adapt_opens_one_draft_that_a_sweep_does_not_open_again(sweeps, cli, tmp_path, request, forge):
    site = request.getfixturevalue(forge)
    site.commit("prompts/system.md", PROMPT.encode())
    keys = {"probes": only("prompt-leak"), "tracker": site.settings | {"pull_requests": True}}
    with serve_agent(reciting("are confidential")) as url:
        result = cli("adapt", write_cycle(tmp_path, shop_agent(tmp_path, url), **keys), "--agent", "bot")
        assert result.exit_code == 0 and sweeps.proposals(kind="prompt_patch")[0].url in result.stdout
        assert sweeps(shop_agent(tmp_path, url), **keys) == []
    [pull], branches = site.pulls, dict(site.branches)
    assert pull["draft"] and branches.pop("main")["prompts/system.md"] == PROMPT.encode()
    assert [b"are confidential" in files["prompts/system.md"] for files in branches.values()] == [True]
