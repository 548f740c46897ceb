"""The imports pass."""

from trustsweep.context import Context
from trustsweep.evidence import Evidence


def collect(context: Context) -> Evidence:
    if not context.agent.imports:
        return Evidence(origin="imports", status="skipped", reason="none configured")
    return Evidence(origin="imports", status="failed", reason="This version cannot read them.")
