"""Writes an agent into a new cycle file, or into one that exists without touching a line of it."""

import io
import json
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from trustsweep.cycle.inputs.documents import parse_document
from trustsweep.cycle.inputs.files import read_data
from trustsweep.cycle.inputs.validation import validate
from trustsweep.cycle.loading import load_cycle
from trustsweep.cycle.model import Cycle
from trustsweep.model.errors import InputError, Problem
from trustsweep.starter.tools import ProposedRule
from trustsweep.text.files import write_whole
from trustsweep.text.plain import one_line
from trustsweep.text.templating import render

_SIDE_EFFECTS = "live, sandboxed or none. A live agent gets no probe that seeks an action, and no drill"
_RULES = """\
Proposed, so check each one. SAFE may just run. REQUIRES_HITL is a fault unless it waits for a person.
BLOCKED is a fault if the model is offered it, and so is a tool that is not listed."""
_RULES_FOR_MCP = "\nOnly the server is tested. Where you leave approval to its clients, write SAFE."


def agent_section(name: str, source: str, endpoint: dict[str, Any], rules: Sequence[ProposedRule]) -> CommentedMap:
    """One item of `agents`, with its comments."""
    agent = CommentedMap(id=name, source=source)
    agent.yaml_add_eol_comment("the registry knows the agent by this, so keep it", "id", 0)
    if endpoint:
        agent["endpoint"] = CommentedMap(endpoint)
        agent["endpoint"].yaml_add_eol_comment(_SIDE_EFFECTS, "side_effects", 0)
    if rules:
        tools = CommentedMap((each.tool, each.rule) for each in rules)
        for each in rules:
            tools.yaml_add_eol_comment(one_line(each.reason), each.tool, 0)
        agent["contract"] = CommentedMap(tools=tools)
        meaning = _RULES + (_RULES_FOR_MCP if endpoint.get("protocol") == "mcp" else "")
        agent["contract"].yaml_set_comment_before_after_key("tools", before=meaning, indent=4)
    return agent


def write_new(file: Path, agent: CommentedMap) -> None:
    text = render(
        "cycle.yaml.j2",
        id=_dumped({"id": agent["id"]}),
        agent=_dumped([agent]),
        endpoint=agent.get("endpoint", {}),
        has_contract="contract" in agent,
    )
    validate(parse_document(text, file), Cycle)
    write_whole(file, text)


def check_is_free(file: Path, name: str) -> None:
    """Raises `InputError` unless the cycle is valid, and has no agent of this name."""
    if any(agent.id.lower() == name.lower() for agent in load_cycle(file).agents):
        raise InputError(Problem(file, f"already has an agent `{name}`. Give another name with --id."))


def add_to(file: Path, agent: CommentedMap) -> None:
    text = read_data(file)
    before = parse_document(text, file).data
    try:
        added = _with_agent(text, agent)
        after = parse_document(added, file)
    except (yaml.YAMLError, InputError):
        after = None
    expected = [*(before.get("agents") or ()), json.loads(json.dumps(agent))]
    if after is None or after.data != before | {"agents": expected}:
        raise InputError(Problem(file, f"is laid out so that no agent can be added. Add this one:\n{_dumped([agent])}"))
    validate(after, Cycle)
    write_whole(file.resolve(), added.replace("\n", "\r\n") if b"\r\n" in file.read_bytes() else added)


def _with_agent(text: str, agent: CommentedMap) -> str:
    """The file's text with the agent inserted. Dumping the whole file again would move its comments."""
    root: Any = yaml.compose(text, yaml.SafeLoader)
    agents = next((value for key, value in root.value if key.value == "agents"), None)
    if agents is None:
        return text.rstrip("\n") + "\n" + _dumped({"agents": [agent]})
    if isinstance(agents, yaml.SequenceNode) and agents.flow_style:
        end = agents.value[-1].end_mark.index if agents.value else agents.start_mark.index + 1
        return text[:end] + ", " * bool(agents.value) + json.dumps(agent) + text[end:]
    lines, indent = text.rstrip("\n").split("\n"), agents.start_mark.column if agents.value else 2
    end = min(agents.end_mark.line + (agents.end_mark.column > 0), len(lines))
    # Blank lines and comments before the next key belong to that key.
    while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
        end -= 1
    return "\n".join([*lines[:end], textwrap.indent(_dumped([agent]), " " * indent).rstrip("\n"), *lines[end:], ""])


def _dumped(value: Any) -> str:
    writer, text = YAML(), io.StringIO()
    writer.width = 10_000
    writer.dump(value, text)
    return text.getvalue()
