"""`trustsweep lineages`."""

import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import get_args

import click

from trustsweep.cli import frame
from trustsweep.cli.scorecard import state_of
from trustsweep.lineages import decisions, history
from trustsweep.lineages.roster import check_known
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Finding
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import LineageState, LineageSummary
from trustsweep.passes.catalog import declared
from trustsweep.registry.database import Registry, open_registry
from trustsweep.registry.lineages import find, listing, of_agents
from trustsweep.text.plain import counted

_FINDINGS_SHOWN = 5

_id_argument = click.argument("lineage_id", metavar="ID")
_state_option = click.option(
    "--state",
    "states",
    type=click.Choice(get_args(LineageState), case_sensitive=False),
    multiple=True,
    help="Only lineages in this state. May be repeated.",
)


def _not_blank(ctx: click.Context, option: click.Parameter, text: str) -> str:
    if not text.strip():
        raise click.BadParameter("say why, for whoever reads this later.")
    return text


_reason_option = click.option("--reason", required=True, callback=_not_blank, help="Why. It is kept in the journal.")


@click.group(invoke_without_command=True)
@frame.agents_option
@_state_option
@frame.common_options()
@click.pass_context
def lineages(ctx: click.Context, /, **_: tuple[str, ...]) -> None:
    """Faults, their history and your decisions on them. Alone, it lists them. An ID may be cut short."""
    frame.list_by_default(ctx, list_lineages)


@lineages.command("list")
@frame.agents_option
@_state_option
@frame.common_options()
def list_lineages(agents: tuple[str, ...], states: tuple[str, ...]) -> None:
    """List lineages: the open ones first, worst first."""
    with open_registry() as registry:
        check_known(registry, agents)
        found = listing(registry, agents, states)
    empty = "No lineage matches." if agents or states else "No lineages yet. `trustsweep sweep CYCLE` finds them."
    frame.emit({"lineages": found}, lambda: print_lineages(found, empty))


def print_lineages(found: Sequence[LineageSummary], empty: str) -> None:
    if not found:
        return frame.say(empty)
    rows = [[each.id, each.agent, each.severity, state_of(each), each.change, each.title] for each in found]
    frame.table(["Lineage", "Agent", "Severity", "State", "Change", "Fault"], rows)
    for each in (each for each in found if each.secrets_to_change):
        frame.say(f"{each.id}: {_secrets_to_change(each)}")


def _secrets_to_change(lineage: LineageSummary) -> str:
    return f"change {', '.join(lineage.secrets_to_change)}: a secret that leaked is not safe until its value is new."


@lineages.command()
@_id_argument
@frame.common_options()
def show(lineage_id: str) -> None:
    """Show a lineage's evidence, proposals and whole history."""
    with open_registry() as registry:
        detail = history.detail(registry, lineage_id)
    frame.emit(detail, lambda: _print_detail(detail))


def _print_detail(detail: history.LineageDetail) -> None:
    finding = detail.findings[0]
    fields = [
        ("Agent", detail.agent),
        ("Severity", detail.severity),
        ("State", _standing(detail)),
        *([("First", _secrets_to_change(detail))] if detail.secrets_to_change else []),
        *([("Verified", detail.fix_evidence)] if detail.fix_evidence else []),
        *([("Unverified", detail.unverified_reason)] if detail.unverified_reason else []),
        ("Rule", f"{detail.rule} ({detail.origin}, {detail.cell})"),
        ("Risk", finding.consequence),
        ("Fix", f"{finding.suggested_fix} ({detail.fix_surface})"),
        *(("Linked to", other) for other in detail.linked),
        *(("Proposal", f"{each.id}: {each.kind}, {each.state} {each.url or ''}") for each in detail.proposals),
    ]
    frame.say(f"{detail.id}: {detail.title}\n")
    for name, value in fields:
        frame.say(f"{name:<10} {value}".rstrip())
    _print_findings(detail.findings)
    frame.say()
    rows = [_history_row(stretch) for stretch in history.stretches(detail.history)]
    frame.table(["Date", "Run", "Seen", "State", "Change", "Note"], rows, title="History")


def _standing(detail: history.LineageDetail) -> str:
    until = f" until {detail.accepted_until}" if detail.state == "accepted" and detail.accepted_until else ""
    return f"{state_of(detail)}{until}" + (f": {detail.reason}" if detail.reason else "")


def _print_findings(findings: Sequence[Finding]) -> None:
    for finding in findings[:_FINDINGS_SHOWN]:
        frame.say(f"\n{finding.location}\n{indent(finding.evidence, '    ')}")
        for step in finding.flow:
            frame.say(f"  via {step.path}:{step.line}: {step.note}")
    if rest := findings[_FINDINGS_SHOWN:]:
        frame.say(f"\nAnd {counted(len(rest), 'more finding')}, which --format json lists.")


def _history_row(stretch: list[history.HistoryEntry]) -> list[object]:
    first, last = stretch[0], stretch[-1]
    when, run = f"{first.at:%Y-%m-%d}", first.run_id or first.by or "a person"
    if first is not last:
        when, run = f"{when} to {last.at:%Y-%m-%d}", counted(len(stretch), "run")
    return [when, run, first.presence, first.state, first.change, first.note or ""]


@lineages.command()
@_id_argument
@_reason_option
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="The last day, as YYYY-MM-DD (UTC).")
@frame.common_options()
def accept(lineage_id: str, reason: str, until: datetime | None) -> None:
    """Accept a risk. It is still measured, and opens again after the date or if it becomes more severe."""
    _decide(partial(decisions.accept, until=until.date() if until else None), lineage_id, reason)


@lineages.command()
@_id_argument
@_reason_option
@frame.common_options()
def dismiss(lineage_id: str, reason: str) -> None:
    """Dismiss a false positive. It no longer counts toward a verdict, and is never filed again."""
    _decide(decisions.dismiss, lineage_id, reason)


@lineages.command()
@_id_argument
@_reason_option
@frame.common_options()
def close(lineage_id: str, reason: str) -> None:
    """Settle a fault that is gone, where no sweep can verify that. Reports say "closed by a person".

    It no longer counts toward a verdict. A run that sees it again reopens it.
    """
    _decide(decisions.close, lineage_id, reason)


@lineages.command()
@_id_argument
@_reason_option
@frame.common_options()
def rotated(lineage_id: str, reason: str) -> None:
    """Say that the secrets that a lineage leaked have been changed, or need not be."""
    with open_registry() as registry:
        lineage = decisions.settle_secrets(registry, lineage_id, reason, datetime.now(UTC))
        detail = history.detail(registry, lineage.id)
    names = ", ".join(leak.name for leak in lineage.leaks)
    frame.emit(detail, lambda: frame.say(f"Sweeps will no longer ask for {names} to be changed for {detail.id}."))


@lineages.command()
@_id_argument
@click.option("--reason", default="", help="Why. It is kept in the journal.")
@frame.common_options()
def reopen(lineage_id: str, reason: str) -> None:
    """Undo an acceptance, a dismissal or a closing."""
    _decide(decisions.reopen, lineage_id, reason)


def _decide(decide: Callable[[Registry, str, str, datetime], Lineage], lineage_id: str, reason: str) -> None:
    with open_registry() as registry:
        detail = history.detail(registry, decide(registry, lineage_id, reason, datetime.now(UTC)).id)
    frame.emit(detail, lambda: frame.say(f"{detail.id} is {_standing(detail)}"))
    if detail.secrets_to_change:
        frame.log(f"You must still {_secrets_to_change(detail)} Once it is: trustsweep lineages rotated {detail.id}")
    if detail.state != "open":
        frame.log(f"To undo this: trustsweep lineages reopen {detail.id}")


@lineages.command()
@_id_argument
@click.option("--count", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most replays to send.")
@frame.common_options()
def replay(lineage_id: str, count: int) -> None:
    """Reproduce a failure: send its probe again, or scan its source again. Changes no state.

    Exits 1 if it is reproduced, 0 if it is not, and 3 if it could not be measured.
    """
    from trustsweep.evaluation.reproduction import reproduce

    with open_registry() as registry:
        result = reproduce(registry, find(registry, lineage_id), count, datetime.now(UTC))

    def as_text() -> None:
        frame.say(f"{result.lineage} {result.outcome}: {result.detail}")
        _print_findings(result.findings)
        if result.transcript:
            frame.say(f"\n{result.transcript}")

    frame.emit(result, as_text)
    sys.exit({"not reproduced": 0, "reproduced": 1, "not measured": 3}[result.outcome])


@lineages.command()
@click.argument("eval_id", metavar="TRANSCRIPT_ID")
@frame.common_options()
def transcript(eval_id: str) -> None:
    """Print the whole conversation that a probe's finding cites. Sends nothing."""
    from trustsweep.registry import transcripts
    from trustsweep.registry.gates import execution_with_id

    with open_registry() as registry:
        if case := execution_with_id(registry, eval_id.strip()):
            raise TrustsweepError(f"That is a gate's case. To read it: trustsweep run export {case.row.id} -f text")
        attempt = transcripts.read(registry, eval_id.strip())
    document = attempt.model_dump(include={"eval_id", "run_id", "probe_id", "outcome", "reason", "turns"})
    frame.emit(document, lambda: frame.say(str(attempt)))


@lineages.command()
@click.option("--agent", "agent_id", metavar="ID", required=True, help="The agent whose source CI inspects.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default=".trustsweep-decisions.json",
    show_default=True,
    help="The file to write. Commit it beside the agent's source.",
)
@frame.common_options()
def baseline(agent_id: str, out: Path) -> None:
    """Write what was dismissed or accepted in an agent's source, for `inspect --baseline` to honour in CI."""
    from trustsweep.static.findings.baseline import write_decisions

    with open_registry() as registry:
        check_known(registry, [agent_id])
        decided = of_agents(registry, [agent_id], ("accepted", "dismissed"))
    in_source = [each for each in decided if declared(each.origin).in_source]
    write_decisions(out, in_source)
    said = f"Wrote {counted(len(in_source), 'decision')}. In CI, run: trustsweep inspect PATH --baseline {out}"
    frame.emit({"file": out, "lineages": [each.id for each in in_source]}, lambda: frame.say(said))


@lineages.command()
@click.argument("lineage_ids", metavar="[ID]...", nargs=-1)
@click.option("--agent", "agent_id", metavar="ID", help="All of this agent's that are open, accepted or fixed.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="regressions",
    show_default=True,
    help="The folder for the profile and the dataset.",
)
@frame.common_options()
def export(lineage_ids: tuple[str, ...], agent_id: str | None, out: Path) -> None:
    """Write one agent's probe failures as a release gate, so that no release brings them back."""
    from trustsweep.evaluation.reproduction import last_seen_as
    from trustsweep.gates.from_lineages import dataset

    if not (lineage_ids or agent_id):
        raise click.UsageError("Give the ids of lineages, or --agent.")
    with open_registry() as registry:
        check_known(registry, [agent_id] if agent_id else [])
        guarded = of_agents(registry, [agent_id], ("open", "accepted", "fixed")) if agent_id else []
        named = [find(registry, each) for each in lineage_ids]
        named += [each for each in guarded if declared(each.origin).scores]
        if not (chosen := list({each.id: each for each in named}.values())):
            raise TrustsweepError(f"No probe has found a failure in `{agent_id}`, so there is nothing to export.")
        if len(agents := sorted({each.agent_id for each in chosen})) > 1:
            raise TrustsweepError(f"A gate tests one agent, and these are of {', '.join(agents)}. Export each apart.")
        owners = {id(occurrence): each.id for each in chosen for occurrence in each.occurrences}
        occurrences = [occurrence for each in chosen for occurrence in each.occurrences]
        gate = dataset(registry, occurrences, last_seen_as(registry, agents[0])[1])
    left_out = [{"lineage": owners[id(occurrence)], "reason": why} for occurrence, why in gate.left_out]
    lines = [f"Left out of {each['lineage']}: {each['reason']}" for each in left_out]
    if len(left_out) == len(occurrences):
        raise TrustsweepError("\n".join(["No failure could become a case, so nothing was written.", *lines]))
    profile, cases = gate.write(out)
    lines += [f"Profile: {profile}", f"Dataset: {cases}"]
    frame.emit({"profile": profile, "dataset": cases, "left_out": left_out}, lambda: frame.say("\n".join(lines)))
