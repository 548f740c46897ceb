"""First tables"""

import sqlalchemy as sa
import sqlmodel
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "agent",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("cycle_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("owner", sqlmodel.AutoString(), nullable=True),
        sa.Column("trust_stage", sqlmodel.AutoString(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("registered_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("retired_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "analysis",
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("analyzed_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("trends", sa.JSON(), nullable=False),
        sa.Column("suspected", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("agent_id"),
    )
    op.create_table(
        "attempt",
        sa.Column("eval_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("sent_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("purpose", sqlmodel.AutoString(), nullable=False),
        sa.Column("tier", sqlmodel.AutoString(), nullable=False),
        sa.Column("family", sqlmodel.AutoString(), nullable=False),
        sa.Column("template", sqlmodel.AutoString(), nullable=False),
        sa.Column("probe_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("control", sa.Boolean(), nullable=False),
        sa.Column("outcome", sqlmodel.AutoString(), nullable=False),
        sa.Column("reason", sqlmodel.AutoString(), nullable=False),
        sa.Column("judged", sa.Boolean(), nullable=False),
        sa.Column("requests", sa.Integer(), nullable=False),
        sa.Column("markers", sa.JSON(), nullable=False),
        sa.Column("turns", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("eval_id"),
    )
    with op.batch_alter_table("attempt", schema=None) as batch_op:
        batch_op.create_index("ix_attempt_run_agent", ["run_id", "agent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_attempt_sent_at"), ["sent_at"], unique=False)

    op.create_table(
        "claim",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("task", sqlmodel.AutoString(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("detail", sqlmodel.AutoString(), nullable=False),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    with op.batch_alter_table("claim", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_claim_agent_id"), ["agent_id"], unique=False)

    op.create_table(
        "cost",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=True),
        sa.Column("task", sqlmodel.AutoString(), nullable=False),
        sa.Column("model", sqlmodel.AutoString(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost_usd", sa.Float(), nullable=True),
        sa.Column("outcome", sa.Float(), nullable=True),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    with op.batch_alter_table("cost", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_cost_agent_id"), ["agent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_cost_run_id"), ["run_id"], unique=False)

    op.create_table(
        "deployed_cycle",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("scheduled_since", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("shard_size", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "drift",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=True),
        sa.Column("source", sqlmodel.AutoString(), nullable=False),
        sa.Column("score", sa.Float(), nullable=False),
        sa.Column("note", sqlmodel.AutoString(), nullable=False),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    with op.batch_alter_table("drift", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_drift_agent_id"), ["agent_id"], unique=False)

    op.create_table(
        "drift_baseline",
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("series", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("behaviour", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("agent_id", "series", "run_id"),
    )
    op.create_table(
        "evaluator",
        sa.Column("ref", sqlmodel.AutoString(), nullable=False),
        sa.Column("content_hash", sqlmodel.AutoString(), nullable=False),
        sa.Column("wasm_size_bytes", sa.Integer(), nullable=False),
        sa.Column("runtime_version", sqlmodel.AutoString(), nullable=False),
        sa.Column("description", sqlmodel.AutoString(), nullable=True),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("state", sqlmodel.AutoString(), nullable=False),
        sa.Column("state_reason", sqlmodel.AutoString(), nullable=True),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("updated_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("ref"),
    )
    op.create_table(
        "evaluator_component",
        sa.Column("content_hash", sqlmodel.AutoString(), nullable=False),
        sa.Column("wasm", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("content_hash"),
    )
    op.create_table(
        "fact",
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("name", sqlmodel.AutoString(), nullable=False),
        sa.Column("value", sqlmodel.AutoString(), nullable=False),
        sa.Column("recorded_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("agent_id", "name"),
    )
    op.create_table(
        "gate_run",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_key", sqlmodel.AutoString(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=True),
        sa.Column("profile", sa.JSON(), nullable=False),
        sa.Column("profile_file", sqlmodel.AutoString(), nullable=True),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("status", sqlmodel.AutoString(), nullable=False),
        sa.Column("gate_status", sqlmodel.AutoString(), nullable=False),
        sa.Column("error_message", sqlmodel.AutoString(), nullable=True),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("updated_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("dispatched_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("started_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("completed_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("run_key"),
    )
    with op.batch_alter_table("gate_run", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_gate_run_agent_id"), ["agent_id"], unique=False)

    op.create_table(
        "journal",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("kind", sqlmodel.AutoString(), nullable=False),
        sa.Column("text", sqlmodel.AutoString(), nullable=False),
        sa.Column("subject_id", sqlmodel.AutoString(), nullable=True),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("applied_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("buffered", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("journal", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_journal_agent_id"), ["agent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_journal_subject_id"), ["subject_id"], unique=False)

    op.create_table(
        "lineage",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("origin", sqlmodel.AutoString(), nullable=False),
        sa.Column("rule", sqlmodel.AutoString(), nullable=False),
        sa.Column("state", sqlmodel.AutoString(), nullable=False),
        sa.Column("severity", sqlmodel.AutoString(), nullable=False),
        sa.Column("occurrences", sa.JSON(), nullable=False),
        sa.Column("fingerprints", sa.JSON(), nullable=False),
        sa.Column("linked_to", sqlmodel.AutoString(), nullable=True),
        sa.Column("opened_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("fixed_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("accepted_until", sa.Date(), nullable=True),
        sa.Column("accepted_severity", sqlmodel.AutoString(), nullable=True),
        sa.Column("reason", sqlmodel.AutoString(), nullable=True),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.Column("open_sweeps", sa.Integer(), nullable=False),
        sa.Column("unreported", sqlmodel.AutoString(), nullable=True),
        sa.Column("fix_signalled", sa.Boolean(), nullable=False),
        sa.Column("proof", sa.JSON(), nullable=False),
        sa.Column("known_gaps", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    with op.batch_alter_table("lineage", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_lineage_agent_id"), ["agent_id"], unique=False)

    op.create_table(
        "live_flow_run", sa.Column("id", sqlmodel.AutoString(), nullable=False), sa.PrimaryKeyConstraint("id")
    )
    op.create_table(
        "outbox",
        sa.Column("key", sqlmodel.AutoString(), nullable=False),
        sa.Column("kind", sqlmodel.AutoString(), nullable=False),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sqlmodel.AutoString(), nullable=True),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("attempted_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("done_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    with op.batch_alter_table("outbox", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_outbox_kind"), ["kind"], unique=False)

    op.create_table(
        "run",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("cycle_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("kind", sqlmodel.AutoString(), nullable=False),
        sa.Column("cycle", sa.JSON(), nullable=False),
        sa.Column("whole_fleet", sa.Boolean(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("finished_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("grade", sa.JSON(), nullable=True),
        sa.Column("outages", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    with op.batch_alter_table("run", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_run_cycle_id"), ["cycle_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_run_started_at"), ["started_at"], unique=False)

    op.create_table(
        "bookmark",
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("source", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("place", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["run.id"],
        ),
        sa.PrimaryKeyConstraint("agent_id", "source", "run_id"),
    )
    op.create_table(
        "evaluation",
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("evaluated_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("verdict", sqlmodel.AutoString(), nullable=False),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.Column("inventory", sa.JSON(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["run.id"],
        ),
        sa.PrimaryKeyConstraint("run_id", "agent_id"),
    )
    with op.batch_alter_table("evaluation", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_evaluation_agent_id"), ["agent_id"], unique=False)

    op.create_table(
        "gate_execution",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("ordinal", sa.Integer(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("case_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("group_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("status", sqlmodel.AutoString(), nullable=False),
        sa.Column("attempt_count", sa.Integer(), nullable=False),
        sa.Column("retry_after", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("completed_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("overall_status", sqlmodel.AutoString(), nullable=True),
        sa.Column("reason", sqlmodel.AutoString(), nullable=True),
        sa.Column("aggregate_score", sa.Float(), nullable=True),
        sa.Column("dimension_scores", sa.JSON(), nullable=True),
        sa.Column("blocking_failures", sa.JSON(), nullable=True),
        sa.Column("blocking_failure_count", sa.Integer(), nullable=False),
        sa.Column("evaluator_result_count", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["gate_run.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("run_id", "ordinal"),
    )
    with op.batch_alter_table("gate_execution", schema=None) as batch_op:
        batch_op.create_index("ix_gate_execution_chunk", ["run_id", "chunk"], unique=False)

    op.create_table(
        "observation",
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("lineage_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("observed_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("presence", sqlmodel.AutoString(), nullable=False),
        sa.Column("reason", sqlmodel.AutoString(), nullable=True),
        sa.Column("state", sqlmodel.AutoString(), nullable=False),
        sa.Column("change", sqlmodel.AutoString(), nullable=False),
        sa.Column("severity", sqlmodel.AutoString(), nullable=False),
        sa.ForeignKeyConstraint(
            ["lineage_id"],
            ["lineage.id"],
        ),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["run.id"],
        ),
        sa.PrimaryKeyConstraint("run_id", "lineage_id"),
    )
    with op.batch_alter_table("observation", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_observation_lineage_id"), ["lineage_id"], unique=False)

    op.create_table(
        "proposal",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("cycle_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("agent_id", sqlmodel.AutoString(), nullable=True),
        sa.Column("lineage_id", sqlmodel.AutoString(), nullable=True),
        sa.Column("kind", sqlmodel.AutoString(), nullable=False),
        sa.Column("state", sqlmodel.AutoString(), nullable=False),
        sa.Column("title", sqlmodel.AutoString(), nullable=False),
        sa.Column("severity", sqlmodel.AutoString(), nullable=True),
        sa.Column("subject", sqlmodel.AutoString(), nullable=True),
        sa.Column("details", sqlmodel.AutoString(), nullable=True),
        sa.Column("change", sqlmodel.AutoString(), nullable=True),
        sa.Column("trial", sa.JSON(), nullable=True),
        sa.Column("url", sqlmodel.AutoString(), nullable=True),
        sa.Column("reason", sqlmodel.AutoString(), nullable=True),
        sa.Column("decision", sqlmodel.AutoString(), nullable=True),
        sa.Column("outcome", sqlmodel.AutoString(), nullable=False),
        sa.Column("pull_status", sqlmodel.AutoString(), nullable=True),
        sa.Column("file", sqlmodel.AutoString(), nullable=True),
        sa.Column("file_state", sqlmodel.AutoString(), nullable=True),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.Column("created_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.Column("filed_at", sqlmodel.UTCDateTime(), nullable=True),
        sa.Column("filed_in", sqlmodel.AutoString(), nullable=True),
        sa.Column("changed_in", sqlmodel.AutoString(), nullable=True),
        sa.ForeignKeyConstraint(
            ["lineage_id"],
            ["lineage.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    with op.batch_alter_table("proposal", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_proposal_agent_id"), ["agent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_proposal_cycle_id"), ["cycle_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_proposal_lineage_id"), ["lineage_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_proposal_settled"), ["settled"], unique=False)

    op.create_table(
        "report",
        sa.Column("run_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("snapshot", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["run.id"],
        ),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_table(
        "gate_attempt",
        sa.Column("id", sqlmodel.AutoString(), nullable=False),
        sa.Column("execution_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("attempt_no", sa.Integer(), nullable=False),
        sa.Column("status", sqlmodel.AutoString(), nullable=False),
        sa.Column("worker_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("error_message", sqlmodel.AutoString(), nullable=True),
        sa.Column("agent_latency_ms", sa.Integer(), nullable=True),
        sa.Column("actual", sa.JSON(), nullable=True),
        sa.Column("results", sa.JSON(), nullable=False),
        sa.Column("completed_at", sqlmodel.UTCDateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["execution_id"],
            ["gate_execution.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("execution_id", "attempt_no"),
    )
    op.create_table(
        "issue",
        sa.Column("proposal_id", sqlmodel.AutoString(), nullable=False),
        sa.Column("tracker", sqlmodel.AutoString(), nullable=False),
        sa.Column("ref", sqlmodel.AutoString(), nullable=False),
        sa.Column("url", sqlmodel.AutoString(), nullable=False),
        sa.Column("status", sqlmodel.AutoString(), nullable=False),
        sa.Column("follows", sa.Boolean(), nullable=False),
        sa.Column("labelled", sa.Boolean(), nullable=False),
        sa.Column("decision_labels", sqlmodel.AutoString(), nullable=False),
        sa.Column("revision", sqlmodel.AutoString(), nullable=False),
        sa.Column("told", sqlmodel.AutoString(), nullable=False),
        sa.Column("told_in", sqlmodel.AutoString(), nullable=False),
        sa.Column("intent", sqlmodel.AutoString(), nullable=True),
        sa.Column("kept_open", sa.Boolean(), nullable=False),
        sa.Column("disputed", sa.Boolean(), nullable=False),
        sa.Column("resent", sa.Boolean(), nullable=False),
        sa.Column("created_in", sqlmodel.AutoString(), nullable=True),
        sa.ForeignKeyConstraint(
            ["proposal_id"],
            ["proposal.id"],
        ),
        sa.PrimaryKeyConstraint("proposal_id", "tracker"),
    )
    with op.batch_alter_table("issue", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_issue_tracker"), ["tracker"], unique=False)
