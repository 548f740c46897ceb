"""Tells which scanner wrote a file, by its content, and reads it."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from trustsweep.cycle.inputs.files import MAX_BYTES, read_text
from trustsweep.importers import garak, promptfoo
from trustsweep.importers.results import ScanResults, moment
from trustsweep.importers.sarif import SarifRun
from trustsweep.model.entry_points import Plugins
from trustsweep.model.errors import InputError, Problem
from trustsweep.passes.context import Context

_UNKNOWN = "is not garak's JSON Lines, promptfoo's JSON or SARIF 2.1.0. Import what one of those wrote."


def read_results(path: Path, context: Context) -> list[ScanResults]:
    """The results of each run in a file that one of the built-in scanners wrote."""
    try:
        return _read(path, context)
    except json.JSONDecodeError as error:
        raise InputError(Problem(path, "is not whole, valid JSON. Run the scanner again.", error.lineno)) from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(Problem(path, _UNKNOWN)) from None
    except OSError as error:
        raise InputError(Problem(path, f"cannot be read: {error.strerror}.")) from None


def _blank(path: Path, context: Context, scanner: str = "") -> ScanResults:
    return ScanResults(scanner, str(path), context.secrets, context.watched, source=context.agent.source)


def _read(path: Path, context: Context) -> list[ScanResults]:
    results = _blank(path, context)
    rows = _rows(path, results)
    first = next(rows, (0, {}))
    if "entry_type" in first[1] or {"probe", "detector"} <= first[1].keys():
        results.scanner = "garak"
        garak.read(chain([first], rows), results)
    elif "testCase" in first[1]:
        results.scanner = "promptfoo"
        promptfoo.read(chain([first], rows), results)
    elif not (text := read_text(path)).strip():
        raise InputError(Problem(path, "is empty. Run the scanner again."))
    elif "runs" in (document := json.loads(text)):
        return _read_sarif(path, document["runs"], context)
    else:
        results.scanner, results.made_at = "promptfoo", moment(document["results"].get("timestamp"))
        promptfoo.read(_numbered(document["results"]["results"], text), results)
    results.require_attempts()
    return [results]


def _read_sarif(path: Path, runs: list[dict[str, Any]], context: Context) -> list[ScanResults]:
    if not runs:
        raise InputError(Problem(path, "holds no run of any scanner, so it shows nothing. Run the scanner again."))
    found = [_blank(path, context) for _ in runs]
    for run, results in zip(runs, found, strict=True):
        SarifRun(run, results).read()
    return found


def read_by_plugin(path: Path, context: Context, importers: Plugins, problems: list[Problem]) -> list[ScanResults]:
    """The results from the first plug-in that knows the file, if any. One that raises is added to `problems`."""
    for name, importer in importers.loaded.items():
        results = _blank(path, context, name)
        try:
            if importer(path, results):
                results.require_attempts()
                return [results]
        except Exception as error:
            problems.append(Problem(path, f"made the importer `{name}` fail: {results.text(repr(error))}."))
    return []


def _lines(path: Path) -> Iterator[str | bytes]:
    if path.stat().st_size <= MAX_BYTES:
        yield from read_text(path).split("\n")
    else:  # a full garak run
        with path.open("rb") as file:
            yield from iter(lambda: file.readline(MAX_BYTES), b"")


def _rows(path: Path, results: ScanResults) -> Iterator[tuple[int, dict[str, Any]]]:
    """The file's rows with their line numbers. There are none unless it starts as JSON Lines."""
    started = False
    for number, line in enumerate(_lines(path), 1):
        try:
            if line.strip():
                yield number, json.loads(line)
                started = True
        except ValueError:
            if started:
                results.problems.append(f"line {number} is cut short or damaged. The lines before it were read.")
            return


def _numbered(rows: Iterable[dict[str, Any]], text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with the line of its `testIdx`, which only rows have."""
    line, position = 1, 0
    keys = re.finditer(r'(?<!\\)"testIdx"\s*:', text)
    for row in rows:
        if key := next(keys, None):
            line, position = line + text.count("\n", position, key.start()), key.start()
        yield line, row
