"""Every table, one file an area. Importing the package registers them all."""

from trustsweep.registry.tables import gates, govern, lineages, probes, proposals, reports, runs, traces

__all__ = ["gates", "govern", "lineages", "probes", "proposals", "reports", "runs", "traces"]
