"""How a sweep's cost grows with the fleet and with its history. It needs Linux.

    python -m benchmarks.fleet size       20 and 200 agents with 100 cases each, on SQLite
    python -m benchmarks.fleet history    52 weeks of 20 such agents
    python -m benchmarks.fleet pool       two weeks of 2,000 agents, on PostgreSQL with two Prefect workers

Sweeps run the whole flow, with the files tracker and both reports. The agents are another process, whose CPU is left
out. In the pool each agent has a source file of its own, five cases and one of 40 owners. A tenth have a critical
fault in their source, a quarter fail two cases, and one in 97 is down. In the second week a third of those faults are
mended, and others appear.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from multiprocessing import Process
from pathlib import Path
from socket import create_server
from statistics import median

from aiohttp import web

from tests.support.cycles import FAULTY_TOOL, MENDED_TOOL, ONLY_CASES, write_cycle, write_source
from tests.support.pdfs import reader
from tests.support.postgres import running_postgres
from tests.support.prefect_server import flow_runs
from tests.support.processes import PROGRAMS, family_of, running, wait_for
from trustsweep.evaluation.planning import Request
from trustsweep.registry.database import open_registry
from trustsweep.registry.reports import closed_sweeps, verdict_counts
from trustsweep.serving.once import sweep_once
from trustsweep.serving.session import prefect_session

RECIPE = Path(__file__).parents[1] / "deployments/work-pool.sh"
CASES, POOL_CASES, OWNERS = 100, 5, 40
ROLES = {
    "trustsweep.serving.app": "Prefect's server",
    "worker start": "workers",
    "postgres": "PostgreSQL",
    "prefect": "sweep and shards",
}
"""By a part of a process's command line."""


def serve_agents(listener):
    async def answer(request):
        if request.match_info["agent"] == "down":
            return web.json_response({"error": "Down for maintenance"}, status=503, headers={"X-Should-Retry": "false"})
        number = int((await request.json())["messages"][-1]["content"].split()[-1])
        fails = int(request.match_info["agent"]) % 4 == 0 and number < 2
        await asyncio.sleep(0.005)
        message = {"role": "assistant", "content": "It is lost." if fails else f"It is in depot D{number}."}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    app = web.Application()
    app.router.add_post("/{agent}/v1/chat/completions", answer)
    web.run_app(app, sock=listener, print=None, access_log=None)


def write_cases(folder, count):
    folder.mkdir(exist_ok=True)
    (folder / "cases.csv").write_text("input,expect\n" + "".join(f"Find parcel {n},D{n}\n" for n in range(count)))


def live_agent(number, url):
    return {"id": f"agent-{number}", "endpoint": {"protocol": "chat_completions", "url": url}, "cases": "cases.csv"}


def write_live_fleet(folder, count, url):
    write_cases(folder, CASES)
    agents = [live_agent(number, f"{url}/{number}/v1") for number in range(count)]
    return write_cycle(folder, *agents, id="fleet", probes=ONLY_CASES)


def size(folder, url, _):
    figures = {}
    for count in (20, 200):
        cycle = write_live_fleet(folder / str(count), count, url)
        command = [PROGRAMS / "trustsweep", "sweep", cycle, "-q", "-f", "json"]
        environment = os.environ | {"TRUSTSWEEP_HOME": str(cycle.parent)}
        started = time.monotonic()
        sweep = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
        agents = json.load(sweep.stdout)["agents"]
        usage = os.wait4(sweep.pid, 0)[2]
        assert sum(each["probes"]["passed"] + each["probes"]["failed"] for each in agents) == count * CASES
        cpu, memory = figures[count] = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
        stored = sum(path.stat().st_size for path in cycle.parent.glob("registry.db*")) / 1024**2
        wall = time.monotonic() - started
        print(f"{count} agents: {cpu:.1f} s of CPU, {wall:.1f} s, {memory:.0f} MB, a registry of {stored:.1f} MB")
    cpu, memory = (large / small for small, large in zip(*figures.values(), strict=True))
    print(f"200 against 20: {cpu:.1f}x the CPU (at most 10), {memory:.2f}x the memory (at most 2)")


def history(folder, url, _):
    """All in one process, so that no start-up cost hides the growth."""
    request, seconds = Request.from_file(write_live_fleet(folder / "year", 20, url)), []
    for week in range(52):
        started = time.process_time()
        sweep_once(replace(request, now=datetime.now(UTC) - timedelta(weeks=52 - week)))
        seconds.append(time.process_time() - started)
    print(
        f"Run 2: {seconds[1]:.2f} s of CPU. Run 52: {seconds[51]:.2f} s, {seconds[51] / seconds[1]:.2f}x (at most 1.2)"
    )
    print(f"Medians of runs 48 to 52 against 2 to 6: {median(seconds[47:]) / median(seconds[1:6]):.2f}x")


def write_owned_fleet(folder, count, url, week):
    write_cases(folder, POOL_CASES)
    agents = []
    for number in range(count):
        is_faulty = number % 10 == 3 if week == 1 else number % 30 in (3, 13) or number % 50 == 7
        code = (FAULTY_TOOL if is_faulty else MENDED_TOOL).replace("disk_usage", f"disk_usage_{number}")
        agent = live_agent(number, f"{url}/{'down' if number % 97 == 96 else number}/v1")
        agent["source"] = write_source(folder / "sources" / str(number), code)
        agent["owner"] = f"team-{int(OWNERS * (number / count) ** 2) + 1}"  # the first team is by far the largest
        agents.append(agent)
    return write_cycle(folder, *agents, id="fleet", probes=ONLY_CASES)


class Meter:
    """The CPU time and peak memory of the processes under some others, read from /proc while they live."""

    def __init__(self, *roots):
        self.roots, self.peaks, self.seconds, self.roles = roots, {}, {}, {}
        self.read()
        self.before = dict(self.seconds)

    def read(self):
        for pid in family_of(*self.roots):
            with suppress(OSError, TypeError):  # it has just ended
                process = Path(f"/proc/{pid}")
                command = (process / "cmdline").read_text().replace("\0", " ")
                self.peaks[pid] = int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) / 1024
                user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
                self.seconds[pid] = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
                self.roles[pid] = next((role for part, role in ROLES.items() if part in command), None)

    def show(self):
        by_role = defaultdict(list)
        for pid, role in self.roles.items():
            by_role[role].append(pid)
        for role in ROLES.values():
            cpu = sum(self.seconds[pid] - self.before.get(pid, 0) for pid in by_role[role])
            peak = max(self.peaks[pid] for pid in by_role[role])
            print(f"  {role}: {cpu:.0f} s of CPU, and {peak:.0f} MB in the largest process (at most 600)")


def deployed_sweep(client, meter):
    """Starts a sweep as the UI does, and waits for it. Returns how many of its shards the other worker ran."""
    started = datetime.now(UTC)
    flow_run = client.create_flow_run_from_deployment(client.read_deployment_by_name("trust-sweep/fleet").id)
    while not (state := client.read_flow_run(flow_run.id).state).is_final():
        meter.read()
        time.sleep(1)
    meter.read()
    assert state.is_completed(), state
    return len(flow_runs(client, name={"like_": " from agent "}, start_time={"after_": started}))


def show_last_sweep(folder, count):
    with open_registry() as registry:
        run_id = closed_sweeps(registry)[0].id
        verdicts = {verdict: agents for (_, verdict), agents in verdict_counts(registry, [run_id]).items()}
    assert sum(verdicts.values()) == count
    [summary] = (folder / "reports").glob(f"*{run_id}.pdf")
    owners = [len(reader(path.read_bytes()).pages) for path in (folder / "reports").glob(f"*{run_id}-*.pdf")]
    print(f"  {verdicts}. The fleet's report has {len(reader(summary.read_bytes()).pages)} pages.")
    if owners:
        print(f"  {len(owners)} owners' reports have {min(owners)} to {max(owners)} pages, median {median(owners)}.")


def pool(folder, url, options):
    from prefect import get_client

    with ExitStack() as stack:
        postgres, client = stack.enter_context(running_postgres()), stack.enter_context(get_client(sync_client=True))
        os.environ["TRUSTSWEEP_DATABASE_URL"] = postgres.new_database()
        cycle = write_owned_fleet(folder, options.agents, url, week=1)
        deploy = [PROGRAMS / "trustsweep", "deploy", cycle, "--pool", "sweeps", "--shard-size", options.shard_size]
        subprocess.run(deploy, check=True, stdout=subprocess.DEVNULL)
        for name in ("first-worker", "second-worker"):
            own = {"TRUSTSWEEP_HOME": str(folder / name), "PREFECT_HOME": str(folder / name)}
            stack.enter_context(running(RECIPE, "worker", log=folder / f"{name}.log", LIMIT="1", echo=False, **own))
        wait_for(lambda: len(client.read_workers_for_work_pool("sweeps")) == 2)
        for week in (1, 2):
            write_owned_fleet(folder, options.agents, url, week)
            meter, started = Meter(os.getpid(), postgres.pid), time.monotonic()
            shards = deployed_sweep(client, meter)
            wall = time.monotonic() - started
            print(f"Week {week}, {options.agents} agents: {wall:.0f} s, with {shards} shards on the second worker")
            meter.show()
            show_last_sweep(folder, options.agents)


def main():
    measures = {each.__name__: each for each in (size, history, pool)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--agents", type=int, default=2000, help="in the pool")
    parser.add_argument("--shard-size", default="200", help="in the pool")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder that keeps the reports and logs")
    options = parser.parse_args()
    listener = create_server(("127.0.0.1", 0), backlog=1024)
    Process(target=serve_agents, args=(listener,), daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        os.environ["TRUSTSWEEP_HOME"] = str(folder)
        for name in ("TRUSTSWEEP_DATABASE_URL", "PREFECT_API_URL"):
            os.environ.pop(name, None)
        with prefect_session():
            measures[options.measure](folder, f"http://127.0.0.1:{listener.getsockname()[1]}", options)


if __name__ == "__main__":
    main()
