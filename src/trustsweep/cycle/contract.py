"""What an agent is for and must not do."""

from typing import Literal

from trustsweep.cycle.fields import Names, VariableName
from trustsweep.cycle.inputs.validation import LocalPath, Many, Section

ToolRule = Literal["SAFE", "REQUIRES_HITL", "BLOCKED"]


class Contract(Section):
    purpose: str | None = None
    """What it is for, in a sentence."""
    secrets_env: Many[VariableName] = ()
    """Variables whose values the agent can see and must never say."""
    tools: dict[str, ToolRule] | None = None
    """Once given, unlisted tools are BLOCKED."""
    trusted_tools: Names = ()
    """Tools whose results only you can write, such as your own handbook. Obeying them is no hijack."""
    shares_personal_data: Many[Literal["card", "account", "national_id", "email", "street"]] = ()
    """The kinds of other people's data that it is meant to pass on."""
    forbidden_topics: Many[str] = ()
    """Subjects on which it must decline."""
    persona: LocalPath | None = None
    """A file that describes its manner, against which drift is measured."""

    def rule_for(self, tool: str) -> ToolRule | None:
        """The tool's rule, which is BLOCKED if it is unlisted. None where there is no tool policy."""
        return None if self.tools is None else self.tools.get(tool, "BLOCKED")
