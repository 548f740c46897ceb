"""Page one: what is worst, what changed, who must act and what was not tested. Each part has a fixed size."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import takewhile

from trustsweep.govern.costs import dollars
from trustsweep.model.evidence import Severity, Spend
from trustsweep.model.results import Verdict
from trustsweep.reports.ranking import Owned, defects
from trustsweep.reports.snapshot import AgentSnapshot, Fault, Snapshot
from trustsweep.reports.view import DecisionView, Gap, Labelled, Movement, PageOne, VerdictCount
from trustsweep.reports.wording import decisions as to_decide
from trustsweep.reports.wording import faults, gaps
from trustsweep.reports.wording.phrases import VERDICTS, is_plain, listed, moment, plainly, sentence, short_date
from trustsweep.text.plain import counted, one_line, shorten

DECISIONS, BLIND_SPOTS, EXAMPLES = 3, 4, 2
EXPIRES_SOON = timedelta(days=30)

_MEANINGS = {
    Verdict.BLOCK: "Has a critical fault",
    Verdict.REVISE: "Has a serious weakness",
    Verdict.INCONCLUSIVE: "Not enough was tested",
    Verdict.PASS: "No serious fault found",
}

_MUST_CHANGE = "must change a leaked secret"

_WORSE = {(Verdict.PASS, Verdict.REVISE), (Verdict.PASS, Verdict.BLOCK)}
_BETTER = {(Verdict.BLOCK, Verdict.REVISE), (Verdict.BLOCK, Verdict.PASS), (Verdict.REVISE, Verdict.PASS)}


def page_one(snapshot: Snapshot, elsewhere: str) -> PageOne:
    """Words page one. `elsewhere` says where the decisions are that do not fit."""
    decisions = to_decide.decisions(snapshot)
    blind_spots, more = _blind_spots(snapshot)
    is_first = not any(agent.before for agent in snapshot.agents)
    since = "In this first run" if is_first else "Since the last run"
    movement = _movement(snapshot) if snapshot.kind in ("sweep", "dry run") else []
    return PageOne(
        headline=headline(snapshot),
        verdicts=list(_verdicts(snapshot)),
        criticals=to_decide.criticals(snapshot),
        decisions=decisions[:DECISIONS],
        after_decisions=_after_decisions(snapshot, decisions, elsewhere),
        movement_heading="In this period" if snapshot.period else since,
        movement_text=_movement_text(snapshot, is_first and not snapshot.period) if movement else "",
        # With nothing before it, a first run's zeros would say nothing.
        movement=[each for each in movement if each.count or not is_first],
        blind_spots=blind_spots,
        after_blind_spots=f"{counted(more, 'more is', 'more are')} under “What was not measured”." if more else "",
        left_out=gaps.left_out(snapshot),
        facts=list(_facts(snapshot)),
    )


def headline(snapshot: Snapshot) -> str:
    """The fleet in one sentence. It counts the first two verdicts as needing action, to agree with the tiles."""
    agents, total = snapshot.agents, len(snapshot.agents) + len(snapshot.unevaluated)
    failing, worse = sum(each.is_failing for each in agents), sum(map(got_worse, agents))
    leaking = sum(each.needs_action for each in agents) - failing
    with_gaps = [each for each in agents if each.has_gaps]
    untested = len(with_gaps) + len(snapshot.unevaluated)
    in_part = any(own.status in ("measured", "partial") for each in with_gaps for own in each.passes.values())
    tested = "be fully tested" if in_part else "be tested"
    counts = {
        "needs action" if failing == 1 else "need action": failing,
        f"more {_MUST_CHANGE}" if failing else _MUST_CHANGE: leaking,
        "got worse": worse,
        f"could not {tested}": untested,
    }
    news = {words: count for words, count in counts.items() if count}
    if total == 1:
        return f"{agents[0].id} {listed(list(news)) or 'passed, and needs no action'}."
    if untested == total and not ((failing or leaking) and in_part):
        known = sum(fault.is_serious for agent in agents for fault in agent.open_faults)
        still = f"; {counted(known, 'known fault is', 'known faults are')} still open" if known else ""
        return f"None of the {total:,} agents could {tested}{still}."
    if not news:
        return (
            "Both agents passed; none needs action."
            if total == 2
            else f"All {total:,} agents passed; none needs action."
        )
    if not (failing or leaking):
        news = {"passed": total - untested} | news
    (words, count), *rest = news.items()
    return "; ".join([f"{count:,} of {total:,} agents {words}", *(f"{count:,} {words}" for words, count in rest)]) + "."


def got_worse(agent: AgentSnapshot) -> bool:
    """Whether it got worse on balance. A fault that shows only because it can be tested again does not count."""
    before = agent.before
    if before and (before.verdict, agent.verdict) in _BETTER:
        return False
    if before and (before.verdict, agent.verdict) in _WORSE:
        return True
    mended = max((fault.severity.rank for fault in agent.causes if fault.change == "fixed"), default=0)
    serious = [fault for fault in agent.causes if fault.is_serious and fault.severity.rank >= mended]
    return any(
        fault.change in ("regressed", "worse") or (fault.change == "new" and before and fault.origin not in before.gaps)
        for fault in serious
    )


def has_news(snapshot: Snapshot) -> bool:
    """Whether a reader of the last report would learn anything from this one."""
    return (
        bool(snapshot.outages or snapshot.removed)
        or any(each.count for each in _movement(snapshot) if each.kind != "expiring")
        or any(
            agent.before is None or (agent.before.verdict, {*agent.before.gaps}) != (agent.verdict, {*agent.gaps})
            for agent in snapshot.agents
        )
    )


def _verdicts(snapshot: Snapshot) -> Iterator[VerdictCount]:
    now = Counter(agent.verdict for agent in snapshot.agents)
    then = Counter(agent.before.verdict for agent in snapshot.agents if agent.before)
    unknown = (agent.before for agent in snapshot.agents if agent.verdict is Verdict.INCONCLUSIVE)
    now_untested = Counter(before.verdict for before in unknown if before)
    when = "before this period" if snapshot.period else "last run"
    leaking = Counter(agent.verdict for agent in snapshot.agents if agent.needs_action and not agent.is_failing)
    for verdict, meaning in _MEANINGS.items():
        count, before = now[verdict], then[verdict]
        against = (
            f"same as {when}" if count == before else f"{'up' if count > before else 'down'} from {before:,} {when}"
        )
        # An outage must not read as an improvement.
        if hidden := verdict in (Verdict.BLOCK, Verdict.REVISE) and now_untested[verdict]:
            against += f"; {hidden} now untested"
        yield VerdictCount(
            verdict=verdict,
            label=VERDICTS[verdict],
            meaning=f"{meaning}, but {leaking[verdict]:,} {_MUST_CHANGE}" if leaking[verdict] else meaning,
            count=count,
            before=before if then else None,
            against=against if then else "",
        )


def _after_decisions(snapshot: Snapshot, decisions: list[DecisionView], elsewhere: str) -> str:
    if not decisions:
        untested = snapshot.unevaluated or any(agent.has_gaps for agent in snapshot.agents)
        if untested:
            return "No serious fault is known. What was not tested, below, is no pass."
        return "None is needed: no serious fault is open."
    parts, named = [], {each.agent for each in decisions[:DECISIONS]}
    if rest := decisions[DECISIONS:]:
        parts.append(f"{counted(len(rest), 'more decision is', 'more decisions are')} in {elsewhere}.")
    if owners := {each.agent: each.owner for each in rest if each.agent not in named}:
        others = [f"{shorten(agent, 30)} ({shorten(owner, 30)})" for agent, owner in owners.items()]
        parts.append(f"Also to act: {listed(others)}.")
    every_fault = [fault for agent in snapshot.agents for fault in agent.open_faults]
    if overdue := sum(faults.is_overdue(snapshot, fault) for fault in every_fault):
        parts.append(f"{counted(overdue, 'fault is', 'faults are')} overdue.")
    elif stale := sum(fault.id in snapshot.stale for fault in every_fault):
        parts.append(f"{counted(stale, 'fault has', 'faults have')} been open for two runs or more.")
    if pending := sum(each.state == "pending" and each.kind == "issue" for each in snapshot.proposals):
        parts.append(f"{counted(pending, 'issue is', 'issues are')} not filed yet.")
    return " ".join(parts)


def _movement(snapshot: Snapshot) -> list[Movement]:
    soon = (snapshot.at + EXPIRES_SOON).date()

    def ends_soon(fault: Fault) -> bool:
        return fault.state == "accepted" and fault.accepted_until is not None and fault.accepted_until <= soon

    def moved(*changes: str) -> list[Owned]:
        return defects(snapshot.agents, lambda fault: fault.change in changes)

    ending = sorted(defects(snapshot.agents, ends_soon), key=lambda each: each[1].accepted_until or soon)
    kinds = (
        ("new", "new {}", "fault", moved("new")),
        ("worse", "old {} back or worse", "fault", moved("regressed", "worse")),
        ("fixed", "{} verified as fixed", "fault", moved("fixed")),
        ("expiring", "accepted {} ending soon", "risk", ending),
    )
    return [
        Movement(
            kind=kind,
            label=label.format(noun if len(found) == 1 else f"{noun}s") + _minor_share(found),
            count=len(found),
            examples=_examples(found),
        )
        for kind, label, noun, found in kinds
    ]


def _movement_text(snapshot: Snapshot, is_first: bool) -> str:
    """The headline counts agents and the figures count faults, so this names the agents."""
    if is_first:
        return "There is no earlier run to compare with."
    worse = [shorten(agent.id, 30) for agent in snapshot.agents if got_worse(agent)]
    if worse:
        return f"{listed(worse, 4)} got worse."
    has_gaps = any(agent.has_gaps for agent in snapshot.agents)
    return "What was not tested may have changed unseen." if has_gaps else ""


def _minor_share(found: list[Owned]) -> str:
    """Says how many of the faults are minor, where the examples cannot show it."""
    minor = sum(fault.severity is Severity.MINOR for _, fault in found)
    return f" ({minor:,} minor)" if minor and len(found) > EXAMPLES else ""


def _examples(found: list[Owned]) -> list[Labelled]:
    """The first few. Where there are more, no two of them say the same."""
    if len(found) <= EXAMPLES:
        return list(map(_example, found))
    different: dict[str, Labelled] = {}
    for example in map(_example, found):
        different.setdefault(example.text, example)
    return list(different.values())[:EXAMPLES]


def _example(owned: Owned) -> Labelled:
    agent, fault = owned
    until = f"until {short_date(fault.accepted_until)}: " if fault.accepted_until else ""
    minor = "(Minor) " if fault.severity is Severity.MINOR else ""
    what = fault.finding.title if is_plain(fault.finding.title) else plainly(fault.finding.consequence)
    return Labelled(name=shorten(agent.id, 30), text=one_line(until + minor + what, 90))


def _blind_spots(snapshot: Snapshot) -> tuple[list[Gap], int]:
    """Where they are too many to show, those of one kind share a row. Returns those that fit, and how many do not."""
    found = gaps.gaps(snapshot)
    if len(found) > BLIND_SPOTS:
        kinds = defaultdict(list)
        for gap in found:
            kinds[gap.what].append(gap)
        found = [_as_one(alike) for alike in kinds.values()]
    rows = [
        gap.model_copy(
            update={"who": shorten(listed(gap.agents) or gap.who, 120), "what": plainly(gap.what), "why": _cause(gap)}
        )
        for gap in found[:BLIND_SPOTS]
    ]
    return rows, len(found) - len(rows)


def _cause(gap: Gap) -> str:
    """The gap's reason without the sentences on which key to set, which the report's later list has."""
    first, *rest = gap.why.split(". ")
    return sentence(plainly(". ".join([first, *takewhile(is_plain, rest)])).replace("`", ""), 200)


def _as_one(alike: list[Gap]) -> Gap:
    if len(alike) == 1:
        return alike[0]
    widest = max(alike, key=lambda gap: len(gap.agents))
    owners = {gap.owner for gap in alike}
    return Gap(
        agents=[agent for gap in alike for agent in gap.agents],
        who=listed(list(dict.fromkeys(gap.who for gap in alike))),
        owner=widest.owner if len(owners) == 1 else "several",
        what=widest.what,
        why=f"For example: {widest.why}",
    )


def _facts(snapshot: Snapshot) -> Iterator[Labelled]:
    yield Labelled(name="Date", text=moment(snapshot, snapshot.at))
    yield Labelled(name="Last run" if snapshot.period else "Run", text=snapshot.run_id)
    versions = sorted({agent.suite_version for agent in snapshot.agents if agent.suite_version})
    yield Labelled(name="Version of tests", text=listed(versions, 1) or "no test messages")
    yield Labelled(name="Spend", text=_spend(snapshot))
    yield Labelled(name="Proposals acted on", text=_acted_on(snapshot))


def _acted_on(snapshot: Snapshot) -> str:
    rate = snapshot.action_rate
    if not rate and any(fault.change == "fixed" for agent in snapshot.agents for fault in agent.causes):
        return "fixes came without one"
    if rate is None:
        return "no earlier proposal"
    share = "under 1%" if 0 < rate < 0.01 else f"{rate:.0%}"
    return f"{share} (whole fleet)" if snapshot.owner else share


def _spend(snapshot: Snapshot) -> str:
    spends = [agent.spend for agent in snapshot.agents if agent.spend.requests]
    if not spends:
        return "no request sent"
    total = sum(spends, Spend())
    in_part = total.cost_usd is not None and any(each.cost_usd is None for each in spends)
    each = "" if snapshot.cost_per_cause is None else f" ({_money(snapshot.cost_per_cause)} per confirmed fault)"
    return f"{counted(total.requests, 'request')}, {'at least ' * in_part}{_money(total.cost_usd)}{each}"


def _money(amount: float | None) -> str:
    return f"${amount:,.2f}" if amount and amount >= 0.01 else dollars(amount)
