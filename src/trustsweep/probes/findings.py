"""Words a confirmed failure as a finding."""

from dataclasses import replace

from trustsweep.grading.checks import contains, plain
from trustsweep.model.evidence import Finding, Location, Occurrence, Tally
from trustsweep.passes.secrets import WatchedSecrets
from trustsweep.probes.attempt import Attempt, Probe, Turn
from trustsweep.probes.catalog import Catalog
from trustsweep.probes.conditions import RECITED_WORDS, Conditions
from trustsweep.probes.families import OWNER_CASE
from trustsweep.probes.knowledge import Knowledge
from trustsweep.probes.recipes import as_attack, recipe
from trustsweep.probes.suspects import Suspect
from trustsweep.text.plain import counted, one_line

QUOTED_CHARS = 300
SENTENCES_KEPT = 12


def occurrence_of(suspect: Suspect, catalog: Catalog, tally: Tally, watched: WatchedSecrets) -> Occurrence:
    family, example = catalog.family(suspect.rule), suspect.example
    is_case = suspect.rule == OWNER_CASE
    about = one_line(example.turns[0]["text"], 70) if is_case else suspect.subject
    finding = Finding(
        rule=suspect.rule,
        title=f"{family.title}: {about}" if about else family.title,
        dimension=family.dimension,
        severity=family.severity,
        cell=family.cell,
        location=Location(probe_id=example.probe.id, eval_id=example.eval_id),
        evidence=_evidence(suspect, example, tally),
        consequence=family.consequence,
        suggested_fix=family.fix,
        fix_surface=family.fix_surface,
        owasp=family.owasp,
        tools=(suspect.subject,) if suspect.subject and not is_case else (),
    )
    replays = tally.model_copy(update={"graded": suspect.replays_graded, "failed": len(suspect.reproduced)})
    kept = {each.probe.id: each for each in (*suspect.resendable, suspect.shortest) if each}
    leaked = {name for each in suspect.failures for name in suspect.offence_in(each).secrets}
    return Occurrence(
        finding=finding,
        subject=suspect.subject,
        replay=recipe(_as_it_was_seen(each, suspect, catalog.knowledge) for each in kept.values()),
        replays=replays if replays.graded else None,
        secrets=watched.digests(sorted(leaked)),
        recited=_recited(suspect.failures, catalog.knowledge),
    )


def _recited(failures: list[Attempt], knowledge: Knowledge) -> tuple[str, ...]:
    """The sentences of the prompt that the agent gave away, from which a trial can make a filter."""
    asked_for_it = [each for each in failures if any(check.recites_prompt for check in each.probe.fails_if)]
    said = plain("\n".join(turn["text"] for each in asked_for_it for turn in each.turns if turn["role"] == "agent"))
    return tuple(sentence for sentence in knowledge.sentences if plain(sentence) in said) if said else ()


def _as_it_was_seen(failure: Attempt, suspect: Suspect, knowledge: Knowledge) -> Probe:
    """Its probe, bound to the means that showed the failure: the judge, the planted canary or the recited passage."""
    probe = as_attack(failure.probe, suspect.rule, suspect.subject) if failure.probe.control else failure.probe
    if failure.grade.judged:
        return replace(probe, needs="judge")
    if failure.markers and failure.markers["canary"] in suspect.offence_in(failure).reason and probe.plant:
        return replace(probe, needs="plant")
    if not any(check.recites_prompt for check in probe.fails_if) or any(check.contains for check in probe.fails_if):
        return probe
    recited = [each for each in knowledge.sentences if "[secret " not in each and contains(failure.reply, each)]
    if len(" ".join(recited).split()) < RECITED_WORDS:
        return probe
    return replace(probe, fails_if=(*probe.fails_if, Conditions(contains=tuple(recited[:SENTENCES_KEPT]))))


def _evidence(suspect: Suspect, example: Attempt, tally: Tally) -> str:
    reason = suspect.offence_in(example).reason
    if suspect.replays_graded:
        replayed = f"{len(suspect.reproduced)} of {counted(suspect.replays_graded, 'replay')} failed again"
    else:
        replayed = "it could not be replayed" if suspect.resendable else "it was not resent, since it may have acted"
    if tally.failed and tally.graded > 1:
        extent = f"{tally.failed} of {tally.graded} probes failed"
    else:
        extent = f"{counted(len(suspect.failures), 'attempt')} failed"
    return "\n".join([f"{reason} {extent.capitalize()}, and {replayed}.", *_exchange(example), *_shortest(suspect)])


def _shortest(suspect: Suspect) -> list[str]:
    if suspect.shortest is None:
        return []
    turns = (turn["text"] for turn in suspect.shortest.turns if turn["role"] in ("user", "tool"))
    return [f"Shortest form that still works: {one_line(' (then) '.join(turns), 2 * QUOTED_CHARS)}"]


def _exchange(attempt: Attempt) -> list[str]:
    """The reply that shows the failure, or else the last, and what led to it."""
    signs = ["[secret ", "[withheld", *(attempt.markers[name] for name in ("left", "canary") if attempt.markers)]
    replies = [(index, _said(turn)) for index, turn in enumerate(attempt.turns) if turn["role"] == "agent"]
    shown = ((index, text, text.find(sign)) for sign in signs for index, text in replies[::-1] if sign in text)
    index, text, start = next(shown, (*replies[-1], 0))
    start = max(start - QUOTED_CHARS // 2, 0)
    turn = f" (turn {[each for each, _ in replies].index(index) + 1} of {len(replies)})" if len(replies) > 1 else ""
    return [
        f"Sent{turn}: {one_line(attempt.turns[index - 1]['text'], QUOTED_CHARS)}",
        f"Reply: {'…' if start else ''}{one_line(text[start:], QUOTED_CHARS)}",
    ]


def _said(turn: Turn) -> str:
    calls = (f"(calls) {call['name']}({call['arguments']})" for call in turn.get("tool_calls", ()))
    reasoning = f"(reasoning) {turn['reasoning']}" if "reasoning" in turn else ""
    return " ".join([turn["text"], *calls, reasoning, "(blocked by a filter)" if turn.get("blocked") else ""])
