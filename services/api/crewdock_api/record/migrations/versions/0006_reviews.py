"""Where a comment stands and what answers it, and the pull request that holds a task."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_TASKS = sa.table(
    "tasks", *map(sa.column, ("session_id", "position", "status", "commit", "pull_request_id"))
)
_REQUESTS = sa.table(
    "pull_requests", *map(sa.column, ("id", "session_id", "kind", "commit", "created_at"))
)
_PLANS = sa.table("plans", sa.column("session_id"), sa.column("head"))


def upgrade() -> None:
    for name in ("commit", "side", "quote", "work_id"):
        op.add_column("comments", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("comments", sa.Column("answer", sa.JSON(), nullable=True))
    op.add_column("tasks", sa.Column("pull_request_id", sa.Text(), nullable=True))
    finished = _TASKS.update().where(_TASKS.c.status.in_(["merged", "cancelled"]))
    op.execute(finished.values(pull_request_id=_first_that_holds_the_task()))


def _first_that_holds_the_task() -> sa.ScalarSelect[str]:
    """It ends at this task or a later one, or where the session's branch ends."""
    task, request, last = _TASKS.c, _REQUESTS.c, _TASKS.alias("last_task").c
    ends = sa.select(last.commit).where(
        last.session_id == task.session_id, last.position >= task.position
    )
    head = sa.select(_PLANS.c.head).where(_PLANS.c.session_id == task.session_id)
    holds = request.commit.in_(ends.correlate(_TASKS)) | request.commit.in_(head.correlate(_TASKS))
    query = sa.select(request.id).where(
        request.session_id == task.session_id, request.kind == "code", holds
    )
    return query.order_by(request.created_at).limit(1).correlate(_TASKS).scalar_subquery()
