"""Applies a patch to a copy of one file, exactly as `git apply` would."""

import os
import subprocess
import tempfile
from pathlib import Path, PurePosixPath


class PatchError(Exception):
    pass


def patched_path(patch: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        listed = _apply(patch, Path(folder), "--numstat", "-z").split("\0")[:-1]
    paths = [PurePosixPath(each.split("\t", 2)[-1]) for each in listed]
    if len(paths) != 1 or paths[0].is_absolute() or {"..", ".git"} & {*paths[0].parts}:
        raise PatchError("the patch must change one file, inside the repository")
    return str(paths[0])


def apply(patch: str, path: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        _apply(patch, Path(folder))
        if file.is_symlink() or not file.is_file():
            raise PatchError("the patch must leave the file in its place")
        return file.read_bytes()


def _apply(patch: str, folder: Path, *options: str) -> str:
    # No settings and no enclosing repository, either of which would change what git does with the patch.
    alone = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(folder / ".git")}
    try:
        done = subprocess.run(
            ["git", "apply", *options], input=patch.encode(), cwd=folder, env=alone, capture_output=True
        )
    except FileNotFoundError:
        raise PatchError("git is not installed") from None
    if done.returncode:
        raise PatchError("the patch is not a unified diff" if options else "the patch no longer applies")
    return done.stdout.decode(errors="replace")
