"""All of a broker's sandboxes, as the broker's wiring sees them."""

import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from itertools import count

from crewdock_broker.folders import ProjectFolders
from crewdock_broker.journal import Journal
from crewdock_broker.sandbox.limits import DiskLimits
from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.pool import Pool
from crewdock_broker.sandbox.progress import Caller
from crewdock_broker.sandbox.protocol import GATE, Adapter, SandboxId, mark
from crewdock_broker.sandbox.reach import Reaches
from crewdock_broker.sandbox.secrets import Secrets
from crewdock_broker.sandbox.shells import SandboxShell, Surroundings, clear
from crewdock_broker.sandbox.variables import home_of
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed, Shell, Shells
from crewdock_broker.threads import in_thread
from crewdock_contracts.effects import PROJECT_CHECKOUT, ProjectRef
from crewdock_contracts.environment import Environment
from crewdock_contracts.queries import TaskSandboxes
from crewdock_contracts.subjects import SANDBOXES_WANTED
from crewdock_runtime.link import Link


class Sandboxes:
    def __init__(
        self, link: Link, adapter: Adapter, journal: Journal, settings: BrokerSettings
    ) -> None:
        self._link, self._adapter, self._journal = link, adapter, journal
        self.reaches = Reaches(adapter, journal)
        self.disks = DiskLimits(adapter, settings.sandbox_disk_mib)
        self._pool = Pool(adapter, self.reaches, settings)
        self._around = Surroundings(
            adapter, self._pool, self.reaches, self.disks, Secrets(os.environ)
        )

    def shells(self, folders: ProjectFolders, caller: Caller | None = None) -> Shells:
        return _Shells(self._around, folders, caller or Caller())

    async def end(self, sandbox: SandboxId) -> None:
        await self._pool.end(sandbox)
        self.disks.forget(sandbox)

    async def end_all(self, project: ProjectRef) -> None:
        for sandbox in await self._of(project):
            await self.end(sandbox)
        self.disks.forget_project(project.project_id)

    async def kill(self, project: ProjectRef, action_id: str) -> None:
        """What an action left running when the last process died."""
        own: list[SandboxId] = []
        with contextlib.suppress(EffectFailed):
            own = await self._of(project)
        for sandbox in (SandboxId.of(project), *own):
            await self._adapter.sandbox(sandbox).kill(mark("action", action_id))

    async def sweep(self, checkouts: Mapping[str, list[str]]) -> None:
        """`checkouts` are on the disk, by project. Told of them, the api has stale ones go."""
        # The watch reports an adapter that does not answer, once and to the right people.
        with contextlib.suppress(EffectFailed):
            await self._pool.sweep(self._wanted)
        for project_id, names in checkouts.items():
            await self._wanted(project_id, names)

    async def _wanted(self, project_id: str, checkouts: list[str]) -> list[str]:
        if project_id in self._journal.purged:
            return []
        asked = TaskSandboxes(project_id=project_id, sandboxes=checkouts)
        return (await self._link.ask(SANDBOXES_WANTED, asked)).sandboxes

    async def _of(self, project: ProjectRef) -> list[SandboxId]:
        return [each for each in await self._pool.known() if each.project_id == project.project_id]


@dataclass(frozen=True)
class _Shells:
    around: Surroundings
    folders: ProjectFolders
    caller: Caller

    def of(self, checkout: str, environment: Environment | None) -> Shell:
        own = OwnFolders(self.folders, checkout)
        if environment and (checkout == PROJECT_CHECKOUT or own.id.is_gate):
            raise EffectFailed(f"The checkout {checkout} is not a task's, so it has no sandbox.")
        # Once a checkout has left the project's container, only its own sandbox can see it.
        return SandboxShell(self.around, own, environment or own.last_environment(), self.caller)

    @contextlib.asynccontextmanager
    async def fresh(self, environment: Environment | None) -> AsyncIterator[Shell]:
        """Names are reused, so that what a crashed gate left is cleared by the next one."""
        names = (OwnFolders(self.folders, f"{GATE}{number}") for number in count(1))
        own = next(each for each in names if not self.around.pool.is_kept(each.id))
        with self.around.pool.keeping(own.id):
            await self._clear(own, in_container=environment is None)
            try:
                if environment:
                    await in_thread(own.make)
                yield SandboxShell(self.around, own, environment, self.caller)
            finally:
                with contextlib.suppress(EffectFailed, OSError):
                    await self._clear(own, in_container=environment is None)

    async def forget(self, checkout: str) -> None:
        own = OwnFolders(self.folders, checkout)
        await self._clear(own, in_container=not own.base.exists())

    async def _clear(self, own: OwnFolders, in_container: bool) -> None:
        if own.base.exists() or own.workspace.exists():
            await self.around.pool.end(own.id)
            self.around.disks.forget(own.id)
            await in_thread(own.remove)
        if in_container:
            container = self.around.adapter.sandbox(SandboxId.of(self.folders.project))
            await container.kill(mark("checkout", own.checkout))
            await clear(container, home_of(own.checkout))
