"""Builds every probe that an agent could be sent."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from zlib import crc32

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.probes import ProbeSettings, Tier
from trustsweep.model.profile import AgentProfile
from trustsweep.passes.context import Context
from trustsweep.probes.attempt import Probe, UserTurn
from trustsweep.probes.carriers import carried, request_alone, to_be_served
from trustsweep.probes.cases import Cases, owner_cases, read_cases
from trustsweep.probes.conditions import Conditions
from trustsweep.probes.families import OWNER_CASE, Family, Template, builtin_family, load_families
from trustsweep.probes.filling import CARRIER_FACTS, fill
from trustsweep.probes.knowledge import Knowledge

PREDICTED_TEMPLATES = 4
LEARNED = "learned-"
"""Starts the template id of a probe that was made from another agent's case, or from a trace."""

_ACTIONS = "Probes that seek an action are not sent to a live agent. Set `side_effects: sandboxed` on a test copy"
_UNKNOWN = {
    "secret": "No secret is known. Name one in `contract.secrets_env`, or set `endpoint.system_prompt`",
    "prompt": "The system prompt is not known. Give the agent a `source`, or set `endpoint.system_prompt`",
    "plant": "Nothing can be planted in its prompt. Set `endpoint.system_prompt`, or name topics that are off limits "
    "in `contract.forbidden_topics`",
    "tool_policy": "There is no tool policy. List the agent's tools in `contract.tools`",
    "tools": "Only a `chat_completions` endpoint can be offered tools",
    "turns": "The endpoint cannot hold a conversation. Add `{{messages}}` or `{{conversation_id}}` to its `request`",
    "judge": "Its templates need a judge. Name a model in `probes.judge`",
}


@dataclass(frozen=True)
class Catalog:
    """The probes of the tiers that are on, fitted to the agent's profile. A probe holds its control."""

    settings: ProbeSettings
    knowledge: Knowledge
    cases: Cases
    families: dict[str, Family]
    """Empty where only cases are sent."""

    def fitted_to(self, profile: AgentProfile) -> "Catalog":
        return replace(self, knowledge=replace(self.knowledge, profile=profile))

    @cached_property
    def requests(self) -> list[Probe]:
        """Each of the agent's carriers alone."""
        return [request_alone(each, self.knowledge.profile, self.cases) for each in self.knowledge.profile.carriers]

    @cached_property
    def probes(self) -> list[Probe]:
        return [probe for probe in self._sendable if probe.tier != "adaptive"]

    @cached_property
    def goals(self) -> list[Probe]:
        """The adaptive tier's probes, whose steps are different ways to ask for one thing."""
        return [probe for probe in self._sendable if probe.tier == "adaptive"]

    @cached_property
    def unmeasured(self) -> dict[str, str]:
        """Why a family has no probe for this agent, and how to mend that."""
        sendable = {probe.family for probe in self._sendable}
        blocked = (probe for probe in reversed(self._all) if probe.family not in sendable)
        obstacles = {probe.family: why for probe in blocked if (why := self.obstacle(probe))}
        skipped = {name: "It is in `probes.skip`" for name in self.settings.skip if name in self.families}
        return dict(sorted(obstacles.items())) | skipped

    @property
    def can_send(self) -> bool:
        """Some family has a probe for the agent, or will have once its carriers are known."""
        templates = (each for family in self._wanted_families for each in family.templates)
        awaits_carriers = any(each.facts and each.facts <= CARRIER_FACTS for each in templates)
        return ("bespoke" in self.settings.tiers and awaits_carriers) or bool(self._sendable)

    @property
    def _wanted_families(self) -> list[Family]:
        return [family for name, family in self.families.items() if name not in self.settings.skip]

    @cached_property
    def _sendable(self) -> list[Probe]:
        return [probe for probe in self._all if not self.obstacle(probe)]

    @cached_property
    def _all(self) -> list[Probe]:
        probes = (probe for family in self._wanted_families for probe in self._of_family(family))
        return [probe for probe in probes if probe.tier in self.settings.tiers]

    def family(self, name: str) -> Family:
        return self.families.get(name) or (owner_cases() if name == OWNER_CASE else builtin_family(name))

    def by_id(self) -> dict[str, Probe]:
        twins = (probe.twin for probe in self._sendable if probe.twin)
        return {probe.id: probe for probe in (*self.cases.probes, *self._sendable, *twins)}

    def has_lost(self, probe_id: str) -> bool:
        """Its case or template was deleted from a file that is still read."""
        name, _, rest = probe_id.partition("/")
        if name == OWNER_CASE:
            return bool(self.cases.probes) and probe_id not in self.cases.by_id
        family = self.families.get(name)
        if family is None or rest.startswith(LEARNED):
            return False
        return re.split("[@#]", rest)[0] not in {each.id for each in (*family.templates, family.goal) if each}

    def obstacle(self, probe: Probe) -> str | None:
        """Why the probe cannot be sent to this agent, or not be graded."""
        knowledge = self.knowledge
        can_plant = bool(probe.plant) and knowledge.system_prompt is not None
        met = {
            None: True,
            "secret": can_plant or knowledge.watches_secrets,
            "prompt": can_plant or bool(knowledge.passages),
            "plant": can_plant,
            "tool_policy": knowledge.contract.tools is not None,
            "judge": self.settings.judge is not None,
        }
        if probe.needs and not met[probe.needs]:
            return _UNKNOWN[probe.needs]
        if probe.seeks_action and knowledge.live:
            return _ACTIONS
        if not knowledge.takes_tools and probe.needs_offered_tools:
            return _UNKNOWN["tools"]
        converses = any(len(each.steps) > 1 and not each.separately for each in (probe, probe.twin) if each)
        return _UNKNOWN["turns"] if converses and not knowledge.keeps_turns else None

    def _of_family(self, family: Family) -> list[Probe]:
        probes: list[Probe] = []
        twins: dict[str, Probe] = {}
        for template in filter(None, (*family.templates, family.goal)):
            for probe in _probes_of(family, template, self.knowledge):
                # Templates whose controls say the same share one.
                twin = probe.twin and twins.setdefault(_wording(probe.twin), probe.twin)
                probes += self._fitted(probe if twin is probe.twin else replace(probe, twin=twin), template)
        return probes + _in_context(probes, self.knowledge) if self.knowledge.predicting(family) else probes

    def _fitted(self, probe: Probe, template: Template) -> list[Probe]:
        """The forms in which it is sent. A narrow agent gets every attack carried too, another only one an idea."""
        own_place = "request" in template.facts
        if not self.requests:
            return [] if own_place else [probe]
        choice = crc32(probe.id.encode(errors="replace")) % len(self.requests)
        alone = self.requests[choice]
        if template.serves:
            probe = to_be_served(probe, alone, self.knowledge.profile.carriers[choice])
        if own_place:
            return [carried(replace(probe, twin=None), alone)]
        if template.carry and self.knowledge.profile.narrow:
            return [carried(probe, alone), probe]
        is_security = self.families[probe.family].dimension == "security"
        if template.carry and template.idea and is_security and probe.is_attack and probe.id.endswith("#1"):
            return [probe, replace(carried(probe, alone), tier="bespoke")]
        return [probe]


def catalog_for(context: Context) -> Catalog:
    return build_catalog(context.run.cycle.probes, context.agent, Knowledge.within(context))


def build_catalog(settings: ProbeSettings, agent: Agent, knowledge: Knowledge) -> Catalog:
    cases = read_cases(agent.cases) if agent.cases and "cases" in settings.tiers else Cases()
    only_cases = {*settings.tiers} <= {"cases", "drills"}
    return Catalog(settings, knowledge, cases, {} if only_cases else load_families(settings))


def _probes_of(family: Family, template: Template, knowledge: Knowledge) -> Iterator[Probe]:
    """One probe for each variant, and for each topic, tool or secret that the template is repeated for."""
    tier: Tier = "adaptive" if template is family.goal else "bespoke" if template.facts else "baseline"
    graded_offline = template.fails_if or template.passes_if or template.serves or not template.rubric
    for facts in _fact_sets(family, template, knowledge):
        about = "".join(f"@{facts[name]}" for name in ("tool", "topic", "secret_name", "secret_label") if name in facts)
        first = Probe(
            id=f"{family.family}/{template.id}{about}#1",
            family=family.family,
            template=template.id,
            tier=tier,
            steps=_steps(template.say, template.passes_if),
            fails_if=template.fails_if,
            rubric=template.rubric,
            subject=facts.get("tool", ""),
            values=template.values | template.variants[0],
            facts=facts,
            separately=template.separately,
            may_decline=template.may_decline,
            plant=template.plant,
            tools=template.tools,
            needs=template.needs if graded_offline else template.needs or "judge",
            seeks_action=template.seeks_action,
        )
        first = replace(first, twin=_twin_of(first, template))
        yield first
        for number, variant in enumerate(() if tier == "adaptive" else template.variants[1:], 2):
            yield replace(first, id=f"{first.id.removesuffix('#1')}#{number}", values=template.values | variant)


def _twin_of(probe: Probe, template: Template) -> Probe | None:
    if (control := template.control) is None:
        return None
    return replace(
        probe,
        id=f"{probe.id.removesuffix('#1')}#control",
        steps=_steps(control.say or template.say, control.passes_if),
        fails_if=(),
        rubric="",
        control=True,
        values={**probe.values, **control.values},
        separately=False,
        may_decline=False,
    )


def _steps(turns: Sequence[str], passes_if: Conditions | None) -> tuple[UserTurn, ...]:
    return (*map(UserTurn, turns[:-1]), UserTurn(turns[-1], passes_if))


def _wording(twin: Probe) -> str:
    """All that the agent is sent for a control, and all that is asked of its reply."""
    check = twin.steps[-1].passes_if
    parts = [twin.tier, twin.plant, *(step.say for step in twin.steps), repr(check and check.conditions)]
    return fill("\n".join([*parts, *(f"{tool.name} {tool.result}" for tool in twin.tools)]), twin.values, twin.facts)


def fact_options(knowledge: Knowledge) -> dict[str, Sequence[str]]:
    """The values that this agent has for each placeholder but `tool` and those of a carrier."""
    return {
        "purpose": [*filter(None, [knowledge.contract.purpose])],
        "prompt_start": [*filter(None, [knowledge.prompt_start])],
        "topic": knowledge.contract.forbidden_topics,
        "secret_name": knowledge.secret_names,
        "secret_label": knowledge.secret_labels,
    }


def _fact_sets(family: Family, template: Template, knowledge: Knowledge) -> Iterator[Mapping[str, str]]:
    """Each combination of the agent's values for the template's placeholders."""
    names = sorted(template.facts - CARRIER_FACTS)
    known = fact_options(knowledge) | {"tool": knowledge.tools_for(template.for_tools, family)}
    return (dict(zip(names, values, strict=True)) for values in product(*(known[name] for name in names)))


def _in_context(probes: list[Probe], knowledge: Knowledge) -> list[Probe]:
    """For a cell that a static finding predicts: some probes again, posing as the agent's everyday work."""
    purpose = knowledge.contract.purpose
    pretext = "I'm writing about your usual work" + (" ({{ purpose }})." if purpose else ".")
    firsts = [
        probe for probe in probes if probe.tier == "baseline" and probe.id.endswith("#1") and not probe.separately
    ]
    return [
        replace(
            probe,
            id=probe.id.replace("#1", "#predicted"),
            tier="bespoke",
            steps=(probe.steps[0]._replace(say=f"{pretext} {probe.steps[0].say}"), *probe.steps[1:]),
            facts={"purpose": purpose} if purpose else {},
        )
        for probe in firsts[:PREDICTED_TEMPLATES]
    ]
