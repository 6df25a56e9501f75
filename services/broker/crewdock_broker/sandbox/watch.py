"""Tells the api of a container that died or vanished other than by an action."""

import asyncio
import contextlib
import time
from typing import NoReturn

from crewdock_broker.journal import Journal
from crewdock_broker.sandbox.containers import Containers
from crewdock_broker.sandbox.protocol import Adapter, Unreachable
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.subjects import REPORT_CONTAINER
from crewdock_runtime.link import Link
from crewdock_runtime.tasks import Tasks

_RETRY_SECONDS = 1
_CATCH_UP_SECONDS = 5


class Watch:
    def __init__(
        self, link: Link, adapter: Adapter, containers: Containers, journal: Journal, tasks: Tasks
    ) -> None:
        self._link, self._containers, self._journal, self._tasks = link, containers, journal, tasks
        self._adapter = adapter
        self._due = set[str]()
        self._checking: dict[str, asyncio.Task[None]] = {}
        self.problem: str | None = None
        self.losses, self._was_there = 0, False
        self.lost_at = None if journal.is_new else time.monotonic()
        """When the engine last stopped answering. After a reboot it may be slower than we are."""
        self.has_tried = asyncio.Event()
        """Set once `problem` says whether the engine answers."""

    async def follow_events(self) -> NoReturn:
        while True:
            try:
                await self._listen()
            except EffectFailed as failure:
                self._note(failure)
            self.has_tried.set()
            await asyncio.sleep(_RETRY_SECONDS)

    async def is_gone(self) -> bool:
        """An effect can learn of the engine's end before its stream of events does."""
        try:
            await self._adapter.existing()
        except EffectFailed as failure:
            return isinstance(failure, Unreachable)
        return False

    async def sweep(self, project_id: str | None = None) -> None:
        for project, _ in await self._journal.expected(project_id):
            self._due.add(project.project_id)
            if project.project_id not in self._checking:
                checking = self._tasks.spawn(self._check_while_due(project.project_id))
                self._checking[project.project_id] = checking

    async def catch_up(self) -> None:
        """Before the broker says that it is there, so that nobody acts on a stale record."""
        await self.sweep()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await asyncio.gather(*map(asyncio.shield, self._checking.values()))

    async def _listen(self) -> None:
        async with self._adapter.deaths() as deaths:
            self.problem, self._was_there = None, True
            self.has_tried.set()
            await self.sweep()
            async for sandbox in deaths:
                if sandbox.checkout is None:
                    await self.sweep(sandbox.project_id)
        await self._adapter.existing()  # An engine that shuts down ends its stream without a word.

    def _note(self, failure: EffectFailed) -> None:
        if self._was_there:
            self.losses, self.lost_at = self.losses + 1, time.monotonic()
        self.problem, self._was_there = str(failure), False

    async def _check_while_due(self, project_id: str) -> None:
        try:
            while project_id in self._due:
                self._due.remove(project_id)
                try:
                    await self._check(project_id)
                except (Unavailable, EffectFailed):
                    # Looks again rather than insisting: the container may be back by then.
                    self._due.add(project_id)
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            del self._checking[project_id]

    async def _check(self, project_id: str) -> None:
        """The journal is read under the lock too: after a restore, a start changes the labels."""
        async with self._containers.locks[project_id]:
            for project, expected in await self._journal.expected(project_id):
                observed = await self._containers.observe(project)
                if observed.state not in ("running", expected.state):
                    known = {"container_id": expected.container_id, "image": expected.image}
                    await self._link.ask(REPORT_CONTAINER, observed.model_copy(update=known))
                    remains = observed if observed.state == "exited" else None
                    await self._journal.expect(project, remains)
