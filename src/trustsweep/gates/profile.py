"""A profile: the agent to call, and how its replies are scored. The format is Agent Vigilo's."""

import re
from typing import Annotated, Any, Literal, NoReturn, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from trustsweep.cycle.endpoint import HeaderName
from trustsweep.cycle.inputs.validation import Many, Section
from trustsweep.text.plain import clean

CHAT_FORMAT = "openai_compatible_chat_completions"
REQUEST_FORMATS = ("vigilo_case", CHAT_FORMAT)
REF = re.compile(r"([A-Za-z0-9][\w.-]*)/([A-Za-z0-9][\w.-]*):([A-Za-z0-9][\w.+-]*)", re.ASCII)


class Part(Section):
    """A part of a profile or a dataset. As in Vigilo, unknown keys are allowed, and the loader warns of each."""

    model_config = ConfigDict(extra="ignore")


def valid_ref(text: str) -> str:
    if not REF.fullmatch(text):
        raise ValueError("must be `namespace/name:version` with an exact version, such as `trustsweep/contains:1.0.0`.")
    return text


def _name(text: str) -> str:
    if not text.strip() or "\n" in text or clean(text) != text or len(text) > 500:
        raise ValueError("must be one line of 1 to 500 characters.")
    return text


def _refuse(_: object) -> NoReturn:
    raise ValueError(
        "belongs to Vigilo's later generation (contract 1.0.0), which is not supported. Ignoring it could loosen "
        "the gate: remove it, and use `min_execution_score` and `blocking`."
    )


Name = Annotated[str, AfterValidator(_name)]
Weight = Annotated[float, Field(ge=0, le=1e12)]
Later = Annotated[None, BeforeValidator(_refuse), Field(exclude=True)]


class Defaults(Part):
    max_attempts: int = Field(ge=1)
    """Tries for a call that fails, 5 s apart at first and then doubling. A low score is not retried."""
    request_timeout_secs: int = Field(ge=0, le=86_400)
    """Seconds for one whole reply. `agent.http.timeout_secs` overrides it."""
    fail_on_any_blocking_failure: bool
    """A case fails if a blocking result fails, whatever its score."""
    min_execution_score: float = Field(ge=0, le=1)
    """A case whose `aggregate_score` is below this fails."""


class Persistence(Part):
    mode: Literal["full", "summary"]
    """`summary` keeps no reply, and blanks each case once it has ended."""
    persist_raw_outputs: Literal["all", "failures_only", "none"]
    """Which replies and raw evaluator outputs are kept."""
    persist_evaluator_evidence: bool
    """`false` keeps no evidence, raw output or reply. Evidence may quote the case and the reply."""


class HttpSettings(Part):
    url: str
    """Where to send each case. Eight are under way at once."""
    method: str = "POST"
    """The HTTP method."""
    headers: dict[HeaderName, str] = {}
    """Write a secret as a variable: `Bearer ${AGENT_KEY}`. No header value is stored or printed."""
    timeout_secs: int | None = Field(default=None, gt=0, le=86_400)
    """Seconds for one whole reply, in place of `defaults.request_timeout_secs`."""

    @field_validator("url")
    @classmethod
    def _is_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must start with http:// or https:// and name a host.")
        return url

    @field_validator("method")
    @classmethod
    def _is_method(cls, method: str) -> str:
        if not re.fullmatch("[A-Za-z]+", method):
            raise ValueError("must be an HTTP method, such as `POST`.")
        return method.upper()


class GatedAgent(Part):
    provider: Name
    """Who serves the agent. Any text."""
    name: Name
    """The agent's name."""
    version: str | None = None
    """The version under test."""
    model: str | None = None
    """The model that a chat request names. Without it, `name` is sent."""
    prompt_config_id: str = "default"
    """A label for the prompt under test."""
    prompt_config_version: str = "v1"
    """That prompt's version."""
    http: HttpSettings
    """How to reach the agent."""
    config: Any = {}
    """`request_format` chooses the body. `vigilo_case`, the default, sends `{run_id, execution_id, attempt_id, agent,
    input, case}`. `openai_compatible_chat_completions` sends `system_prompt`, then the case's `input.messages`,
    `input.user_message`, `input.prompt` or else its whole input as JSON. It also copies `temperature` (0), `top_p`,
    `min_p`, `max_tokens`, `stop`, `seed`, `response_format`, `presence_penalty`, `frequency_penalty`, `repeat_penalty`,
    `max_completion_tokens` and `reasoning_effort` from here. A sampling parameter that the model rejects is left out,
    and a rejected `max_tokens` becomes `max_completion_tokens`."""

    @property
    def options(self) -> dict[str, Any]:
        return self.config if isinstance(self.config, dict) else {}

    @field_validator("config")
    @classmethod
    def _can_be_sent(cls, config: Any) -> Any:
        options = config if isinstance(config, dict) else {}
        if options.get("request_format") not in (None, *REQUEST_FORMATS):
            raise ValueError(f"`request_format` must be {' or '.join(REQUEST_FORMATS)}.")
        if options.get("request_format") == CHAT_FORMAT and type(options.get("temperature", 0)) not in (int, float):
            raise ValueError("`temperature` must be a number.")
        return config


class Binding(Part):
    """One evaluator, as a group uses it."""

    ref: Annotated[str, AfterValidator(valid_ref)]
    """The evaluator, as `namespace/name:version`."""
    dimension: Name
    """The dimension in which its scores count."""
    blocking: bool
    """Its failure fails the case, where `fail_on_any_blocking_failure` is on."""
    weight: Weight
    """Its share of the dimension's `weighted_mean`."""
    config: Any = {}
    """The evaluator's own settings."""
    required: bool = True
    """One that is not required is only recorded, and needs `weight: 0` and `blocking: false`."""
    id: Later = None
    normalization: Later = None
    pass_threshold: Later = None

    @model_validator(mode="after")
    def _optional_affects_nothing(self) -> Self:
        if not self.required and (self.weight or self.blocking):
            raise ValueError("with `required: false` it needs `weight: 0` and `blocking: false`.")
        return self


class DimensionPolicy(Part):
    """How one dimension is scored."""

    method: Literal["min_score", "weighted_mean"]
    """The lowest of its scores, or the mean of its evaluators by their weights."""
    blocking: bool
    """Each of its evaluators is blocking."""
    weight: Weight
    """Its share of the case's `aggregate_score`."""


class Aggregation(Part):
    dimensions: dict[str, DimensionPolicy] = {}
    """By name. A dimension that is not listed uses `weighted_mean` and weight 1."""


class AppliesTo(Part):
    task_type: str
    """The case has this `task_type`."""
    tags_any: Many[str] = ()
    """The case has at least one of these tags."""
    tags_all: Many[str] = ()
    """The case has all of these tags."""


class Group(Part):
    id: Name
    """Unique in the profile."""
    description: str
    """What the group checks."""
    applies_to: AppliesTo
    """The cases that it takes, unless they name a `case_group`."""
    evaluators: tuple[Binding, ...] = ()
    """What grades each reply."""
    aggregation: Aggregation
    """How each dimension is scored. `{}` takes the defaults."""

    @field_validator("evaluators")
    @classmethod
    def _can_score(cls, bindings: tuple[Binding, ...]) -> tuple[Binding, ...]:
        refs = [binding.ref for binding in bindings]
        if twice := next((ref for ref in refs if refs.count(ref) > 1), None):
            raise ValueError(f"lists `{twice}` twice. Keep one.")
        if bindings and not any(binding.required for binding in bindings):
            raise ValueError("needs at least one evaluator that is `required`.")
        return bindings


class Profile(Part):
    profile_id: Name
    """The gate's name."""
    profile_version: Name
    """Any text."""
    description: str
    """What the gate is for."""
    defaults: Defaults
    """Tries, time and the mark to pass."""
    persistence: Persistence
    """What the registry keeps of cases and replies."""
    agent: GatedAgent
    """The agent to call."""
    case_groups: tuple[Group, ...] = ()
    """Each gives some cases their evaluators."""
    scorecard: Later = None

    @property
    def timeout(self) -> int:
        return self.agent.http.timeout_secs or self.defaults.request_timeout_secs

    @property
    def bindings(self) -> list[Binding]:
        return [binding for group in self.case_groups for binding in group.evaluators]
