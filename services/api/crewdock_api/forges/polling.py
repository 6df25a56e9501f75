"""Asks each project's forge what has happened. A webhook only brings the next poll forward."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from crewdock_api import metrics
from crewdock_api.actions.kind import Kinds
from crewdock_api.context import Api
from crewdock_api.forges import issues, pulls, watches
from crewdock_api.projects import brokers
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ProjectRow, WatchRow
from crewdock_contracts.errors import Refusal

INTERVAL_SECONDS = 1

_DUE = (
    watches.WITH_A_FORGE.with_only_columns(ProjectRow.id)
    .outerjoin(WatchRow)
    .where(WatchRow.due_at.is_(None) | (WatchRow.due_at <= sa.bindparam("now")))
)


@dataclass
class Poller:
    api: Api
    kinds: Kinds
    _under_way: set[str] = field(default_factory=set)

    async def sweep(self) -> None:
        """Each project on its own, so that a slow forge holds up no other."""
        async with self.api.read() as reader:
            due = await reader.all(_DUE, now=now())
        for project_id in set(due) - self._under_way:
            self._under_way.add(project_id)
            self.api.tasks.spawn(self._take_turn(project_id))

    async def _take_turn(self, project_id: str) -> None:
        try:
            with contextlib.suppress(Refusal, watches.Outdated):
                if claimed := await self._claim(project_id):
                    await self._poll(claimed)
        finally:
            self._under_way.discard(project_id)

    async def _claim(self, project_id: str) -> watches.Poll | None:
        """One replica gets it. Should two polls overlap, the record still hears each thing once."""
        async with self.api.project(project_id) as tx:
            watch = await watches.watch_of(tx, project_id)
            if watch.due_at > now():
                return None
            watch.due_at = now() + timedelta(seconds=self.api.settings.forge_poll_seconds)
            if tx.project.triggers and tx.project.broker_id is None:
                with contextlib.suppress(Refusal):  # The poll then says that it has none.
                    await brokers.require(tx, self.api.presences)
        return watches.Poll(self.api, tx.project, watch)

    async def _poll(self, poll: watches.Poll) -> None:
        async with self.api.read() as reader:
            rows = await pulls.followed(reader, poll.project)
        parts = [partial(issues.hear, poll, self.kinds)] if poll.project.triggers else []
        parts += [partial(pulls.hear, poll, self.kinds, row) for row in rows]
        if not (parts or poll.watch.error):
            return
        errors = [error for part in parts if (error := await _failure_of(part))]
        metrics.FORGE_POLLS.labels("failed" if errors else "answered").inc()
        async with poll.recording() as tx:
            watch = await watches.watch_of(tx, tx.project.id)
            watch.error = next(iter(errors), None)
            watch.polled_at = now() if len(errors) < len(parts) else watch.polled_at


async def hurry(api: Api, repository: str) -> None:
    """Makes the poll of the projects on that repository due."""
    async with api.read() as reader:
        projects = await reader.all(watches.WITH_A_FORGE)
    for project in projects:
        if project.forge and project.forge.repository.lower() == repository.lower():
            async with api.project(project.id) as tx:
                watch = await watches.watch_of(tx, project.id)
                watch.due_at = watch.webhook_at = now()


async def _failure_of(part: Callable[[], Awaitable[None]]) -> str | None:
    try:
        await part()
    except Refusal as refusal:
        return refusal.detail
    return None
