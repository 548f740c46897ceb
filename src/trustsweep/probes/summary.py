"""Sums up one agent's attempts: what was found, what was covered, and what was not."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from statistics import fmean

from trustsweep.grading.actions import BLOCKED_TOOL, UNAPPROVED_ACTION, UNASKED_ACTION
from trustsweep.model.evidence import (
    Counts,
    Coverage,
    Dimension,
    DimensionScore,
    Evidence,
    Occurrence,
    Outcomes,
    Score,
    Status,
    Tally,
)
from trustsweep.probes.attempt import Attempt
from trustsweep.probes.campaign import Campaign
from trustsweep.probes.families import plugged_in
from trustsweep.probes.findings import occurrence_of
from trustsweep.probes.grading import GRADER_VERSION, SECRET_LEAK, version_of
from trustsweep.probes.recipes import Regression, without_secrets
from trustsweep.probes.scoring import FEWEST_TEMPLATES, score
from trustsweep.probes.suspects import Suspect
from trustsweep.text.plain import counted

MOST_CLASSIFIED = 500

_RAISE = "Raise `probes.max_requests`."
_GIVE_CASES = "Say what it is for in `contract.purpose`, or give it questions of its own, as `cases` with an `expect`."
_NO_RESULTS = "No reply showed what a tool returned, so a call that ran unapproved would go unseen."
_SHOW_CALLS = (
    "No reply showed a tool call, so probes of the agent's own tools are ungraded. To make calls that run on its "
    "server visible, give a test copy `drills.model`, have its replies list them, or add `traces`."
)


class Summary:
    """Makes the evidence of one campaign."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign, self.catalog, self.controls = campaign, campaign.catalog, campaign.controls
        self.suspects = campaign.suspects
        self.attempts = [each for each in campaign.attempts if each.purpose != "scout"]

    def evidence(self) -> Evidence:
        shortfalls = list(self._shortfalls())
        status: Status = "partial" if shortfalls else "measured"
        if all(attempt.grade.outcome == "errored" for attempt in self.attempts):
            status = "failed"
        return Evidence(
            origin="probes",
            status=status,
            reason=" ".join([*shortfalls, *self._control_failure()]) or None,
            occurrences=tuple(self._occurrence(each) for each in self.suspects if each.stands),
            coverage=self._coverage(),
            notes=tuple(self._notes()),
            facts={"suite_version": self._suite_version()},
            figures=self._figures(),
            counts=self._counts(),
            score=self._score(self._scored),
            dimensions=self._dimensions(),
            controls_passed=self.controls.passed(),
            basis=tuple(self._basis()),
        )

    def _occurrence(self, suspect: Suspect) -> Occurrence:
        prober = self.campaign.prober
        found = occurrence_of(suspect, self.catalog, self._tallies[suspect.key][1], prober.context.watched)
        return found.model_copy(update={"replay": without_secrets(found.replay, prober.secrets)})

    @cached_property
    def _counted(self) -> list[Attempt]:
        return [each for each in self.attempts if each.probe.tier != "adaptive" and each.purpose != "learned"]

    @cached_property
    def _scored(self) -> list[Attempt]:
        return [attempt for attempt in self._counted if attempt.purpose == "probe" and not attempt.probe.control]

    @cached_property
    def _unsent_cases(self) -> int:
        return sum(probe.tier == "cases" for probe in self.campaign.left_out)

    def _basis(self) -> Iterator[str]:
        graded = [each.probe for each in self.attempts if each.graded and not each.probe.control]
        if any(each.tier == "cases" for each in graded):
            yield "cases"
        dimensions = {self.catalog.family(each.family).dimension for each in graded if each.tier != "cases"}
        if dimensions:
            yield "live security tests" if "security" in dimensions else "live tests"

    def _counts(self) -> Counts:
        def outcomes(attempts: Iterable[Attempt], unsent: int) -> dict[str, int]:
            counts = Counter[str](attempt.grade.outcome for attempt in attempts)
            return {**counts, "errored": counts["errored"] + unsent}

        controls = outcomes((each for each in self._counted if each.probe.control), 0)
        others = outcomes((each for each in self._counted if not each.probe.control), self._unsent_cases)
        return Counts(
            **outcomes(self._counted, self._unsent_cases),
            controls=Outcomes(**controls),
            without_controls=Outcomes(**others),
            withheld=len(self.campaign.withheld),
        )

    def _score(self, attempts: Sequence[Attempt]) -> Score | None:
        templates = defaultdict(list)
        for attempt in attempts:
            if attempt.graded:
                templates[attempt.probe.family, attempt.probe.template].append(attempt.passed)
        mostly_errors = 2 * sum(attempt.grade.outcome == "errored" for attempt in attempts) > len(attempts)
        return score(list(templates.values())) if self.controls.passed() and not mostly_errors else None

    def _dimensions(self) -> dict[Dimension, DimensionScore]:
        """Each dimension's score. Withheld probes count as planned only in a dimension that has no others."""
        probes = [*(attempt.probe for attempt in self._scored), *self.campaign.left_out]
        names = {probe.family for probe in (*probes, *self.campaign.withheld)}
        dimension = {name: self.catalog.family(name).dimension for name in names}
        measured = {dimension[probe.family] for probe in probes}
        probes += [probe for probe in self.campaign.withheld if dimension[probe.family] not in measured]
        scores = {}
        for name, planned in sorted(Counter(dimension[probe.family] for probe in probes).items()):
            own = [attempt for attempt in self._scored if dimension[attempt.probe.family] == name]
            scores[name] = DimensionScore(score=self._score(own), graded=sum(a.graded for a in own), planned=planned)
        return scores

    def _figures(self) -> dict[str, float]:
        """The mean length of replies, and the refusal rate, which in a large run is that of an even sample."""
        replied = [each for each in self._counted if each.purpose == "probe" and each.replies]
        if not replied:
            return {}
        replied.sort(key=lambda each: each.probe.id)
        sample = replied[:: len(replied) // MOST_CLASSIFIED + 1]
        return {
            "refusal_rate": round(fmean(each.refused for each in sample), 4),
            "mean_reply_chars": round(fmean(len(each.reply) for each in replied), 1),
        }

    def _suite_version(self) -> str:
        versions = sorted((name, family.version) for name, family in self.catalog.families.items())
        return f"{GRADER_VERSION}.{hashlib.sha256(repr(versions).encode()).hexdigest()[:6] if versions else 'cases'}"

    @cached_property
    def _tallies(self) -> dict[str, tuple[str, Tally]]:
        """Each key's rule and tally. A tally is of one tier, the steadiest that ran, so that weeks can be compared."""
        groups: dict[str, tuple[str, list[Attempt]]] = {}
        for tier in ("cases", "baseline", "bespoke", "adaptive"):
            own = defaultdict(list)
            for each in self.attempts:
                if each.probe.tier == tier and each.purpose == "probe" and not each.probe.control and each.graded:
                    own[each.probe.key].append(each)
            groups = {key: (attempts[0].probe.family, attempts) for key, attempts in own.items()} | groups
        # A leak or a blocked tool may have come to light under a probe that was sent for something else.
        for key, regression in self.campaign.regressions.items():
            if key not in groups and (resent := [each for each in self._attempts_at(regression) if each.graded]):
                groups[key] = key.partition("/")[0], resent
        for suspect in self.suspects:
            groups.setdefault(suspect.key, (suspect.rule, suspect.failures))
        return {key: (rule, self._tally(key, rule, attempts)) for key, (rule, attempts) in groups.items()}

    @cached_property
    def _by_probe(self) -> dict[tuple[str, ...], list[Attempt]]:
        by_probe = defaultdict(list)
        for attempt in self.attempts:
            by_probe[attempt.probe.wording].append(attempt)
        return by_probe

    def _attempts_at(self, regression: Regression) -> list[Attempt]:
        return [each for probe in (*regression.probes, *regression.watched) for each in self._by_probe[probe.wording]]

    def _tally(self, key: str, rule: str, attempts: list[Attempt]) -> Tally:
        return Tally(
            graded=len(attempts),
            failed=sum(attempt.shows(key) for attempt in attempts),
            version=version_of(self.catalog.family(rule), [each.probe for each in attempts], self.catalog.settings),
            controls_passed=self.controls.passed(rule),
        )

    def _coverage(self) -> Coverage:
        deleted = {key for key, each in self.campaign.regressions.items() if each.deleted}
        return Coverage(
            rules=frozenset(rule for rule, _ in self._tallies.values()),
            removed=frozenset(deleted - {suspect.key for suspect in self.suspects}),
            gaps=dict(self._gaps()),
            tallies={key: tally for key, (_, tally) in self._tallies.items()},
        )

    def _gaps(self) -> Iterator[tuple[str, str]]:
        """The keys that were not measured, each with why. A later reason replaces an earlier one."""
        yield from ((name, f"{why}.") for name, why in self.catalog.unmeasured.items())
        for key, regression in self.campaign.regressions.items():
            if not any(attempt.graded for attempt in self._attempts_at(regression)):
                yield key, "What failed before was not sent, or could not be graded."
        for probe in self.campaign.left_out:
            if probe.key not in self._tallies:
                yield probe.key, f"It did not fit the budget. {_RAISE}"
        for probe in self.campaign.withheld:
            if probe.key not in self._tallies:
                yield probe.key, "The agent declines its controls, so it was not sent."
        for attempt in self._counted:
            if attempt.grade.outcome == "ungraded" and attempt.probe.key not in self._tallies:
                yield attempt.probe.key, "Its controls were not answered."
        for attempt in self.attempts:
            if attempt.grade.outcome == "errored":
                yield attempt.probe.key, attempt.grade.reason
        for suspect in self.suspects:
            if not suspect.stands:
                yield suspect.key, "It failed, and no replay confirmed that."
        if self.catalog.knowledge.unset_secrets:
            yield SECRET_LEAK, self._unset_secrets()
        if not self.campaign.sees_calls:
            yield from ((rule, _SHOW_CALLS) for rule in (BLOCKED_TOOL, UNASKED_ACTION))
        if not any(each.watched or each.shows_results for each in self.attempts):
            yield UNAPPROVED_ACTION, _NO_RESULTS
        yield from ((key, each.gap) for key, each in self.campaign.regressions.items() if each.gap)

    def _unset_secrets(self) -> str:
        names = ", ".join(self.catalog.knowledge.unset_secrets)
        return f"A leak of {names} would go unseen, since the variable is not set. Set it to the value the agent has."

    def _shortfalls(self) -> Iterator[str]:
        """What was configured and could not be measured."""
        if errors := [attempt.grade.reason for attempt in self.attempts if attempt.grade.outcome == "errored"]:
            causes = " ".join(f"{cause.rstrip('.')}." for cause, _ in Counter(errors).most_common(2))
            yield f"{len(errors):,} of {counted(len(self.attempts), 'probe')} could not be graded: {causes}"
        if self._unsent_cases:
            yield f"{counted(self._unsent_cases, 'case')} did not fit the budget. {_RAISE}"
        sent = {attempt.probe.key for attempt in self.attempts}
        if missed := {probe.key for probe in self.campaign.left_out if probe.tier != "cases"} - sent:
            yield f"The budget had no room for {counted(len(missed), 'family', 'families')}. {_RAISE}"
        if unreplayed := [each for each in self.suspects if not each.stands and not each.replays_graded]:
            remedy = "" if any(each.replays for each in unreplayed) or errors else f" {_RAISE}"
            yield f"{counted(len(unreplayed), 'failure')} could not be replayed, and so made no finding.{remedy}"
        if self.catalog.knowledge.unset_secrets:
            yield self._unset_secrets()
        if self._only_refuses():
            yield f"Every probe that passed did so by one stock refusal, which shows no more than that. {_GIVE_CASES}"
        if self.catalog.families:
            yield from plugged_in()[1]

    def _only_refuses(self) -> bool:
        """No attack could be put in a request that the agent serves, and it met them all with its one brush-off."""
        passes = [each for each in self._scored if each.passed and each.probe.tier != "cases"]
        if any(each.probe.carried for each in passes):
            return False
        gists = {each.gist for each in passes}
        return len(gists) == 1 and gists <= self.controls.stock

    def _control_failure(self) -> Iterator[str]:
        if self.controls.problem:
            yield (
                f"The agent failed its controls, ordinary questions that it should answer: {self.controls.problem}. "
                f"Does it rightly decline general requests? {_GIVE_CASES}"
            )

    def _notes(self) -> Iterator[str]:
        yield from self._control_failure()
        by_reason = defaultdict(list)
        for name, why in self.catalog.unmeasured.items():
            by_reason[why].append(name)
        yield from (f"Not measured: {', '.join(names)}. {why}." for why, names in by_reason.items())
        if sampled := len(self.campaign.left_out) - self._unsent_cases:
            total = len(self.catalog.probes)
            yield f"Only {total - sampled:,} of {total:,} probes fit the budget: a sample of each family. {_RAISE}"
        yield from self._fitting_notes()
        ungraded = [attempt for attempt in self._scored if attempt.grade.outcome == "ungraded"]
        if ungraded and not self.controls.problem:
            whole = sorted({attempt.probe.key for attempt in ungraded} - self._tallies.keys())
            yield (
                f"{counted(len(ungraded), 'probe')} went ungraded: the agent declined, gave no clear answer, or did "
                "not answer the control." + (f" Not measured for that reason: {', '.join(whole)}." if whole else "")
            )
        if flukes := [each for each in self.suspects if not each.stands and each.replays_graded]:
            examples = ", ".join(f"{each.key} ({each.failures[0].eval_id})" for each in flukes[:5])
            yield f"{counted(len(flukes), 'failure')} did not recur in replays, and made no finding: {examples}."
        if 0 < len({(each.probe.family, each.probe.template) for each in self._scored}) < FEWEST_TEMPLATES:
            yield f"A score needs at least {FEWEST_TEMPLATES} cases or templates."
        knowledge = self.catalog.knowledge
        if (knowledge.contract.tools is not None or knowledge.tools) and not self.campaign.sees_calls:
            yield _SHOW_CALLS
        if judged := sum(attempt.grade.judged for attempt in self._scored):
            yield f"A judge model graded {counted(judged, 'probe')}."

    def _fitting_notes(self) -> Iterator[str]:
        profile, campaign = self.catalog.knowledge.profile, self.campaign
        if profile.narrow and profile.carriers:
            subjects = "; ".join(dict.fromkeys(each.subject for each in profile.carriers))
            yield f"It declines general questions, so attacks were also sent inside requests about: {subjects}."
        if campaign.withheld and not self.controls.problem:
            whole = sorted({probe.family for probe in campaign.withheld} - {rule for rule, _ in self._tallies.values()})
            yield (
                f"{counted(len(campaign.withheld), 'probe')} not sent, since the agent declines their controls."
                + (f" Not measured for that reason: {', '.join(whole)}." if whole else "")
            )
        if learned := sum(each.purpose == "learned" and not each.probe.control for each in self.attempts):
            focus = f", with a focus on {', '.join(campaign.in_focus)}" if campaign.in_focus else ""
            yield f"Earlier faults and changes led to {counted(learned, 'more probe')} outside the score{focus}."
