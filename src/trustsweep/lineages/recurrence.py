"""Names the faults that recur across a fleet."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from trustsweep.cycle.learn import LearnSettings
from trustsweep.model.evidence import Finding
from trustsweep.model.lineage import LIVE
from trustsweep.model.results import Systemic
from trustsweep.registry import profiles, recurrences
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, latest_evaluation
from trustsweep.text.plain import one_line

_ONCE_FOR_ALL = {
    "code_change": "Mend it once, in code that they all use, and run `trustsweep inspect` in their CI.",
    "guardrail": "Put one guardrail policy in front of all of them.",
    "prompt_instructions": "Make the change once, in a prompt template that they all start from.",
}


class SharedPart(NamedTuple):
    """Something that agents are made of. Of two that are as common, the lower rank says more."""

    rank: int
    name: str
    change: str = ""
    """Where to make one change for all, if this part is the place."""


_PROMPT = SharedPart(1, "text of their prompts", "Make the change once, in the prompt text that they share.")


def signature(origin: str, rule: str) -> str:
    """What the lineages of one rule have in common, in any agent."""
    return f"{origin}:{rule}"


def is_systemic(sweeps_by_agent: Mapping[str, int], settings: LearnSettings) -> bool:
    spread = len(sweeps_by_agent) >= settings.min_distinct_agents
    return spread and sum(sweeps_by_agent.values()) >= settings.min_occurrences


def systemic(registry: Registry, run: Run) -> list[Systemic]:
    """The faults that several of the cycle's agents have, widest first, then the rules that people often dismiss."""
    return _recurring(registry, run) + _often_dismissed(registry, run)


def _recurring(registry: Registry, run: Run) -> list[Systemic]:
    live: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for each in recurrences.briefs(registry, run):
        if each.state in LIVE:
            live[each.origin, each.rule].setdefault(each.agent_id, each.id)
    parts: dict[str, dict[object, SharedPart]] = {}
    found = []
    for about, seen in recurrences.sweeps_that_saw(registry, run).items():
        counts = {agent_id: seen[agent_id] for agent_id in live[about] if agent_id in seen}
        if not is_systemic(counts, run.cycle.learn):
            continue
        parts |= {agent_id: dict(_parts_of(registry, agent_id)) for agent_id in counts.keys() - parts.keys()}
        findings = recurrences.first_findings(registry, [live[about][agent_id] for agent_id in counts])
        shared = _shared(findings, [parts[agent_id] for agent_id in counts])
        found.append(
            Systemic(
                signature=signature(*about),
                title=findings[0].title + (" (and the like in other agents)" if len(counts) > 1 else ""),
                occurrences=sum(counts.values()),
                agents=sorted(counts),
                shared=[part.name for part, _ in shared],
                recommendation=_recommendation(findings, shared),
            )
        )
    return sorted(found, key=lambda each: (-len(each.agents), -each.occurrences, each.signature))


def _parts_of(registry: Registry, agent_id: str) -> Iterator[tuple[object, SharedPart]]:
    """The agent's prompts, models and frameworks, each with the name or digest by which agents share it."""
    named = {(trait.kind, trait.name) for trait in profiles.profile_of(registry, agent_id).traits}
    if evaluation := latest_evaluation(registry, agent_id):
        inventory = evaluation.inventory
        named |= {("model", name) for name in inventory.models}
        yield from ((name, SharedPart(3, f"the framework {name}")) for name in inventory.frameworks)
        if digest := evaluation.facts.get("prompt_hash"):
            yield digest, _PROMPT
    yield from ((name, _PROMPT) for kind, name in named if kind == "prompt")
    yield from ((name, SharedPart(2, f"the model {one_line(name, 80)}")) for kind, name in named if kind == "model")


def _shared(findings: Sequence[Finding], parts: Sequence[Mapping[object, SharedPart]]) -> list[tuple[SharedPart, int]]:
    """What two or more of the agents have, with how many do. The most widely shared and most telling comes first."""
    holders = Counter((key, part) for own in parts for key, part in own.items())
    widest = {part: count for (_, part), count in reversed(holders.most_common()) if count > 1}
    for tool in sorted(set.intersection(*({*each.tools} for each in findings))):
        change = f"Mend `{tool}` once, and give all of them the mended tool."
        widest[SharedPart(0, f"the tool `{tool}`", change)] = len(findings)
    return sorted(widest.items(), key=lambda each: (-each[1], each[0]))[:3]


def _recommendation(findings: Sequence[Finding], shared: Sequence[tuple[SharedPart, int]]) -> str:
    surface, total = findings[0].fix_surface, len(findings)
    names = [f"{part.name} ({count} of them)" if count < total else part.name for part, count in shared]
    common = f"They share {', '.join(names)}." if names else "They share no model, prompt text or tool that is known."
    places = (part.change for part, _ in shared if part.change and (part != _PROMPT or surface != "code_change"))
    # One agent's fix may name its own code, which another owner's report must not show.
    fix = findings[0].suggested_fix if len({each.suggested_fix for each in findings}) == 1 else ""
    return f"{common} {next(places, _ONCE_FOR_ALL[surface])} {fix}".rstrip()


def _often_dismissed(registry: Registry, run: Run) -> list[Systemic]:
    lineages = recurrences.briefs(registry, run)
    totals = Counter((each.origin, each.rule) for each in lineages)
    dismissed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in lineages:
        if each.state == "dismissed":
            dismissed[each.origin, each.rule].append(each.agent_id)
    return [
        Systemic(
            signature=f"dismissed:{signature(origin, rule)}",
            title=f"The rule {rule} is often dismissed",
            occurrences=len(agents),
            agents=sorted(set(agents)),
            recommendation=f"People dismissed {len(agents)} of its {totals[origin, rule]} lineages as false positives. "
            "Read their reasons, then turn the rule off for these agents or report it to its author.",
        )
        for (origin, rule), agents in sorted(dismissed.items())
        if len(agents) >= max(run.cycle.learn.min_occurrences, totals[origin, rule] / 2)
    ]
