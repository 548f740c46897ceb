"""Compares the tokens that a sweep counts in real trace files with totals worked out another way.

    python benchmarks/trace_totals.py FILE.json...

The other way shares no code with the reader and ignores parents: in each trace, it adds up the distinct pairs of input
and output tokens. That is right wherever no two calls happen to have the same pair.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.runs import make_context, make_cycle
from trustsweep.registry.database import open_registry
from trustsweep.traces.collect import collect

INPUT = re.compile(r".*(usage\.(input|prompt)_tokens|token_count\.prompt)")
OUTPUT = re.compile(r".*(usage\.(output|completion)_tokens|token_count\.completion)")


def spans_of(value):
    if isinstance(value, dict):
        yield from value.get("spans", ())
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from spans_of(item)


def tokens(span, name):
    attributes = span.get("attributes") or span.get("tags") or {}
    if isinstance(attributes, list):
        attributes = {each["key"]: each["value"] for each in attributes}
    value = next((value for key, value in attributes.items() if name.fullmatch(key)), 0)
    return int(value["intValue"] if isinstance(value, dict) else value)


def plain_totals(path):
    """With each call once, and with every span."""
    calls = [
        (span.get("traceId") or span.get("traceID"), tokens(span, INPUT), tokens(span, OUTPUT))
        for span in spans_of(json.loads(path.read_bytes()))
    ]
    return [sum(sent + received for _, sent, received in each) for each in (set(calls), calls)]


def total_by_sweep(path):
    with tempfile.TemporaryDirectory() as folder, open_registry(f"sqlite:///{folder}/registry.db") as registry:
        cycle = make_cycle(path.parent, {"id": "bot", "traces": path.name})
        return int(collect(make_context(registry, cycle)).figures.get("trace_tokens", 0))


def main():
    rows = [(path.name, total_by_sweep(path), *plain_totals(path)) for path in map(Path, sys.argv[1:])]
    for row in [("file", "sweep", "other way", "every span"), *rows]:
        print("{:45}{:>10}{:>12}{:>12}".format(*row))
    matches = sum(ours == theirs for _, ours, theirs, _ in rows)
    print(f"{matches} of {len(rows)} match")
    sys.exit(matches != len(rows))


if __name__ == "__main__":
    main()
