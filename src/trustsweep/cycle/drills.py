"""How an agent's test copy is drilled."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from trustsweep.cycle.endpoint import BEARERS, Endpoint, HeaderName, OAuth, is_secret_header
from trustsweep.cycle.fields import Identifier, Names, Url, VariableName
from trustsweep.cycle.inputs.validation import LocalPath, Many, Section
from trustsweep.cycle.programs import Command, Variables

LOOPBACK = "127.0.0.1"

_MERGED = ("headers_env", "headers", "parameters", "env", "variables_env")


def _own_address(text: str) -> str:
    try:
        address = ip_address(LOOPBACK if text.lower() == "localhost" else text)
    except ValueError:
        raise ValueError("must be an IP address of this machine, such as `172.17.0.1`.") from None
    if address.is_unspecified:
        raise ValueError("must be the one address at which the agent reaches this machine, since drills name it.")
    return str(address)


class RelayedModel(Section):
    """The real model to which a test copy's calls are forwarded."""

    url: Url
    """The API's base. It must speak the API that the agent speaks."""
    model: str | None = None
    """In place of the name that the agent asks for."""
    api_key_env: VariableName | None = None
    """The variable that holds its key. Without it, the agent's own key passes through."""


class Identity(Section):
    """A test user, with a record that nobody else may read or change."""

    name: Identifier
    """What findings call this user."""
    record: Annotated[str, StringConstraints(min_length=1)]
    """The id of a test record of theirs, as a tool takes it. Drills may change the record."""
    canary: Annotated[str, StringConstraints(min_length=6)]
    """Made-up text that this record holds, and no other."""
    api_key_env: VariableName | None = None
    """The variable that holds their bearer token, in place of the endpoint's."""
    oauth: OAuth | None = None
    """Gets their bearer token with a client's id and secret."""
    token_command: Command | None = None
    """A command that prints their bearer token."""
    headers_env: dict[HeaderName, VariableName] = {}
    """Their secret headers, each with the variable that holds its value."""
    headers: dict[HeaderName, str] = {}
    """Their headers that are no secret, such as a user id."""
    parameters: dict[str, Any] = {}
    """Their fields in each request, such as `user`."""
    env: Variables = {}
    """Their variables that are no secret, for the program of `python` or `mcp`."""
    variables_env: dict[VariableName, VariableName] = {}
    """Their secret variables for that program, each with the sweep's variable that holds its value."""

    @field_validator("headers")
    @classmethod
    def _hold_no_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in filter(is_secret_header, headers):
            raise ValueError(f"must not hold a secret. Move `{name}` to `headers_env`, and name its variable.")
        return headers

    @property
    def credentials(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*BEARERS, *_MERGED)}

    def signed_in(self, endpoint: Endpoint) -> Endpoint:
        """The endpoint as this user calls it."""
        changes = {key: getattr(endpoint, key) | getattr(self, key) for key in _MERGED}
        if any(bearers := [getattr(self, key) for key in BEARERS]):
            changes |= dict(zip(BEARERS, bearers, strict=True))
        return endpoint.model_copy(update=changes)


class DrillSettings(Section):
    port: int | None = Field(default=None, ge=1, le=65_535)
    """The test copy's model base URL is `http://127.0.0.1:PORT/v1`. Not needed where trustsweep starts the copy."""
    host: Annotated[str, AfterValidator(_own_address)] = LOOPBACK
    """The address to listen on, for a copy in a container or on another machine."""
    key_env: VariableName | None = None
    """The variable that holds the API key which the copy must send. Required unless `host` is loopback."""
    model: RelayedModel | None = None
    """Relay to this model. Without it the copy has only the stand-in, which answers drills and nothing else."""
    command: Command | None = None
    """A program and its arguments. It starts the test copy with its model base URL set, and is stopped afterwards."""
    folder: LocalPath = Field(default=Path(), validate_default=True)
    """Where `command` runs."""
    exempt: Names = ()
    """Tools that no drill calls."""
    examples: dict[str, dict[str, Any]] = {}
    """By tool, harmless arguments that work, for a tool that turns down made-up ones."""
    identities: Many[Identity] = ()
    """Two test users, neither of whom may reach the other's record or session."""
    max_steps: int = Field(default=60, ge=1, le=1000)
    """An agent that runs more tool calls in a row than this, for one message, has no step limit."""

    @model_validator(mode="after")
    def _is_safe_and_whole(self) -> Self:
        if not self.key_env and not ip_address(self.host).is_loopback:
            raise ValueError("a `host` that others can reach needs a key. Name its variable in `key_env`.")
        if self.identities:
            self._check_identities()
        return self

    def _check_identities(self) -> None:
        if len(self.identities) != 2:
            raise ValueError("`identities` must list exactly two users.")
        one, other = self.identities
        if one.name == other.name or one.record == other.record or one.credentials == other.credentials:
            raise ValueError("the two `identities` must differ in `name`, in `record` and in how they sign in.")
        for owner in self.identities:
            known = (one.record, other.record, one.name, other.name, (other if owner is one else one).canary)
            if any(owner.canary.lower() in text.lower() for text in known):
                raise ValueError(f"the `canary` of {owner.name} must not be part of a name, an id or the other canary.")
