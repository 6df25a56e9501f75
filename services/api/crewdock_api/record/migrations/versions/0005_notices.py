"""Where notices go, those that wait to be sent, and what has been told of each session."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_MOMENT = sa.DateTime(timezone=True)


def _child_of(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE", deferrable=True, initially="DEFERRED")


def upgrade() -> None:
    op.create_table(
        "notice_addresses",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("project_id", sa.Text(), _child_of("projects.id"), nullable=False, index=True),
        sa.Column("url", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("name", "secret", "failure")),
        *(sa.Column(name, _MOMENT) for name in ("sent_at", "failed_at")),
        sa.Column("created_at", _MOMENT, nullable=False),
    )
    address = _child_of("notice_addresses.id")
    op.create_table(
        "notices",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("address_id", sa.Text(), address, nullable=False, index=True),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("due_at", _MOMENT, nullable=False),
    )
    op.create_table(
        "notice_watches",
        sa.Column("session_id", sa.Text(), _child_of("sessions.id"), primary_key=True),
        sa.Column("seen_seq", sa.BigInteger()),
        sa.Column("told", sa.JSON(), nullable=False),
        sa.Column("held", sa.Text()),
        sa.Column("held_since", _MOMENT),
    )
