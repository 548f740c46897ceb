"""Where an agent's traces and other scanners' results are."""

from trustsweep.inputs.validation import LocalPath, Many, Section


class RuntimeEvidence(Section):
    """The keys of an agent that name evidence made elsewhere."""

    traces: Many[LocalPath] = ()
    """Files or patterns: OTLP JSON or JSON Lines, or Jaeger JSON."""
    imports: Many[LocalPath] = ()
    """Files or patterns: garak, promptfoo or SARIF results."""
