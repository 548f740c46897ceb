"""Gathers what is needed to word and file a proposal: its agent, its lineages and what this run saw of them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.reports import ReportSettings
from trustsweep.model.evidence import Severity
from trustsweep.model.lineage import Lineage, Observation
from trustsweep.model.proposals import Proposal
from trustsweep.passes.catalog import declared
from trustsweep.registry import proposals
from trustsweep.registry.database import Registry
from trustsweep.registry.proposals import unsettled
from trustsweep.registry.runs import Run
from trustsweep.text.masking import Secrets


@dataclass
class LinkedLineages:
    """Lineages that share an issue, the worst of those still open first."""

    root_id: str
    """The one to which the others are linked."""
    lineages: list[Lineage]
    issue: Proposal | None
    remedies: list[Proposal]

    @property
    def secrets_to_change(self) -> list[str]:
        return sorted({name for lineage in self.lineages for name in lineage.secrets_to_change})

    @property
    def proof(self) -> Lineage | None:
        """An open lineage in which a drill, or a test like one, did what another in the source says is possible."""
        still_open = [each for each in self.lineages if each.state == "open"]
        if not any(declared(each.origin).in_source for each in still_open):
            return None
        return next((each for each in still_open if declared(each.origin).confirms), None)


@dataclass
class ProposalFacts:
    """A proposal, with all that its text draws on."""

    proposal: Proposal
    agent: Agent | None
    """None for a tracker's proposal, and for an agent that left the fleet."""
    linked: LinkedLineages
    seen: dict[str, Observation]
    """This run's observations, by lineage."""
    secrets: Secrets
    reports: ReportSettings

    @property
    def review_link(self) -> str | None:
        """The review page of its worst lineage, where the cycle or `serve` gives the address."""
        return self.reports.review_link("faults", self.linked.lineages[0].id) if self.linked.lineages else None

    @property
    def awaits_secret(self) -> bool:
        """Whether the leak has stopped, and what leaked is still to be changed."""
        return self.proposal.outcome == "held" and bool(self.linked.secrets_to_change)

    @property
    def needs_issue(self) -> bool:
        is_wanted = self.proposal.outcome == "open" or self.awaits_secret
        return self.agent is not None and is_wanted and self.proposal.standing == "open"

    def saw(self, **fields: str) -> bool:
        """Whether this run made such an observation of one of its open lineages."""
        observed = (self.seen.get(each.id) for each in self.linked.lineages if each.state == "open")
        return any(each and all(getattr(each, name) == value for name, value in fields.items()) for each in observed)

    def urgency(self) -> tuple[int, bool, datetime, str]:
        """Sorts the worst first, then what was seen to happen before what the source only suggests, then the oldest."""
        rank = (self.proposal.severity or Severity.MINOR).rank
        only_suspected = all(declared(each.origin).in_source for each in self.linked.lineages)
        return -rank, only_suspected, self.proposal.created_at, f"{self.proposal.agent_id} {self.proposal.title}"


def linked_lineages(registry: Registry, run: Run) -> list[LinkedLineages]:
    """The groups that have a lineage which is open or accepted, or a proposal which is not settled."""
    lineages = proposals.lineages_in_play(registry, run)
    issue_of, remedies = {}, defaultdict(list)
    for each in sorted(proposals.of_lineages(registry, [each.id for each in lineages]), key=lambda each: each.kind):
        if each.kind == "issue":
            issue_of[each.lineage_id] = each
        else:
            remedies[each.lineage_id].append(each)
    groups = defaultdict(list)
    for lineage in sorted(lineages, key=lambda each: (each.state != "open", -each.severity.rank)):
        groups[lineage.linked_to or lineage.id].append(lineage)
    return [
        LinkedLineages(root, members, issue_of.get(root), [remedy for each in members for remedy in remedies[each.id]])
        for root, members in groups.items()
    ]


def unsettled_facts(registry: Registry, run: Run) -> list[ProposalFacts]:
    """The facts of every proposal that is not settled, worst first."""
    pairs = [(each, LinkedLineages("", [], None, [])) for each in unsettled(registry, run, lineage_id=None)]
    for linked in linked_lineages(registry, run):
        pairs += [(each, linked) for each in (linked.issue, *linked.remedies) if each and not each.settled]
    agents, seen = {agent.id: agent for agent in run.cycle.agents}, proposals.observations_in(registry, run)
    found = [
        ProposalFacts(each, agents.get(each.agent_id or ""), linked, seen, run.secrets, run.cycle.reports)
        for each, linked in pairs
    ]
    return sorted(found, key=ProposalFacts.urgency)
