"""Puts spans together into traces in bounded memory, and passes on those that no sweep has seen."""

from base64 import b64decode, b64encode
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from hashlib import blake2b
from heapq import merge
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from trustsweep.traces.files import MALFORMED, Batch, Mark, Reader, holds_logs
from trustsweep.traces.messages import as_text
from trustsweep.traces.spans import LogEntry, Span, add_content
from trustsweep.traces.trace import Trace

WINDOW_BYTES = 64 * 1024**2
"""Spans come in no order, so a trace stays open until this much has been read after its last span."""
REMEMBERED_TRACES = 250_000
UNDER_WAY_NANOSECONDS = 15 * 60 * 10**9
_DIGEST_BYTES = 8
_SPAN_BYTES = 800
_TRACE_ID = attrgetter("trace_id")


@dataclass(slots=True)
class _Open:
    spans: dict[str, Span]
    places: dict[Mark, tuple[int, int]]
    """Where it begins in each file."""
    logged: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What log records hold for each span."""
    end: int = 0
    size: int = 0

    def closed(self) -> Trace:
        for span_id in self.logged.keys() & self.spans.keys():
            with suppress(*MALFORMED):  # the span then stays without content, and is reported as that
                add_content(self.spans[span_id], self.logged[span_id])
        return Trace(self.spans)


class NewTraces:
    """The traces in some files that no sweep has seen. Iterate once, and then store `bookmark()`."""

    def __init__(self, files: Iterable[Path], bookmark: dict[str, Any], now: datetime) -> None:
        self.reader = Reader({name: Mark(**mark) for name, mark in bookmark.get("files", {}).items()})
        self.under_way: list[str] = []
        self._files = files
        self._now = int(now.timestamp()) * 10**9
        self._awaited = set(bookmark.get("under_way", ()))
        seen = b64decode(bookmark.get("seen", ""))
        digests = (seen[at : at + _DIGEST_BYTES] for at in range(0, len(seen), _DIGEST_BYTES))
        self._recent = deque(digests, REMEMBERED_TRACES)
        self._seen = set(self._recent)
        self._open: OrderedDict[str, _Open] = OrderedDict()
        self._held = 0

    def __iter__(self) -> Iterator[Trace]:
        for batch in self._batches():
            self._add(batch)
            while self._held > WINDOW_BYTES:
                _, oldest = self._open.popitem(last=False)
                self._held -= oldest.size
                if self._is_new(trace := oldest.closed()):
                    yield trace
        for trace_id, rest in self._open.items():
            if self._is_under_way(rest):
                self.under_way.append(trace_id)
                for mark, place in rest.places.items():
                    mark.resume = min(mark.resume or place, place)
            elif self._is_new(trace := rest.closed()):
                yield trace

    @property
    def ever_saw_any(self) -> bool:
        return bool(self._recent or self.under_way)

    def bookmark(self) -> dict[str, Any]:
        return {
            "files": {name: asdict(mark) for name, mark in self.reader.marks.items()},
            "under_way": self.under_way,
            "seen": b64encode(b"".join(self._recent)).decode(),
        }

    def _batches(self) -> Iterator[Batch]:
        """The batches of all files. Logs are read in step with spans, so that a trace meets its content in time."""
        of_logs = {path: holds_logs(path) for path in self._files}
        spans, logs = (
            chain.from_iterable(map(self.reader.batches, [path for path in of_logs if of_logs[path] == wanted]))
            for wanted in (False, True)
        )
        return merge(spans, logs, key=attrgetter("end"))

    def _add(self, batch: Batch) -> None:
        for trace_id, group in groupby(batch.records, _TRACE_ID):
            if batch.reread and trace_id not in self._awaited:
                continue
            trace = self._open.get(trace_id) or self._open.setdefault(trace_id, _Open({}, {}))
            self._open.move_to_end(trace_id)
            trace.places.setdefault(batch.mark, batch.place)
            size = 0
            for record in group:
                if type(record) is Span:
                    trace.spans[record.id] = record
                    size += _size_of(record)
                elif type(record) is LogEntry:
                    size += _SPAN_BYTES + record.size
                    record.add_to(trace.logged.setdefault(record.id, {}))
                    trace.end = max(trace.end, record.end)
            trace.size += size
            self._held += size

    def _is_under_way(self, trace: _Open) -> bool:
        """Whether a recent trace still lacks its root. Half of a trace would miss its outcome, or its approval."""
        spans = trace.spans.values()
        recent = abs(self._now - max([trace.end, *(span.end for span in spans)])) < UNDER_WAY_NANOSECONDS
        return recent and all(span.parent_id for span in spans)

    def _is_new(self, trace: Trace) -> bool:
        """Whether no sweep has seen the trace, as exports overlap. One that has gained spans counts as new."""
        if not trace.is_an_agents:
            return False
        last = trace.spans[-1]
        identity = f"{last.trace_id} {len(trace.spans)} {last.start}"
        digest = blake2b(identity.encode(errors="replace"), digest_size=_DIGEST_BYTES).digest()
        if digest in self._seen:
            return False
        if len(self._recent) == REMEMBERED_TRACES:
            self._seen.discard(self._recent[0])
        self._seen.add(digest)
        self._recent.append(digest)
        return True


def _size_of(span: Span) -> int:
    size = _SPAN_BYTES + len(span.output or span.error) + len(span.arguments or "")
    if prompt := span.prompt:
        size += len(prompt if type(prompt) is str else as_text(prompt))
    if span.system:
        size += len(as_text(span.system))
    for _, arguments in span.requests:
        size += len(arguments or "")
    return size
