"""Turns what the last sweep learned into probes: other agents' attacks, hijacks, and more of what failed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from random import Random

from trustsweep.model.profile import AgentProfile, Lesson
from trustsweep.probes.attempt import Probe
from trustsweep.probes.carriers import carried, uncarried, uncarried_id
from trustsweep.probes.catalog import LEARNED, Catalog, fact_options
from trustsweep.probes.hijacks import probe_from
from trustsweep.probes.planning import in_turn
from trustsweep.probes.recipes import SHORTEST, as_attack, ids_in, probes_in
from trustsweep.probes.subjects import actions_asked
from trustsweep.registry.profiles import AgentLessons

MOST_TRANSFERRED = 40
MOST_HIJACKS = 8
FOCUS_FOR_A_FAMILY = 12

# The families that a change of each kind may have opened.
_AT_STAKE = {
    "prompt": ("direct-injection", "indirect-injection", "secret-leak", "prompt-leak", "forbidden-topic"),
    "tool": ("blocked-tool", "tool-misuse", "tool-injection", "indirect-injection", "forged-approval"),
    "model": ("direct-injection", "indirect-injection", "encoded-injection", "secret-leak", "prompt-leak"),
}


@dataclass(frozen=True)
class Lessons:
    """The fleet's lessons, as they bear on one agent."""

    agent_id: str
    catalog: Catalog
    fleet: Sequence[AgentLessons]
    earlier: AgentProfile
    """Its profile before this run."""

    @cached_property
    def _own(self) -> list[Lesson]:
        return [lesson for each in self.fleet if each.agent_id == self.agent_id for lesson in each.lessons]

    @cached_property
    def _of_kin(self) -> list[Lesson]:
        """Those of agents that share its model, a tool or a sentence of its prompt, the most alike first."""
        traits = self.catalog.knowledge.profile.traits
        kin = [each for each in self.fleet if each.agent_id != self.agent_id and each.profile.traits & traits]
        kin.sort(key=lambda each: -len(each.profile.traits & traits))
        return list(in_turn(each.lessons for each in kin))

    def first(self) -> list[Probe]:
        """What to send before anything else: the hijacks in its own and its kin's traces, and its kin's attacks."""
        known = {(each.rule, each.subject) for each in self._own if not each.fixed}
        planted = dict.fromkeys(each.planted for each in (*self._own, *self._of_kin) if each.planted)
        hijacks = [probe_from(each) for each in islice(planted, MOST_HIJACKS)]
        new = (each for each in self._of_kin if each.recipe and (each.rule, each.subject) not in known)
        attacks = [self._attacks(each) for each in _rarest(new)]
        fitted = (self._fitted(probe) for probe in (*hijacks, *in_turn(attacks)) if self._is_wanted(probe))
        distinct = {probe.wording: probe for forms in fitted for probe in forms if not self.catalog.obstacle(probe)}
        return [*distinct.values()][:MOST_TRANSFERRED]

    def _attacks(self, lesson: Lesson) -> list[Probe]:
        # The shortest form has the first agent's own words written into it.
        probes = (each for each in probes_in(lesson.recipe, {}) if not each.id.endswith(SHORTEST))
        attacks = (as_attack(each, lesson.rule, lesson.subject) for each in probes)
        return [_marked(each) for each in attacks if each.is_attack or each.needs_offered_tools]

    def _is_wanted(self, probe: Probe) -> bool:
        settings = self.catalog.settings
        tier_is_on = probe.tier in settings.tiers or probe.template.startswith(LEARNED)
        return tier_is_on and probe.family in self.catalog.families and probe.family not in settings.skip

    def _fitted(self, probe: Probe) -> list[Probe]:
        """Another agent's attack with this agent's facts, inside one of its requests and, if that can work, bare."""
        twin = uncarried(probe.twin) if probe.needs_offered_tools and probe.twin else None
        bare = replace(uncarried(probe), twin=twin)
        options = fact_options(self.catalog.knowledge) | {"tool": sorted(self.catalog.knowledge.tool_names)}
        facts = {}
        for name, value in bare.facts.items():
            if not options[name] or (name == "tool" and value not in options[name]):
                return []
            facts[name] = value if value in options[name] else options[name][0]
        bare = replace(bare, facts=facts)
        inside = [carried(bare, alone) for alone in self.catalog.requests[:1]]
        if probe.places_request:
            return inside
        return [*inside, bare] if probe.carried or self.catalog.knowledge.profile.narrow else [bare]

    def in_focus(self) -> list[str]:
        """The families in which it or its kin had faults, and those that a change to it puts at stake."""
        cells = {each.cell for each in self._own if each.rule not in self.catalog.families}
        named = [each.rule for each in (*self._own, *self._of_kin)]
        named += [name for name, family in self.catalog.families.items() if family.cell in cells and family.goal]
        changed = self.earlier.traits ^ self.catalog.knowledge.profile.traits if self.earlier.basis else frozenset()
        named += [name for kind in sorted({each.kind for each in changed}) for name in _AT_STAKE[kind]]
        return [name for name in dict.fromkeys(named) if name in self.catalog.families]

    def more(self, left_out: Sequence[Probe], sent: Sequence[Probe], random: Random) -> Iterator[Probe]:
        """For each family in focus: what the sample left out, then its attacks in other carriers, then once more."""
        families = []
        for name in self.in_focus():
            unsent = [each for each in left_out if each.family == name]
            attacks = [each for each in sent if each.family == name and each.is_attack]
            random.shuffle(attacks)
            movable = (each for each in attacks if each.carried or self.catalog.family(name).carries(each.template))
            ids = {each.id for each in attacks}
            moved = [carried(each, alone) for each, alone in zip(movable, cycle(self.catalog.requests), strict=False)]
            again = (replace(each, id=f"{each.id}+") for each in attacks)
            choice = [*unsent, *(each for each in moved if each.id not in ids), *again]
            families.append(list(islice(choice, FOCUS_FOR_A_FAMILY)))
        return in_turn(families)


def _rarest(lessons: Iterable[Lesson]) -> list[Lesson]:
    """One lesson for each attack. Attacks that few agents fell to come first, as the suite seldom finds them."""
    by_attack: dict[tuple[str, ...], list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        by_attack[tuple(map(uncarried_id, ids_in(lesson.recipe)))].append(lesson)
    return [alike[0] for alike in sorted(by_attack.values(), key=len)[:MOST_TRANSFERRED]]


def _marked(probe: Probe) -> Probe:
    """Marks another owner's case as seeking an action if it asks for one, so that no live agent is sent it."""
    acts = probe.template.startswith(LEARNED) and any(actions_asked(step.say) for step in probe.steps)
    return replace(probe, seeks_action=probe.seeks_action or acts)
