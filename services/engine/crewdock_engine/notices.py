"""The two consumers of `container.running`, and the sweep that makes up for a lost notice.

Each consumer has a queue group of its own, so one replica gets the notice and neither consumer
can hold up the other. Neither tries again: the sweep checks the same conditions.
"""

from functools import partial

from crewdock_contracts.subjects import CONTAINER_RUNNING, OFFER_DEV_LEAD, WAKE_DEV_AGENTS
from crewdock_contracts.turns import CheckProject, ContainerRunning
from crewdock_engine.metrics import CONTAINER_NOTICES
from crewdock_runtime.bus import Bus
from crewdock_runtime.tasks import Tasks

CONSUMERS = {"dev-lead-offer": OFFER_DEV_LEAD, "dev-wake": WAKE_DEV_AGENTS}


async def consume_notices(bus: Bus) -> None:
    for consumer in CONSUMERS:
        CONTAINER_NOTICES.labels(consumer)
        await bus.subscribe(CONTAINER_RUNNING, partial(_consume, bus, consumer), group=consumer)


async def _consume(bus: Bus, consumer: str, notice: ContainerRunning) -> None:
    CONTAINER_NOTICES.labels(consumer).inc()
    await bus.ask(CONSUMERS[consumer], CheckProject(project_id=notice.project_id))


def sweep(bus: Bus, tasks: Tasks, interval_s: float) -> None:
    """Insists, because an engine often starts before the api does."""
    if interval_s:
        for check in CONSUMERS.values():
            tasks.every(interval_s, partial(bus.insist, check, CheckProject(project_id=None)))
