"""Wires the broker."""

import asyncio
import contextlib
import socket
import sqlite3
from collections.abc import AsyncIterator, Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from crewdock_broker.broker import Broker
from crewdock_broker.identity import DirectoryInUse, claim, owner_of
from crewdock_broker.sandbox.protocol import Adapter, Unusable
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.storage import Storage
from crewdock_contracts.queries import Presence
from crewdock_contracts.subjects import BROKER
from crewdock_runtime.bus import Bus
from crewdock_runtime.room import shortage
from crewdock_runtime.service import VERSION, announce, present, run_service


@contextlib.asynccontextmanager
async def brokering(
    settings: BrokerSettings, directory: Path, broker_id: str, bus: Bus, adapter: Adapter
) -> AsyncIterator[None]:
    storage = Storage(directory, settings.mount_root)
    opening = partial(Broker, bus, directory, storage, adapter, settings)
    broker = await _once_there_is_room(opening, directory, broker_id, bus)
    details = {"host": socket.gethostname(), "mount_root": str(settings.mount_root or "")}

    async def describe() -> Presence:
        condition = adapter.condition()
        return Presence(
            service=BROKER,
            instance=broker_id,
            version=VERSION,
            problems=broker.problems(),
            warnings=[condition.warning] if condition.warning else [],
            lacks=dict(condition.lacks),
            details=details,
        )

    async with broker.serving(), present(bus, describe):
        try:
            yield
        finally:
            await bus.stop_serving()


async def _once_there_is_room(
    opening: Callable[[], Broker], directory: Path, broker_id: str, bus: Bus
) -> Broker:
    """On a full disk the journal does not open. A broker that exited could tell nobody why."""
    while True:
        try:
            return opening()
        except sqlite3.OperationalError:
            if not (problem := shortage(directory)):
                raise
        own = Presence(service=BROKER, instance=broker_id, version=VERSION)
        await announce(bus, own.model_copy(update={"problems": [problem]}))
        await asyncio.sleep(1)


def adapter_for(owner: str, directory: Path, settings: BrokerSettings) -> Adapter:
    """Imports only the one that is chosen, and so only its client."""
    if settings.sandboxes == "docker":
        from crewdock_broker.sandbox.docker.adapter import DockerAdapter

        return DockerAdapter(owner, directory, settings)
    if find_spec("kubernetes_asyncio") is None:
        raise Unusable("CREWDOCK_SANDBOXES=kubernetes needs Crewdock's `kubernetes` extra.")
    from crewdock_broker.sandbox.kubernetes.adapter import KubernetesAdapter

    return KubernetesAdapter(owner, directory, settings)


def main() -> None:
    settings = BrokerSettings()
    directory = settings.data_dir.expanduser() / "broker"
    try:
        with claim(directory) as broker_id:
            adapter = adapter_for(owner_of(directory, broker_id), directory, settings)
            run_service(
                BROKER,
                settings,
                lambda bus: brokering(settings, directory, broker_id, bus, adapter),
                broker_id,
            )
    except (DirectoryInUse, Unusable) as error:
        raise SystemExit(str(error)) from None
