"""A sandbox's services: further containers of its pod, which so share its `localhost`."""

from collections.abc import Sequence
from dataclasses import dataclass

from crewdock_broker.sandbox.common import services
from crewdock_broker.sandbox.kubernetes import failures, specs
from crewdock_broker.sandbox.kubernetes.channel import Channel, CutOff, NotStarted
from crewdock_broker.sandbox.kubernetes.cluster import Cluster
from crewdock_broker.sandbox.kubernetes.names import Json
from crewdock_contracts.architecture import Service


async def until_ready(
    cluster: Cluster, pod: str, wanted: Sequence[Service], ready_s: float
) -> None:
    await services.side_by_side(
        services.until_ready(
            each, _Started(cluster, pod, specs.container_of(n), each.name), ready_s
        )
        for n, each in enumerate(wanted)
    )


def stopped_in(pod: Json) -> dict[str, str]:
    named = specs.services_in(pod).items()
    return {container: name for container, name in named if failures.ending_of(pod, container)}


async def trouble(cluster: Cluster, pod: Json) -> str | None:
    name = pod["metadata"]["name"]
    found = [await _Started(cluster, name, *each).ending() for each in stopped_in(pod).items()]
    if not any(found):
        return None
    return "\n".join(
        [*filter(None, found), "Its return takes a new pod, which ends all processes."]
    )


@dataclass(frozen=True)
class _Started:
    cluster: Cluster
    pod: str
    container: str
    name: str

    async def run_briefly(self, script: str, argument: str) -> str:
        try:
            channel = Channel(self.cluster, self.pod, self.container)
            return await channel.run_briefly(script, argument)
        except (NotStarted, CutOff) as failure:
            return str(failure)

    async def ending(self) -> str | None:
        pod = await self.cluster.find("pods", self.pod)
        if pod is None:
            return failures.REMOVED
        cause = failures.ending_of(pod, self.container)
        return f"The service {self.name} {cause}. {await self.log()}" if cause else None

    async def log(self) -> str:
        return services.end_of(await self.cluster.log(self.pod, self.container, services.LOG_LINES))
