"""Has brokers remove the checkouts, caches and built images that only old sessions have used."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.delivery.machines.task import FINISHED
from crewdock_api.projects import brokers
from crewdock_api.record.columns import now
from crewdock_api.record.tables import (
    ActionRow,
    ContainerRow,
    EventRow,
    LogRow,
    ProjectRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
    TurnRow,
)
from crewdock_api.sandboxes import builds
from crewdock_contracts.actions import UNSETTLED
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import Prune
from crewdock_contracts.subjects import PRUNE
from crewdock_runtime.logs import log

INTERVAL_SECONDS = 60
_REST_SECONDS = 3600

_IS_UNDER_WAY = sa.or_(
    sa.exists().where(TaskRow.session_id == SessionRow.id, TaskRow.status.not_in(FINISHED)),
    sa.exists().where(ActionRow.session_id == SessionRow.id, ActionRow.status.in_(UNSETTLED)),
    sa.exists().where(TurnRow.session_id == SessionRow.id),
)
# A merge is gated in the session's images, and builds none.
_MAY_BE_MERGED = sa.or_(
    sa.exists().where(
        PullRequestRow.session_id == SessionRow.id, PullRequestRow.status != "merged"
    ),
    sa.exists().where(
        TaskRow.session_id == SessionRow.id,
        TaskRow.status == "merged",
        TaskRow.pull_request_id.is_(None),
    ),
)


@dataclass
class Pruner:
    """Looks often, so that a stack or a runner that is up for minutes at a time gets its turn."""

    api: Api
    _due: dict[str, float] = field(default_factory=dict)

    async def sweep(self) -> None:
        keep = timedelta(days=self.api.settings.keep_days)
        old_enough = sa.select(ProjectRow).where(ProjectRow.created_at < now() - keep)
        async with self.api.read() as reader:
            projects = await reader.all(old_enough.filter_by(deleted=False))
        for project in projects:
            is_due = time.monotonic() >= self._due.get(project.id, 0)
            if is_due and self.api.presences.is_present(project.broker_id or ""):
                self._due[project.id] = time.monotonic() + _REST_SECONDS
                try:
                    await _prune(self.api, project.id, keep)
                except Refusal as refusal:
                    log.warning("pruning has to wait", project_id=project.id, cause=refusal.detail)


async def _prune(api: Api, project_id: str, keep: timedelta) -> None:
    old = _quiet(project_id, since=now() - keep).where(~_IS_UNDER_WAY)
    cancelled = sa.select(TaskRow.id).filter_by(status="cancelled")
    sessions = sa.select(SessionRow.id).filter_by(project_id=project_id)
    async with api.project(project_id) as tx:
        images = await builds.release(tx, set(await tx.all(old.where(~_MAY_BE_MERGED))))
        container = await tx.get(ContainerRow, project_id)
        order = Prune(
            site=brokers.site_of(api, tx.project),
            checkouts=list(await tx.all(cancelled.where(TaskRow.session_id.in_(old)))),
            caches=not await tx.first(sessions.where(SessionRow.id.not_in(old))),
            keep_images=sorted({*images, *filter(None, [container.image])}),
            keep_s=keep.total_seconds(),
        )
    await brokers.ask(api, tx.project, PRUNE, order)


def _quiet(project_id: str, since: datetime) -> sa.Select[str]:
    last = (EventRow.session_id == LogRow.session_id) & (EventRow.seq == LogRow.last_seq)
    return (
        sa.select(SessionRow.id)
        .join(LogRow, LogRow.session_id == SessionRow.id)
        .outerjoin(EventRow, last)
        .where(SessionRow.project_id == project_id)
        .where(sa.func.coalesce(EventRow.at, SessionRow.created_at) < since)
        .correlate(None)
    )
