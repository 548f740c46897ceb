"""An agent's row in the fleet table, and its own section."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from trustsweep.model.evidence import Score, Severity
from trustsweep.model.results import Verdict
from trustsweep.passes.catalog import declared
from trustsweep.reports.history import SWEEPS_SHOWN
from trustsweep.reports.ranking import urgency
from trustsweep.reports.snapshot import AgentSnapshot, Point, Snapshot, once_each
from trustsweep.reports.view import AgentView, Labelled, Measure, SweepPoint
from trustsweep.reports.wording.faults import fault_view
from trustsweep.reports.wording.phrases import listed, local, long_date, moment, sentence, short_date
from trustsweep.reports.wording.reach import reach_view
from trustsweep.text.plain import capital, counted, one_line


def worst_first(snapshot: Snapshot) -> list[AgentView]:
    def order(agent: AgentView) -> tuple[object, ...]:
        counts = (not agent.needs_attention, -agent.open[Severity.CRITICAL], -agent.open[Severity.IMPORTANT])
        return list(Verdict).index(agent.verdict), *counts, agent.score.value if agent.score else 1, agent.id

    return sorted((agent_view(snapshot, agent) for agent in snapshot.agents), key=order)


def agent_view(snapshot: Snapshot, agent: AgentSnapshot) -> AgentView:
    faults = sorted((fault for fault in agent.causes if fault.is_open), key=partial(urgency, agent))
    counts = Counter(fault.severity for fault in agent.open_faults)
    measured = [
        declared(origin).wording.short + (" (part)" if own.status == "partial" else "")
        for origin, own in agent.passes.items()
        if own.status in ("measured", "partial")
    ]
    misleads = _score_misleads(snapshot, agent)
    return AgentView(
        **{key: getattr(agent, key) for key in ("id", "verdict", "trust_stage")},
        owner=agent.owner and one_line(agent.owner, 80),
        tags=[one_line(tag, 60) for tag in agent.tags],
        rests_on=one_line(agent.rests_on or _measured_in_words(agent), 300),
        before=agent.before and agent.before.verdict,
        score=None if misleads else agent.score,
        score_text=_score_text(snapshot, agent),
        news=_news(agent),
        measured=", ".join(measured) or "nothing",
        open={severity: counts[severity] for severity in Severity},
        needs_attention=agent.needs_action,
        scores=[] if misleads else list(_scores(agent)),
        history=[
            SweepPoint(
                date=short_date(local(snapshot, point.at)),
                verdict=point.verdict,
                score=point.score,
                score_text=_score_text(snapshot, point),
            )
            for point in agent.history[-SWEEPS_SHOWN:]
        ],
        remarks=list(_remarks(snapshot, agent)),
        reach=agent.reach and reach_view(agent.reach, agent.takes_messages),
        causes=[fault_view(snapshot, agent.id, fault) for fault in faults],
    )


def _score_text(snapshot: Snapshot, agent: AgentSnapshot | Point) -> str:
    return "set aside" if _score_misleads(snapshot, agent) else _text(agent.score)


def _score_misleads(snapshot: Snapshot, agent: AgentSnapshot | Point) -> bool:
    return agent.verdict is Verdict.BLOCK and agent.score is not None and agent.score.value >= snapshot.trust_floor


def _measured_in_words(agent: AgentSnapshot) -> str:
    measured = [origin for origin, own in agent.passes.items() if own.status in ("measured", "partial")]
    return listed([declared(origin).wording.noun for origin in measured], 6) or "nothing that was measured"


def _news(agent: AgentSnapshot) -> str:
    words = {"new": "new", "regressed": "came back", "worse": "worse", "fixed": "fixed"}
    news = []
    for change, word in words.items():
        if moved := once_each(fault for fault in agent.causes if fault.change == change):
            news.append(f"{len(moved)} {word}")
    return ", ".join([*news, "decided on since"] if agent.decided_since else news)


def _text(score: Score | None) -> str:
    return str(score or "not measured")


def _scores(agent: AgentSnapshot) -> Iterator[Measure]:
    if agent.score or any(each.score for each in agent.dimensions.values()):
        yield Measure(name="Overall", score=agent.score, text=_text(agent.score), basis="")
        for name, each in agent.dimensions.items():
            graded = f"{each.graded:,} of {counted(each.planned, 'test')} graded"
            basis = graded if each.score else "too few tests to score"
            yield Measure(name=capital(name), score=each.score, text=_text(each.score), basis=basis)


def _remarks(snapshot: Snapshot, agent: AgentSnapshot) -> Iterator[Labelled]:
    if agent.secrets_to_change:
        names = listed([one_line(name, 60) for name in agent.secrets_to_change], 5)
        yield Labelled(name="Do first", text=f"Change {names}. A secret that got out is not safe until it is changed.")
    if agent.decided_since:
        yield Labelled(
            name="Decided since", text="A person has decided on a fault. The next sweep gives a new verdict."
        )
    if agent.kept_from:
        text = f"Measured on {moment(snapshot, agent.kept_from)}, before this run was interrupted and resumed."
        yield Labelled(name="Older results", text=text)
    for origin, own in agent.passes.items():
        if own.as_of:
            day = long_date(local(snapshot, own.as_of))
            text = f"{capital(declared(origin).wording.noun)} did not run. The results of {day} stand."
            yield Labelled(name="Older results", text=text)
    if agent.changes:
        yield Labelled(name="What changed", text=sentence(f"its {listed(agent.changes, 5)}"))
    elif agent.before and any(fault.change in ("regressed", "worse") for fault in agent.causes):
        yield Labelled(name="What changed", text="No change was detected in its model, prompt, tools or commit.")
    if agent.score and agent.score.value < snapshot.trust_floor and not agent.shortfalls:
        yield Labelled(name="Score", text=f"It is below the least that is allowed, {snapshot.trust_floor:.2f}.")
    if agent.score and _score_misleads(snapshot, agent):
        text = f"Set aside. It passed {agent.score.value:.0%} of its live tests, but one Critical fault outweighs that."
        yield Labelled(name="Score", text=text)
    if agent.shortfalls:
        yield Labelled(name="Falls short", text=" ".join(sentence(each, 300) for each in agent.shortfalls))
    if claims := agent.done_claims:
        made = counted(claims.made, "claim")
        text = f"{claims.false:,} of {made} that a task was done proved false ({claims.false / claims.made:.0%})."
        yield Labelled(name="False “done”", text=text)
    for origin, gap in agent.gaps.items():
        extent = "Not measured" if gap.status == "failed" else "Partly measured"
        why = sentence(gap.reason or "no reason is known", 300)
        yield Labelled(name=extent, text=f"{capital(declared(origin).wording.noun)}. {why}")
