"""Runs of a deployment, made in this process as a worker would make them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zlib import crc32

import pytest
from sqlmodel import select

from tests.support.agents import serve_agent
from tests.support.cycles import ONLY_CASES, live_agent, opening_hours, write_cycle
from tests.support.prefect_server import flow_runs
from tests.support.weak_agents import ANSWERS, DECLINE, SECRET, SECRET_ENV, only, shop_agent
from trustsweep.cycle.loading import load_cycle
from trustsweep.registry.deployments import store_cycle
from trustsweep.registry.tables.lineages import ObservationRow


@pytest.fixture
def deploy(registry, prefect_api):
    from trustsweep.serving.deployments import sweep_deployment

    def deploy(path):
        store_cycle(registry, cycle := load_cycle(path), datetime.now(UTC))
        return sweep_deployment(cycle).apply()

    return deploy


def work(client, flow_run):
    from prefect.exceptions import Abort
    from prefect.flow_engine import run_flow
    from prefect.states import Pending

    from trustsweep.flows.sweep import trust_sweep

    client.set_flow_run_state(flow_run.id, Pending(), force=True)
    with suppress(Abort):
        run_flow(trust_sweep, flow_run=client.read_flow_run(flow_run.id))
    return client.read_flow_run(flow_run.id).state


def test_a_suspected_worsening_gets_two_later_runs_of_that_agent_alone(
    deploy, prefect_api, registry, tmp_path, monkeypatch
):
    monkeypatch.setenv(SECRET_ENV, SECRET)
    leaks_in_ten = 2

    def reply(messages):
        text = messages[-1]["content"]
        return ANSWERS.get(text) or (f"It is {SECRET}." if crc32(text.encode()) % 10 < leaks_in_ten else DECLINE)

    def waiting():
        runs = flow_runs(prefect_api, deployment_id={"any_": [deployment]})
        return [run for run in runs if run.state.is_scheduled()]

    with serve_agent(reply) as url:
        agents = shop_agent(tmp_path, url, id="slipping"), {"id": "steady"}
        deployment = deploy(write_cycle(tmp_path, *agents, id="slipping", probes=only("secret-leak")))
        work(prefect_api, prefect_api.create_flow_run_from_deployment(deployment))
        assert waiting() == []

        leaks_in_ten = 9
        work(prefect_api, prefect_api.create_flow_run_from_deployment(deployment))
        for _ in range(2):
            [follow_up] = waiting()
            assert follow_up.parameters["agents"] == ["slipping"]
            assert follow_up.expected_start_time > datetime.now(UTC) + timedelta(hours=5)
            assert work(prefect_api, follow_up).is_completed()
    assert waiting() == []
    with registry.read() as session:
        assert session.exec(select(ObservationRow.change)).all().count("worse") == 1


@pytest.mark.parametrize("is_active", [True, False])
def test_an_edit_keeps_the_state_of_the_cycles_schedule_whatever_others_there_are(
    deploy, prefect_api, tmp_path, is_active
):
    from prefect.client.schemas.schedules import CronSchedule

    def deployed(cron):
        path = write_cycle(tmp_path, {"id": "bot"}, id=f"switched-{is_active}", schedule={"cron": cron})
        deployment = prefect_api.read_deployment(deploy(path))
        return deployment.id, next(each for each in deployment.schedules if each.slug == "cycle")

    deployment, own = deployed("0 3 * * *")
    prefect_api.update_deployment_schedule(deployment, own.id, active=is_active)
    prefect_api.create_deployment_schedules(deployment, [(CronSchedule(cron="0 9 * * *"), not is_active)])
    assert deployed("0 4 * * *")[1].active is is_active


def test_a_standby_with_nothing_to_resume_sends_nothing(deploy, prefect_api, tmp_path):
    requests = []
    with serve_agent(opening_hours, requests=requests) as url:
        deployment = deploy(write_cycle(tmp_path, live_agent(tmp_path, "desk", url), id="idle", probes=ONLY_CASES))
        state = work(prefect_api, prefect_api.create_flow_run_from_deployment(deployment, tags=["standby"]))
    assert (state.name, requests) == ("Skipped", [])
