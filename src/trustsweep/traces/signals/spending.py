"""A signal in what an agent pays for."""

from trustsweep.govern.costs import model_tier, task_tier
from trustsweep.model.evidence import Severity
from trustsweep.traces.signals.base import ANY, Checked, Expectations, Signal, Violation
from trustsweep.traces.trace import Trace


def _overpriced(trace: Trace, expected: Expectations) -> Checked:
    """Minor. A model with a premium list price runs a task whose name, such as `summarize`, marks it as routine."""
    checked: Checked = {}
    for span, task in trace.billed.items():
        if task_tier(task) == "budget" and (tier := model_tier(span.model)):
            checked.setdefault(span.model)
            if tier == "premium":
                checked[span.model] = Violation(span, f"It runs the task `{task}`.", Severity.MINOR)
    return {ANY: None} | checked if checked else {}


OVERPRICED = Signal(
    "premium-model-on-budget-task",
    _overpriced,
    "The premium model {} does a budget task",
    "reliability",
    "reliability:cost",
    "Routine work costs many times what it needs to.",
    "Try a budget model for this task, and compare the results.",
    "code_change",
    needs="a model call with its tokens, in a task such as monitoring, formatting or summarising",
    owasp=("LLM10:2025", "LLM06:2026"),
    about_a_tool=False,
)
