"""An agent's verdict, from what a run measured and from every lineage that is still open. Pure."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from trustsweep.lineages.state import Transition
from trustsweep.model.evidence import Evidence, Finding
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import AgentResult, Verdict
from trustsweep.passes.catalog import declared
from trustsweep.text.plain import counted

Standing = tuple[datetime, Evidence]
"""The last results of a pass that is now turned off, and when they were measured."""


def judged(
    result: AgentResult,
    evidence: Sequence[Evidence],
    standing: Sequence[Standing],
    transitions: Sequence[Transition],
    trust_floor: float,
) -> AgentResult:
    """Adds the verdict to the result that Evaluate stored. `transitions` are all of the agent's lineages."""
    for moment, earlier in standing:
        result = _with_standing(result, moment, earlier)
    ran = [each for each in evidence if each.status != "skipped"]
    counting = [*ran, *(earlier for _, earlier in standing)]
    still_open = [each for each in transitions if each.lineage.state == "open"]
    findings = [finding for each in still_open for finding in _said_once(each.lineage)]
    too_low = list(_below_floor(result, trust_floor))
    unsure = [*_ungraded(result), *_doubts(standing)] if counting else [_nothing_measured(result)]
    verdict = Verdict.of(findings, conclusive=all(map(_is_whole, ran)) and not unsure, below_floor=bool(too_low))
    notes = [note for each in evidence for note in each.notes]
    unseen = sum(each.sighting.presence == "unobserved" for each in still_open)
    return result.model_copy(
        update={
            "verdict": verdict,
            "rests_on": _rests_on(ran, standing, unseen),
            "shortfalls": too_low + unsure,
            "findings": sorted(findings, key=lambda finding: -finding.severity.rank),
            "secrets_to_change": sorted({name for each in transitions for name in each.lineage.secrets_to_change}),
            "notes": notes if counting else notes + unsure,
        }
    )


def _with_standing(result: AgentResult, moment: datetime, earlier: Evidence) -> AgentResult:
    dated = result.passes[earlier.origin].model_copy(update={"as_of": moment})
    scores = {"score": earlier.score, "dimensions": earlier.dimensions} if declared(earlier.origin).scores else {}
    return result.model_copy(update={earlier.origin: dated, **scores})


def _is_whole(evidence: Evidence) -> bool:
    return evidence.status == "measured" and evidence.controls_passed


def _below_floor(result: AgentResult, floor: float) -> Iterator[str]:
    scores = {"score": result.score} | {f"{name} score": each.score for name, each in result.dimensions.items()}
    for name, score in scores.items():
        if score and score.value < floor:
            # Rounded down, so that it never reads as equal to the floor.
            yield f"Its {name}, {int(score.value * 100 + 1e-9) / 100:.2f}, is below the floor of {floor:g}."


def _ungraded(result: AgentResult) -> Iterator[str]:
    for name, each in result.dimensions.items():
        if each.planned and not each.graded:
            yield f"Nothing is known of its {name}: 0 of {counted(each.planned, 'planned test')} could be graded."


def _doubts(standing: Sequence[Standing]) -> Iterator[str]:
    for moment, earlier in standing:
        if not _is_whole(earlier):
            noun = declared(earlier.origin).wording.noun
            yield f"Its last {noun}, on {moment:%Y-%m-%d}, were inconclusive. {earlier.reason or ''}".rstrip()


def _nothing_measured(result: AgentResult) -> str:
    turned_off = [each.reason for each in result.passes.values() if each.skip == "turned_off"]
    if turned_off:
        return f"Nothing was measured. No probe was sent: {turned_off[0]}"
    return "Nothing was measured. Give the agent a source, an endpoint or traces."


def _rests_on(ran: Sequence[Evidence], standing: Sequence[Standing], unseen: int) -> str:
    """Words what the verdict rests on, such as "source and cases; no live security test"."""
    usable = [each for each in ran if _is_usable(each)]
    usable_before = [(moment, each) for moment, each in standing if _is_usable(each)]
    parts = [f"{name} (in part)" if each.status == "partial" else name for each in usable for name in _basis(each)]
    parts += [f"{name} of {moment:%Y-%m-%d}" for moment, each in usable_before for name in _basis(each)]
    if unseen:
        parts.append(f"{counted(unseen, 'earlier fault')} not shown to be fixed")
    if not parts:
        return "nothing that could be measured"
    listed = f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
    is_tested = any(map(_tests_security, [*usable, *(each for _, each in usable_before)]))
    return listed if is_tested else f"{listed}; no live security test"


def _is_usable(evidence: Evidence) -> bool:
    return evidence.status != "failed" and (evidence.controls_passed or bool(evidence.occurrences))


def _basis(evidence: Evidence) -> tuple[str, ...]:
    saw_any = evidence.coverage.rules or evidence.occurrences or evidence.counts.passed
    noun = declared(evidence.origin).wording.noun
    return evidence.basis or (noun if saw_any else f"{noun} (nothing new)",)


def _tests_security(evidence: Evidence) -> bool:
    declaration = declared(evidence.origin)
    if declaration.scores:
        return "security" in evidence.dimensions and evidence.dimensions["security"].graded > 0
    return declaration.live and bool(evidence.counts.passed or evidence.counts.failed)


def _said_once(lineage: Lineage) -> list[Finding]:
    """The lineage's findings, without those whose places the first one lists."""
    first, *others = [each.finding for each in lineage.occurrences]
    return [first, *(each for each in others if each.location not in first.occurrences)]
