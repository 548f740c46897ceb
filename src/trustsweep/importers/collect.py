"""The imports pass: other scanners' failures, as our findings."""

from hashlib import file_digest
from pathlib import Path
from typing import Any

from trustsweep.cycle.inputs.patterns import matching_files, summarize
from trustsweep.importers.files import read_by_plugin, read_results
from trustsweep.importers.merging import Imported, merge
from trustsweep.importers.results import ScanResults
from trustsweep.model.entry_points import plugins
from trustsweep.model.errors import InputError, Problem
from trustsweep.model.evidence import Evidence, Outage
from trustsweep.passes.context import Context
from trustsweep.registry import bookmarks

REMEMBERED_FILES = 1000
MAX_STALE_DAYS = 35


def collect(context: Context) -> Evidence:
    agent, run = context.agent, context.run
    # Vijil sends its own probes to the agent, and bills for them.
    vijil = agent.vijil if run.cycle.evaluate and not run.dry else None
    notes = ["No Vijil evaluation is started in a dry run, or with `evaluate: false`."] if agent.vijil != vijil else []
    if not (agent.imports or vijil):
        return Evidence.turned_off("imports", notes[0]) if notes else Evidence.not_configured("imports")
    sources, problems = _read_files(context)
    outages = []
    if vijil:
        from trustsweep.importers.vijil import evaluate  # slow to import, and seldom needed

        match evaluate(context, vijil):
            case Outage() as outage:
                outages.append(outage)
                problems.append(Problem("Vijil", outage.reason))
            case results:
                sources.append(Imported(results, fresh=True))
    problems += [Problem(source.results.name, words) for source in sources for words in source.results.errors()]
    stale = [source.results.name for source in sources if not source.fresh]
    unchanged = f"Unchanged since an earlier sweep, and so no proof of a fix: {', '.join(stale[-5:])}."
    occurrences, coverage = merge(sources, [each for each in context.lineages if each.origin == "imports"])
    answered = any(source.results.answers_anything for source in sources)
    return Evidence(
        origin="imports",
        status="measured" if not problems else "partial" if answered else "failed",
        reason=summarize(problems) or (unchanged if len(stale) == len(sources) > 0 else None),
        occurrences=occurrences,
        coverage=coverage,
        outages=tuple(outages),
        notes=(*notes, unchanged) if stale else tuple(notes),
    )


def _read_files(context: Context) -> tuple[list[Imported], list[Problem]]:
    """Reads the agent's imports, and orders them oldest first by the time that each gives or else was saved."""
    files, problems = matching_files(context.agent.imports)
    importers, history, dated = plugins("importers"), _FileHistory(context), []
    problems += [Problem("imports", why) for why in importers.broken.values() if context.agent.imports]
    for path in files:
        if path.name.endswith(".hitlog.jsonl") and _report_beside(path) in files:
            continue
        try:
            runs = read_by_plugin(path, context, importers, problems) or read_results(path, context)
        except InputError as error:
            problems += error.problems
            continue
        with path.open("rb") as file:
            digest = file_digest(file, "sha256").hexdigest()[:24]
        for results in runs:
            made_at = results.made_at.timestamp() if results.made_at else path.stat().st_mtime
            dated.append((made_at, Imported(results, history.note(results, digest))))
    history.save()
    if dated and (days := history.days_unchanged()) > MAX_STALE_DAYS:
        problems.append(Problem("imports", f"no file has changed in {days} days. Run the scanners again."))
    return [each for _, each in sorted(dated, key=lambda pair: pair[0])], problems


class _FileHistory:
    """Which files earlier sweeps have read, and so which are fresh."""

    def __init__(self, context: Context) -> None:
        self._context, self._now = context, context.run.now.timestamp()
        stored = bookmarks.load(context.registry, context.run, context.agent.id, "imports")
        self._before: dict[str, Any] = {"first_read": {}, "newest": {}, "held": {}} | stored
        self._first_read, self._newest = dict(self._before["first_read"]), dict(self._before["newest"])
        self._held: dict[str, str] = {}

    def note(self, results: ScanResults, digest: str) -> bool:
        """Records that the file was read, and returns whether it is fresh."""
        before, made_at = self._before, results.made_at and results.made_at.timestamp()
        if made_at:
            # A file from before the newest that was read is old news, even if it has only now turned up.
            fresh = digest not in before["first_read"] and made_at >= before["newest"].get(results.scanner, 0)
        else:
            # An undated file repeats an earlier one, byte for byte, whenever the scanner finds the same again.
            fresh = digest not in before["first_read"] or before["held"].get(results.file, digest) != digest
        first_read = self._first_read.pop(digest, self._now)
        self._first_read[digest], self._held[results.file] = self._now if fresh else first_read, digest
        self._newest[results.scanner] = max(made_at or 0, self._newest.get(results.scanner, 0))
        return fresh

    def days_unchanged(self) -> int:
        return int(self._now - max(self._first_read.values())) // 86_400

    def save(self) -> None:
        first_read = dict(list(self._first_read.items())[-REMEMBERED_FILES:])
        place = {"first_read": first_read, "newest": self._newest, "held": self._held}
        bookmarks.save(self._context.registry, self._context.run, self._context.agent.id, "imports", place)


def _report_beside(hitlog: Path) -> Path:
    return hitlog.with_name(hitlog.name.removesuffix("hitlog.jsonl") + "report.jsonl")
