"""Puts spans together into traces in bounded memory, and passes on those that no sweep has seen."""

from base64 import b64decode, b64encode
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any

from trustsweep.traces.files import Batch, Mark, Reader
from trustsweep.traces.spans import Span
from trustsweep.traces.trace import Trace

WINDOW_BYTES = 48 * 1024**2
"""Spans come in no order, so a trace stays open until this much has been read after its last span."""
REMEMBERED_TRACES = 250_000
UNDER_WAY_NANOSECONDS = 15 * 60 * 10**9
_DIGEST_BYTES = 8


@dataclass(slots=True)
class _Open:
    spans: dict[str, Span] = field(default_factory=dict)
    size: int = 0
    places: dict[int, tuple[Mark, tuple[int, int]]] = field(default_factory=dict)
    """Where it begins in each file."""


class NewTraces:
    """Iterate once, and then store `bookmark()`."""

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
        for path in self._files:
            for batch in self.reader.batches(path):
                self._add(batch)
                while self._held > WINDOW_BYTES:
                    trace_id, oldest = self._open.popitem(last=False)
                    self._held -= oldest.size
                    if self._is_new(trace_id, oldest):
                        yield Trace(oldest.spans)
        for trace_id, rest in self._open.items():
            if self._is_under_way(rest):
                self.under_way.append(trace_id)
                for mark, place in rest.places.values():
                    mark.resume = min(mark.resume or place, place)
            elif self._is_new(trace_id, rest):
                yield Trace(rest.spans)

    @property
    def ever_saw_any(self) -> bool:
        return bool(self._recent or self.under_way)

    def bookmark(self) -> dict[str, Any]:
        return {
            "files": {name: asdict(mark) for name, mark in self.reader.marks.items()},
            "under_way": self.under_way,
            "seen": b64encode(b"".join(self._recent)).decode(),
        }

    def _add(self, batch: Batch) -> None:
        trace_id = None
        for span in batch.spans:
            if batch.reread and span.trace_id not in self._awaited:
                continue
            if span.trace_id != trace_id:
                trace_id = span.trace_id
                trace = self._open[trace_id] = self._open.pop(trace_id, None) or _Open()
                trace.places.setdefault(id(batch.mark), (batch.mark, batch.place))
            trace.spans[span.id] = span
            trace.size += (size := span.size)
            self._held += size

    def _is_under_way(self, trace: _Open) -> bool:
        """A root is written last. Judging half of a trace would miss its outcome, or the approval that began it."""
        spans = trace.spans.values()
        recent = abs(self._now - max(span.end for span in spans)) < UNDER_WAY_NANOSECONDS
        return recent and all(span.parent_id for span in spans)

    def _is_new(self, trace_id: str, trace: _Open) -> bool:
        """Exports overlap, and files get rewritten. A trace that has gained spans counts as new."""
        if all(span.kind == "other" and not span.input_tokens for span in trace.spans.values()):
            return False  # a health check or a database call, exported beside the agent's work
        identity = f"{trace_id} {len(trace.spans)} {max([span.end for span in trace.spans.values()])}"
        digest = blake2b(identity.encode(errors="replace"), digest_size=_DIGEST_BYTES).digest()
        if digest in self._seen:
            return False
        if len(self._recent) == REMEMBERED_TRACES:
            self._seen.discard(self._recent[0])
        self._seen.add(digest)
        self._recent.append(digest)
        return True
