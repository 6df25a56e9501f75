"""Long texts, which payloads refer to. What was stored before stays whole where it is."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    session = sa.ForeignKey(
        "sessions.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED"
    )
    op.create_table(
        "long_texts",
        sa.Column("session_id", sa.Text(), session, primary_key=True),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("text", sa.JSON(), nullable=False),
    )
