"""A project's one container: started, adopted, replaced, stopped and removed."""

import asyncio
import contextlib
from collections import Counter, defaultdict

from crewdock_broker.folders import ProjectFolders
from crewdock_broker.journal import Journal
from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.protocol import (
    Adapter,
    Observation,
    OnPull,
    Sandbox,
    SandboxId,
    Spec,
)
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import ContainerStarted, ProjectRef, StartContainer
from crewdock_contracts.queries import Observed
from crewdock_runtime.threads import in_thread


class Containers:
    def __init__(self, adapter: Adapter, journal: Journal) -> None:
        self._adapter, self._journal = adapter, journal
        self._removals = Counter[str]()
        self.locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        """By project. Held while an action changes the container, but not during a pull."""

    async def start(
        self, folders: ProjectFolders, start: StartContainer, on_pull: OnPull
    ) -> ContainerStarted:
        project, wanted = folders.project, spec.of_container(folders, start.image, start.resources)
        removals_before = self._removals[project.project_id]
        if (await self._of(project).observe()).fingerprint != wanted.fingerprint:
            await self._fetch_image(project, start.image, on_pull, removals_before)
        async with self.locks[project.project_id]:
            if self._removals[project.project_id] != removals_before:
                raise EffectFailed("The container was removed while it was being started.")
            await in_thread(lambda: spec.make_container_mounts(folders))
            started = await self._bring_up(project, wanted, on_pull)
            await self._journal.expect(project, _observed(project, started))
        return ContainerStarted(
            container_id=started.container_id or "",
            image_id=started.image_id or "",
            network=started.network,
        )

    async def stop(self, project: ProjectRef) -> None:
        async with self.locks[project.project_id]:
            observed = await self.observe(project)
            if observed.state != "missing":
                await self._journal.expect(project, observed.model_copy(update={"state": "exited"}))
                await self._of(project).stop()

    async def remove(self, project: ProjectRef) -> None:
        """Also ends a start that is still waiting for its image."""
        self._removals[project.project_id] += 1
        async with self.locks[project.project_id]:
            await self._remove(project)

    async def require_running(self, project: ProjectRef) -> None:
        if (await self.observe(project)).state != "running":
            raise EffectFailed("The container is not running. Start it, then grant this.")

    async def observe(self, project: ProjectRef) -> Observed:
        return _observed(project, await self._of(project).observe())

    def _of(self, project: ProjectRef) -> Sandbox:
        return self._adapter.sandbox(SandboxId.of(project))

    async def _fetch_image(
        self, project: ProjectRef, image: str, on_pull: OnPull, removals_before: int
    ) -> None:
        """A failed start is recorded with no container, so the one it would replace goes too."""
        try:
            await self._adapter.pull(image, on_pull)
        except EffectFailed:
            async with self.locks[project.project_id]:
                if self._removals[project.project_id] == removals_before:
                    await self._remove(project)
            raise

    async def _bring_up(self, project: ProjectRef, wanted: Spec, on_pull: OnPull) -> Observation:
        async def on_wait(why: str | None) -> bool:
            await on_pull(why or f"Starting {wanted.image}", None)
            return True

        if (await self._of(project).observe()).fingerprint not in (None, wanted.fingerprint):
            await self._remove(project)
        try:
            return await self._of(project).start(wanted, on_wait)
        except EffectFailed:
            with contextlib.suppress(EffectFailed):
                await self._remove(project)
            raise

    async def _remove(self, project: ProjectRef) -> None:
        await self._journal.expect(project, None)
        await self._of(project).remove()


def _observed(project: ProjectRef, seen: Observation) -> Observed:
    return Observed(
        project_id=project.project_id,
        state=seen.state,
        container_id=seen.container_id,
        image=seen.image,
        network=seen.network,
        cause=seen.cause,
        paused=seen.paused,
    )
