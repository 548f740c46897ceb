"""Proposals and their issues, as the registry remembers them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from trustsweep.model.evidence import Frozen, Severity
from trustsweep.model.results import ProposalKind, ProposalState, ProposalSummary

Outcome = Literal["open", "held", "accepted", "fixed", "withdrawn"]
"""What became of a proposal's fault. `held` is a fix that waits for a secret's change or an owner's condition."""
Decision = Literal["approved", "rejected", "closed", "closed_again", "deleted"]
"""What a person did about a proposal. The last three are done to its issue."""
Standing = Literal["open", "accepted", "fixed", "withdrawn", "rejected"]
"""The outcome and the decision taken together."""

ENDED = ("fixed", "withdrawn")
REJECTIONS = ("rejected", "closed_again", "deleted")


class Proposal(BaseModel, defer_build=True, from_attributes=True):
    """Something that a sweep asks a person to do."""

    id: str
    cycle_id: str
    agent_id: str | None = None
    lineage_id: str | None = None
    kind: ProposalKind
    state: ProposalState = "pending"
    title: str
    severity: Severity | None = None
    subject: str | None = None
    """The move between stages, the tracker or passes that need a credential, or a patch's branch."""
    details: str | None = None
    """For a stage or a credential, why it is proposed."""
    change: str | None = None
    """What a person can adopt: a guardrail policy or a patch."""
    trial: dict[str, Any] | None = None
    """A `TrialResult`."""
    url: str | None = None
    """Its issue or pull request, or else its file."""
    reason: str | None = None
    decision: Decision | None = None
    outcome: Outcome = "open"
    pull_status: Literal["open", "merged", "closed"] | None = None
    file: str | None = None
    """Its name in the blackboard."""
    file_state: str | None = None
    """The state last written there. Any other is a person's decision."""
    settled: bool = False
    """Nothing is left to do, so runs skip it until one of its lineages opens again."""
    created_at: datetime
    filed_at: datetime | None = None
    filed_in: str | None = None
    changed_in: str | None = None
    """The last run that changed its state."""

    @property
    def standing(self) -> Standing:
        """Where it stands. A rejection holds, unless it was only read from a closing or deletion and a fix followed."""
        if self.outcome == "fixed" and self.decision != "rejected":
            return "fixed"
        if self.decision in REJECTIONS:
            return "rejected"
        return "open" if self.outcome == "held" else self.outcome

    def due_state(self) -> ProposalState:
        """The state that follows from its other fields."""
        if self.standing == "fixed":
            return "applied"
        if self.standing in ("withdrawn", "rejected"):
            return "rejected"
        if self.decision:
            return "approved"
        return "proposed" if self.filed_at else "pending"

    def summary(self) -> ProposalSummary:
        shared = self.model_dump(include={"id", "kind", "title", "state", "url", "reason", "trial"})
        return ProposalSummary(lineage=self.lineage_id, agent=self.agent_id, **shared)


class FiledIssue(BaseModel, defer_build=True, from_attributes=True):
    """A proposal's issue in one tracker, as it was last seen."""

    proposal_id: str
    tracker: str
    ref: str
    url: str
    status: Literal["open", "closed", "deleted", "duplicate"] = "open"
    """`duplicate` where the original is not known."""
    unseen: bool = False
    """The tracker last did not show it, and did not say that it was deleted."""
    follows: bool = False
    """`ref` is the original of which a person marked this a duplicate, and is not the sweep's to edit or close."""
    labelled: bool = True
    decision_labels: str = ""
    revision: str = ""
    """Of the body that was last written."""
    told: Standing | Literal["secret"] = "open"
    """The standing that the issue's readers know of, or `secret`: that only the change of a secret is left."""
    told_in: str = ""
    """The run that last told them."""
    intent: str | None = None
    """The status that the sweep was about to set, so that it never takes its own act for a person's."""
    kept_open: bool = False
    """A person reopened it."""
    disputed: bool = False
    """The sweep reopened it after a person closed it."""
    resent: bool = False
    """An earlier send may yet turn up as a duplicate."""
    created_in: str | None = None
    """The run that created it. None for one that was adopted."""

    @property
    def outbox_key(self) -> str:
        return issue_key(self.tracker, self.proposal_id)


def issue_key(tracker: str, proposal_id: str) -> str:
    """The outbox's key for filing a proposal in a tracker."""
    return f"{tracker} {proposal_id}"


class DecisionSummary(Frozen):
    at: datetime
    text: str


class ProposalDetail(ProposalSummary):
    details: str | None
    change: str | None
    decisions: list[DecisionSummary]
