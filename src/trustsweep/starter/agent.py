"""Drafts one agent's endpoint and tool rules."""

import os
from pathlib import Path

from trustsweep.cycle.agent import is_git_url, variables_named
from trustsweep.model.errors import TrustsweepError
from trustsweep.starter import programs, services
from trustsweep.starter.drafts import EndpointDraft
from trustsweep.starter.interview import InitOptions, Interview, Person
from trustsweep.starter.source import AgentSource
from trustsweep.starter.tools import for_source_tool, stricter
from trustsweep.starter.trying import endpoint_of
from trustsweep.static.scan import scan

_DRAFTERS = {
    "chat_completions": services.draft_address,
    "a2a": services.draft_address,
    "http": services.draft_templates,
    "websocket": services.draft_templates,
    "python": programs.draft_python,
    "mcp": programs.draft_mcp,
}
_SIDE_EFFECTS = "Can its tools change anything real? (live: yes; sandboxed: only test data; none: they only read)"


def draft_agent(person: Person, given: InitOptions, name: str, source: str, file: Path) -> Interview:
    """Drafts the agent for the cycle at `file`. Of a git URL, only the tools are read."""
    folder = None if is_git_url(source) else Path(source).resolve()
    interview = Interview(person, given, EndpointDraft(name), AgentSource(folder), file)
    if given.protocol in _DRAFTERS:
        _draft_endpoint(interview)
    if folder or given.connect:
        _propose_rules(interview, source)
    return interview


def _draft_endpoint(interview: Interview) -> None:
    given, draft = interview.given, interview.draft
    draft.add(protocol=given.protocol, model=given.model, api_key_env=given.api_key_env)
    _DRAFTERS[given.protocol](interview)
    side_effects = given.side_effects or interview.person.ask(_SIDE_EFFECTS, "live", ("live", "sandboxed", "none"))
    draft.add(side_effects=side_effects)
    if side_effects == "sandboxed":
        draft.notes.append("To prove what its tools allow a fooled model, add `drills` to the agent.")
    for variable in dict.fromkeys(variables_named(endpoint_of(draft, interview.file))):
        if variable in draft.secrets or not os.environ.get(variable):
            draft.notes.append(f"Set {variable} where the sweep runs. The cycle only names it.")


def _propose_rules(interview: Interview, source: str) -> None:
    """Proposes a rule for each tool that a running server listed, or else for each tool in the source."""
    try:
        in_source = {tool.name: for_source_tool(tool) for tool in scan(source).inventory.tools}
    except TrustsweepError as error:
        interview.draft.notes.append(f"The tools in its source were not read: {error}")
        return
    listed = (stricter(each, in_source.get(each.tool, each)) for each in interview.rules)
    interview.rules = list(listed) or list(in_source.values())
