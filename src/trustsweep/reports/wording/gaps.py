"""What was not measured, filed or sent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from trustsweep.model.evidence import Origin
from trustsweep.passes.catalog import all_passes, declared
from trustsweep.reports.snapshot import AgentSnapshot, Snapshot
from trustsweep.reports.view import Gap, Labelled
from trustsweep.reports.wording.phrases import is_plain, listed, sentence
from trustsweep.text.plain import capital, counted, lower_first, one_line, shorten

_Row = tuple[AgentSnapshot, str, str]


def gaps(snapshot: Snapshot) -> list[Gap]:
    """What was configured and failed. Agents come before other systems."""
    found = _grouped(row for agent in snapshot.agents for row in _failures(agent))
    if ids := list(snapshot.unevaluated):
        why = "The run ended before it got to them. Run it again."
        found.insert(0, Gap(agents=ids, who=listed(ids, 12), owner=None, what="Not evaluated", why=why))
    return found + [
        Gap(agents=[], who=one_line(each.system, 100), owner=None, what="Could not be used", why=sentence(each.reason))
        for each in snapshot.outages
    ]


def caveats(snapshot: Snapshot) -> list[Gap]:
    """What nobody asked for, or what could not be known. The widest come first."""
    rows = [row for agent in snapshot.agents for row in _unmeasured(agent)]
    found = [gap.model_copy(update={"owner": None}) for gap in _grouped(rows)]
    return sorted(found, key=lambda gap: -len(gap.agents))


def left_out(snapshot: Snapshot) -> list[Labelled]:
    """The caveats in a few lines, for page one."""
    texts = {"Not set up": _not_set_up(snapshot), "No score": _no_score(snapshot), "Not tested": _not_tested(snapshot)}
    return [Labelled(name=name, text=text) for name, text in texts.items() if text]


def _whose(snapshot: Snapshot, ids: list[str]) -> str:
    return "any agent" if len(ids) == len(snapshot.agents) > 1 else _who(ids)


def _who(ids: list[str]) -> str:
    return shorten(ids[0], 30) if len(ids) == 1 else counted(len(ids), "agent")


def _not_set_up(snapshot: Snapshot) -> str:
    parts = []
    for source in all_passes():
        ids = [agent.id for agent in snapshot.agents if _is_left_out(agent, source.origin)]
        if ids and source.wording.missing:
            parts.append(source.wording.missing.format(_whose(snapshot, ids)))
    return " ".join(parts)


def _no_score(snapshot: Snapshot) -> str:
    """Names the dimensions that have no score, which an overall score would hide."""
    lacking = defaultdict(list)
    for agent in (each for each in snapshot.agents if each.score):
        for name in (name for name, each in agent.dimensions.items() if each.score is None):
            lacking[name].append(agent.id)
    parts = [f"the {name} of {_whose(snapshot, ids)}" for name, ids in lacking.items()]
    return f"Too few tests could be graded to score {listed(parts)}." if parts else ""


def _not_tested(snapshot: Snapshot) -> str:
    kinds = Counter(title for agent in snapshot.agents for title in agent.untested)
    if not kinds:
        return ""
    whose = _who([agent.id for agent in snapshot.agents if agent.untested])
    title = next((title for title, _ in kinds.most_common() if " " in title and is_plain(title)), None)
    example = f" It is not known, for one, whether {lower_first(one_line(title, 90))}." if title else ""
    count = counted(len(kinds), "kind of live test was", "kinds of live test were")
    return f"{count} not possible for {whose}.{example} “What was not measured” says why."


def _is_left_out(agent: AgentSnapshot, origin: Origin) -> bool:
    own = agent.passes.get(origin)
    return own is not None and own.status == "skipped" and (agent.takes_messages or not declared(origin).scores)


def _failures(agent: AgentSnapshot) -> Iterator[_Row]:
    is_down = False
    for origin, gap in agent.gaps.items():
        source, reason = declared(origin), gap.reason
        extent = "not checked" if gap.status == "failed" else "partly checked"
        if source.live:
            extent = "could not be run" if gap.status == "failed" else "partly run"
        if source.scores and gap.status == "failed":
            # An endpoint's own trouble says it more plainly than a count of the probes that it cost.
            is_down, reason = True, next((each.reason for each in agent.outages if each.system == agent.id), reason)
        yield agent, f"{capital(source.wording.noun)} {extent}", reason or "No reason was recorded."
    if agent.has_gaps and not agent.gaps:
        stated = [each.reason for each in agent.passes.values() if each.status == "measured" and each.reason]
        yield agent, "No verdict", next(iter([*stated, *agent.shortfalls, *agent.notes[-1:]]), "Too little was tested.")
    told = " ".join(gap.reason or "" for gap in agent.gaps.values())
    for outage in agent.outages:
        if outage.system != agent.id or not (is_down or outage.reason.rstrip(".") in told):
            yield agent, f"Could not use {one_line(outage.system, 60)}", outage.reason


def _unmeasured(agent: AgentSnapshot) -> Iterator[_Row]:
    for source in all_passes():
        if _is_left_out(agent, source.origin):
            own = agent.passes[source.origin]
            if why := source.wording.not_set_up if own.skip == "not_configured" else own.reason:
                yield agent, f"No {source.wording.noun}", why
    told = " ".join(why for _, _, why in _failures(agent))
    yield from ((agent, "Note", note) for note in agent.notes if note not in told)


def _grouped(rows: Iterable[_Row]) -> list[Gap]:
    alike: dict[tuple[str, str], dict[str, str | None]] = defaultdict(dict)
    for agent, what, why in rows:
        alike[what, why][agent.id] = agent.owner
    return [
        Gap(
            agents=list(owners),
            who=listed(list(owners), 12),
            owner=listed(list(dict.fromkeys(one_line(each, 60) for each in owners.values() if each)), 2) or None,
            what=what,
            why=sentence(why),
        )
        for (what, why), owners in alike.items()
    ]
