"""Triggers, what was heard on a forge, and the sessions that are told there."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("projects", sa.Column("triggers", sa.JSON(), nullable=True))
    op.add_column("sessions", sa.Column("issue", sa.JSON(), nullable=True))
    op.add_column("tasks", sa.Column("takes_in", sa.Text(), nullable=True))
    op.create_table(
        "forge_watches",
        _key("project_id", "projects.id"),
        *(_moment(name, nullable=False) for name in ("since", "cursor", "due_at")),
        *(_moment(name) for name in ("polled_at", "webhook_at")),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "forge_heard",
        _key("project_id", "projects.id"),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("pull_request_id", sa.Text(), index=True),
        sa.Column("task_id", sa.Text()),
        sa.Column("thread", sa.Text()),
    )
    op.create_table(
        "forge_ties",
        _key("session_id", "sessions.id"),
        sa.Column("issue", sa.Integer()),
        sa.Column("refusal", sa.Text()),
        sa.Column("told_seq", sa.BigInteger(), nullable=False),
        _moment("retry_at"),
    )


def _key(name: str, parent: str) -> sa.Column[str]:
    key = sa.ForeignKey(parent, ondelete="CASCADE", deferrable=True, initially="DEFERRED")
    return sa.Column(name, sa.Text(), key, primary_key=True)


def _moment(name: str, nullable: bool = True) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=nullable)
