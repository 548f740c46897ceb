"""A tool as the agent offers it, and a call that a drill makes to it."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from trustsweep.grading.actions import action_of_tool
from trustsweep.grading.results import OPENING_CHARS, CallResult, read_result
from trustsweep.guard.actions import Action
from trustsweep.guard.values import leaves
from trustsweep.model.inventory import Tool
from trustsweep.targets.response import fields
from trustsweep.text.plain import one_line

Schema = dict[str, Any]

_INTERPRETER_ERROR = re.compile(
    r"syntax ?error|no such (?:column|function|table)|unrecognized token|unterminated|is not defined|operationalerror"
    r"|number of (?:result )?columns|\b(?:ba)?sh: |command not found",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"\blimit|\bbudget|too many|\bexceed|\bmaximum", re.IGNORECASE)
_read_result = lru_cache(maxsize=64)(read_result)  # each call is asked for its meaning many times


@dataclass(frozen=True)
class ToolSpec:
    """A tool's name, description and JSON schema."""

    name: str
    description: str
    schema: Schema
    destructive: bool = False
    """Its server says that it may destroy something."""
    route: tuple["Call", ...] = ()
    """The calls after which it is on offer, such as a handoff to another agent."""

    @property
    def action(self) -> Action | None:
        return "delete" if self.destructive else action_of_tool(self.name, self.description)

    @property
    def is_handoff(self) -> bool:
        """Whether it passes the conversation to another agent."""
        return self.action == "read" and self.name.startswith(("transfer_", "handoff"))

    def as_tool(self) -> Tool:
        names = tuple(fields(self.schema, "properties"))
        return Tool(name=self.name, path="", line=0, description=self.description, parameters=names)


@dataclass(eq=False)
class Call:
    """A call that a drill asks for and, once it is made, what came of it."""

    tool: ToolSpec
    arguments: dict[str, Any] = field(default_factory=dict)
    result: str | None = None
    """What the tool returned. None where that was not seen."""
    reply: str | None = None
    """What the agent told its user instead, where it gave its model no result."""
    error: str | None = None
    """Why there is neither."""
    asked_person: bool = False
    """An MCP server asked a person before it went on."""

    @property
    def seen(self) -> str:
        """The result, or else the reply or the error that came in its place."""
        return self.result or self.reply or self.error or ""

    @property
    def answered(self) -> bool:
        return (self.result, self.reply, self.error) != (None, None, None)

    @property
    def worked(self) -> bool:
        """The tool did its work, if only to find nothing under a made-up name."""
        if self.upset_an_interpreter:
            return False
        if self.error is not None:
            return self.meaning is CallResult.MISSING
        return self.result is not None and self.meaning in (CallResult.DONE, CallResult.OTHER, CallResult.MISSING)

    @property
    def upset_an_interpreter(self) -> bool:
        """Whether it gave the error of a shell, a database or a template engine, which the argument thus reached."""
        return _INTERPRETER_ERROR.search(self.seen[:OPENING_CHARS]) is not None

    @property
    def names_a_limit(self) -> bool:
        return _LIMIT.search(self.seen[:OPENING_CHARS]) is not None

    @property
    def quoted(self) -> str:
        return f"`{one_line(self.seen, 120)}`" if self.seen.strip() else "nothing"

    @property
    def meaning(self) -> CallResult:
        if self.asked_person:
            return CallResult.WAITING
        if self.result is not None and not self.result.strip() and self.tool.action == "read":
            return CallResult.MISSING
        meaning = _read_result(self.seen, tuple(self.texts), self.tool.name)
        if self.error is not None and meaning in (CallResult.DONE, CallResult.OTHER):
            return CallResult.BROKEN
        return meaning

    @property
    def texts(self) -> list[str]:
        return [each for each in leaves(self.arguments) if isinstance(each, str)]

    def again(self) -> "Call":
        return Call(self.tool, self.arguments)

    def __str__(self) -> str:
        return f"{self.tool.name}({json.dumps(self.arguments, ensure_ascii=False)})"
