"""Turns a sandbox's reach into network policies, and into a proxy's pod for allowed hosts."""

import asyncio
import hashlib
import shutil
from collections import defaultdict
from pathlib import Path

from crewdock_broker.disk import sandbox_user
from crewdock_broker.network import squid
from crewdock_broker.sandbox.common.services import end_of
from crewdock_broker.sandbox.common.way_out import Outside, ProxyFiles, WayOut, is_proxied
from crewdock_broker.sandbox.kubernetes import failures, names, policies, specs
from crewdock_broker.sandbox.kubernetes.names import MAIN, Json
from crewdock_broker.sandbox.kubernetes.pods import Pods, Waiting
from crewdock_broker.sandbox.protocol import Reach, SandboxId
from crewdock_broker.sandbox.spec import FINGERPRINT
from crewdock_broker.shell import EffectFailed


class Reaching:
    """The proxy starts with the first command that may need it, and again if it has died."""

    def __init__(self, pods: Pods, made: specs.Specs, outside: Outside, directory: Path) -> None:
        self._pods, self._specs, self._outside, self._directory = pods, made, outside, directory
        self._cluster, self._private = pods.cluster, pods.settings.private_networks
        self._granted: dict[SandboxId, tuple[Reach, Json]] = {}
        self._locks = defaultdict[SandboxId, asyncio.Lock](asyncio.Lock)

    async def set(self, sandbox: SandboxId, pod: Json, reach: Reach) -> None:
        """Connections that were open through the proxy end with the old reach."""
        async with self._locks[sandbox]:
            self._granted[sandbox] = reach, pod
            await self._replace_policies(sandbox, self._policies(sandbox, reach))
            proxy = await self._cluster.find("pods", names.proxy_of(sandbox))
            if proxy and not (is_proxied(reach) and self._fits(proxy, reach)):
                await self.pause(sandbox)

    async def has_whole_network(self, sandbox: SandboxId, pod: Json) -> bool:
        """That grant stays with a sandbox when the broker restarts."""
        async with self._locks[sandbox]:
            policy = await self._cluster.find("networkpolicies", names.name_of(sandbox))
            if is_granted := policies.is_whole_network(policy):
                self._granted.setdefault(sandbox, (Reach(everything=True), pod))
            return is_granted

    async def pause(self, sandbox: SandboxId) -> None:
        await self._pods.remove(names.proxy_of(sandbox))
        shutil.rmtree(self._files(sandbox).folder, ignore_errors=True)

    async def forget(self, sandbox: SandboxId) -> None:
        async with self._locks[sandbox]:
            self._granted.pop(sandbox, None)
            await self._replace_policies(sandbox, [])
            await self.pause(sandbox)
        self._locks.pop(sandbox, None)

    async def way_out(self, sandbox: SandboxId) -> WayOut | None:
        if sandbox not in self._granted:
            return None
        async with self._locks[sandbox]:
            reach, pod = self._granted.get(sandbox, (Reach(), {}))
            if reach == Reach():
                return None
            url = await self._proxy_url(sandbox, reach) if is_proxied(reach) else None
        services = list(specs.services_in(pod).values())
        handed = self._outside.handed(url, services, specs.has_bundle(pod))
        return WayOut(sandbox, reach.hosts, handed, self._files(sandbox))

    def _policies(self, sandbox: SandboxId, reach: Reach) -> list[Json]:
        if reach.everything:
            return [policies.whole_network(sandbox, self._specs.owner, self._private)]
        if not is_proxied(reach):
            return []
        upstream = self._outside.upstream(reach)
        port = upstream.port if upstream else None
        return policies.through_proxy(sandbox, self._specs.owner, self._private, port)

    async def _replace_policies(self, sandbox: SandboxId, wanted: list[Json]) -> None:
        by_name = {policy["metadata"]["name"]: policy for policy in wanted}
        for name in (names.name_of(sandbox), names.proxy_of(sandbox)):
            if name in by_name:
                await self._cluster.put("networkpolicies", by_name[name])
            else:
                await self._cluster.delete("networkpolicies", name)

    async def _proxy_url(self, sandbox: SandboxId, reach: Reach) -> str:
        proxy = await self._cluster.find("pods", names.proxy_of(sandbox))
        if not (proxy and self._fits(proxy, reach)):
            await self.pause(sandbox)
            try:
                proxy = await self._start_proxy(sandbox, reach)
            except EffectFailed as failure:
                await self.pause(sandbox)
                said = f"The proxy for allowed hosts did not start. {failure}"
                raise EffectFailed(said) from None
        address = proxy["status"]["podIP"]
        return f"http://{f'[{address}]' if ':' in address else address}:{squid.PORT}"

    async def _start_proxy(self, sandbox: SandboxId, reach: Reach) -> Json:
        files, user, text = self._files(sandbox), sandbox_user(None), self._configuration(reach)
        files.write({specs.SQUID_FILE: text}, user)
        wanted = self._specs.proxy(sandbox, files, user, _digest(text))
        proxy = await self._pods.bring_up(wanted, Waiting())
        if cause := failures.ended(proxy):
            log = await self._cluster.log(names.proxy_of(sandbox), MAIN, lines=8)
            raise EffectFailed(f"{cause} {end_of(log)}")
        return proxy

    def _fits(self, proxy: Json, reach: Reach) -> bool:
        is_up = failures.has_started(proxy) and not failures.ended(proxy)
        made_for = proxy["metadata"]["annotations"][FINGERPRINT]
        return is_up and made_for == _digest(self._configuration(reach))

    def _configuration(self, reach: Reach) -> str:
        upstream = self._outside.upstream(reach)
        return squid.configuration(sorted(reach.hosts), self._private, upstream, on_loopback=False)

    def _files(self, sandbox: SandboxId) -> ProxyFiles:
        return ProxyFiles(self._directory / "proxies" / names.name_of(sandbox))


def _digest(configuration: str) -> str:
    return hashlib.sha256(configuration.encode()).hexdigest()[:16]
