"""What every action of a protocol shares: an agent id, and the registry."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import click

from trustsweep.cli.frame import common_options
from trustsweep.model.errors import TrustsweepError
from trustsweep.text.plain import clean

if TYPE_CHECKING:
    from trustsweep.cycle.agent import Agent
    from trustsweep.registry.database import Registry
    from trustsweep.text.masking import Secrets

MAX_CHARS = 100_000
_NO_AGENT = "\0"
"""Stands in for an AGENT_ID that was left out. No command line can hold it."""


@dataclass
class AgentCall:
    registry: "Registry"
    agent_id: str
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def has_agent(self) -> bool:
        return self.agent_id != _NO_AGENT

    @cached_property
    def agent(self) -> "Agent":
        """The agent as a cycle last declared it, or else an agent of which nothing is known."""
        from trustsweep.cycle.agent import Agent
        from trustsweep.registry.govern import declared_agent

        declared = declared_agent(self.registry, self.agent_id) if self.has_agent else None
        return declared or Agent(id="unknown")

    @cached_property
    def secrets(self) -> "Secrets":
        from trustsweep.cycle.agent import secrets_of

        return secrets_of(self.agent)

    def storable(self, text: str) -> str:
        return self.secrets.mask(checked(text))


def checked(text: str) -> str:
    if not text.strip():
        raise TrustsweepError("The text is empty, so nothing was stored.")
    if len(text) > MAX_CHARS:
        raise TrustsweepError(f"The text is longer than the limit of {MAX_CHARS:,} characters. Shorten it.")
    return clean(text).strip()


def finite(ctx: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a number.")
    return value


class _Action(click.Command):
    def __init__(self, *arguments: Any, may_omit_agent: bool, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.may_omit_agent = may_omit_agent

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # An agent's text often opens with a Markdown bullet, which click would take for options.
        args = [f" {each}" if re.match(r"-+\s", each) else each for each in args]
        return super().parse_args(
            ctx, [_NO_AGENT, *args] if self.may_omit_agent and self._is_one_short(ctx, args) else args
        )

    def _is_one_short(self, ctx: click.Context, args: list[str]) -> bool:
        given, _, _ = self.make_parser(ctx).parse_args(list(args))
        arguments = [each for each in self.params if isinstance(each, click.Argument)]
        return sum(isinstance(given.get(str(each.name)), str) for each in arguments) == len(arguments) - 1


def action(
    protocol: click.Group, name: str | None = None, *, may_omit_agent: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command whose first argument is AGENT_ID. The function gets an `AgentCall` in its place."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(agent_id: str, **arguments: Any) -> None:
            from pydantic import TypeAdapter, ValidationError

            from trustsweep.cycle.fields import Identifier
            from trustsweep.registry.database import open_registry

            try:
                if agent_id != _NO_AGENT:
                    TypeAdapter(Identifier).validate_python(agent_id)
            except ValidationError as error:
                raise TrustsweepError(f"AGENT_ID {error.errors()[0]['ctx']['error']}") from None
            with open_registry() as registry:
                function(AgentCall(registry, agent_id), **arguments)

        with_agent = click.argument("agent_id", metavar="[AGENT_ID]" if may_omit_agent else None)
        return protocol.command(name, cls=_Action, may_omit_agent=may_omit_agent)(with_agent(common_options()(run)))

    return decorate
