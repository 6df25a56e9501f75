"""Private projects, and users who come from an OpenID provider."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "projects", sa.Column("private", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    for name in ("issuer", "subject"):
        op.add_column("users", sa.Column(name, sa.Text(), nullable=True))
    op.create_index("one_user_per_subject", "users", ["issuer", "subject"], unique=True)
