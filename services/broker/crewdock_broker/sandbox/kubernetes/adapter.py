"""The `Adapter` for a Kubernetes cluster."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from crewdock_broker.sandbox.common.way_out import Outside
from crewdock_broker.sandbox.kubernetes import failures, names
from crewdock_broker.sandbox.kubernetes.cluster import Cluster
from crewdock_broker.sandbox.kubernetes.lacks import LACKS, NoBuilder
from crewdock_broker.sandbox.kubernetes.names import Json
from crewdock_broker.sandbox.kubernetes.pods import Pods
from crewdock_broker.sandbox.kubernetes.proof import ACCEPTED, Probe, Proof
from crewdock_broker.sandbox.kubernetes.reaching import Reaching
from crewdock_broker.sandbox.kubernetes.sandbox import PodSandbox, Shared
from crewdock_broker.sandbox.kubernetes.specs import Specs
from crewdock_broker.sandbox.protocol import Builder, Condition, OnPull, SandboxId, Unusable
from crewdock_broker.settings import BrokerSettings
from crewdock_contracts.queries import MOUNTED
from crewdock_runtime.tasks import Tasks


class KubernetesAdapter:
    def __init__(self, owner: str, directory: Path, settings: BrokerSettings) -> None:
        if settings.mount_root:
            raise Unusable(f"CREWDOCK_MOUNT_ROOT cannot be used. {LACKS[MOUNTED]}")
        if not (settings.pod_namespace and settings.pod_claim):
            raise Unusable(
                "CREWDOCK_SANDBOXES=kubernetes needs CREWDOCK_POD_NAMESPACE, and "
                "CREWDOCK_POD_CLAIM: the volume claim there that holds CREWDOCK_DATA_DIR."
            )
        self._owner, self._cluster = owner, Cluster(settings.pod_namespace)
        pods, specs = Pods(self._cluster, settings), Specs(owner, settings)
        outside, self._probe = Outside(directory, os.environ), Probe(pods, specs)
        proof = None if settings.accept_open_network else Proof(self._probe)
        self._shared = Shared(
            pods, specs, outside, Reaching(pods, specs, outside, directory), proof
        )
        self._tasks, self._has_begun = Tasks(), False
        self.builder: Builder = NoBuilder()

    def condition(self) -> Condition:
        if proof := self._shared.proof:
            return Condition(problem=proof.problem, lacks=LACKS)
        return Condition(warning=ACCEPTED, lacks=LACKS)

    def sandbox(self, sandbox_id: SandboxId) -> PodSandbox:
        self._begin()
        return PodSandbox(self._shared, sandbox_id)

    async def existing(self) -> set[SandboxId]:
        mine = names.selector(self._owner, "sandbox", "proxy")
        pods = await self._cluster.listed("pods", mine)
        policies = await self._cluster.listed("networkpolicies", mine)
        return {sandbox for sandbox in map(names.id_in, [*pods, *policies]) if sandbox.checkout}

    async def pull(self, image: str, on_pull: OnPull) -> str:
        """Each node pulls for itself when a pod starts, so the name is all that is known."""
        return image

    @contextlib.asynccontextmanager
    async def deaths(self) -> AsyncIterator[AsyncIterator[SandboxId]]:
        self._begin()
        async with self._cluster.watching(names.selector(self._owner, "sandbox")) as changes:
            yield (names.id_in(pod) async for change, pod in changes if self._died(change, pod))

    async def close(self) -> None:
        await self._tasks.close()
        await self._shared.readers.close()
        await self._cluster.close()

    def _begin(self) -> None:
        """On first use, when there is an event loop. A probe that was cut short leaves pods."""
        if not self._has_begun:
            self._has_begun, proof = True, self._shared.proof
            self._tasks.spawn(proof.keep_current() if proof else self._probe.clear())

    def _died(self, change: str, pod: Json) -> bool:
        cause = failures.taken(pod)
        if cause and cause != failures.REMOVED:
            self._shared.last_causes[names.id_in(pod)] = cause
        return change == "DELETED" or failures.ended(pod) is not None
