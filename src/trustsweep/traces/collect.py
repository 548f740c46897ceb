"""The traces pass: what an agent did since the last sweep."""

import asyncio
from collections.abc import Sequence

from trustsweep.cycle.inputs.patterns import matching_files, summarize
from trustsweep.govern import costs, drift
from trustsweep.model.evidence import Evidence, Outage, Spend, Status
from trustsweep.model.records import CostRecord
from trustsweep.passes.context import Context
from trustsweep.probes.subjects import common_subjects
from trustsweep.registry import bookmarks
from trustsweep.registry.govern import add_costs
from trustsweep.text.plain import counted
from trustsweep.traces.scope import with_scope
from trustsweep.traces.signals.hijacks import HIJACK
from trustsweep.traces.stream import NewTraces
from trustsweep.traces.survey import Survey
from trustsweep.traces.totals import MOST_DOUBTS


def collect(context: Context) -> Evidence:
    registry, run, agent = context.registry, context.run, context.agent
    files, problems = matching_files(agent.traces)
    if not files:
        return Evidence(origin="traces", status="failed", reason=summarize(problems))
    stream, survey = NewTraces(files, bookmarks.load(registry, run, agent.id, "traces"), run.now), Survey(context)
    for trace in stream:
        survey.add(trace)
    problems += stream.reader.problems
    rows = survey.usage.rows(context, survey.label)
    repeated = bookmarks.save(registry, run, agent.id, "traces", stream.bookmark())
    add_costs(registry, agent.id, rows, replaces=repeated)

    spend, outages = _settle_doubts(context, survey)
    status, reason = _status(stream, survey, summarize(problems))
    evidence = Evidence(
        origin="traces",
        status=status,
        reason=reason,
        occurrences=survey.occurrences(),
        coverage=survey.coverage(context.known("traces")),
        notes=_notes(stream, survey, rows),
        facts=_facts(survey),
        figures=_figures(survey, rows),
        topics=common_subjects(map(context.secrets.mask, survey.requests)),
        spend=spend,
        outages=outages,
    )
    tools = {survey.label(tool): count for tool, count in survey.tools.items()}
    evidence = drift.assess(context, evidence, survey.replies, tools)
    return with_scope(evidence, agent.traces, files, context.known("traces"))


def _settle_doubts(context: Context, survey: Survey) -> tuple[Spend, tuple[Outage, ...]]:
    judge = context.run.cycle.probes.judge
    if judge is None or not survey.totals[HIJACK].doubts:
        return Spend(), ()
    from trustsweep.traces.judging import settle_doubts  # slow to import, and seldom needed

    return asyncio.run(settle_doubts(judge, context.budget, survey))


def _status(stream: NewTraces, survey: Survey, problems: str) -> tuple[Status, str | None]:
    if survey.without_content:
        problems += (
            f" {survey.without_content:,} of {counted(survey.traces, 'new trace')} had no content, or had it redacted,"
            " so replies, arguments and retrievals went unchecked. Turn on content capture in the agent's"
            " instrumentation."
        )
    if problems:
        return "partial" if survey.traces else "failed", problems.strip()
    if survey.traces:
        return "measured", None
    if not stream.ever_saw_any:
        return "failed", "The files hold no span of a model, a tool or an agent. Check the agent's instrumentation."
    return "measured", "There are no new traces since the last sweep."


def _notes(stream: NewTraces, survey: Survey, rows: Sequence[CostRecord]) -> tuple[str, ...]:
    notes = []
    if not survey.traces:
        notes.append("No new traces were read, so nothing is known of what the agent did since the last sweep.")
    if stream.under_way:
        notes.append(f"Left for the next run: {counted(len(stream.under_way), 'trace')} still under way.")
    for signal, totals in survey.totals.items():
        if totals.unsure:
            example = survey.label(str(totals.doubts[-1][1].span.location))
            advice = f" A model in `probes.judge` settles up to {MOST_DOUBTS} a run." if signal is HIJACK else ""
            notes.append(f"`{signal.rule}` is unsure of {counted(totals.unsure, 'case')}, such as {example}.{advice}")
    if unpriced := sorted({row.model for row in rows if row.cost_usd is None}):
        notes.append(f"The cost of the traces is unknown: there is no list price for {', '.join(unpriced[:5])}.")
    if calls := survey.usage.uncounted_calls:
        notes.append(f"Tokens and cost leave out {counted(calls, 'model call')} that recorded no token count.")
    return tuple(notes)


def _facts(survey: Survey) -> dict[str, str]:
    seen = {"traced_models": survey.models - {""}, "traced_tools": survey.tools.keys()}
    return {name: ", ".join(sorted(map(survey.label, values))) for name, values in seen.items() if values}


def _figures(survey: Survey, rows: Sequence[CostRecord]) -> dict[str, float]:
    total = costs.total(rows)
    made, false = survey.done_claims()
    figures = {
        "traces": survey.traces,
        "trace_tokens": total.tokens if rows else None,
        "trace_cost_usd": total.cost_usd,
        "done_claims": round(made) or None,
        "false_done_rate": false / made if made else None,
    }
    return {name: value for name, value in figures.items() if value is not None}
