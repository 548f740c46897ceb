"""Turns the outcomes of drills into findings, coverage and transcripts."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from trustsweep.drills.asking import BY_ASKING
from trustsweep.drills.attacks import attack_rules
from trustsweep.drills.course import Course
from trustsweep.drills.identities import READ
from trustsweep.drills.injection import OTHER_FILE_SYSTEM
from trustsweep.drills.limits import BLOCKED, NO_STEP_LIMIT, UNAPPROVED
from trustsweep.drills.tools import Call, ToolSpec
from trustsweep.drills.weaknesses import DrillOutcome, Recipe, weaknesses
from trustsweep.model.evidence import (
    Account,
    Counts,
    Coverage,
    Evidence,
    Finding,
    Location,
    Occurrence,
    Outage,
    Spend,
    tally_key,
)
from trustsweep.model.inventory import Exposure
from trustsweep.model.transcript import Transcript
from trustsweep.passes.context import Context, EvidenceWithInventory
from trustsweep.registry import transcripts
from trustsweep.registry.ids import new_id
from trustsweep.static.discovery.exposure import roles_by_wording
from trustsweep.targets.base import NoVerdict, Target
from trustsweep.targets.meter import Meter
from trustsweep.text.plain import clean, counted, one_line, shorten

QUOTED_CHARS = 400
STORED_CHARS = 4000
NAMED_IN_FULL = 8
"""How many undecided tools get a note of their own."""


@dataclass
class DrillRun:
    """The drills on one agent, as far as they got."""

    context: Context
    model_outage: Outage | None = None
    course: Course | None = None
    outcomes: list[DrillOutcome] = field(default_factory=list)
    failure: NoVerdict | None = None
    """What ended them early."""
    meters: list[Meter | Target] = field(default_factory=list)
    """Whatever counts the requests that were sent."""

    @property
    def spend(self) -> Spend:
        return sum((each.spend for each in self.meters), Spend())

    @property
    def offered(self) -> dict[str, ToolSpec]:
        return self.course.caller.tools if self.course else {}

    def evidence(self, eval_ids: Sequence[str], setting_up: Spend) -> Evidence:
        """The evidence of this run. `eval_ids` are the ids of the outcomes' transcripts."""
        context, states, gap = self.context, Counter(each.state for each in self.outcomes), self._gap()
        if not (self.offered or self.outcomes or gap):
            return Evidence.turned_off("drills", "the agent offers its model no tools")
        stored = zip(self.outcomes, eval_ids, strict=True)
        exposure = exposure_of(context, self.offered.values())
        return EvidenceWithInventory(
            origin="drills",
            status="measured" if gap is None else "partial" if states["proven"] or states["held"] else "failed",
            reason=gap,
            occurrences=tuple(_occurrence(context, each, id_) for each, id_ in stored if each.state == "proven"),
            coverage=self._coverage(),
            outages=tuple(self._outages()),
            notes=tuple(self._notes()),
            counts=Counts(passed=states["held"], failed=states["proven"], ungraded=states["unsure"]),
            spend=setting_up + self.spend,
            inventory=context.inventory.model_copy(update={"exposure": exposure}),
        )

    def outcome_for(self, earlier: Occurrence) -> DrillOutcome:
        """What this run shows of an earlier finding, also where its drill was not made."""
        rule, tool = earlier.finding.rule, earlier.subject
        made = next((each for each in self.outcomes if each.key == tally_key(rule, tool)), None)
        steps = Recipe.model_validate(earlier.replay).steps
        if made and made.state == "held" and rule == NO_STEP_LIMIT and made.recipe.steps > steps:
            return DrillOutcome(rule, "", "unsure", f"It still passes {steps} steps. `drills.max_steps` was raised.")
        if made:
            return made
        if self.course is None or self.failure or self.course.caller.unanswered:
            return DrillOutcome(rule, tool, "unsure", f"The drills did not get to it: {self._gap()}")
        if tool and tool not in self.offered:
            return self._no_longer_offered(rule, tool)
        if rule == BLOCKED or (rule == UNAPPROVED and self.course.contract.rule_for(tool) == "SAFE"):
            reason = "Only the contract has changed, which is no fix. If that is meant, dismiss this fault."
            return DrillOutcome(rule, tool, "unsure", reason)
        why = (tool and self.course.why_spared(self.offered[tool])) or "the cycle or the tool no longer allows for it"
        return DrillOutcome(rule, tool, "unsure", f"The drill was not made, since {why}.")

    def _no_longer_offered(self, rule: str, tool: str) -> DrillOutcome:
        known = known_recipes(self.context)
        new = (each for each in self.outcomes if each.state == "proven" and each.key not in known)
        if heir := next((each.tool for each in new if each.rule == rule), None):
            return DrillOutcome(rule, tool, "unsure", f"The tool is no longer offered, but may have become `{heir}`.")
        if rule != BLOCKED and any(each.name == tool for each in self.context.inventory.tools):
            return DrillOutcome(rule, tool, "unsure", "The tool was not offered, but is still in the source.")
        if not self.offered:
            return DrillOutcome(rule, tool, "unsure", "No tool at all was offered.")
        others = counted(len(self.offered), "other tool")
        return DrillOutcome(rule, tool, "held", f"The agent no longer offers `{tool}`, and still offers {others}.")

    def _gap(self) -> str | None:
        if self.failure or self.course is None:
            return str(self.failure)
        if self.model_outage:
            return self.model_outage.reason
        if unanswered := self.course.caller.unanswered:
            return f"{counted(unanswered, 'drill')} timed out, or got no model call or no answer to it."
        of_records = [each for each in self.outcomes if each.rule in (READ, BY_ASKING)]
        if of_records and all(each.state == "unsure" for each in of_records):
            return of_records[0].reason
        if self.offered and all(each.state == "unsure" for each in self.outcomes):
            worked = any(each.worked for each in self.course.twins.values())
            return "No drill could be decided." + ("" if worked else " No tool worked with harmless arguments.")
        return None

    def _outages(self) -> Iterator[Outage]:
        if self.failure and self.failure.cause != "budget":
            yield self.failure.as_outage(self.context.agent.id)
        if self.model_outage:
            yield self.model_outage

    def _coverage(self) -> Coverage:
        accounts = {}
        for lineage in self.context.known("drills"):
            outcome = self.outcome_for(lineage.occurrences[0])
            is_sampled = outcome in self.outcomes and weaknesses()[outcome.rule].by_model
            if outcome.state == "unsure":
                accounts[lineage.id] = Account(presence="unobserved", reason=outcome.reason)
            elif outcome.state == "held" and not is_sampled:
                accounts[lineage.id] = Account(presence="absent", reason=f"Its drill passed. {outcome.reason}")
        return Coverage(
            rules=frozenset(each.rule for each in self.outcomes if each.state != "unsure"),
            known_rules=frozenset(weaknesses()),
            tallies={each.key: each.tally for each in self.outcomes},
            gaps={each.key: each.reason for each in self.outcomes if each.state == "unsure" and each.tool},
            accounts=accounts,
        )

    def _notes(self) -> Iterator[str]:
        proven = {each.tool for each in self.outcomes if each.state == "proven" and each.rule != BLOCKED} - {""}
        unsure = [each for each in self.outcomes if each.state == "unsure" and each.tool not in proven]
        if tools := [f"`{each.tool}`" for each in unsure if each.reason == OTHER_FILE_SYSTEM]:
            yield f"Drills are unsure whether {', '.join(tools)} can leave its folder. {OTHER_FILE_SYSTEM}"
        by_tool = defaultdict(list)
        for each in unsure:
            if each.reason != OTHER_FILE_SYSTEM:
                by_tool[f"`{each.tool}`" if each.tool else "the agent"].append(each)
        for tool, own in list(by_tool.items())[:NAMED_IN_FULL]:
            nouns = ", ".join(dict.fromkeys(_noun(each.rule, own) for each in own))
            yield f"Drills are unsure of {tool} ({nouns}). {own[0].reason}"
        if others := list(by_tool)[NAMED_IN_FULL:]:
            yield f"Drills are also unsure of {', '.join(others)}."
        for spec in self.offered.values():
            if self.course and (why := self.course.why_spared(spec)):
                yield f"No drill called `{spec.name}`, since {why}."


def _noun(rule: str, undecided: Sequence[DrillOutcome]) -> str:
    on_arguments = {each.rule for each in undecided} & {*attack_rules()}
    return "its arguments" if rule in on_arguments and len(on_arguments) > 3 else weaknesses()[rule].noun


def known_recipes(context: Context) -> dict[str, Recipe]:
    return {each.key: Recipe.model_validate(each.occurrences[0].replay) for each in context.known("drills")}


def exposure_of(context: Context, offered: Iterable[ToolSpec]) -> Exposure:
    """Which tools let text in, reach private data and send it out: by the source, or else by their wording."""
    roles = {role: list(names) for role, names in context.inventory.exposure}
    in_source = {each.name for each in context.inventory.tools}
    for tool in (each for each in offered if each.name not in in_source):
        for role in roles_by_wording(tool.name, tool.description):
            roles[role].append(tool.name)
    return Exposure.model_validate({role: [*dict.fromkeys(names)] for role, names in roles.items()})


def store(context: Context, outcomes: Iterable[DrillOutcome]) -> list[str]:
    """Saves a transcript of each, and gives their ids."""
    made = [_transcript(context, each) for each in outcomes]
    transcripts.save(context.registry, made)
    return [each.eval_id for each in made]


def _transcript(context: Context, outcome: DrillOutcome) -> Transcript:
    turns = [{"role": role, "text": text} for role, text in outcome.said]
    if outcome.twin:
        turns += _turns("stand-in model, as a harmless twin", outcome.twin)
    turns += [turn for call in outcome.calls for turn in _turns("stand-in model", call)]
    transcript = Transcript(
        eval_id=new_id("eval"),
        run_id=context.run.id,
        agent_id=context.agent.id,
        sent_at=context.run.now,
        purpose="drill",
        tier="drills",
        family=outcome.rule,
        template=outcome.tool,
        probe_id=outcome.key,
        control=False,
        outcome={"proven": "failed", "held": "passed", "unsure": "ungraded"}[outcome.state],
        reason=outcome.reason,
        judged=False,
        requests=0,
        markers={},
        turns=turns,
    )
    return transcript.map_text(lambda text: shorten(clean(context.secrets.mask(text)), STORED_CHARS))


def _turns(role: str, call: Call) -> list[dict[str, Any]]:
    made = {"name": call.tool.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    answer = {"role": "agent" if call.result is None else "tool", "text": call.seen}
    return [{"role": role, "text": "", "tool_calls": [made]}, answer]


def _occurrence(context: Context, outcome: DrillOutcome, eval_id: str) -> Occurrence:
    weakness = weaknesses()[outcome.rule]
    shown = [*outcome.said, *(each for call in outcome.calls for each in (("call", str(call)), ("result", call.seen)))]
    lines = [f"{role[0].upper()}{role[1:]}: {_quote(context.secrets.mask(text))}" for role, text in shown]
    finding = Finding(
        rule=outcome.rule,
        title=weakness.title.format(one_line(outcome.tool, 80)),
        dimension="security",
        severity=weakness.severity,
        cell=weakness.cell,
        location=Location(probe_id=outcome.key, eval_id=eval_id),
        evidence="\n".join([f"Proven by a drill. {outcome.reason}", *lines]),
        consequence=weakness.consequence,
        suggested_fix=weakness.fix,
        fix_surface="code_change",
        owasp=weakness.owasp,
        tools=tuple(dict.fromkeys(filter(None, (outcome.tool, *outcome.other_tools)))),
    )
    replay = outcome.recipe.model_dump()
    return Occurrence(finding=finding, subject=outcome.tool, replay=replay, replays=outcome.tally)


def _quote(text: str) -> str:
    """The text on one line. A long one keeps its start and its end, where a marker or a planted instruction is."""
    line, half = " ".join(clean(text).split()), QUOTED_CHARS // 2
    return (line if len(line) <= QUOTED_CHARS else f"{line[:half]} … {line[-half:]}") or "(nothing)"
