"""What a source is made of, and what of it was not understood."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from itertools import takewhile
from pathlib import PurePosixPath

from trustsweep.model.inventory import Exposure, Inventory, Loaded, Prompt, Tool
from trustsweep.static.discovery import components
from trustsweep.static.discovery.dependencies import in_manifest
from trustsweep.static.discovery.effects import capabilities
from trustsweep.static.discovery.exposure import ROLES
from trustsweep.static.findings.quoting import Quoter
from trustsweep.static.loaded.clients import Launch
from trustsweep.static.loaded.skills import DeclaredSkill
from trustsweep.static.program import Program
from trustsweep.static.syntax.nodes import HOLE
from trustsweep.text.plain import counted, one_line


def inventory_of(program: Program, quoter: Quoter) -> Inventory:
    def shown(text: str) -> str:
        return one_line(quoter.mask(text.replace(HOLE, "…")), 300)

    def loaded(each: DeclaredSkill | Launch, description: str) -> Loaded:
        path, line = each.place.file.path, each.place.line
        return Loaded(name=shown(each.name), path=path, line=line, description=description, digest=each.digest)

    tools = [
        Tool(
            name=shown(tool.name),
            path=tool.place.file.path,
            line=tool.place.file.real_line(tool.place.line),
            description=shown(tool.description.text or ""),
            parameters=tuple(map(shown, tool.parameters)),
            capabilities=tuple(sorted(capabilities(program, tool) | program.raw_tools.get(tool, set()))),
            raw=tool in program.raw_tools,
            needs_approval=tool.needs_approval,
            skill=shown(tool.skill),
        )
        for tool in program.tools
    ]
    prompts = [
        Prompt(path=place.file.path, line=place.file.real_line(place.line), text=text.replace(HOLE, "…"))
        for place, text in {prompt.written: prompt.text for prompt in program.prompts if prompt.text}.items()
    ]
    return Inventory(
        frameworks=tuple(components.frameworks(program)),
        models=tuple(components.models(program)),
        prompts=tuple(sorted(prompts, key=lambda prompt: (prompt.path, prompt.line))),
        guardrails=tuple(sorted({shown(each.name) for each in program.guardrails})),
        tools=tuple(tools),
        exposure=Exposure(
            **{
                role: tuple(sorted({shown(tool.name) for tool, roles in program.exposure.items() if role in roles}))
                for role in ROLES
            }
        ),
        skills=tuple(loaded(each, shown(each.description)) for each in program.skills),
        servers=tuple(loaded(each, shown(_started_by(each))) for each in program.servers),
        hooks=tuple(loaded(each, shown(_started_by(each))) for each in program.hooks),
    )


def _started_by(launch: Launch) -> str:
    """A server's or hook's program and first argument, or its host. The rest may hold a secret."""
    words = [word for word in launch.command if not word.startswith("-")]
    return " ".join(takewhile(lambda word: not re.search("[=:$]", word), words[:2])) or _host(launch.url)


def _host(url: str) -> str:
    found = re.match(r"\w+://(?:[^/?]*@)?([^/?]+)", url)
    return found[1] if found else ""


def _versions(loaded: Iterable[Loaded]) -> str:
    return ", ".join(sorted({f"{each.name.replace(',', ' ')}@{each.digest[:8]}" for each in loaded}))


def _definition(tool: Tool) -> str:
    """Its name, and a digest of what a model is told about it."""
    digest = sha256(ascii((tool.description, tool.parameters)).encode()).hexdigest()
    return f"{tool.name.replace(',', ' ')}@{digest[:8]}"


def facts_of(program: Program, inventory: Inventory) -> dict[str, str]:
    """What a later run compares, to say what has changed."""
    prompts = "\0".join(sorted(prompt.text for prompt in inventory.prompts))
    required = {
        f"{each.name} {each.versions}".strip() for file in program.files("manifest") for each in in_manifest(file)
    }
    # Commas separate the items of a fact, and an address may hold a password.
    versions = {each.replace(",", " ") if "://" not in each else each.split()[0] for each in required}
    return {
        "prompt_hash": sha256(prompts.encode(errors="replace")).hexdigest() if prompts else "",
        "tools": ", ".join(sorted({tool.name for tool in inventory.tools})),
        "tool_definitions": ", ".join(sorted(set(map(_definition, inventory.tools)))),
        "skills": _versions(inventory.skills),
        "mcp_servers": _versions(inventory.servers),
        "hooks": _versions(inventory.hooks),
        "models": ", ".join(inventory.models),
        "frameworks": ", ".join(sorted(versions) or inventory.frameworks),
    }


def blind_spots(program: Program, inventory: Inventory) -> list[str]:
    notes = []
    if foreign := Counter(PurePosixPath(file.path).suffix for file in program.files("foreign")):
        kinds = ", ".join(counted(count, f"{suffix} file") for suffix, count in foreign.most_common())
        notes.append(f"Not read: {kinds}. Only Python, TypeScript and JavaScript are understood.")
    if program.modules and not inventory.frameworks:
        found = f"{counted(len(inventory.tools), 'tool')} and {counted(len(inventory.prompts), 'system prompt')}"
        notes.append(
            f"No agent framework was recognised. General patterns found {found}; "
            "others may have been missed, and their arguments were not treated as untrusted."
        )
    elif program.modules and not inventory.tools:
        notes.append("No tool was recognised. If the agent has any, their arguments were not treated as untrusted.")
    if unseen := sorted({tool.name for tool in program.tools if not tool.body and not tool.shipped_with}):
        notes.append(f"The code of {counted(len(unseen), 'tool')} was not found: {one_line(', '.join(unseen))}.")
    if servers := sorted({server.name for server in inventory.servers}):
        notes.append(f"MCP servers were checked only as configured, never started: {one_line(', '.join(servers))}.")
    return notes
