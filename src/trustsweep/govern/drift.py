"""`adl`: drift from the persona, and from the agent's own pinned behaviour."""

from trustsweep.context import Context
from trustsweep.evidence import Evidence


def collect(context: Context, evidence: list[Evidence]) -> list[Evidence]:
    return evidence
