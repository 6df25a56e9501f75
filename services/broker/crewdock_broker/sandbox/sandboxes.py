"""All of a broker's sandboxes, as the broker's wiring sees them."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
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
from crewdock_contracts.effects import PROJECT_CHECKOUT, ProjectRef
from crewdock_contracts.environment import Environment
from crewdock_contracts.queries import TaskSandboxes
from crewdock_contracts.subjects import SANDBOXES_WANTED
from crewdock_runtime.link import Link
from crewdock_runtime.threads import in_thread


class Sandboxes:
    def __init__(
        self,
        link: Link,
        adapter: Adapter,
        journal: Journal,
        settings: BrokerSettings,
        salvage: Callable[[ProjectFolders, str], None],
    ) -> None:
        self._link, self._adapter, self._journal = link, adapter, journal
        self.reaches = Reaches(adapter, journal)
        self.disks = DiskLimits(adapter, settings.sandbox_disk_mib)
        self._pool = Pool(adapter, self.reaches, settings)
        self._around = Surroundings(
            adapter, self._pool, self.reaches, self.disks, Secrets(os.environ), salvage
        )

    def shells(self, folders: ProjectFolders, caller: Caller | None = None) -> Shells:
        return _Shells(self._around, folders, caller or Caller())

    async def expect_commands(self, own: OwnFolders, environment: Environment) -> None:
        """Starts a new task's sandbox while its checkout is written and its base is tried."""
        if not (own.id.is_gate or own.base.exists() or own.was_in_container()):
            await in_thread(own.make)
            self._pool.start_ahead(own, environment)

    def expect_gate(self, folders: ProjectFolders, environment: Environment) -> None:
        """Starts a gate's sandbox, with its services, while an agent works."""
        if self._pool.standing_by(folders.project.project_id, environment) is None:
            unused = (own for own in _gates(folders) if not self._pool.knows(own.id))
            self._pool.stand_by(next(own for own in unused if not own.base.exists()), environment)

    async def close(self) -> None:
        await self._pool.close()

    async def end(self, sandbox: SandboxId) -> None:
        await self._pool.end(sandbox)
        self.disks.forget(sandbox)

    async def end_all(self, project: ProjectRef) -> None:
        for sandbox in await self.of(project):
            await self.end(sandbox)
        await self._pool.finish_chores(project.project_id)
        self.disks.forget_project(project.project_id)

    async def kill(self, project: ProjectRef, action_id: str) -> None:
        """What an action left running when the last process died."""
        own: list[SandboxId] = []
        with contextlib.suppress(EffectFailed):
            own = await self.of(project)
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

    async def of(self, project: ProjectRef) -> list[SandboxId]:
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
        """A crashed gate is run again, which clears what it or a standby has left."""
        pool, in_container = self.around.pool, environment is None
        standby = pool.standing_by(self.folders.project.project_id, environment)
        own = standby or next(each for each in _gates(self.folders) if not pool.is_kept(each.id))
        with pool.keeping(own.id):
            for path in own.base.parent.glob(f"{GATE}*"):
                if not pool.is_kept((left := OwnFolders(self.folders, path.name)).id):
                    pool.meanwhile(left.id, self._try_to_clear(left, in_container=False))
            try:
                if not standby or (pool.call_up(own.id) and not await self._is_well(own)):
                    await self._clear(own, in_container)
                if environment:
                    await in_thread(own.make)
                    pool.start_ahead(own, environment)
                yield SandboxShell(self.around, own, environment, self.caller)
            finally:
                clearing = pool.meanwhile(own.id, self._try_to_clear(own, in_container))
                if in_container:  # The next run there must not meet this one's processes.
                    await clearing

    async def forget(self, checkout: str) -> None:
        own = OwnFolders(self.folders, checkout)
        await self._clear(own, in_container=not own.base.exists())

    async def _is_well(self, own: OwnFolders) -> bool:
        seen = await self.around.adapter.sandbox(own.id).observe()
        return seen.state == "running" and not (seen.trouble or seen.paused)

    async def _try_to_clear(self, own: OwnFolders, in_container: bool) -> None:
        with contextlib.suppress(EffectFailed, OSError):
            await self._clear(own, in_container)

    async def _clear(self, own: OwnFolders, in_container: bool) -> None:
        if own.base.exists() or own.workspace.exists():
            await self.around.pool.end(own.id)
            self.around.disks.forget(own.id)
            await in_thread(lambda: self.around.salvage(self.folders, own.checkout))
            await in_thread(own.remove)
        if in_container:
            container = self.around.adapter.sandbox(SandboxId.of(self.folders.project))
            await container.kill(mark("checkout", own.checkout))
            await clear(container, home_of(own.checkout))


def _gates(folders: ProjectFolders) -> Iterator[OwnFolders]:
    return (OwnFolders(folders, f"{GATE}{number}") for number in count(1))
