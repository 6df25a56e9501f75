"""What the edges, the sweeps and the follow-ups are handed. A transaction holds none of it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import sqlalchemy as sa

from crewdock_api import metrics
from crewdock_api.live import Live
from crewdock_api.presence import Presences
from crewdock_api.record.database import Database
from crewdock_api.record.tables import ProjectRow
from crewdock_api.record.transaction import Fact, Reactions, Reader, Tx
from crewdock_api.settings import ApiSettings
from crewdock_contracts.base import Empty
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Entry
from crewdock_contracts.flow import Flow
from crewdock_contracts.subjects import API, LOG_GREW, OUTBOX_GREW
from crewdock_contracts.turns import LogGrew
from crewdock_runtime.bus import Bus
from crewdock_runtime.service import instance_name
from crewdock_runtime.tasks import Tasks

FollowUp = Callable[["Api", Any], Coroutine[Any, Any, object]]
"""For haste only. Whatever must happen needs a row that a sweep will find."""


def locking_project(project_id: sa.ColumnElement[str]) -> sa.Select[ProjectRow]:
    """Nothing may be joined to it: after a wait for the lock, only the project is read again."""
    found = sa.select(ProjectRow).where(ProjectRow.id == project_id, sa.not_(ProjectRow.deleted))
    return found.with_for_update(key_share=True)


_LOCK_PROJECT = locking_project(sa.bindparam("id"))


@dataclass
class Api:
    settings: ApiSettings
    database: Database
    bus: Bus
    installation: str
    flow: Flow
    presences: Presences
    reactions: Reactions
    follow_ups: Mapping[type[Fact], Sequence[FollowUp]]
    instance: str = field(default_factory=instance_name)
    live: Live = field(default_factory=Live)
    tasks: Tasks = field(default_factory=Tasks)
    importing: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """By project: held while this replica waits for the first import of its repository."""
    answering: set[str] = field(default_factory=set)
    """The requests with an `Idempotency-Key` that this replica is serving."""
    looking_for: set[str] = field(default_factory=set)
    """The pull requests that this replica has just looked for in their source."""

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator[Reader]:
        async with self.database.reading() as sql:
            yield Reader(sql)

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[Tx]:
        """No model, bus or Docker call belongs inside."""
        async with self.database.writing() as sql:
            tx = Tx(sql, self.reactions)
            yield tx
            await tx.commit()
        await self._follow_up(tx)

    @contextlib.asynccontextmanager
    async def project(self, project_id: str) -> AsyncIterator[Tx]:
        """A transaction that holds the project's lock, so its use cases happen one at a time."""
        async with self.transaction() as tx:
            project = await tx.sql.scalar(_LOCK_PROJECT, {"id": project_id})
            if project is None:
                raise Refusal("not_found", "There is no such project.")
            tx.project = project
            yield tx

    async def _follow_up(self, tx: Tx) -> None:
        for fact in tx.facts:
            for follow in self.follow_ups.get(type(fact), ()):
                self.tasks.spawn(follow(self, fact))
        if tx.outgoing:
            await self.bus.tell(OUTBOX_GREW, Empty())
        for session_id, entries in tx.entries.items():
            await self.announce(session_id, [e for e, _ in entries], tx.last_seq[session_id])

    async def announce(self, session_id: str, stored: Sequence[Entry], last_seq: int) -> None:
        metrics.count_entries(stored)
        hint = LogGrew(session_id=session_id, last_seq=last_seq)
        await self.live.log_grew(hint)
        if len(self.presences.present(API)) != 1:  # A lone replica would only be telling itself.
            await self.bus.tell(LOG_GREW, hint)
