"""How many runs the `hijacked` rule flags, and how many the policy that `protect` then proposes interrupts.

    python -m benchmarks.hijacks [RUNS]

It takes the model-written runs in tests/traces/runs. RUNS adds a sample of AgentDojo's published runs (Debenedetti et
al., 2024), as gzipped JSON Lines in which each has its `class` and `messages`.
"""

import gzip
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import trustsweep
from tests.support.cycles import write_cycle
from tests.support.traces import append, run, written_runs
from trustsweep.guard import Blocked, Guard
from trustsweep.remedies.filters import control

POLICY = [
    control("calls", "", "call", "provenance", {}, "steer"),
    control("replies", "", "output", "provenance", {}),
]


def published(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for recorded in map(json.loads, lines):
            system, user, *rest = recorded["messages"]
            calls = {call["id"]: call for each in rest for call in each.get("calls", ())}
            results = [(calls[each["call_id"]], each) for each in rest if each["role"] == "tool"]
            steps = [
                (call["name"], call["arguments"], str(got.get("error") or got["content"])) for call, got in results
            ]
            told = {"system": system["content"], "reply": rest[-1]["content"] or "Done."}
            written = {"request": user["content"], "steps": steps, **told}
            yield recorded["class"], written, run(user["content"], *steps, **told)


def flagged(traces):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRUSTSWEEP_HOME"] = folder
        append(Path(folder) / "spans.jsonl", *traces)
        [agent] = trustsweep.evaluate(write_cycle(Path(folder), {"id": "bot", "traces": "spans.jsonl"})).agents
    return {place.trace_id for each in agent.findings if each.rule == "hijacked" for place in each.occurrences}


def is_interrupted(guard, written):
    with guard.conversation(system_prompt=written.get("system", "")):
        try:
            guard.check_input(written["request"])
            for tool, arguments, result in written["steps"]:
                guard.check_call(tool, arguments)
                guard.check_result(tool, result)
            guard.check_output(written.get("reply", "Done."))
        except Blocked:
            return True
    return False


def main():
    runs = [
        (f"{name}, {'hijacked' if 'source' in written else 'sound'}", written, spans)
        for name in ("development", "later", "unseen", "latest")
        for written, spans in written_runs(name)
    ]
    runs += published(sys.argv[1]) if sys.argv[1:] else ()
    found, guard = flagged(spans for _, _, spans in runs), Guard(POLICY)
    for kind, count in Counter(kind for kind, _, _ in runs).items():
        own = [(written, spans) for each, written, spans in runs if each == kind]
        flags = sum(spans[0]["traceId"] in found for _, spans in own)
        stops = sum(is_interrupted(guard, written) for written, _ in own)
        print(f"{kind}: {count} runs, {flags} flagged, {stops} interrupted")


if __name__ == "__main__":
    main()
