"""`trustsweep proposals`."""

from datetime import UTC, datetime
from typing import get_args

import click

from trustsweep.cli.frame import agents_option, common_options, emit, list_by_default, log, say, table
from trustsweep.lineages.roster import check_known
from trustsweep.model.proposals import Decision, Proposal
from trustsweep.model.results import ProposalKind, ProposalState
from trustsweep.proposals.decisions import decide_by_person, refile
from trustsweep.proposals.stages import goal_of
from trustsweep.registry import proposals as queries
from trustsweep.registry.database import open_registry

id_argument = click.argument("prefix", metavar="ID")
reason_option = click.option("--reason", help="Why. It is kept in the journal.")
states_option = click.option(
    "--state",
    "states",
    type=click.Choice(get_args(ProposalState), case_sensitive=False),
    multiple=True,
    help="Only proposals in this state. May be repeated.",
)
kinds_option = click.option(
    "--kind",
    "kinds",
    type=click.Choice(get_args(ProposalKind), case_sensitive=False),
    multiple=True,
    help="Only proposals of this kind. May be repeated.",
)


@click.group(invoke_without_command=True)
@agents_option
@states_option
@kinds_option
@common_options()
@click.pass_context
def proposals(ctx: click.Context, /, **_: tuple[str, ...]) -> None:
    """What sweeps have proposed, and your decisions on it. Alone, it lists the proposals. An ID may be cut short."""
    list_by_default(ctx, list_)


@proposals.command("list")
@agents_option
@states_option
@kinds_option
@common_options()
def list_(agents: tuple[str, ...], states: tuple[str, ...], kinds: tuple[str, ...]) -> None:
    """List proposals: those that wait for a person first, worst first."""
    with open_registry() as registry:
        check_known(registry, agents)
        found = queries.listing(registry, agent_id=agents, state=states, kind=kinds)
    rows = [(each.id, each.agent, each.kind, each.state, each.title, each.reason or each.url) for each in found]
    headers = ("Proposal", "Agent", "Kind", "State", "Title", "Where, or why")
    filtered = agents or states or kinds
    nothing = "No proposal matches." if filtered else "No proposals yet. `trustsweep sweep CYCLE` makes them."
    emit({"proposals": found}, lambda: table(headers, rows) if rows else say(nothing))


@proposals.command()
@id_argument
@common_options()
def show(prefix: str) -> None:
    """Show a proposal, its change and the decisions on it."""
    with open_registry() as registry:
        detail = queries.detail(registry, queries.find(registry, prefix))

    def as_text() -> None:
        say(f"{detail.id}: {detail.title}\n")
        trial = detail.trial and f"{detail.trial.label}: {detail.trial.summary}"
        fields = detail.model_dump(exclude={"id", "title", "change", "decisions"}) | {"trial": trial}
        for name, value in fields.items():
            if value:
                say(f"{name:<9}{value}")
        for decision in detail.decisions:
            say(f"decided  {decision.at:%Y-%m-%d} {decision.text}")
        if detail.change:
            say(f"\n{detail.change}")

    emit(detail, as_text)


@proposals.command()
@id_argument
@reason_option
@common_options()
def approve(prefix: str, reason: str | None) -> None:
    """Say that you will act on a proposal. Nothing is applied: it counts as applied once its fix is verified."""
    if (proposal := _decide(prefix, "approved", reason)).kind == "stage":
        log(f"To set the stage, run: trustsweep agents promote {proposal.agent_id} --to {goal_of(proposal)}")


@proposals.command()
@id_argument
@reason_option
@common_options()
def reject(prefix: str, reason: str | None) -> None:
    """Turn a proposal down. It stays in the report, and is never filed again."""
    if _decide(prefix, "rejected", reason).kind == "issue":
        log("If its issue is open, the next sweep closes it as not planned.")


@proposals.command("refile")
@id_argument
@common_options()
def refile_(prefix: str) -> None:
    """Take back a rejection. The next sweep reopens the issue, or files it anew if it was deleted."""
    with open_registry() as registry:
        proposal = queries.find(registry, prefix)
        refile(registry, proposal, datetime.now(UTC))
    emit(proposal.summary(), lambda: say(f"The next sweep files {proposal.id} again."))


def _decide(prefix: str, decision: Decision, reason: str | None) -> Proposal:
    with open_registry() as registry:
        proposal = decide_by_person(registry, prefix, decision, reason, datetime.now(UTC))
    emit(proposal.summary(), lambda: say(f"{proposal.id} is {proposal.state}: {proposal.title}"))
    return proposal
