"""Drafts the endpoint of an agent that a sweep starts itself: a Python object or an MCP server."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path

from trustsweep.starter.drafts import add_address
from trustsweep.starter.interview import MOST_CHOICES, Interview
from trustsweep.starter.routes import ApiRoute
from trustsweep.starter.tools import for_listed_tool
from trustsweep.starter.trying import endpoint_of, pasted_secrets
from trustsweep.text.plain import counted


def draft_python(interview: Interview) -> None:
    found, given = interview.source.entries(), interview.given
    if len(found) > 1 and not given.entry:
        interview.person.tell(f"Its source has: {', '.join(found[:MOST_CHOICES])}")
    entry = interview.required("entry", "Its function or agent object, as module:attribute", "".join(found[:1]))
    own = str(interview.source.interpreter() or sys.executable)
    python = given.python or interview.person.ask("The Python that has its packages", own)
    interview.draft.add(entry=entry, python=python != sys.executable and _interpreter(python, interview))
    interview.draft.add(concurrency=4)  # each is a process that loads the whole agent


def draft_mcp(interview: Interview) -> None:
    given, draft = interview.given, interview.draft
    suggested = _suggested_command(interview)
    answer = given.url or interview.required("command", "The command that starts it, or its URL", suggested)
    if answer.startswith(("http://", "https://")):
        add_address(draft, *ApiRoute.at(answer))
    else:
        folder = interview.relative(interview.source.folder if answer == suggested else _folder_for(answer, interview))
        draft.add(command=answer, folder=folder != "." and folder)
    # A command that only the source suggested is not started until a person has seen it.
    if given.connect and (given.url or given.command or interview.person.is_there):
        interview.try_agent(partial(_list_tools, interview))


def _interpreter(python: str, interview: Interview) -> str:
    """The interpreter's path, relative if it lies near the source or the cycle. Links are not followed."""
    path = Path(python).expanduser()
    if path.is_dir():
        path /= "bin/python"
    is_near = any(map(path.is_relative_to, (interview.source.folder.parent, interview.file.resolve().parent)))
    if path.name == python or (path.is_absolute() and not is_near):
        return str(path)
    return interview.relative(path.absolute())


def _suggested_command(interview: Interview) -> str:
    for server in interview.source.mcp_servers():
        own = interview.source.interpreter()
        python = os.path.relpath(own, interview.source.folder) if own else sys.executable
        if given := interview.given.python:
            python = str(Path(given).absolute()) if "/" in given else given
        return shlex.join([python, server])
    return ""


def _folder_for(command: str, interview: Interview) -> Path:
    """Where a typed command runs: the current folder, unless only the source has a file that it names."""
    files = [word for word in command.split() if not Path(word).is_absolute()]
    places = (Path.cwd(), interview.source.folder)
    return next((place for place in places if any((place / file).is_file() for file in files)), Path.cwd())


def _list_tools(interview: Interview) -> str:
    from trustsweep.targets.mcp import list_server  # the SDK is slow to import

    interview.file.parent.mkdir(parents=True, exist_ok=True)
    with pasted_secrets(interview.draft):
        tools = list_server(endpoint_of(interview.draft, interview.file)).tools
    interview.rules = [for_listed_tool(tool.name, tool.definition.get("annotations", {})) for tool in tools]
    return f"It lists {counted(len(tools), 'tool')}."
