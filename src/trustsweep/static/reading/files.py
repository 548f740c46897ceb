"""Chooses and reads the files of a source, and records each one that it leaves out."""

import os
import re
import stat
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Literal
from zlib import crc32

from msgspec import Struct

from trustsweep.cycle.inputs.files import read_text
from trustsweep.model.errors import InputError
from trustsweep.static.idioms import matches, pattern
from trustsweep.static.reading.ignoring import Ignore

MAX_BYTES = 1024 * 1024
MAX_NOTEBOOK_BYTES = 32 * MAX_BYTES  # most of a notebook is output
MAX_FILES = 50_000
MINIFIED_LINE_LENGTH = 500
SKILL_FILE = "skill.md"
LINK_WITHIN, INSTALLED = "a link within the source", "installed or built"

Kind = Literal["python", "script", "notebook", "manifest", "lock", "prompt", "config", "foreign", "skill"]
CODE: tuple[Kind, ...] = ("python", "script", "notebook")

# The first pattern that a path matches gives its kind. Other files are not read.
_KINDS: dict[Kind, str] = {
    "skill": r"(^|/)skill\.md$",
    "python": r"\.pyw?$",
    "script": r"(?<!\.d)\.[cm]?[jt]sx?$",
    "notebook": r"\.ipynb$",
    "lock": r"(^|/)((uv|poetry|pdm|pipfile|yarn|bun|pixi)\.lockb?|package-lock\.json|pnpm-lock\.yaml|pylock\.toml)$",
    "manifest": r"(^|/)([\w.-]*requirements[\w.-]*\.txt|requirements/\w+\.txt|pyproject\.toml|package\.json|pipfile)$",
    "prompt": r"^(?!(.*/)?(docs?|\.[\w-]+)/|.*readme)"
    r"(.*\.prompty?|(.*prompt.*|(.*/)?(soul|persona|system|system_\w+|instructions?))\.(txt|md|j2|jinja2?|tmpl))$",
    "config": r"\.(json[c5]?|ya?ml|toml|ini|cfg|env|sh)$|(^|/)(\.env|dockerfile)(\.[\w.]+)?$",
    "foreign": r"\.(go|rs|java|kt|cs|rb|php|swift|scala|exs?|dart|cpp|vue|svelte)$",
}
_KIND_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _KINDS.items()}


class SourceFile(Struct, eq=False, dict=True):
    """A file that has been read."""

    path: str
    """Relative to the source's root, with forward slashes."""
    kind: Kind
    text: str
    """Of a notebook, the code of its cells."""
    project: str = ""
    """The nearest folder above it that has a dependency manifest."""
    real_lines: list[int] | None = None
    """Of a notebook, the line of the file on which each line of code is written."""

    @property
    def data(self) -> bytes:
        return _bytes_of(self.text)

    @property
    def lines(self) -> list[str]:
        return _lines_of(self.text)

    @cached_property
    def _line_ends(self) -> Sequence[int]:
        return array("I", accumulate([len(line) + 1 for line in self.data.split(b"\n")]))

    @cached_property
    def rank(self) -> int:
        """Added to a byte's place in it, this orders all places of a source in the same way on every run."""
        return crc32(self.path.encode(errors="replace")) << 28

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    def line_at(self, byte: int) -> int:
        return bisect_right(self._line_ends, byte) + 1

    def real_line(self, line: int) -> int:
        return self.real_lines[min(line, len(self.real_lines)) - 1] if self.real_lines else line


# Only a few files at a time are kept in these forms, which take four times the memory of their text.
@lru_cache(maxsize=16)
def _bytes_of(text: str) -> bytes:
    return text.encode(errors="replace")


@lru_cache(maxsize=16)
def _lines_of(text: str) -> list[str]:
    return text.split("\n")


class Lines(Struct, frozen=True):
    """A place in a file that has no syntax tree."""

    file: SourceFile
    line: int
    end_line: int

    @classmethod
    def at(cls, file: SourceFile, line: int) -> "Lines":
        return cls(file, line, line)


class Tree(Struct):
    """What was read of a source, and why the rest was not. A folder's path ends in `/`."""

    files: list[SourceFile] = []
    excluded: dict[str, str] = {}
    """Left out on purpose: ignored, installed, or a test."""
    skipped: dict[str, str] = {}
    """Would have been read, but could not be."""
    lost_code: list[str] = []
    """Those of `skipped` that hold the agent's own code."""
    compiled: list[str] = []
    """Programs in a skill's folder that have no source to read."""

    def skip(self, path: str, reason: str, *, is_code: bool) -> None:
        self.skipped[path] = reason
        if is_code:
            self.lost_code.append(path)


class Source(Struct):
    """A source that has been read."""

    folder: Path
    root: str
    """Where it is, so that a later run can tell if that has changed."""
    tree: Tree


def paths_under(root: Path) -> Iterator[str]:
    """Every file that may be an agent's own, whether a scan reads it or not."""
    left = MAX_FILES
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not matches("files.never_the_agents", name))
        below = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        for name in sorted(names):
            with suppress(OSError):
                if stat.S_ISREG(os.lstat(f"{folder}/{name}").st_mode):
                    yield below + name
                    if not (left := left - 1):
                        return


@lru_cache(maxsize=16)
def kind_of(path: str) -> Kind | None:
    return next((kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(path)), None)


def read_tree(source: Path) -> Tree:
    tree = Tree()
    root, paths = (source, _walk(source, tree)) if source.is_dir() else (source.parent, iter([source.name]))
    for path in paths:
        if kind := kind_of(path):
            _read(root, path, kind, tree)
    projects = {file.folder for file in tree.files if file.kind == "manifest"}
    for file in tree.files:
        file.project = file.folder
        while file.project and file.project not in projects:
            file.project = file.project.rpartition("/")[0]
    return tree


def _walk(root: Path, tree: Tree) -> Iterator[str]:
    pending: list[tuple[str, list[tuple[str, Ignore]]]] = [("", [])]
    while pending:
        folder, ignores = pending.pop()
        if len(tree.files) >= MAX_FILES:
            tree.skip(folder, f"is past the limit of {MAX_FILES:,} files. Inspect it by itself.", is_code=True)
            continue
        try:
            entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        except OSError as error:
            tree.skip(folder or "./", f"cannot be read: {error.strerror}.", is_code=True)
            continue
        if any(entry.name == ".gitignore" and entry.is_file(follow_symlinks=False) for entry in entries):
            ignores = [(folder, _ignore(root / folder / ".gitignore")), *ignores]
        for entry in entries:
            path = folder + entry.name + ("/" if os.path.isdir(entry) else "")  # noqa: PTH112 (it never raises)
            if pattern("files.caches").fullmatch(entry.name) or not (path.endswith("/") or kind_of(path)):
                continue
            if reason := _why_excluded(entry, path, ignores):
                tree.excluded[path] = reason
            elif entry.is_symlink():
                _pass_over_link(root, path, tree)
            elif path.endswith("/"):
                pending.append((path, ignores))
            elif entry.is_file():
                yield path


def _ignore(path: Path) -> Ignore:
    try:
        return Ignore(read_source_text(path, MAX_BYTES))
    except InputError:
        return Ignore("")


def _why_excluded(entry: os.DirEntry[str], path: str, ignores: list[tuple[str, Ignore]]) -> str | None:
    verdicts = (each.verdict(path.removeprefix(folder)) for folder, each in ignores)
    if next((verdict for verdict in verdicts if verdict is not None), False):
        return "ignored by .gitignore"
    is_a_venv = path.endswith("/") and os.path.exists(f"{entry.path}/pyvenv.cfg")  # noqa: PTH110 (it never raises)
    if is_a_venv or pattern("files.installed").fullmatch(entry.name):
        return INSTALLED
    return "tests" if pattern("files.tests").fullmatch(entry.name) else None


def _pass_over_link(root: Path, path: str, tree: Tree) -> None:
    if Path(os.path.realpath(root / path)).is_relative_to(root):
        tree.excluded[path] = LINK_WITHIN
    else:
        tree.skip(path, "is a link out of the source, and was not followed.", is_code=False)


def _read(root: Path, path: str, kind: Kind, tree: Tree) -> None:
    try:
        text = _text(root / path, kind)
    except InputError as error:
        tree.skip(path, error.problems[0].message, is_code=kind in CODE and not _is_a_bundle(root / path))
        return
    if kind == "script" and (".min." in path or len(text) > MINIFIED_LINE_LENGTH * (text.count("\n") + 4)):
        tree.skip(path, "is minified.", is_code=False)
    else:
        tree.files.append(SourceFile(path, kind, text))


def _is_a_bundle(path: Path) -> bool:
    """Whether it is JavaScript too large to read, which a program must have built."""
    with suppress(OSError):
        return path.name.endswith("js") and path.stat().st_size > MAX_BYTES
    return False


def _text(path: Path, kind: Kind) -> str:
    if kind in ("foreign", "lock"):
        return ""  # only their presence counts
    return read_source_text(path, MAX_NOTEBOOK_BYTES if kind == "notebook" else MAX_BYTES)


def read_source_text(path: Path, max_bytes: int) -> str:
    """A file's text. Plain UTF-8 skips the general decoder, which is slow to import and refuses an empty file."""
    with suppress(OSError, UnicodeDecodeError):
        if path.stat().st_size <= max_bytes and "\0" not in (text := path.read_text(encoding="utf-8-sig")):
            return text
    return read_text(path, max_bytes)
