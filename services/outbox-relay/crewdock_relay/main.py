"""Wires the relay."""

import contextlib
from collections.abc import AsyncIterator

from crewdock_contracts.queries import Presence
from crewdock_contracts.subjects import OUTBOX_GREW, RELAY
from crewdock_relay.relay import Relay
from crewdock_runtime.bus import Bus
from crewdock_runtime.database import open_database
from crewdock_runtime.service import VERSION, instance_name, present, run_service
from crewdock_runtime.settings import DatabaseSettings
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.text import without_credentials


class RelaySettings(DatabaseSettings):
    outbox_poll_seconds: float = 1


@contextlib.asynccontextmanager
async def relaying(settings: RelaySettings, bus: Bus) -> AsyncIterator[None]:
    database = open_database(settings.database, pool_size=2)
    relay, tasks = Relay(database, bus, settings.outbox_poll_seconds), Tasks()
    instance = instance_name()

    async def describe() -> Presence:
        problems = [without_credentials(relay.problem)] if relay.problem else []
        return Presence(
            service=RELAY,
            instance=instance,
            version=VERSION,
            problems=problems,
            warnings=relay.sender.warnings,
        )

    await bus.serve(OUTBOX_GREW, relay.nudge)
    tasks.spawn(relay.run())
    tasks.every(60, relay.prune)
    try:
        async with present(bus, describe):
            yield
    finally:
        await tasks.close()
        await database.dispose()


def main() -> None:
    settings = RelaySettings()
    run_service(RELAY, settings, lambda bus: relaying(settings, bus))
