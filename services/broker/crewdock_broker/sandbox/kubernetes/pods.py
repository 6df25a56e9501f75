"""Has the cluster start and remove pods, and waits until it has."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from crewdock_broker.sandbox.kubernetes import failures
from crewdock_broker.sandbox.kubernetes.cluster import Cluster, ClusterRefused
from crewdock_broker.sandbox.kubernetes.names import Json
from crewdock_broker.sandbox.protocol import OnWait
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed

_REMOVAL_SECONDS = 90
_LINGERS = "Its last pod has not ended yet. The node may be lost."


async def looks(limit_s: float) -> AsyncIterator[None]:
    """Moments at which to look again, ever further apart, until the time is up."""
    deadline, pause_s = time.monotonic() + limit_s, 0.1
    yield
    while time.monotonic() < deadline:
        await asyncio.sleep(pause_s := min(pause_s * 1.15, 2))
        yield


class Waiting:
    """Tells whoever waits why, whenever that changes."""

    def __init__(self, on_wait: OnWait | None = None) -> None:
        self._on_wait = on_wait
        self._told: str | None = None

    async def because(self, why: str | None) -> None:
        sentence = why and f"Waiting for a sandbox. {why}"
        if why != self._told and self._on_wait and await self._on_wait(sentence):
            self._told = why


@dataclass(frozen=True)
class Pods:
    cluster: Cluster
    settings: BrokerSettings

    async def bring_up(self, wanted: Json, waiting: Waiting, patient: bool = False) -> Json:
        """Creates it unless it is there. One that is taken away meanwhile is created again.

        Only a `patient` caller can be stopped, and so waits longer than a pull may take.
        """
        name, placed_at, hold = wanted["metadata"]["name"], None, None
        setting = "pod_wait_seconds" if patient else "pull_seconds"
        limit_s = getattr(self.settings, setting)
        async for _ in looks(limit_s):
            pod = await self.cluster.find("pods", name)
            hold = await (self._hold_of(pod) if pod else self._create(wanted))
            if pod and not hold and failures.has_started(pod):
                await waiting.because(None)
                return pod
            placed_at = None if hold else placed_at or time.monotonic()
            if placed_at and time.monotonic() - placed_at > self.settings.pull_seconds:
                break
            if hold or pod:
                await waiting.because(hold)
        if hold:
            waited = f"{limit_s:g} s (CREWDOCK_{setting.upper()})"
            raise EffectFailed(f"The sandbox did not start in {waited}. {hold}")
        raise EffectFailed(
            f"The pod {name} did not start in {self.settings.pull_seconds:g} s "
            "(CREWDOCK_PULL_SECONDS). A pull may be slow, or the claim may not attach to its node: "
            f"`kubectl events -n {self.cluster.namespace}` says which."
        )

    async def remove(self, name: str) -> None:
        """Never by force: a pod that is only forgotten could go on writing beside its successor."""
        await self.cluster.delete("pods", name)
        async for _ in looks(_REMOVAL_SECONDS):
            if await self.cluster.find("pods", name) is None:
                return
        raise EffectFailed(f"The sandbox could not be removed. {_LINGERS}")

    async def _create(self, wanted: Json) -> str | None:
        try:
            await self.cluster.create("pods", wanted)
        except ClusterRefused as refusal:
            if spent := failures.spent_quota(refusal.message):
                return spent
            raise EffectFailed(failures.refused(refusal.message)) from None
        return None

    async def _hold_of(self, pod: Json) -> str | None:
        if cause := failures.taken(pod):
            if "deletionTimestamp" in pod["metadata"]:
                return "Its last pod has not ended yet."
            await self.cluster.delete("pods", pod["metadata"]["name"])
            return cause
        if cause := failures.cannot_start(pod):
            raise EffectFailed(cause)
        return failures.unschedulable(pod)
