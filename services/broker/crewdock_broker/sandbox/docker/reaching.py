"""Gives a sandbox's commands the way out that it was granted, and says what they were refused."""

import asyncio
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crewdock_broker.network import outside, squid
from crewdock_broker.network.outside import Handed
from crewdock_broker.sandbox.common.way_out import Outside, ProxyFiles, Run, WayOut, is_proxied
from crewdock_broker.sandbox.docker import labels, networks, proxy
from crewdock_broker.sandbox.docker.engine import Docker
from crewdock_broker.sandbox.docker.images import Images
from crewdock_broker.sandbox.protocol import Command, Reach, SandboxId
from crewdock_broker.settings import BrokerSettings
from crewdock_contracts.effects import CommandResult


@dataclass
class _Way:
    reach: Reach
    beside: proxy.Beside
    handed: Handed
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Reaching:
    """The proxy starts with the first command that may need it, and again if it has died."""

    def __init__(
        self,
        docker: Docker,
        images: Images,
        directory: Path,
        settings: BrokerSettings,
        environ: Mapping[str, str],
    ) -> None:
        self._images, self._directory = images, directory
        self._settings, self._outside = settings, Outside(directory, environ)
        self._proxies = proxy.Proxies(docker, settings)
        self._ways: dict[SandboxId, _Way] = {}

    def mounts(self) -> list[dict[str, Any]]:
        """For a new sandbox."""
        bundle = self._outside.bundle()
        return [proxy.bind(bundle, outside.CA_BUNDLE)] if bundle else []

    async def set(self, sandbox: SandboxId, container: dict[str, Any], reach: Reach) -> None:
        """Connections that were open through the proxy end with the old reach."""
        beside = self._beside(sandbox, container)
        handed = self._handed(container, reach)
        way = self._ways.setdefault(sandbox, _Way(Reach(), beside, handed))
        is_the_same = is_proxied(reach) and way.reach == reach
        way.reach, way.beside, way.handed = reach, beside, handed
        if not is_the_same:
            async with way.lock:
                await self._proxies.remove(beside)

    def notice(self, sandbox: SandboxId, container: dict[str, Any]) -> None:
        """The whole network stays with a container when the broker restarts."""
        if sandbox not in self._ways and networks.is_connected(container):
            reach = Reach(everything=True)
            beside, handed = self._beside(sandbox, container), self._handed(container, reach)
            self._ways[sandbox] = _Way(reach, beside, handed)

    async def pause(self, sandbox: SandboxId) -> None:
        if (way := self._ways.get(sandbox)) and is_proxied(way.reach):
            async with way.lock:
                await self._proxies.remove(way.beside)

    async def forget(self, sandbox: SandboxId) -> None:
        """The proxy's containers have the sandbox's labels, and so are removed with it."""
        if way := self._ways.pop(sandbox, None):
            async with way.lock:
                way.reach = Reach()
        shutil.rmtree(self._folder_of(sandbox), ignore_errors=True)

    async def run(self, sandbox: SandboxId, command: Command, run: Run) -> CommandResult:
        way = self._ways.get(sandbox)
        if way is None or way.reach == Reach():
            return await run(command)
        if is_proxied(way.reach):
            await self._open(way)
        out = WayOut(sandbox, way.reach.hosts, way.handed, way.beside.files)
        return await out.run(command, run)

    async def _open(self, way: _Way) -> None:
        for image in self._proxies.images:
            await self._images.pull(image, _quietly)
        async with way.lock:
            if is_proxied(way.reach):
                hosts, upstream = sorted(way.reach.hosts), self._outside.upstream(way.reach)
                text = squid.configuration(hosts, self._settings.private_networks, upstream)
                await self._proxies.ensure(way.beside, text)

    def _handed(self, container: dict[str, Any], reach: Reach) -> Handed:
        services = [each.partition(":")[0] for each in container["HostConfig"]["ExtraHosts"] or ()]
        has_bundle = any(each["Destination"] == outside.CA_BUNDLE for each in container["Mounts"])
        return self._outside.handed(None if reach.everything else proxy.URL, services, has_bundle)

    def _beside(self, sandbox: SandboxId, container: dict[str, Any]) -> proxy.Beside:
        uid, gid = map(int, container["Config"]["User"].split(":"))
        name, files = f"{labels.name_of(sandbox)}.proxy", ProxyFiles(self._folder_of(sandbox))
        return proxy.Beside(container["Id"], name, labels.inherited(container), files, (uid, gid))

    def _folder_of(self, sandbox: SandboxId) -> Path:
        return self._directory / "proxies" / labels.name_of(sandbox)


async def _quietly(text: str, percent: float | None) -> None:
    pass
