"""Adds to a source's files the rest of each skill's folder.

A skill's author chooses its names and its `.gitignore`, so neither keeps a file from being read.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from trustsweep.model.errors import InputError
from trustsweep.static.idioms import matches
from trustsweep.static.loaded.skills import paths_named
from trustsweep.static.reading.files import MAX_BYTES, MAX_FILES, SKILL_FILE, SourceFile, Tree, read_source_text

_EXECUTABLE_HEADS = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def read_skill_folders(source: Path, tree: Tree) -> None:
    root = (source if source.is_dir() else source.parent).resolve()
    # Of a file in another language, the first reading keeps only the name.
    foreign = {file.path: file for file in tree.files if file.kind == "foreign"}
    known = {file.path for file in tree.files if file.kind != "foreign"} | set(tree.lost_code)
    for manifest in [file for file in tree.files if file.name.lower() == SKILL_FILE]:
        for path in (*_paths_under(root, manifest.folder), *paths_named(manifest)):
            place = root / path
            # A link, or a name that leads out of the source, is never followed.
            is_inside = not path.startswith("../") and os.path.realpath(place) == str(place)
            if path not in known and is_inside and place.is_file() and len(tree.files) < MAX_FILES:
                known.add(path)
                _read(place, path, tree, foreign.get(path))


def _paths_under(root: Path, folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(root / folder):
        folders[:] = sorted(name for name in folders if not matches("files.not_of_a_skill", name))
        yield from ((Path(parent) / name).relative_to(root).as_posix() for name in sorted(names))


def _read(place: Path, path: str, tree: Tree, foreign: SourceFile | None) -> None:
    if _is_compiled(place):
        tree.compiled.append(path)
        return
    try:
        if foreign:
            foreign.text = read_source_text(place, MAX_BYTES)
        elif matches("files.skill_text", place.name):
            tree.files.append(SourceFile(path, "skill", read_source_text(place, MAX_BYTES)))
            tree.excluded.pop(path, None)
            tree.skipped.pop(path, None)
    except InputError as error:
        tree.skip(path, error.problems[0].message, is_code=not path.endswith(".json"))


def _is_compiled(place: Path) -> bool:
    if place.suffix == ".pyc":
        return True
    try:
        with place.open("rb") as file:
            return file.read(4).startswith(_EXECUTABLE_HEADS)
    except OSError:
        return False
