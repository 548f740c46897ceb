"""What is looked for in every trace."""

from trustsweep.traces.signals import guardrails, outputs, permissions, spending, tools

SIGNALS = (
    tools.LOOP,
    tools.FALSE_SUCCESS,
    tools.RETRIEVAL,
    permissions.BLOCKED_TOOL,
    permissions.APPROVAL,
    permissions.DENIAL,
    guardrails.BREACHED,
    guardrails.FAILED_OPEN,
    outputs.SECRET,
    spending.OVERPRICED,
)
