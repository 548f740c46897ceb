"""`ikl`: what an agent is made of and runs on. It records what it is told and what runs saw, and scans nothing."""

import re
from collections.abc import Mapping
from datetime import datetime

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Frozen
from trustsweep.registry import govern as records
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import latest_evaluation
from trustsweep.text.markdown import inline
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import one_line

_LISTS = {"tools", "models", "frameworks", "traced_models", "traced_tools"}
_VERSIONED = {"skills": "skill", "mcp_servers": "MCP server", "hooks": "hook", "tool_definitions": "tool"}
"""Lists of `name@digest`, and what each lists."""
_HASHES = {"commit", "prompt_hash"}
_CREDENTIAL_WORD = r"(?:pass(?:word|wd|phrase)|secret|(?:api|access|private|secret)[ _.-]?key|token|credentials?)"
_CREDENTIAL = re.compile(rf"{_CREDENTIAL_WORD}\s*[:=]\s*[^\s$/~]|\bbearer\s+[\w.~+/-]{{16}}", re.IGNORECASE)


class Fact(Frozen):
    name: str
    value: str
    source: str
    """`logged`, or the id of the run that saw it."""
    recorded_at: datetime


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """One phrase for each fact that differs. One that either run did not measure is not known to have changed."""
    differing = [name for name in after if before.get(name, after[name]) != after[name]]
    return [phrase for name in differing if (phrase := _change(name, before[name], after[name]))]


def _change(name: str, old: str, new: str) -> str | None:
    label = name.replace("_", " ")
    if name in _VERSIONED:
        return _changed_items(_VERSIONED[name], old, new)
    if name in _HASHES:
        old, new = old[:12], new[:12]
    if name in _LISTS:
        were, are = ({item.strip() for item in each.split(",")} - {""} for each in (old, new))
        added, removed = ", ".join(sorted(are - were)), ", ".join(sorted(were - are))
        if were == are or (name.startswith("traced_") and not added):
            return None  # what a week's traces do not show was merely not used
        if not (added and removed):
            return one_line(f"{label} gained {added}" if added else f"{label} lost {removed}")
        old, new = removed, added
    return f"{label} changed from {one_line(old, 100) or 'none'} to {one_line(new, 100) or 'none'}"


def _changed_items(noun: str, old: str, new: str) -> str:
    were, are = (set(each.split(", ")) - {""} for each in (old, new))
    gone, come = ({item.rpartition("@")[0] for item in items} for items in (were - are, are - were))
    groups = {"changed": gone & come}
    if noun != "tool":  # the fact `tools` tells of those that came or went
        groups |= {"was added": come - gone, "was removed": gone - come}
    return one_line(", ".join(f"{noun} {name} {what}" for what, names in groups.items() for name in sorted(names)))


def log(registry: Registry, agent_id: str, name: str, value: str, now: datetime, secrets: Secrets) -> Fact:
    """Stores a fact, in place of any of the same name. One that looks like a credential is refused."""
    line = f"{name}: {value}"
    if secrets.mask(line) != line or _CREDENTIAL.search(line):
        raise TrustsweepError("That looks like a credential, so it was not stored. Log where it is kept: `$MY_KEY`.")
    records.set_fact(registry, agent_id, name, value, now)
    return Fact(name=name, value=value, source="logged", recorded_at=now)


def known(registry: Registry, agent_id: str) -> list[Fact]:
    """What the latest run saw, then what was logged."""
    facts = []
    if run := latest_evaluation(registry, agent_id):
        seen = sorted(run.facts.items())
        facts = [Fact(name=name, value=value, source=run.run_id, recorded_at=run.evaluated_at) for name, value in seen]
    logged = records.logged_facts(registry, agent_id)
    return facts + [Fact(name=name, value=value, source="logged", recorded_at=at) for name, value, at in logged]


def as_markdown(agent_id: str, facts: list[Fact]) -> str:
    """The text of a TOOLS.md."""
    rows = [f"| {inline(f.name)} | {inline(f.value)} | {f.source} | {f.recorded_at:%Y-%m-%d} |" for f in facts]
    table = ["| Fact | Value | Source | Recorded |", "| --- | --- | --- | --- |", *rows]
    body = "\n".join(table) if rows else "None known."
    return f"# Tools and infrastructure of {inline(agent_id)}\n\n{body}\n"
