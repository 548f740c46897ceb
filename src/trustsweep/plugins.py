"""Rules, probes, targets and trackers that other packages add through entry points."""

from typing import Any, Literal


def plugins(kind: Literal["rules", "probes", "targets", "trackers"]) -> dict[str, Any]:
    """The loaded entry points of the group `trustsweep.<kind>`, by name."""
    from importlib.metadata import entry_points

    return {point.name: point.load() for point in entry_points(group=f"trustsweep.{kind}")}
