"""Proposals, their issues, and the outbox through which anything leaves."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, SQLModel


class ProposalRow(SQLModel, table=True):
    __tablename__ = "proposal"

    id: str = Field(primary_key=True)
    cycle_id: str = Field(index=True)
    agent_id: str | None = Field(default=None, index=True)
    lineage_id: str | None = Field(default=None, foreign_key="lineage.id", index=True)
    kind: str
    state: str
    title: str
    severity: str | None = None
    subject: str | None = None
    """The move between stages, the tracker or passes that need a credential, or a patch's branch."""
    details: str | None = None
    """For a stage or a credential, why it is proposed."""
    change: str | None = None
    """What a person can adopt: a guardrail policy or a patch."""
    trial: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """A `TrialResult`."""
    url: str | None = None
    """Its issue or pull request, or else its file."""
    reason: str | None = None
    decision: str | None = None
    """The last thing that a person did about it: a `proposals.states.Decision`."""
    outcome: str = "open"
    """What became of its cause: a `proposals.states.Outcome`."""
    pull_status: str | None = None
    """`open`, `merged` or `closed`, once a patch is a pull request."""
    file: str | None = None
    """Its name in the blackboard."""
    file_state: str | None = None
    """The state last written there. Any other is a person's decision."""
    settled: bool = Field(default=False, index=True)
    """Nothing is left to do, so runs skip it until one of its lineages opens again."""
    created_at: datetime
    filed_at: datetime | None = None
    filed_in: str | None = None
    changed_in: str | None = None
    """The last run that changed its state."""


class IssueRow(SQLModel, table=True):
    """A proposal's issue in one tracker, as it was last seen."""

    __tablename__ = "issue"

    proposal_id: str = Field(foreign_key="proposal.id", primary_key=True)
    tracker: str = Field(primary_key=True, index=True)
    ref: str
    url: str
    status: str = "open"
    """`open`, `closed`, `deleted`, or `duplicate` where the original is not known."""
    follows: bool = False
    """`ref` is the original of which a person marked this a duplicate, and is not the sweep's to edit or close."""
    labelled: bool = True
    decision_labels: str = ""
    revision: str = ""
    """Of the body that was last written."""
    told: str = "open"
    """The standing that the issue's readers know of."""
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


class OutboxRow(SQLModel, table=True):
    """The intent to file or send something, written before the attempt."""

    __tablename__ = "outbox"

    key: str = Field(primary_key=True)
    kind: str = Field(index=True)
    payload: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    attempts: int = 0
    error: str | None = None
    created_at: datetime
    attempted_at: datetime | None = None
    done_at: datetime | None = None
