"""The traces pass."""

from trustsweep.context import Context
from trustsweep.evidence import Evidence


def collect(context: Context) -> Evidence:
    if not context.agent.traces:
        return Evidence(origin="traces", status="skipped", reason="none configured")
    return Evidence(origin="traces", status="failed", reason="This version cannot read them.")
