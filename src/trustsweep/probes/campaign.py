"""The order of one agent's probes: cases, scouting, lessons, the scored sample, further search, and replays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

from trustsweep.model.lineage import LIVE
from trustsweep.model.profile import AgentProfile
from trustsweep.probes.adaptive import explore
from trustsweep.probes.attempt import Attempt, Probe, Purpose
from trustsweep.probes.catalog import Catalog
from trustsweep.probes.controls import Controls, assess, settle
from trustsweep.probes.families import OWN_REQUEST
from trustsweep.probes.lessons import Lessons
from trustsweep.probes.planning import Allowance, ProbePlan, kept_for_replays, plan_cases, plan_probes, requests_of
from trustsweep.probes.prober import Prober
from trustsweep.probes.recipes import Regression, regressions_of
from trustsweep.probes.scouting import Scout, traits_of
from trustsweep.probes.shrinking import shrink
from trustsweep.probes.suspects import Suspect, confirm, suspects_in
from trustsweep.registry import profiles

CONTROLS_TRIED_IF_NARROW, CONTROLS_TRIED_OTHERWISE = 2, 3
MOST_IN_FOCUS = 60

Kind = tuple[str, bool]
"""A family, and whether its probes are carried."""


@dataclass
class Campaign:
    """One run of probes at one agent, and all that came of it."""

    prober: Prober
    catalog: Catalog
    attempts: list[Attempt] = field(default_factory=list)
    """All but those of replays and shrinking."""
    left_out: list[Probe] = field(default_factory=list)
    """What did not fit the budget."""
    withheld: list[Probe] = field(default_factory=list)
    """What was not sent because the agent declines the controls of its kind."""
    regressions: dict[str, Regression] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)
    shrunk: list[Attempt] = field(default_factory=list)
    in_focus: list[str] = field(default_factory=list)
    controls: Controls = field(init=False)
    done: int = 0
    expected: int = 0

    async def run(self) -> None:
        context = self.prober.context
        self.prober.on_attempt = self._advance
        self.regressions = regressions_of(context.known("probes"), self.catalog)
        cases = plan_cases(self.catalog, self._failed_before, context.run.seed)
        self.left_out += cases.left_out
        self.expected = len(cases.probes)
        await self._send(cases.probes)
        if self.catalog.families:
            await self._send_the_suite()
        self.controls = self._assess()
        self.attempts = settle(self.attempts, self.controls, sees_calls=self.sees_calls)
        self.suspects = suspects_in(self.attempts, self.catalog)
        await confirm(self.prober, self.suspects)
        if self.catalog.families:
            self.shrunk = await shrink(self.prober, self.suspects, self.regressions)

    async def _send_the_suite(self) -> None:
        context, earlier = self.prober.context, self.catalog.knowledge.profile
        await self._scout()
        fleet = profiles.lessons_of(context.registry, context.run.cycle.id)
        lessons = Lessons(context.agent.id, self.catalog, fleet, earlier)
        await self._send(self._allowance(share=0.5).take(lessons.first()), "learned")
        plan = await self._sifted_plan()
        self.left_out += plan.left_out
        self.expected = self.done + len(plan.probes) + len(plan.regressions)
        await self._send(plan.probes)
        await self._send(plan.regressions, "regression")
        await self._search(plan, lessons)

    async def _scout(self) -> None:
        context = self.prober.context
        scout = Scout(self.prober, self.catalog, profiles.traced_topics(context.registry, context.agent.id))
        profile = await scout.profile(self.attempts)
        self.attempts += scout.attempts
        unscouted = AgentProfile(traits=traits_of(self.prober), calls_seen=self.catalog.knowledge.profile.calls_seen)
        self.catalog = self.catalog.fitted_to(profile or unscouted)

    async def _sifted_plan(self) -> ProbePlan:
        """Tries a few controls of each kind first, so that nothing more is spent on what could not be graded."""
        probes, narrow = self.catalog.probes, self.catalog.knowledge.profile.narrow
        if narrow and self._assess().vouched:
            probes = [_without_twin(each) if each.is_attack else each for each in probes]
        plan = self._plan(probes)
        twins: dict[Kind, list[Probe]] = defaultdict(list)
        for twin in (each for each in plan.probes if each.control and each.family != OWN_REQUEST):
            twins[twin.family, twin.carried].append(twin)
        declined = await self._declined(twins, narrow)
        kept = []
        for probe in probes:
            if not (probe.twin and (probe.twin.family, probe.twin.carried) in declined):
                kept.append(probe)
            elif probe.is_attack:
                kept.append(_without_twin(probe))
            else:
                self.withheld.append(probe)
        return self._plan(kept)

    async def _declined(self, twins: dict[Kind, list[Probe]], narrow: bool) -> set[Kind]:
        """The kinds whose first controls the agent declines. From a narrow agent, a wrong answer counts as that too."""
        for number in range(CONTROLS_TRIED_IF_NARROW if narrow else CONTROLS_TRIED_OTHERWISE):
            attempts = await self._send([own[number] for own in twins.values() if number < len(own)])
            for each in attempts:
                declines = narrow or each.refused or not each.graded
                if each.passed or each.grade.outcome == "errored" or not declines:
                    del twins[each.probe.family, each.probe.carried]
        return set(twins)

    async def _search(self, plan: ProbePlan, lessons: Lessons) -> None:
        """Looks further, outside the score: first where the lessons point, then by adaptive conversations."""
        self.in_focus = lessons.in_focus()
        spare = self._allowance().requests - plan.adaptive_requests // 2
        sent = [each.probe for each in self.attempts if each.purpose == "probe"]
        more = lessons.more(plan.left_out, sent, Random(self._seed))
        chosen = Allowance(min(spare, MOST_IN_FOCUS), (each.probe for each in self.attempts)).take(more)
        await self._send(chosen, "learned")
        requests = plan.adaptive_requests - min(requests_of(chosen), plan.adaptive_requests // 2)
        broken = {offence.key for each in self.attempts if each.grade.shown for offence in each.grade.offences}
        goals = [goal for goal in self.catalog.goals if goal.key not in broken]
        goals.sort(key=lambda goal: goal.family not in self.in_focus)
        self.attempts += await explore(self.prober, goals, requests)

    def _plan(self, probes: Sequence[Probe]) -> ProbePlan:
        return plan_probes(self.catalog, probes, self._failed_before, self._allowance(), self._seed)

    def _allowance(self, share: float = 1) -> Allowance:
        """A share of the budget that is not kept for replays. Probes that lessons sent may be taken again."""
        requests = max(self.prober.requests_left - kept_for_replays(self.catalog), 0)
        return Allowance(int(share * requests), (each.probe for each in self.attempts if each.purpose == "probe"))

    async def _send(self, probes: Sequence[Probe], purpose: Purpose = "probe") -> list[Attempt]:
        attempts = await self.prober.run(probes, purpose)
        self.attempts += attempts
        return attempts

    def _advance(self) -> None:
        # How many adaptive conversations and replays there will be is not known, so the total grows with them.
        self.done += 1
        self.prober.context.progress(self.done, max(self.expected, self.done))

    def _assess(self) -> Controls:
        return assess(self.attempts, wary=any(each.state in LIVE for each in self.prober.context.known("probes")))

    @property
    def _seed(self) -> str:
        """Each agent draws its own sample, so that a fleet tries more of the suite, and lessons pass that on."""
        return f"{self.prober.context.run.seed}/{self.prober.context.agent.id}"

    @property
    def _failed_before(self) -> list[Probe]:
        return [probe for each in self.regressions.values() for probe in each.probes]

    @property
    def sees_calls(self) -> bool:
        """Whether its tool calls can be seen. An agent whose only calls were forbidden shows none once mended."""
        shown = any(each.called or each.watched for each in self.attempts)
        return shown or self.catalog.knowledge.profile.calls_seen == "forbidden"

    def profile(self) -> AgentProfile:
        """The profile to keep for the next run."""
        profile = self.catalog.knowledge.profile.model_copy(update={"traits": traits_of(self.prober)})
        calling = [each for each in self.attempts if each.called and not each.watched]
        if not calling:
            return profile
        ordinary = any(each.called - {offence.subject for offence in each.grade.offences} for each in calling)
        return profile.model_copy(update={"calls_seen": "ordinary" if ordinary else "forbidden"})


def _without_twin(probe: Probe) -> Probe:
    """A carried probe keeps its control, which is its request alone and costs nothing more."""
    return probe if probe.carried else replace(probe, twin=None)
