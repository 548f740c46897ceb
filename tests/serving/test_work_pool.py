import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlmodel import select

from tests.support.agents import serve_agent
from tests.support.cycles import ONLY_CASES, live_agent, opening_hours, write_cycle, write_source
from tests.support.prefect_server import flow_runs
from tests.support.processes import kill, running, wait_for
from trustsweep.registry.database import open_registry
from trustsweep.registry.tables.proposals import ProposalRow
from trustsweep.registry.tables.runs import EvaluationRow, RunRow

RECIPE = Path(__file__).parents[2] / "deployments/work-pool.sh"
AGENTS = ["a", "b", "c", "d"]


@pytest.mark.heavy
@pytest.mark.parametrize("victim", ["shard", "sweep"])
def test_killing_a_worker_mid_sweep_still_gives_one_whole_report(
    victim, postgres_url, prefect_api, tmp_path, monkeypatch
):
    from prefect.states import Scheduled

    client, name_of_cycle, since = prefect_api, f"killed-{victim}", {"after_": datetime.now(UTC)}
    monkeypatch.setenv("POOL", name_of_cycle)
    monkeypatch.setenv("TRUSTSWEEP_DATABASE_URL", postgres_url)
    requests, killed = [], threading.Event()

    def reply(messages):
        if messages[-1]["content"].split()[2] in "bd":  # the second agent of each shard
            killed.wait(300)
        return opening_hours(messages)

    def asked(name):
        return [
            each.headers["Authorization"] for each in requests if f" {name} " in each.body["messages"][-1]["content"]
        ]

    with ExitStack() as stack:
        url = stack.enter_context(serve_agent(reply, requests=requests))
        stack.callback(killed.set)
        agents = [live_agent(tmp_path, name, url, source=write_source(tmp_path / name)) for name in AGENTS]
        for agent in agents:
            agent["endpoint"] |= {"api_key_env": "WORKER_KEY", "timeout": 300}
        cycle = write_cycle(tmp_path, *agents, id=name_of_cycle, probes=ONLY_CASES, limits={"agents": 1})
        with running(RECIPE, "deploy", cycle, "--shard-size", 2, log=tmp_path / "deploy.log") as deploying:
            assert deploying.wait() == 0

        workers = {}
        for name in ("first-worker", "second-worker"):
            own = {"TRUSTSWEEP_HOME": str(tmp_path / name), "PREFECT_HOME": str(tmp_path / name), "WORKER_KEY": name}
            starting = running(
                RECIPE, "worker", log=tmp_path / f"{name}.log", LIMIT="1", PREFECT_WORKER_QUERY_SECONDS="1", **own
            )
            workers[f"Bearer {name}"] = stack.enter_context(starting)
        client.create_flow_run_from_deployment(client.read_deployment_by_name(f"trust-sweep/{name_of_cycle}").id)
        wait_for(lambda: asked("b") and asked("d"))
        assert asked("b") != asked("d")
        kill(workers[asked("b" if victim == "sweep" else "d")[0]])
        killed.set()
        if victim == "sweep":
            [standby] = flow_runs(client, name={"like_": f"{name_of_cycle}: starts only"})
            assert standby.state.state_details.scheduled_time < datetime.now(UTC) + timedelta(minutes=1)
            client.set_flow_run_state(standby.id, Scheduled(), force=True)  # now, to spare the wait

        def ended():
            runs = flow_runs(client, start_time=since)
            return all(run.state.is_final() for run in runs) and runs

        states = [run.state.name for run in wait_for(ended, 300)]

    assert states.count("Crashed") == 1
    assert len(asked("a")) == len(asked("c")) == 1
    with open_registry() as registry, registry.read() as session:
        [run] = session.exec(select(RunRow)).all()
        evaluations = session.exec(select(EvaluationRow)).all()
        issues = session.exec(select(ProposalRow).filter_by(kind="issue")).all()
    assert run.finished_at
    assert {each.agent_id: each.result["probes"]["passed"] for each in evaluations} == dict.fromkeys(AGENTS, 1)
    assert len(list((tmp_path / "reports").rglob("*.pdf"))) == 1
    assert sorted(each.agent_id for each in issues) == AGENTS
