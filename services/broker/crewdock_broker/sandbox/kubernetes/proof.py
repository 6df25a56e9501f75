"""Proves that the cluster enforces network policies. Many accept one and ignore it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import NoReturn

from crewdock_broker.sandbox.kubernetes import policies
from crewdock_broker.sandbox.kubernetes.channel import Channel
from crewdock_broker.sandbox.kubernetes.pods import Pods, Waiting, looks
from crewdock_broker.sandbox.kubernetes.specs import PROBE_PORT, Specs
from crewdock_broker.shell import EffectFailed

ACCEPTED = (
    "Sandboxes may reach any network, granted or not: whoever runs this installation has accepted "
    "a cluster that does not enforce network policies (CREWDOCK_ACCEPT_OPEN_NETWORK)."
)
_REMEDY = (
    "No sandbox starts. Install a network plugin that enforces policies, or set "
    "CREWDOCK_ACCEPT_OPEN_NETWORK=true for the broker to run sandboxes with an open network."
)
_PROVING = "The broker is checking that the cluster enforces network policies."
_KNOCK = f'nc -w 2 "$0" {PROBE_PORT} </dev/null >/dev/null 2>&1 && echo reached || echo blocked'
_TAKES_HOLD_SECONDS = 30
_AGAIN_SECONDS, _AGAIN_IF_PROVEN_SECONDS = 60, 3600


class NotEnforced(EffectFailed):
    def __init__(self, seen: str) -> None:
        super().__init__(f"This cluster does not enforce network policies: {seen}. {_REMEDY}")


class Proof:
    def __init__(self, probe: Callable[[], Awaitable[None]]) -> None:
        self._probe = probe
        self._holds: bool | None = None
        """None until a probe has run to its end."""
        self._is_wanted, self._has_looked = asyncio.Event(), asyncio.Event()
        self.problem: str | None = None

    async def keep_current(self) -> NoReturn:
        while True:
            await self.look()
            pause_s = _AGAIN_IF_PROVEN_SECONDS if self._holds else _AGAIN_SECONDS
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._is_wanted.wait(), pause_s)

    async def look(self) -> None:
        """A probe that cannot run, as in a full cluster, leaves an earlier verdict standing."""
        try:
            await self._probe()
        except NotEnforced as failure:
            self._holds, self.problem = False, str(failure)
        except (EffectFailed, TimeoutError) as failure:
            if self._holds is None:
                self.problem = (
                    "No sandbox starts, because the probe of network policies could not run. "
                    f"{str(failure) or 'Its pod did not answer.'}"
                )
        else:
            self._holds, self.problem = True, None
        self._is_wanted.clear()
        self._has_looked.set()
        self._has_looked.clear()

    async def require(self, waiting: Waiting) -> None:
        """With no verdict yet, it waits for a probe: the last may have met a passing fault."""
        if self._holds is None:
            await waiting.because(_PROVING)
        if self._holds is None:
            self._is_wanted.set()
            await self._has_looked.wait()
        if self.problem:
            raise EffectFailed(self.problem)


class Probe:
    """Two pods that listen. One is closed as a sandbox is, and its witness is open to it."""

    def __init__(self, pods: Pods, specs: Specs) -> None:
        self._pods, self._specs, self._cluster = pods, specs, pods.cluster
        self._walled, self._witness = (f"probe-{specs.owner}-{n}" for n in ("walled", "witness"))
        self._addresses: dict[str, str] = {}

    async def __call__(self) -> None:
        await self.clear()
        try:
            await self._start()
            await self._try_the_wall()
        finally:
            with contextlib.suppress(EffectFailed):
                await self.clear()

    async def clear(self) -> None:
        for name in (self._walled, self._witness):
            await self._cluster.delete("networkpolicies", name)
            await self._cluster.delete("pods", name)
        for name in (self._walled, self._witness):
            await self._pods.remove(name)

    async def _start(self) -> None:
        await self._cluster.put("networkpolicies", policies.closed())
        await self._open(self._witness, self._walled)
        # The walled one is last, so that it is tried as soon after its start as a sandbox is used.
        for name in (self._witness, self._walled):
            pod = await self._pods.bring_up(self._specs.probe(name), Waiting())
            self._addresses[name] = pod["status"].get("podIP", "")

    async def _try_the_wall(self) -> None:
        if ways := await self._open_ways():
            raise NotEnforced(f"a connection went {' and '.join(ways)} a pod that a policy closes")
        # Without this, a network that is broken would pass for one that is closed.
        await self._open(self._walled, self._witness)
        if not await self._comes_to(open_ways=2):
            raise EffectFailed("Two pods did not reach each other, though a policy allowed it.")
        await self._cluster.delete("networkpolicies", self._walled)
        if not await self._comes_to(open_ways=0):
            raise NotEnforced("a pod kept its network after the policy that granted it was deleted")

    async def _open(self, name: str, to: str) -> None:
        policy = policies.between_probes(name, to, self._specs.owner)
        await self._cluster.put("networkpolicies", policy)

    async def _comes_to(self, open_ways: int) -> bool:
        async for _ in looks(_TAKES_HOLD_SECONDS):
            if len(await self._open_ways()) == open_ways:
                return True
        return False

    async def _open_ways(self) -> list[str]:
        ways = {"out of": (self._walled, self._witness), "into": (self._witness, self._walled)}
        return [way for way, ends in ways.items() if await self._reaches(*ends)]

    async def _reaches(self, source: str, target: str) -> bool:
        said = await Channel(self._cluster, source).run_briefly(_KNOCK, self._addresses[target])
        if said not in ("reached", "blocked"):
            raise EffectFailed(f"Its pod said: {said or 'nothing'}")
        return said == "reached"
