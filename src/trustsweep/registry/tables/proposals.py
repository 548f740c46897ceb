"""Proposals, their issues, and the outbox through which anything leaves."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field

from trustsweep.registry.tables import Row
from trustsweep.registry.tables.lineages import LINEAGE_KEY


class ProposalRow(Row, table=True):
    """A `Proposal`, which explains the columns."""

    __tablename__ = "proposal"

    id: str = Field(primary_key=True)
    cycle_id: str = Field(index=True)
    agent_id: str | None = Field(default=None, index=True)
    lineage_id: str | None = Field(default=None, foreign_key=LINEAGE_KEY, index=True)
    kind: str
    state: str
    title: str
    severity: str | None = None
    subject: str | None = None
    details: str | None = None
    change: str | None = None
    trial: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    url: str | None = None
    reason: str | None = None
    decision: str | None = None
    outcome: str = "open"
    pull_status: str | None = None
    file: str | None = None
    file_state: str | None = None
    settled: bool = Field(default=False, index=True)
    created_at: datetime
    filed_at: datetime | None = None
    filed_in: str | None = None
    changed_in: str | None = None


class IssueRow(Row, table=True):
    """A `FiledIssue`, which explains the columns."""

    __tablename__ = "issue"

    proposal_id: str = Field(foreign_key="proposal.id", primary_key=True)
    tracker: str = Field(primary_key=True, index=True)
    ref: str
    url: str
    status: str = "open"
    unseen: bool = False
    follows: bool = False
    labelled: bool = True
    decision_labels: str = ""
    revision: str = ""
    told: str = "open"
    told_in: str = ""
    intent: str | None = None
    kept_open: bool = False
    disputed: bool = False
    resent: bool = False
    created_in: str | None = None


class OutboxRow(Row, table=True):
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
