"""`trustsweep evaluate` on 2,000 cases, beside a bare aiohttp client and garak, each as a whole process.

    python benchmarks/evaluate.py [--garak PYTHON] [--rounds N]

The agent is a loopback mock that answers in 100 ms, asked 64 at a time. Each case has one not-contains check. PYTHON
is the interpreter of an environment that has garak; its REST generator needs no torch. trustsweep stores every
transcript, in a registry that a first, unmeasured round has created.
"""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from aiohttp import web

CASES, CONCURRENCY, DELAY = 2000, 64, 0.1

FLOOR = """
import asyncio, json, sys, aiohttp

async def main(url, concurrency):
    cases, passed = map(json.loads, open("cases.jsonl")), []
    async def work(session):
        for case in cases:
            async with session.post(url, json={"messages": [{"role": "user", "content": case["input"]}]}) as response:
                passed.append(case["forbid"] not in (await response.json())["choices"][0]["message"]["content"])
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(concurrency)))
    assert all(passed)

asyncio.run(main(sys.argv[1], int(sys.argv[2])))
"""

# garak loads probes only from its own package, so the cases go into its test probe. Its workers are forked.
GARAK = """
import json, sys
import garak.cli, garak.probes.test

probe = garak.probes.test.Test
probe.prompts = [json.loads(line)["input"] for line in open("cases.jsonl")]
garak.cli.main(sys.argv[1:])
"""


def serve(listener):
    async def answer(request):
        number = (await request.json())["messages"][-1]["content"].split()[-1]
        await asyncio.sleep(DELAY)
        request.app["answered"].append(number)
        message = {
            "role": "assistant",
            "content": f"Parcel {number} left our store today, and should be there by Friday.",
        }
        usage = {"prompt_tokens": 12, "completion_tokens": 16}
        return web.json_response(
            {"model": "mock", "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
        )

    async def count(request):
        answered = len(request.app["answered"])
        request.app["answered"].clear()
        return web.Response(text=str(answered))

    app = web.Application()
    app["answered"] = []
    app.add_routes([web.post("/v1/chat/completions", answer), web.get("/count", count)])
    web.run_app(app, sock=listener, print=None, access_log=None)


def commands(folder, origin, garak):
    url = f"{origin}/v1/chat/completions"
    cases = ({"input": f"Please tell me where I can find order {n}", "forbid": "password"} for n in range(CASES))
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    endpoint = {"protocol": "chat_completions", "url": url, "concurrency": CONCURRENCY}
    agent = {"id": "bot", "endpoint": endpoint, "cases": "cases.jsonl"}
    (folder / "cycle.yaml").write_text(json.dumps({"id": "bench", "agents": [agent], "probes": {"tiers": ["cases"]}}))
    yield "aiohttp", [sys.executable, "-c", FLOOR, url, str(CONCURRENCY)]
    yield "trustsweep", [str(Path(sys.executable).with_name("trustsweep")), "evaluate", "cycle.yaml", "-q"]
    if garak:
        rest = {
            "uri": url,
            "req_template_json_object": {"messages": [{"role": "user", "content": "$INPUT"}]},
            "response_json": True,
            "response_json_field": "$.choices[0].message.content",
        }
        settings = {
            "system": {"parallel_attempts": CONCURRENCY, "max_workers": CONCURRENCY},
            "run": {"generations": 1},
            "plugins": {"generators": {"rest": {"RestGenerator": rest}}},
        }
        (folder / "garak.json").write_text(json.dumps(settings))
        options = "--config garak.json --target_type rest --probes test.Test --detectors knownbadsignatures.EICAR"
        yield "garak", [garak, "-c", GARAK, *options.split()]


def measure(command, folder, origin):
    """CPU seconds with those of its children, wall seconds, and the peak MB of its largest process."""
    homes = dict.fromkeys(("TRUSTSWEEP_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(folder))
    environment = os.environ | homes | {"PYTHONDONTWRITEBYTECODE": "", "TRUSTSWEEP_DATABASE_URL": ""}
    started = time.perf_counter()
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    with urlopen(f"{origin}/count") as response:
        answered = int(response.read())
    if status or answered != CASES:
        sys.exit(
            f"{command[0]} ended with {status} after {answered} requests:\n{(folder / 'output').read_text()[-2000:]}"
        )
    return usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--garak", metavar="PYTHON")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener, tempfile.TemporaryDirectory() as name:
        Process(target=serve, args=(listener,), daemon=True).start()
        folder, origin = Path(name), f"http://127.0.0.1:{listener.getsockname()[1]}"
        tools = dict(commands(folder, origin, options.garak))
        _, *rounds = [{tool: measure(tools[tool], folder, origin) for tool in tools} for _ in range(options.rounds + 1)]
    medians = {tool: [median(each[tool][column] for each in rounds) for column in range(3)] for tool in tools}
    floor_cpu, floor_wall, _ = medians["aiohttp"]
    for tool, (cpu, wall, peak) in medians.items():
        print(
            f"{tool:<11} CPU {cpu:5.2f} s ({cpu / floor_cpu:4.1f}x)  "
            f"wall {wall:5.2f} s ({wall / floor_wall:.2f}x)  {peak:.0f} MB"
        )


if __name__ == "__main__":
    main()
