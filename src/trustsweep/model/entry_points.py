"""Loads what other packages add through entry points. One that fails to load is named, and stops nothing else."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from trustsweep.model.errors import TrustsweepError

Kind = Literal["rules", "probes", "targets", "trackers", "importers", "graders"]


@dataclass(frozen=True)
class Plugins:
    """The entry points of one group, by name."""

    loaded: dict[str, Any]
    broken: dict[str, str]
    """For each that failed to load, a sentence that names it, the cause and the remedy."""

    @property
    def names(self) -> list[str]:
        return [*self.loaded, *self.broken]

    def __getitem__(self, name: str) -> Any:
        if name in self.broken:
            raise TrustsweepError(self.broken[name])
        return self.loaded[name]


@cache
def _declared(find: Callable[..., Any], kind: Kind, search_path: tuple[str, ...]) -> Any:
    """A group's entry points. Finding them reads a file of every package, so it is done once for each search path."""
    return find(group=f"trustsweep.{kind}")


def plugins(kind: Kind) -> Plugins:
    from importlib.metadata import entry_points  # slow to import

    loaded, broken = {}, {}
    for point in _declared(entry_points, kind, tuple(sys.path)):
        try:
            loaded[point.name] = point.load()
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            broken[point.name] = (
                f"The plug-in `{point.name}` ({point.value}) did not load: {cause}. Update or uninstall its package."
            )
    return Plugins(loaded, broken)
