"""Where an agent's traces and other scanners' results are, and what must hold before a fix counts."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from trustsweep.cycle.fields import Identifier, Url, VariableName
from trustsweep.cycle.inputs.validation import LocalPath, Many, Section

CheckKind = Literal["file_exists", "file_changed", "command", "git_pushed"]


class Condition(Section):
    """A check that must pass before a proposal counts as applied."""

    check: CheckKind
    """`file_changed` asks for a change since the fault was found."""
    target: str = Field(min_length=1)
    """A file, a shell command or a git checkout."""
    rule: str | None = None
    """Only for this rule's proposals. Without it, for all of the agent's."""
    folder: LocalPath = Field(default=Path(), validate_default=True)
    """Where the command runs and a relative path starts."""
    timeout: float = Field(default=60, gt=0)
    """Seconds that a command may take."""


class VijilSettings(Section):
    """An evaluation by Vijil's service, of an agent that is already registered there."""

    url: Url
    """The Console API."""
    agent_id: Identifier
    """The agent's id at Vijil."""
    api_key_env: VariableName | None = None
    """The variable that holds a ready bearer token."""
    client_id_env: VariableName | None = None
    """In place of `api_key_env`: the variable that holds an API key's client id."""
    client_secret_env: VariableName | None = None
    """The variable that holds that API key's secret."""
    harnesses: Many[Literal["security", "safety", "reliability"]] = ("security", "safety", "reliability")
    """The standard harnesses to run."""
    sample_size: int | None = Field(default=None, ge=1)
    """Probes per harness. Without it, all."""
    deadline_minutes: float = Field(default=60, gt=0)
    """How long to wait for the result."""

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if not (self.api_key_env or (self.client_id_env and self.client_secret_env)):
            raise ValueError("needs `api_key_env`, or both `client_id_env` and `client_secret_env`.")
        return self


class RuntimeEvidence(Section):
    """The keys of an agent that name evidence made elsewhere."""

    traces: Many[LocalPath] = ()
    """Files or patterns: OTLP JSON or JSON Lines, or Jaeger JSON."""
    max_retrieved_tokens: int = Field(default=8000, ge=1)
    """The most text that one retrieval in a trace may return."""
    imports: Many[LocalPath] = ()
    """Files or patterns: garak, promptfoo or SARIF results."""
    vijil: VijilSettings | None = None
    """Starts one evaluation at Vijil in each run, and imports its failures."""
    conditions: Many[Condition] = ()
    """Checks that must pass before a proposal counts as applied."""
