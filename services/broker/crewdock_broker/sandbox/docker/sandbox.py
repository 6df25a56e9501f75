"""The `Sandbox` of a Docker engine: one container, found by its labels."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import stamina
from docker import APIClient
from docker.errors import NotFound

from crewdock_broker.sandbox.common.commands import Run
from crewdock_broker.sandbox.docker import config, labels, networks, processes
from crewdock_broker.sandbox.docker.channels import Channels
from crewdock_broker.sandbox.docker.engine import Docker, DockerRefused
from crewdock_broker.sandbox.docker.images import Images
from crewdock_broker.sandbox.docker.probe import probe
from crewdock_broker.sandbox.docker.reaching import Reaching
from crewdock_broker.sandbox.docker.services import Services
from crewdock_broker.sandbox.protocol import (
    Command,
    NotRunning,
    Observation,
    OnWait,
    Reach,
    SandboxId,
    Spec,
    Unreachable,
)
from crewdock_broker.sandbox.spec import BROKER, FINGERPRINT
from crewdock_contracts.effects import CommandResult
from crewdock_runtime.tasks import Tasks

Inspected = dict[str, Any]

_BEYOND_REPAIR = re.compile(r"[0-9a-f]{64}: already exists$|network \S+ not found")
"""A killed engine left the container's task with containerd, or its network has been removed."""


def _is_conflict(error: BaseException) -> bool:
    return isinstance(error, DockerRefused) and error.status == 409


# The engine goes on with a creation or a removal that a crashed broker asked for.
_outlasting_conflicts = stamina.retry(on=_is_conflict, attempts=None, timeout=20, wait_max=1)


@dataclass(frozen=True)
class Shared:
    """What all of a broker's sandboxes have in common."""

    docker: Docker
    images: Images
    owner: str
    service_ready_s: float
    reaching: Reaching
    channels: Channels
    readers: Tasks = field(default_factory=Tasks)
    container_ids: dict[SandboxId, str] = field(default_factory=dict)
    # Docker 20.10 can hang for good when many running containers are removed at once.
    removals: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(3))


class DockerSandbox:
    def __init__(self, shared: Shared, sandbox_id: SandboxId) -> None:
        self._shared, self._docker, self._id = shared, shared.docker, sandbox_id
        self._services = Services(shared.docker, sandbox_id, shared.service_ready_s)

    async def start(self, spec: Spec, on_wait: OnWait | None = None) -> Observation:
        container = await self._adopt_or_create(spec)
        if container["State"]["Paused"]:
            await self._docker.call(lambda api: api.unpause(container["Id"]))
        try:
            await self._docker.call(lambda api: api.start(container["Id"]))
        except DockerRefused as refusal:
            if not _BEYOND_REPAIR.search(str(refusal)):
                raise
            await self.remove()
            container = await self._adopt_or_create(spec)
            await self._docker.call(lambda api: api.start(container["Id"]))
        start = partial(self._shared.channels.start, self._id, container["Id"])
        await probe(self._docker, container["Id"], spec, start)
        if spec.services:
            await self._services.start(spec, container, keep_running=container["State"]["Running"])
        self._shared.container_ids[self._id] = container["Id"]
        return replace(_observation(container), state="running", cause=None, paused=False)

    async def run(self, command: Command) -> CommandResult:
        if self._id not in self._shared.container_ids:
            await self._inspect()
        return await self._shared.reaching.run(self._id, command, self._run)

    async def _run(self, command: Command) -> CommandResult:
        """Trusts the remembered id first, which saves a call on each command."""
        for look_again in (False, True):
            if look_again:
                await self._inspect()
            if container_id := self._shared.container_ids.get(self._id):
                try:
                    return await self._run_in(container_id, command)
                except DockerRefused as refusal:  # To create or to start it, so nothing has run.
                    # For a container that dies between the two, the status is 500.
                    if refusal.status not in (404, 409) and "is not running" not in str(refusal):
                        raise
        raise NotRunning("The sandbox is not running.")

    async def _run_in(self, container_id: str, command: Command) -> CommandResult:
        run = Run(command, partial(self._kill_in, container_id))
        what = container_id, run.argv, run.variables
        if command.input:
            carried = processes.start_exec(self._docker, *what, command.input)
        else:
            carried = self._shared.channels.start(self._id, *what)
        return await run.to_end(carried, self._shared.readers)

    async def _kill_in(self, container_id: str, marked: str) -> None:
        await self._shared.channels.retire(self._id)
        await processes.kill_marked(self._docker, container_id, marked)

    async def kill(self, marked: str) -> None:
        with contextlib.suppress(Unreachable, DockerRefused, TimeoutError):
            container = await self._inspect()
            if container and container["State"]["Running"]:
                await self._kill_in(container["Id"], marked)

    async def set_reach(self, reach: Reach) -> None:
        if container := await self._inspect():
            change = networks.connect if reach.everything else networks.disconnect
            await self._docker.call(lambda api: change(api, self._id, container))
            await self._shared.reaching.set(self._id, container, reach)

    async def stop(self) -> None:
        if container := await self._inspect():
            await self._shared.channels.retire(self._id)
            await self._shared.reaching.pause(self._id)
            await self._docker.call(lambda api: api.stop(container["Id"], timeout=1))

    @_outlasting_conflicts
    async def remove(self) -> None:
        self._shared.container_ids.pop(self._id, None)
        await self._shared.channels.retire(self._id)
        async with self._shared.removals:
            await self._shared.reaching.forget(self._id)
            await self._docker.call(lambda api: _remove(api, self._id))

    async def observe(self) -> Observation:
        seen = _observation(await self._inspect())
        if self._id.checkout and seen.state == "running":
            return replace(seen, trouble=await self._services.trouble())
        return seen

    async def _inspect(self) -> Inspected | None:
        container: Inspected | None = await self._docker.call(lambda api: _find(api, self._id))
        if container:
            self._shared.container_ids[self._id] = container["Id"]
            self._shared.reaching.notice(self._id, container)
        else:
            self._shared.container_ids.pop(self._id, None)
        return container

    @_outlasting_conflicts
    async def _adopt_or_create(self, spec: Spec) -> Inspected:
        container = await self._inspect()
        if container and _observation(container).fingerprint == spec.fingerprint:
            return container
        if container or self._id.checkout:
            await self.remove()  # Services can outlast a sandbox that somebody removed.
        return await self._docker.call(lambda api: self._create(api, spec))

    def _create(self, api: Any, spec: Spec) -> Inspected:
        owner = {BROKER: self._shared.owner} if self._id.checkout else {}
        options = config.of_sandbox(spec, labels.labels_of(self._id) | owner, config.host_cpus(api))
        options["HostConfig"]["Mounts"] += self._shared.reaching.mounts()
        created = api.create_container_from_config(options, labels.name_of(self._id))
        return dict(api.inspect_container(created["Id"]))


def _observation(container: Inspected | None) -> Observation:
    if container is None or container["State"]["Status"] in ("removing", "dead"):
        return Observation("missing", cause="It was removed.")
    state = container["State"]
    return Observation(
        "running" if state["Running"] else "exited",
        container_id=container["Id"],
        image=container["Config"]["Image"],
        image_id=container["Image"],
        fingerprint=container["Config"]["Labels"].get(FINGERPRINT),
        network=networks.is_connected(container),
        cause=None if state["Running"] else _cause(state),
        paused=state["Paused"],
    )


def _cause(state: dict[str, Any]) -> str:
    if state["OOMKilled"]:
        return f"It exited with code {state['ExitCode']}, after running out of memory."
    killed = " (killed)" if state["ExitCode"] == 137 else ""
    return f"It exited with code {state['ExitCode']}{killed}. {state['Error']}".strip()


def _containers(api: APIClient, sandbox: SandboxId) -> list[Any]:
    return labels.only_of(sandbox, api.containers(all=True, filters=labels.filters_of(sandbox)))


def _find(api: APIClient, sandbox: SandboxId) -> Any:
    """The containers beside it carry the same labels."""
    for listed in _containers(api, sandbox):
        if f"/{labels.name_of(sandbox)}" not in listed["Names"]:
            continue
        with contextlib.suppress(NotFound):
            return api.inspect_container(listed["Id"])
    return None


def _remove(api: APIClient, sandbox: SandboxId) -> None:
    for listed in _containers(api, sandbox):
        with contextlib.suppress(NotFound):
            api.remove_container(listed["Id"], v=True, force=True)
    networks.remove(api, sandbox)
