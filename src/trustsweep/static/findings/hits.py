"""Runs the rules, and turns their hits into findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import get_args

from trustsweep.model.evidence import Finding, Location, Occurrence, Severity, Step
from trustsweep.static.findings.anchors import Anchors, secret_mark
from trustsweep.static.findings.quoting import Quoter
from trustsweep.static.findings.suppression import Suppression, suppressions
from trustsweep.static.flow.tracing import OUTSIDE, Trail
from trustsweep.static.idioms import mentions
from trustsweep.static.program import Program
from trustsweep.static.reading.files import CODE, Lines, SourceFile
from trustsweep.static.results import Suppressed
from trustsweep.static.rules import Hit, Rule
from trustsweep.static.rules.base import Confidence
from trustsweep.static.rules.flows import SOURCES
from trustsweep.static.syntax.nodes import Node, Place
from trustsweep.text.plain import one_line

_MAX_HOPS = 8
"""Steps of a path that are shown."""
_FEW = 4
"""Causes of one habit that stay separate findings."""


@dataclass
class RuleResults:
    quoter: Quoter
    failed: dict[str, str]
    """Why a plug-in's rule did not finish, by its id."""
    occurrences: list[Occurrence] = field(default_factory=list)
    suppressed: list[Suppressed] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reported: set[tuple[str, Place]] = field(default_factory=set)


def run_rules(program: Program, rules: Sequence[Rule], root: str) -> RuleResults:
    """Runs each rule. `root` says where the source is, so that a later run can tell if that has changed."""
    hits, failed = _hits(program, rules)
    results = RuleResults(Quoter(hit.secret for _, hit in hits), failed)
    comments = {file: list(suppressions(file)) for file in program.tree.files}
    anchors = Anchors(program, root)
    distinct = {(rule.id, hit.place.file, hit.place.line, hit.subject): (rule, hit) for rule, hit in hits}
    causes = {(rule.id, hit.habit, hit.group or key) for key, (rule, hit) in distinct.items()}
    habits = Counter(cause[:2] for cause in causes)
    for rule, hit in distinct.values():
        if hit.habit and habits[rule.id, hit.habit] > _FEW:
            hit = replace(hit, group=hit.habit)
        occurrence = _occurrence(rule, _ranked(program, rule, hit), results.quoter, anchors)
        if not hit.is_binding and (comment := _suppressing(comments[hit.place.file], rule, hit.place)):
            reason = one_line(results.quoter.mask(comment.reason))
            results.suppressed.append(Suppressed(rule=rule.id, location=occurrence.finding.location, reason=reason))
        else:
            results.occurrences.append(occurrence)
            results.reported |= {(rule.id, hit.place)} if occurrence.finding.confidence != "low" else set()
    known = {rule.id for rule in rules}
    results.notes = [note for file, found in comments.items() for each in found if (note := _fault(file, each, known))]
    return results


def _hits(program: Program, rules: Sequence[Rule]) -> tuple[list[tuple[Rule, Hit]], dict[str, str]]:
    """The hits of every rule, and a sentence for each rule that raised."""
    hits, failed = [], {}
    for rule in rules:
        try:
            hits += [(rule, hit) for hit in rule.check(program)]
        except Exception as error:
            is_ours = rule.check.__module__.startswith("trustsweep.")
            whose, remedy = ("The", "Please report it") if is_ours else ("The plug-in's", "Update or uninstall it")
            failed[rule.id] = f"{whose} rule `{rule.id}` raised {type(error).__name__}. {remedy}."
    return hits, failed


def _ranked(program: Program, rule: Rule, hit: Hit) -> Hit:
    """The hit with its final confidence and severity, which is lower for a doubtful path or an operator's script."""
    severity, confidence = hit.severity or rule.severity, hit.confidence or rule.confidence
    if hit.trail:
        confidence = max(confidence, _confidence_in(hit.trail), key=get_args(Confidence).index)
    is_exposed = hit.secret or hit.tools or (hit.trail and hit.trail.kind in OUTSIDE)
    is_apart = not is_exposed and isinstance(hit.place, Node) and program.is_operators_only(hit.place)
    is_apart |= not hit.secret and _is_an_example(program, hit.place.file)
    if is_apart or confidence == "low":
        severity = Severity.IMPORTANT if severity is Severity.CRITICAL else Severity.MINOR
    return replace(hit, severity=severity, confidence=confidence)


def _confidence_in(trail: Trail) -> Confidence:
    """How sure a trail is. Each step that rests on a name alone lowers it, and so does a long path."""
    doubts = trail.guesses + (len(trail.hops) > _MAX_HOPS)
    return "low" if trail.kind == "caller" or doubts > 1 else "medium" if doubts else "high"


def _is_an_example(program: Program, file: SourceFile) -> bool:
    """Whether it is one of the examples of a source whose own agent is elsewhere."""
    if file.kind not in CODE or not mentions("files.examples", file.path):
        return False
    places = chain(program.calls("model", "agent"), (tool.place for tool in program.tools))
    return any(not mentions("files.examples", each.file.path) for each in places)


def _suppressing(comments: list[Suppression], rule: Rule, place: Place) -> Suppression | None:
    # A comment at the end of a call that spans lines is meant for that call. One inside a block is not.
    is_expression = isinstance(place, Node) and place.kind in ("call", "pair", "assign", "str", "concat")
    lines = range(place.line, (place.end_line if is_expression else place.line) + 1)
    usable = (each for each in comments if each.is_complete and rule.id in each.rules)
    return next((each for each in usable if place.line in each.covers or each.line in lines), None)


def _fault(file: SourceFile, comment: Suppression, known: set[str]) -> str | None:
    where = f"{file.path}:{file.real_line(comment.line)}"
    if not comment.is_complete:
        return f"{where}: this suppression was not applied. Write `trustsweep: ignore[rule] reason`."
    unknown = [name for name in comment.rules if name not in known]
    return f"{where}: there is no rule `{unknown[0][:80]}`. The rule reference lists them." if unknown else None


def _occurrence(rule: Rule, hit: Hit, quoter: Quoter, anchors: Anchors) -> Occurrence:
    place, file = hit.place, hit.place.file
    lines = quoter.lines(place, hit.stock_secret)
    finding = Finding(
        rule=rule.id,
        title=one_line(quoter.mask(hit.title or rule.title), 160),
        dimension=rule.dimension,
        severity=hit.severity or rule.severity,
        confidence=hit.confidence,
        cell=rule.cell,
        predicts_cell=rule.predicts_cell,
        location=Location(
            path=file.path, line=file.real_line(place.line), end_line=file.real_line(place.line + len(lines) - 1)
        ),
        evidence="\n".join(lines),
        consequence=_consequence(rule, hit),
        suggested_fix=rule.fix,
        fix_surface=rule.fix_surface,
        owasp=rule.owasp,
        flow=tuple(_steps(hit.trail, place, quoter)) if hit.trail else (),
        tools=tuple(dict.fromkeys(one_line(quoter.mask(tool.name)) for tool in hit.tools)),
    )

    def shown(text: str) -> str:
        return one_line(quoter.mask(text))

    scope = None if hit.one_per_file or isinstance(place, Lines) else place.defines or place.scope
    return Occurrence(
        finding=finding,
        symbol=shown(scope.symbol) if scope else "",
        subject=shown(hit.subject),
        shape=scope.shape if scope else "",
        entries=tuple(sorted({shown(entry.name) for entry in anchors.entries(hit)})),
        operation=shown(anchors.operation(place)),
        group=shown(hit.group) or (secret_mark(hit.secret) if hit.secret else ""),  # copies are revoked together
        means={
            name: quoter.mask(text) if name in ("symbol", "functions") else text
            for name, text in anchors.means(hit).items()
        }
        | ({"secret": secret_mark(hit.secret)} if hit.secret else {}),
        secrets={f"the credential in {file.path}": ""} if hit.secret else {},
    )


def _consequence(rule: Rule, hit: Hit) -> str:
    """The rule's risk. A request that goes straight to the harm needs no agent to be steered."""
    is_direct = hit.trail and hit.trail.kind == "request"
    return rule.consequence.replace("can steer the agent", "can send this request") if is_direct else rule.consequence


def _steps(trail: Trail, end: Place, quoter: Quoter) -> list[Step]:
    name = trail.name or trail.origin.written
    if trail.kind == "conversation":  # its fields are named far from where it enters
        name = trail.origin.text
    source = SOURCES[trail.kind] if name.startswith("$") else f"`{name}` is {SOURCES[trail.kind]}"
    hops = trail.hops if len(trail.hops) <= _MAX_HOPS else (*trail.hops[: _MAX_HOPS - 1], trail.hops[-1])
    notes: list[tuple[Place, str]] = [(trail.origin, source)]
    notes += [
        (hop, f"passed to `{hop.kids[0].written}`" if hop.kind == "call" else f"stored in `{hop.written}`")
        for hop in hops
    ]
    notes.append(
        (end, f"reaches `{end.kids[0].written}`" if isinstance(end, Node) and end.kind == "call" else "is used here")
    )
    return [
        Step(path=at.file.path, line=at.file.real_line(at.line), note=one_line(quoter.mask(note))) for at, note in notes
    ]
