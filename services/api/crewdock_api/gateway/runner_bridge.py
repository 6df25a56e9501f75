"""Stands in for a runner on the bus, and believes it only about its own project."""

import contextlib
import functools
from collections.abc import AsyncIterator

import sqlalchemy as sa

from crewdock_api.actions import dispatch
from crewdock_api.context import Api
from crewdock_api.delivery import task_sandboxes
from crewdock_api.record.tables import SessionRow
from crewdock_api.sandboxes import observing
from crewdock_contracts import subjects
from crewdock_contracts.effects import Outcome
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import Observed, Presence, Progress, TaskSandboxes, Waiting, Wanted
from crewdock_contracts.runner import runner_id
from crewdock_runtime.frames import FrameLink


class Bridge:
    def __init__(self, api: Api, project_id: str) -> None:
        self._api, self._project_id, self._name = api, project_id, runner_id(project_id)
        self._own_sessions = set[str]()
        self.link = FrameLink()

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        await self.link.serve(subjects.REPORT_OUTCOME, self._outcome)
        await self.link.serve(subjects.REPORT_CONTAINER, self._container)
        await self.link.serve(subjects.REPORT_WAITING, self._waiting)
        await self.link.serve(subjects.SANDBOXES_WANTED, self._wanted)
        await self.link.serve(subjects.PROGRESS, self._progress)
        await self.link.serve(subjects.PRESENCE, self._presence)
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._leave)
            stack.push_async_callback(self.link.close)
            for contract in subjects.CONTRACTS.values():
                if contract.receiver == subjects.BROKER:
                    pass_on = functools.partial(self.link.ask, contract)
                    leave = await self._api.bus.subscribe(contract, pass_on, broker=self._name)
                    stack.push_async_callback(leave)
            yield

    async def _outcome(self, outcome: Outcome) -> None:
        self._require_own(outcome.project_id)
        await dispatch.record_outcome(self._api, outcome)

    async def _container(self, observed: Observed) -> None:
        self._require_own(observed.project_id)
        await observing.record(self._api, observed)

    async def _waiting(self, waiting: Waiting) -> None:
        self._require_own(waiting.project_id)
        await task_sandboxes.show_waiting(self._api, waiting)

    async def _wanted(self, asked: TaskSandboxes) -> Wanted:
        self._require_own(asked.project_id)
        return await task_sandboxes.wanted(self._api, asked)

    async def _progress(self, progress: Progress) -> None:
        self._require_own(progress.project_id)
        if progress.session_id not in self._own_sessions:
            owner = sa.select(SessionRow.project_id).filter_by(id=progress.session_id)
            async with self._api.read() as reader:
                self._require_own(await reader.sql.scalar(owner))
            self._own_sessions.add(progress.session_id)
        await self._api.bus.tell(subjects.PROGRESS, progress)

    async def _presence(self, said: Presence) -> None:
        presence = Presence(
            service="runner",
            instance=self._name,
            version=said.version[:40],
            problems=[problem[:1000] for problem in said.problems[:5]],
            details={"host": said.details.get("host", "")[:100]},
            connection=f"{self.link.connection}-{self._api.bus.connection}",
        )
        await self._announce(presence)

    async def _leave(self) -> None:
        gone = Presence(service="runner", instance=self._name, version="", leaving=True)
        await self._api.presences.heard(gone)
        await self._announce(gone)

    async def _announce(self, presence: Presence) -> None:
        for contract in (subjects.BROKER_PRESENCE, subjects.PRESENCE):
            await self._api.bus.tell(contract, presence)

    def _require_own(self, project_id: str | None) -> None:
        if project_id != self._project_id:
            raise Refusal("forbidden", "A runner may speak only of its own project.")
