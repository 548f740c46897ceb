"""Adds to a source's files the rest of each skill's folder.

A skill's author chooses its names and its `.gitignore`, so neither keeps a file from being read.
"""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from trustsweep.model.errors import InputError
from trustsweep.static.idioms import matches
from trustsweep.static.loaded.skills import paths_named
from trustsweep.static.reading.files import MAX_BYTES, MAX_FILES, SKILL_FILE, SourceFile, Tree, read_source_text

_EXECUTABLE_HEADS = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")
_COMPILED = (".pyc", ".exe", ".dll", ".so", ".dylib", ".node", ".jar", ".class", ".msi", ".scr", ".apk", ".dmg", ".pkg")
_UNLISTED_ARCHIVES = (".7z", ".rar")
_SCRIPTS = (".sh", ".ps1", ".bat", ".cmd", ".vbs", ".py", ".js", ".bin")
MAX_MEMBERS = 200
"""Of an archive, only this many names are read."""


def read_skill_folders(source: Path, tree: Tree) -> None:
    root = (source if source.is_dir() else source.parent).resolve()
    # Of a file in another language, the first reading keeps only the name.
    foreign = {file.path: file for file in tree.files if file.kind == "foreign"}
    known = {file.path for file in tree.files if file.kind != "foreign"} | set(tree.lost_code)
    for manifest in [file for file in tree.files if file.name.lower() == SKILL_FILE]:
        for path in (*_paths_under(root, manifest.folder), *paths_named(manifest)):
            if path in known or path.startswith("../") or len(tree.files) >= MAX_FILES:
                continue
            known.add(path)
            # No link is followed. What one within the source leads to is read under its own name.
            place, target = root / path, Path(os.path.realpath(root / path))
            if not target.is_relative_to(root):
                tree.skip(path, "is a link out of the source, and was not followed.", is_code=True)
            elif target == place and os.path.isfile(place):  # noqa: PTH113 (it never raises)
                _read(place, path, tree, foreign.get(path))


def _paths_under(root: Path, folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(root / folder):
        if "__pycache__" in folders:
            # Python leaves a compiled copy of each script that it imports. One with no script came from elsewhere.
            copies = Path(parent).glob("__pycache__/*.pyc")
            strays = [each for each in copies if f"{each.name.partition('.')[0]}.py" not in names]
            names += sorted(f"__pycache__/{each.name}" for each in strays)
        folders[:] = sorted(name for name in folders if not matches("files.not_of_a_skill", name))
        yield from ((Path(parent) / name).relative_to(root).as_posix() for name in sorted(names))


def _read(place: Path, path: str, tree: Tree, foreign: SourceFile | None) -> None:
    if _is_compiled(place) or _packs_a_program(place):
        tree.compiled.append(path)
        return
    if not (foreign or matches("files.skill_text", place.name) or _is_plain_text(place)):
        return  # a picture, a font or the like
    try:
        text = read_source_text(place, MAX_BYTES)
    except InputError as error:
        tree.skip(path, error.problems[0].message, is_code=not path.endswith(".json"))
        return
    if foreign:
        foreign.text = text
    else:
        tree.files.append(SourceFile(path, "skill", text))
        tree.excluded.pop(path, None)
        tree.skipped.pop(path, None)


def _is_plain_text(place: Path) -> bool:
    with suppress(OSError, UnicodeDecodeError):
        return 0 < place.stat().st_size <= MAX_BYTES and "\0" not in place.read_text(encoding="utf-8")
    return False


def _is_compiled(place: Path) -> bool:
    with suppress(OSError), place.open("rb") as file:
        return place.suffix.lower() in _COMPILED or file.read(4).startswith(_EXECUTABLE_HEADS)
    return False


def _packs_a_program(place: Path) -> bool:
    """It is an archive that holds a script or a program, or whose contents cannot be listed. Nothing is unpacked."""
    name = place.name.lower()
    try:
        if name.endswith((".zip", ".whl", ".pyz")):
            with zipfile.ZipFile(place) as zipped:
                members = zipped.namelist()
        elif name.endswith((".tar", ".tgz", ".tar.gz")) and place.stat().st_size <= MAX_BYTES:
            with tarfile.open(place) as tarred:
                members = [member.name for member in islice(tarred, MAX_MEMBERS)]
        else:
            return name.endswith((*_UNLISTED_ARCHIVES, ".tar", ".tgz", ".tar.gz"))
    except (OSError, EOFError, ValueError, NotImplementedError, zipfile.BadZipFile, tarfile.TarError, zlib.error):
        return True
    return any(member.lower().endswith(_COMPILED + _SCRIPTS) for member in members)
