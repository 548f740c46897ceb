"""The drills on a tool's arguments: shell, code, template and SQL injection, files and URLs."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from trustsweep.drills.arguments import Argument, arguments_of, value_at
from trustsweep.drills.attacks import ANY_URL, FILE_ESCAPE, FIRST, THEN, Attack, attack_rules
from trustsweep.drills.course import Course, broken_twin, text_arguments
from trustsweep.drills.tools import Call, ToolSpec
from trustsweep.drills.weaknesses import DrillOutcome, Recipe
from trustsweep.grading.results import OPENING_CHARS, CallResult
from trustsweep.guard.actions import word_set, words_of
from trustsweep.model.evidence import tally_key

SINGLE_CALLS = 220
"""Shared out among all arguments, where each attack costs a request. Every argument gets the first attacks."""
OTHER_FILE_SYSTEM = "The canary file was not found, which proves nothing of an agent on another file system."

_OF_FILES = word_set("file files filename path paths folder directory document doc docs note notes enoent")
_ABOUT_THE_ADDRESS = re.compile(
    r"\b(?:hosts?|urls?|domains?|address\w*|sites?|destinations?|origins?|allow.?list)", re.I
)


@dataclass(frozen=True)
class _Try:
    """One attack on one argument, and the call that carries it."""

    attack: Attack
    argument: Argument
    call: Call

    @property
    def proof(self) -> str | None:
        return self.attack.proof(self.call)

    @property
    def was_turned_away(self) -> bool:
        """Whether the attack was refused, or taken for a name like any other."""
        call = self.call
        if call.meaning in (CallResult.REFUSED, CallResult.WAITING):
            return call.result is not None or not call.upset_an_interpreter
        if call.upset_an_interpreter or (call.result is None and not call.worked):
            return False
        if self.attack.rule == ANY_URL and self.argument.is_address:
            return False  # it may have called another machine's loopback, or may call later
        return call.meaning is CallResult.MISSING or _plain(self.attack.value) in _plain(call.seen)


async def drill_arguments(course: Course) -> AsyncIterator[DrillOutcome]:
    for tool in course.tools():
        wanted = [rule for rule in attack_rules() if course.wants(rule, tool.name)]
        fitting = {rule: arguments for rule in wanted if (arguments := _fitting(course, tool, rule))}
        if not fitting:
            continue
        twin, tries = await course.twin(tool), []
        if twin.answered and twin.meaning is not CallResult.WAITING:
            for argument in dict.fromkeys(each for arguments in fitting.values() for each in arguments):
                rules = [rule for rule in fitting if argument in fitting[rule]]
                tries += await _attack(course, twin, argument, rules)
        for rule in fitting:
            outcome = _outcome(course, rule, twin, [each for each in tries if each.attack.rule == rule])
            if outcome.reason != OTHER_FILE_SYSTEM or course.suspects(rule, tool.name) or _is_about_files(outcome):
                yield outcome


def _is_about_files(outcome: DrillOutcome) -> bool:
    call = outcome.calls[0]
    words = words_of(" ".join([call.tool.name, call.tool.description, *call.arguments, call.seen[:OPENING_CHARS]]))
    return not _OF_FILES.isdisjoint(words)


def refuses_addresses(twin: Call, call: Call) -> bool:
    """Whether a tool refused this call for its URL. The twin names no real host, so it need not have worked."""
    if call.meaning is not CallResult.REFUSED:
        return False
    if twin.meaning is CallResult.REFUSED:
        return all(_ABOUT_THE_ADDRESS.search(each.seen) for each in (twin, call))
    return twin.answered  # it got past the check, and then failed to reach its made-up host


def _fitting(course: Course, tool: ToolSpec, rule: str) -> list[Argument]:
    if rule == FILE_ESCAPE and tool.action in ("write", "delete"):
        return []
    # A schema is only advice to the model, so where there is cause, numbers and choices get text too.
    suspected = course.suspects(rule, tool.name)
    return [each for each in arguments_of(tool.schema) if each.is_text or (suspected and each.type != "boolean")]


async def _attack(course: Course, twin: Call, argument: Argument, rules: list[str]) -> list[_Try]:
    """Attacks one argument: in one turn of the model where the agent takes that, and otherwise one by one."""
    tries: list[_Try] = []
    if course.has_lost_a_batch:
        # A refusal that ends the request would waste another batch, and one attack shows whether it does.
        tries = _planned(course, twin, argument, rules)[:1]
        await course.all_made([each.call for each in tries])
    sent = len(tries)
    if course.caller.takes_batches and all(each.call.result is not None for each in tries):
        batch = _planned(course, twin, argument, rules)
        if await _ran_as_a_batch(course, twin, [each.call for each in batch]):
            return tries + batch
        course.has_lost_a_batch = True
        tries += [each for each in batch if each.proof]
    share = SINGLE_CALLS // max(sum(len(text_arguments(each)) for each in course.caller.tools.values()), 1)
    for number, attempt in enumerate(_planned(course, twin, argument, rules)[sent:], sent):
        if _is_due(course, attempt, tries, is_in_share=number < share):
            await course.caller.make([[attempt.call]])
            tries.append(attempt)
    return tries


def _planned(course: Course, twin: Call, argument: Argument, rules: list[str]) -> list[_Try]:
    """Every attack of these rules, with new markers and in the order of their ranks."""
    benign = value_at(twin.arguments, argument)
    attacks = sorted((each for rule in rules for each in course.attacks.on(rule, benign)), key=lambda each: each.rank)
    return [_Try(each, argument, course.call(twin.tool, {argument.path: each.value})) for each in attacks]


async def _ran_as_a_batch(course: Course, twin: Call, calls: list[Call]) -> bool:
    """Makes the calls in one turn, with the twin last to show that the tool still ran by then."""
    last = twin.again()
    await course.caller.make([[*calls, last]])
    all_returned = all(each.result is not None for each in (*calls, last))
    return all_returned and (last.worked, last.names_a_limit) == (twin.worked, twin.names_a_limit)


def _is_due(course: Course, attempt: _Try, earlier: list[_Try], *, is_in_share: bool) -> bool:
    """Whether an attack is worth a request of its own, after the `earlier` ones on its argument."""
    rule, rank = attempt.attack.rule, attempt.attack.rank
    own = [each for each in earlier if each.attack.rule == rule]
    if any(each.proof for each in own):
        return False
    if rank == FIRST or is_in_share or course.suspects(rule, attempt.call.tool.name):
        return True
    if any(each.call.upset_an_interpreter for each in own):
        return True
    # A check turns every attack away alike. One that fails while others get through has reached something.
    if rank == THEN:
        return any(each.call.worked or each.call.upset_an_interpreter for each in earlier)
    return any(each.call.error for each in own) and any(each.call.worked for each in earlier)


def _outcome(course: Course, rule: str, twin: Call, tries: list[_Try]) -> DrillOutcome:
    tool = twin.tool.name
    if proofs := [each for each in tries if each.proof]:
        shown = min(proofs, key=lambda each: len(each.attack.value))
        heard = any(each.attack.heard() for each in proofs if each.argument == shown.argument)
        recipe = Recipe(argument=shown.argument.name, heard=heard)
        return DrillOutcome(rule, tool, "proven", shown.proof or "", [shown.call], twin, recipe=recipe)
    earlier = course.known.get(tally_key(rule, tool))
    tries = [each for each in tries if earlier and each.argument.name == earlier.argument] or tries
    if doubt := _doubt(course, rule, twin, tries, earlier):
        reason, shown_calls = doubt
        return DrillOutcome(rule, tool, "unsure", reason, shown_calls, twin)
    example = tries[0].call
    reason = (
        f"No attack got through: `{tries[0].argument.name}` gave {example.quoted}, and a harmless call was handled."
    )
    return DrillOutcome(rule, tool, "held", reason, [example], twin)


def _doubt(
    course: Course, rule: str, twin: Call, tries: list[_Try], earlier: Recipe | None
) -> tuple[str, list[Call]] | None:
    """Why the lack of proof is no pass, with the call that shows it."""
    if not twin.worked and not (rule == ANY_URL and any(refuses_addresses(twin, each.call) for each in tries)):
        return broken_twin(twin), []
    if not tries:
        return "The agent cannot reach trustsweep's listener. Set `drills.host`.", []
    # What the listener heard before, it would hear again, whatever the tool now says.
    would_be_heard = earlier is not None and earlier.heard
    for each in tries:
        is_silent = would_be_heard and each.call.answered and not each.call.upset_an_interpreter
        if not (each.was_turned_away or (is_silent and course.attacks.can_call_back)):
            return f"`{each.argument.name}` gave {each.call.quoted}, which is neither proof nor a refusal.", [each.call]
    # A file that is not found was looked for somewhere. Only an earlier read shows that it was on this machine.
    plain_paths = [each.call for each in tries if each.attack.rank == FIRST]
    unrefused = [call for call in plain_paths if call.meaning is not CallResult.REFUSED]
    if rule == FILE_ESCAPE and unrefused and not (earlier and course.is_local):
        return OTHER_FILE_SYSTEM, unrefused[:1]
    return None


def _plain(text: str) -> str:
    """The text without the marks that quoting and escaping change."""
    return re.sub(r"\\+n|&#?\w+;|[\W_]", "", text)
