"""Streams the spans and log records of a trace file, from where the last sweep stopped."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import BinaryIO, cast

import ijson  # type: ignore[import-untyped]
from backports import zstd
from msgspec import MsgspecError

from trustsweep.cycle.inputs.files import read_text
from trustsweep.model.errors import InputError, Problem
from trustsweep.traces import wire
from trustsweep.traces.spans import LogEntry, Span, read_records

MAX_LINE_BYTES = 16 * 1024**2
MAX_DEPTH = 100
_TAIL_BYTES = 64 * 1024
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, MsgspecError)
_DAMAGED = (gzip.BadGzipFile, zlib.error, zstd.ZstdError, EOFError)
_NO_TRACES = "is not OTLP or Jaeger JSON, nor Langfuse's. Export the traces in one of those."
_ZSTD = b"\x28\xb5\x2f\xfd"
_SIZE_BYTES = 4
_OF_LANGFUSE = ("item", "data.item", "observations.item", "trace.observations.item")
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x1f]")


@dataclass(eq=False)
class Mark:
    """How far a file was read."""

    offset: int = 0
    line: int = 0
    tail: str = ""
    """A hash of the bytes before `offset`. A file in which they differ was rewritten."""
    resume: tuple[int, int] | None = None
    """The offset and line at which the first trace that was still under way begins."""


@dataclass(slots=True)
class Batch:
    records: list[Span | LogEntry]
    mark: Mark
    place: tuple[int, int]
    """The offset and line at which it begins."""
    reread: bool = False
    """An earlier sweep read it, and left only the traces that were still under way."""

    @property
    def end(self) -> int:
        return self.records[-1].end if self.records else 0


@dataclass(frozen=True)
class _Framing:
    """How a file that only grows is cut into batches."""

    read: Callable[[BinaryIO], bytes]
    decode: Callable[[bytes], Iterable[wire.WireRecord]]
    is_unfinished: Callable[[bytes], bool]
    ends_one: Callable[[bytes], bool]


@dataclass
class Reader:
    """Reads trace files on from their marks. It knows each by its first line, so a rotated file is not read again."""

    before: Mapping[str, Mark]
    marks: dict[str, Mark] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def batches(self, path: Path) -> Iterator[Batch]:
        try:
            with _open(path) as file:
                if _is_framed(file):
                    yield from self._parts(path, file, sha256(_read_frame(file)).hexdigest()[:32], _FRAMES)
                    return
                first, second = file.readline(MAX_LINE_BYTES), file.readline(MAX_LINE_BYTES)
                # The second line decides where the first is blank, or was cut by a rotation.
                if _is_object(first) or (not first.lstrip().startswith((b"[", b'{"data')) and _is_object(second)):
                    yield from self._parts(path, file, sha256(first.strip() or second).hexdigest()[:32], _LINES)
                elif first.strip() or second:
                    yield from self._document(path, file)
        except _DAMAGED:
            kind = "gzip" if path.suffix == ".gz" else "zstd"
            self.problems.append(Problem(path, f"is not a whole {kind} file. Compress it again."))
        except OSError as error:
            self.problems.append(Problem(path, f"cannot be read: {error.strerror}."))
        except InputError as error:
            self.problems.extend(error.problems)

    def _parts(self, path: Path, file: BinaryIO, name: str, framing: _Framing) -> Iterator[Batch]:
        if name in self.marks:  # a copy, or another file that starts alike
            name += sha256(bytes(path)).hexdigest()[:8]
        old = self.before.get(name, Mark())
        if _tail(file, old.offset) != old.tail:
            old = Mark()
        mark = self.marks[name] = replace(old, resume=None)
        offset, number = old.resume or (old.offset, old.line)
        file.seek(offset)
        refused: list[int] = []
        while part := framing.read(file):
            try:
                records = [] if part.isspace() else read_records(framing.decode(part))
            except MALFORMED:
                if len(part) < MAX_LINE_BYTES and framing.is_unfinished(part):
                    break  # it is still being written
                if offset >= old.offset and number + 1 not in refused[-1:]:
                    refused.append(number + 1)
            else:
                yield Batch(records, mark, (offset, number), reread=offset < old.offset)
            offset, number = offset + len(part), number + framing.ends_one(part)
        mark.offset, mark.line, mark.tail = offset, number, _tail(file, offset)
        if refused:
            more = f", like {len(refused) - 1:,} more after it" if refused[1:] else ""
            limit = MAX_LINE_BYTES // 1024**2
            message = f"is not a batch of OTLP, Jaeger or Langfuse of up to {limit} MB, and was skipped{more}."
            self.problems.append(Problem(path, message, refused[0]))

    def _document(self, path: Path, file: BinaryIO) -> Iterator[Batch]:
        """Reads a file that is one document. It has no place to resume at, so it is read whole if it has changed."""
        status = path.stat()
        name = f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"
        old, mark = self.before.get(name), Mark()
        if old is None or old.resume:
            try:
                for raw in _raw_records(path, file):
                    yield Batch(read_records([raw]), mark, (0, 0), reread=old is not None)
            except ijson.JSONError:
                raise InputError(Problem(path, "is not whole, valid JSON. Export it again.")) from None
            except MALFORMED:
                raise InputError(Problem(path, _NO_TRACES)) from None
        self.marks[name] = mark


def holds_logs(path: Path) -> bool:
    """Whether the file opens with log records. One that cannot be read is reported when its turn comes."""
    try:
        with _open(path) as file:
            if not _is_framed(file):
                return b'"resourceLogs"' in file.read(100)
            return any(isinstance(each, wire.WireLog) for each in _decode_frame(_read_frame(file)))
    except (*MALFORMED, OSError, *_DAMAGED):
        return False


def _open(path: Path) -> BinaryIO:
    if path.suffix == ".gz":
        return cast(BinaryIO, gzip.open(path))
    with path.open("rb") as file:
        is_zstd = file.read(len(_ZSTD)) == _ZSTD
    return cast(BinaryIO, zstd.open(path)) if is_zstd else path.open("rb", buffering=1024**2)


def _opening(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    opening = file.read(size)
    file.seek(0)
    return opening


def _is_framed(file: BinaryIO) -> bool:
    """Whether each batch comes after its size, as the Collector writes protobuf and all that it compresses."""
    opening = _opening(file, _SIZE_BYTES + len(_ZSTD))
    return opening.startswith(b"\0") and opening[_SIZE_BYTES:].startswith((b"\n", b"{", _ZSTD))


def _read_frame(file: BinaryIO) -> bytes:
    size = file.read(_SIZE_BYTES)
    return size + file.read(min(int.from_bytes(size), MAX_LINE_BYTES))


def _is_cut_short(frame: bytes) -> bool:
    return len(frame) < _SIZE_BYTES + int.from_bytes(frame[:_SIZE_BYTES])


def _decode_frame(frame: bytes) -> Iterable[wire.WireRecord]:
    if _is_cut_short(frame):
        raise ValueError("It is not whole.")
    message = frame[_SIZE_BYTES:]
    if message.startswith(_ZSTD):
        decompressor = zstd.ZstdDecompressor()
        try:
            message = decompressor.decompress(message, MAX_LINE_BYTES)
        except zstd.ZstdError as error:
            raise ValueError(error) from None
        if not decompressor.eof:
            raise ValueError("It is too large.")
    return wire.records_in_line(message) if message.startswith(b"{") else _from_protobuf(message)


def _from_protobuf(message: bytes) -> list[wire.WireRecord]:
    from trustsweep.traces import protobuf  # slow to import, and most files are JSON

    return protobuf.records_in(message)


_FRAMES = _Framing(_read_frame, _decode_frame, _is_cut_short, bool)
_LINES = _Framing(
    read=lambda file: file.readline(MAX_LINE_BYTES),
    decode=wire.records_in_line,
    is_unfinished=lambda line: not line.endswith(b"\n") and not _is_object(line),
    ends_one=lambda line: line.endswith(b"\n"),
)


def _is_object(line: bytes) -> bool:
    try:
        return line.rstrip().endswith(b"}") and b"\0" not in line and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _tail(file: BinaryIO, offset: int) -> str:
    start = file.seek(max(0, offset - _TAIL_BYTES))
    return sha256(file.read(offset - start)).hexdigest()[:32] if offset else ""


def _raw_records(path: Path, file: BinaryIO) -> Iterable[wire.WireRecord]:
    opening = _opening(file, 200)
    if opening.startswith(b"\n") and _CONTROL_BYTE.search(opening):  # the body of one OTLP request
        return _from_protobuf(file.read(MAX_LINE_BYTES + 1))
    is_small = isinstance(file, BufferedReader) and path.stat().st_size <= MAX_LINE_BYTES
    return _streamed(BytesIO(read_text(path).encode()) if is_small else file)


def _streamed(source: BinaryIO) -> Iterator[wire.WireRecord]:
    """Streams a document's records. They are all in lists of one name, so the first shows where the rest are."""
    # ijson spells out the path of each value in its buffer, which for deep nesting takes memory by the square.
    for prefix, event, value in ijson.parse(source, multiple_values=True, buf_size=1024):
        name = prefix.removesuffix(".item").rpartition(".")[2]
        if event == "start_map" and prefix.endswith(".item") and name in wire.LISTS:
            source.seek(0)
            yield from (wire.as_record(each, name) for each in ijson.items(source, prefix, multiple_values=True))
            return
        if event == "map_key" and value == "traceId" and prefix in _OF_LANGFUSE:
            break
        if prefix.count(".") > MAX_DEPTH or source.tell() > MAX_LINE_BYTES:
            raise LookupError
    else:
        prefix = ""  # an export of a quiet week, or a file of some other kind, for which this raises
    source.seek(0)
    for document in ijson.items(source, prefix, multiple_values=True, use_float=True):
        yield from wire.records_in(document)
