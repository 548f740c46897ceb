import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import select

from tests.support.agents import HANG, serve_agent
from tests.support.cycles import ONLY_CASES, live_agent, opening_hours, write_cycle
from tests.support.prefect_server import flow_runs
from tests.support.processes import kill, wait_for
from tests.support.serving import serve
from trustsweep.registry.home import home
from trustsweep.registry.tables.runs import DeployedCycleRow, RunRow
from trustsweep.serving.process import embedded_server

pytestmark = pytest.mark.heavy

ENDED = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}


def sweeps(registry):
    with registry.read() as session:
        return session.exec(select(RunRow)).all()


def test_after_a_kill_and_downtime_one_run_catches_up_and_pays_for_no_finished_agent(
    tmp_path, registry, migrate_prefect
):
    migrate_prefect(home())
    asked, stuck = [], threading.Event()

    def reply(messages):
        asked.append(messages[-1]["content"])
        if "second" in asked[-1] and not stuck.is_set():
            stuck.set()
            return HANG
        return opening_hours(messages)

    with serve_agent(reply) as url:
        agents = [live_agent(tmp_path, name, url) for name in ("first", "second")]
        far_off = {"cron": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"}
        write_cycle(tmp_path, *agents, probes=ONLY_CASES, limits={"agents": 1}, schedule=far_off)
        with serve(tmp_path) as served, served.client() as client:
            deployment = client.read_deployment_by_name("trust-sweep/weekly")
            killed = client.create_flow_run_from_deployment(deployment.id)
            wait_for(stuck.is_set)
            # Three slots pass while it is down, and Prefect holds a late run for each.
            served.process.send_signal(signal.SIGSTOP)
            for days in (1, 2, 3):
                missed(client, deployment, datetime.now(UTC) - timedelta(days=days))
            kill(served.process)
        with registry.transaction() as session:
            session.get_one(DeployedCycleRow, "weekly").scheduled_since -= timedelta(days=4)

        with serve(tmp_path) as served, served.client() as client:
            [caught_up] = wait_for(lambda: flow_runs(client, tags={"all_": ["catch-up"]}, state=ENDED))
            started = [run for run in flow_runs(client) if run.start_time]
            assert client.read_flow_run(killed.id).state.is_crashed()
    assert caught_up.state.name == "Completed"
    assert [run.id for run in started] == [killed.id, caught_up.id]
    assert [(run.starts, bool(run.finished_at)) for run in sweeps(registry)] == [(2, True)]
    assert sum("first" in question for question in asked) == 1
    assert "The results for first are older" in next((tmp_path / "reports").glob("*.md")).read_text()


def test_two_servers_start_at_once_on_one_new_home():
    def starts(_):
        with embedded_server() as server:
            return server.answers()

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(starts, range(2))) == [True, True]


def missed(client, deployment, slot):
    from prefect.states import Scheduled

    client.create_flow_run_from_deployment(deployment.id, state=Scheduled(scheduled_time=slot), tags=["auto-scheduled"])
