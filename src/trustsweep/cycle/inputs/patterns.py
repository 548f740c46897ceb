"""Turns the patterns of a cycle into files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from trustsweep.model.errors import Problem


def matching_files(patterns: Iterable[Path]) -> tuple[list[Path], list[Problem]]:
    """The files, oldest first, and a problem for each pattern that matches none. A folder stands for its files."""
    modified: dict[Path, int] = {}
    problems = []
    for pattern in patterns:
        try:
            found = {path: path.stat().st_mtime_ns for path in _expand(pattern) if path.is_file()}
        except (OSError, ValueError) as error:
            problems.append(Problem(pattern, f"cannot be searched: {error}."))
            continue
        if not found:
            problems.append(Problem(pattern, "matches no file. Check the path, and that the files are being written."))
        modified |= found
    return sorted(modified, key=lambda path: (modified[path], path)), problems


def _expand(pattern: Path) -> Iterable[Path]:
    if pattern.exists():
        return pattern.glob("[!.]*") if pattern.is_dir() else [pattern]
    # The part that exists is taken literally: a folder's name may hold brackets.
    folder = next(parent for parent in pattern.parents if parent.exists())
    return folder.glob(str(pattern.relative_to(folder)))


def summarize(problems: Sequence[Problem]) -> str:
    """The first few problems, as the reason for a pass's status."""
    more = [f"And {len(problems) - 3:,} more."] if problems[3:] else []
    return " ".join([*map(str, problems[:3]), *more])
