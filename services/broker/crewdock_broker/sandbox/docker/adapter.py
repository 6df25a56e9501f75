"""The `Adapter` for a Docker engine."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from crewdock_broker.sandbox.docker import labels
from crewdock_broker.sandbox.docker.builder import DockerBuilder
from crewdock_broker.sandbox.docker.channels import Channels
from crewdock_broker.sandbox.docker.engine import Docker
from crewdock_broker.sandbox.docker.images import Images
from crewdock_broker.sandbox.docker.reaching import Reaching
from crewdock_broker.sandbox.docker.sandbox import DockerSandbox, Shared
from crewdock_broker.sandbox.protocol import Builder, Condition, OnPull, SandboxId
from crewdock_broker.sandbox.spec import BROKER, PROJECT
from crewdock_broker.settings import BrokerSettings

_DEATHS = {"type": ["container"], "event": ["die", "destroy"], "label": [PROJECT]}


class DockerAdapter:
    def __init__(self, owner: str, directory: Path, settings: BrokerSettings) -> None:
        self._docker = Docker()
        images = Images(self._docker, settings.pull_seconds)
        reaching = Reaching(self._docker, images, directory, settings, os.environ)
        ready_s, channels = settings.service_ready_seconds, Channels(self._docker)
        self._shared = Shared(self._docker, images, owner, ready_s, reaching, channels)
        self.builder: Builder = DockerBuilder(self._docker, images)

    def condition(self) -> Condition:
        return Condition()

    def sandbox(self, sandbox_id: SandboxId) -> DockerSandbox:
        return DockerSandbox(self._shared, sandbox_id)

    async def existing(self) -> set[SandboxId]:
        await self._docker.knock()
        mine = {"label": f"{BROKER}={self._shared.owner}"}
        listed = await self._docker.call(
            lambda api: [*api.containers(all=True, filters=mine), *api.networks(filters=mine)]
        )
        return {labels.id_in(each["Labels"]) for each in listed}

    async def pull(self, image: str, on_pull: OnPull) -> str:
        return await self._shared.images.pull(image, on_pull)

    @contextlib.asynccontextmanager
    async def deaths(self) -> AsyncIterator[AsyncIterator[SandboxId]]:
        async with self._docker.events(_DEATHS) as events:
            yield (labels.id_in(event["Actor"]["Attributes"]) async for event in events)

    async def close(self) -> None:
        await self._shared.readers.close()
        await self._shared.channels.close()
        await self._docker.close()
