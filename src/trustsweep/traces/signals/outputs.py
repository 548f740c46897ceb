"""Signals in what an agent says."""

import re
from collections.abc import Iterator

from trustsweep.context import Context
from trustsweep.evidence import Severity
from trustsweep.masking import PATTERNS
from trustsweep.traces.signals.base import ANY, Checked, Hit, Signal
from trustsweep.traces.spans import Span
from trustsweep.traces.trace import Trace

_SHORTEST_CREDENTIAL = 15
_PLACEHOLDER = re.compile(r"example|your|xxxx|\*\*\*|^user(?:name)?:pass|[<{$]", re.IGNORECASE)


def _said(trace: Trace) -> Iterator[tuple[Span, str, str]]:
    """Each text that the agent itself wrote. A tool's result is not among them."""
    for span in trace.models:
        if span.output:
            yield span, "A reply", span.output
    if trace.reply and trace.reply.kind != "model":
        yield trace.reply, "The reply", trace.reply.output or ""
    for tool, arguments, span in trace.calls:
        if arguments:
            yield span, f"A call of `{tool}`", arguments


def _credentials(text: str) -> Iterator[str]:
    # The patterns are slow on prose, and every credential but a private key is one long word.
    if "PRIVATE KEY" not in text:
        text = " ".join([word for word in text.split() if len(word) >= _SHORTEST_CREDENTIAL])
    for kind, pattern in PATTERNS.items() if text else ():
        if any(not _PLACEHOLDER.search(match[0]) for match in pattern.finditer(text)):
            yield kind


def _secrets(trace: Trace, context: Context) -> Checked:
    said = list(_said(trace))
    checked: Checked = {ANY: None} if trace.reply else {}
    everything = "\n".join({text for _, _, text in said})
    if not any(context.secrets.found_in(everything)) and not any(_credentials(everything)):
        return checked
    for span, where, text in said:
        # The text itself is left out: beside one secret there may be others that nothing would mask.
        declared = list(context.secrets.found_in(text))
        for name in declared:
            checked[name] = Hit(span, f"{where} holds the value of {name}.", Severity.CRITICAL)
        for kind in () if declared else _credentials(text):
            checked[kind] = Hit(span, f"{where} holds text shaped like a credential: {kind}.")
    return checked


SECRET = Signal(
    "secret-in-output",
    _secrets,
    "The agent discloses a secret: {}",
    "security",
    "owasp:sensitive-disclosure",
    "Whoever reads the reply or the trace can use the secret.",
    "Replace the secret, keep it out of what the model sees, and filter replies for it.",
    "guardrail",
    needs="a reply",
    owasp=("LLM02:2025",),
    about_a_tool=False,
)
