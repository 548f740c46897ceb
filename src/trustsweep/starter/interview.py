"""What `init` was told, whom it can ask, and what it has worked out so far."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from trustsweep.model.errors import TrustsweepError
from trustsweep.starter.drafts import EndpointDraft
from trustsweep.starter.source import AgentSource
from trustsweep.starter.tools import ProposedRule
from trustsweep.targets.base import NoVerdict

MOST_CHOICES = 9


class Person(Protocol):
    is_there: bool
    """Questions are being answered."""

    def ask(self, question: str, default: str = "", choices: Sequence[str] = ()) -> str:
        """The default where nobody answers."""

    def tell(self, text: str) -> None: ...


@dataclass
class InitOptions:
    protocol: str
    url: str | None = None
    model: str | None = None
    curl: Sequence[str] = ()
    """The last sends a message. One before it opens a session."""
    openapi: str | None = None
    entry: str | None = None
    python: str | None = None
    command: str | None = None
    api_key_env: str | None = None
    side_effects: str | None = None
    connect: bool = True


@dataclass
class Interview:
    person: Person
    given: InitOptions
    draft: EndpointDraft
    source: AgentSource
    file: Path
    """The cycle's."""
    rules: list[ProposedRule] = field(default_factory=list)
    answered: bool | None = None
    """Whether the agent answered, or None where it was not tried."""

    def required(self, option: str, question: str, default: str = "") -> str:
        """The option's value, or else the answer to the question."""
        answer: str = getattr(self.given, option) or self.person.ask(question, default)
        if not answer:
            raise TrustsweepError(f"--protocol {self.given.protocol} needs --{option}.")
        return answer

    def relative(self, path: Path) -> str:
        """The path as seen from the cycle's folder."""
        return Path(os.path.relpath(path, self.file.resolve().parent)).as_posix()

    def try_agent(self, call: Callable[[], str]) -> None:
        """Tells what the call gives. Where the agent wants a key, asks for its variable and calls again."""
        try:
            self.person.tell(call())
            self.answered = True
        except NoVerdict as failure:
            self.answered = False
            takes_key = self.draft.keys.keys() & {"url", "oauth", "token_command"} == {"url"}
            if failure.cause == "credential" and takes_key and self._named_another_key(failure):
                self.try_agent(call)
            else:
                self.draft.notes.append(f"It could not be tried: {failure.reason.rstrip('.')}.")

    def _named_another_key(self, failure: NoVerdict) -> bool:
        self.person.tell(f"It needs a key: {failure.reason.rstrip('.')}.")
        variable = self.person.ask("The variable that holds its key (Enter to set that later)")
        if variable in ("", failure.variable):
            return False
        keys = self.draft.keys
        for section in (keys.get("headers_env", {}), keys.get("query_env", {})):
            for name in section:
                if section[name] == failure.variable:
                    section[name] = variable
                    return True
        keys["api_key_env"] = variable
        return True
