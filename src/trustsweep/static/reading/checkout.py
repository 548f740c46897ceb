"""Gives a source as a folder on this machine, and says which commit it holds."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trustsweep.model.errors import TrustsweepError
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import one_line

CLONE_SECONDS = 300

# Nothing that the repository holds may run, and nobody is there to answer a prompt.
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.askPass=", "credential.interactive=false")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_ASKPASS": "",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}
# Set while a git hook runs, and they would point our commands at the hook's repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")


@contextmanager
def checkout(source: str) -> Iterator[Path]:
    """The folder or file itself, or a temporary clone of a git URL. `URL#name` picks a branch or tag."""
    if source and os.path.exists(source):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        yield Path(source).resolve()
        return
    from trustsweep.cycle.agent import is_git_url  # slow to import, and most sources are folders

    if source.startswith("-") or not is_git_url(source):
        raise TrustsweepError(f"{_shown(source)} does not exist. Give a folder, a file or a git URL.")
    with tempfile.TemporaryDirectory(prefix="trustsweep-") as folder:
        _clone(source, folder)
        yield Path(folder).resolve()


def address_of(source: str) -> str:
    """Where it is, in a form that is the same from any folder and holds no password."""
    return os.path.realpath(source) if os.path.exists(source) else re.sub(r"//[^/]*@", "//", source)  # noqa: PTH110


def commit_of(source: Path) -> str | None:
    return _asked(source, "--verify", "--quiet", "HEAD")


def prefix_of(source: Path) -> str:
    """The path of its folder within its repository, ending in `/`. Empty at the root, or outside any."""
    return _asked(source, "--show-prefix") or ""


def _asked(source: Path, *question: str) -> str | None:
    """What `git rev-parse` says. None outside a repository, or without git."""
    folder = source.resolve()
    if not any(os.path.exists(each / ".git") for each in (folder, *folder.parents)):  # noqa: PTH110 (it never raises)
        return None
    try:
        result = _git("-C", str(source if source.is_dir() else source.parent), "rev-parse", *question, seconds=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return result.stdout.strip() or None


def _clone(source: str, folder: str) -> None:
    url, _, branch = source.partition("#")
    options = ["--quiet", "--depth=1", "--no-recurse-submodules", "--template="]
    if branch:
        options.append(f"--branch={branch}")
    try:
        result = _git("clone", *options, "--", url, folder, seconds=CLONE_SECONDS)
    except FileNotFoundError:
        raise TrustsweepError("git is not installed. Install it, or give a folder as the source.") from None
    except subprocess.TimeoutExpired:
        raise TrustsweepError(f"{_shown(url)} was not cloned in {CLONE_SECONDS} s. Give a local clone.") from None
    if result.returncode:
        cause = _shown(result.stderr).rstrip(".")
        raise TrustsweepError(f"{_shown(url)} could not be cloned: {cause}. Check the URL and git's credentials.")


def _git(*arguments: str, seconds: int) -> subprocess.CompletedProcess[str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    return subprocess.run(
        ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
        env=inherited | _ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=seconds,
        start_new_session=True,  # without a terminal, ssh cannot ask for a passphrase
    )


def _shown(text: str) -> str:
    return one_line(Secrets().mask(text), 300)
