"""Starts and stops the engine."""

import contextlib
from collections.abc import AsyncIterator

from crewdock_contracts.base import Empty
from crewdock_contracts.queries import Presence
from crewdock_contracts.subjects import CHECK_ENGINE, ENGINE, LEASE_REVOKED, TURN_READY
from crewdock_contracts.turns import address_of
from crewdock_engine.models.client import Models
from crewdock_engine.notices import consume_notices, sweep
from crewdock_engine.settings import EngineSettings
from crewdock_engine.turns.agent import Team
from crewdock_engine.turns.live import Engine
from crewdock_engine.turns.worker import Worker
from crewdock_engine.wiring import TEAM
from crewdock_runtime.bus import Bus
from crewdock_runtime.service import VERSION, instance_name, present, run_service
from crewdock_runtime.tasks import Tasks


@contextlib.asynccontextmanager
async def working(settings: EngineSettings, bus: Bus, team: Team = TEAM) -> AsyncIterator[None]:
    engine, tasks = Engine(instance_name(), settings, bus, Models(settings), team.flow), Tasks()
    worker = Worker(engine, team)

    await bus.subscribe(CHECK_ENGINE, _answer, broker=address_of(engine.instance))
    await bus.serve(LEASE_REVOKED, worker.drop)
    await bus.serve(TURN_READY, worker.claim)
    await consume_notices(bus)
    sweep(bus, tasks, settings.sweep_seconds)
    tasks.spawn(worker.keep_leases())
    tasks.spawn(engine.models.warm_up())
    try:
        async with present(bus, lambda: _describe(engine)):
            yield
    finally:
        # Leave the queue group first, or the turns that are handed over could come back here.
        await bus.stop_serving()
        await worker.hand_over()
        await tasks.close()
        await engine.models.aclose()


async def _answer(check: Empty) -> Empty:
    return check


async def _describe(engine: Engine) -> Presence:
    problem = engine.models.problem()
    return Presence(
        service=ENGINE,
        instance=engine.instance,
        version=VERSION,
        problems=[problem] if problem else [],
        details={"model": engine.settings.model or ""},
    )


def main(team: Team = TEAM) -> None:
    settings = EngineSettings()
    run_service(ENGINE, settings, lambda bus: working(settings, bus, team))
