"""Starts the api."""

import contextlib
import sys
from collections.abc import AsyncIterator

import sqlalchemy as sa
import stamina
from fastapi import FastAPI

from crewdock_api import metrics, wiring
from crewdock_api.context import Api
from crewdock_api.http.app import create_app
from crewdock_api.identity.owner import ensure_owner
from crewdock_api.identity.sign_on import setup
from crewdock_api.projects import brokers
from crewdock_api.record import migrate
from crewdock_api.record.database import Database
from crewdock_api.record.tables import InstallationRow
from crewdock_api.settings import ApiSettings
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.queries import Presence
from crewdock_contracts.resources import LoginLink
from crewdock_contracts.subjects import API
from crewdock_runtime.bus import Bus
from crewdock_runtime.health import serving
from crewdock_runtime.service import VERSION, present, run_service


@contextlib.asynccontextmanager
async def working(settings: ApiSettings, bus: Bus) -> AsyncIterator[tuple[Api, FastAPI]]:
    """The whole api but for its port: every handler is served, and the sweeps run."""
    database = Database(settings.database, settings.database_pool_size)
    problems = setup.problems(settings)

    async def describe() -> Presence:
        now = [*problems, *filter(None, [database.shortage()])]
        return Presence(service=API, instance=api.instance, version=VERSION, problems=now)

    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(database.engine.dispose)
        installation = await _installation(database)
        api = wiring.assemble(settings, database, bus, installation)
        metrics.start_at_zero(api.flow)
        stack.push_async_callback(api.tasks.close)
        stack.push_async_callback(bus.stop_serving)
        if link := await _prepare(api):
            print(f"Sign in at {settings.public_url}{link.path}", flush=True)
        await wiring.listen(api)
        wiring.start_sweeps(api)
        app = create_app()
        app.state.api, app.state.kinds = api, wiring.proposable(api.presences)
        await stack.enter_async_context(present(bus, describe))
        yield api, app


@contextlib.asynccontextmanager
async def running(settings: ApiSettings, bus: Bus) -> AsyncIterator[Api]:
    async with working(settings, bus) as (api, app), serving(app, settings.host, settings.port):
        try:
            yield api
        finally:
            api.live.close()


@stamina.retry(on=Unavailable, attempts=None, timeout=60)
async def _prepare(api: Api) -> LoginLink | None:
    await brokers.recall(api)
    return await ensure_owner(api)


@stamina.retry(on=Unavailable, attempts=None, timeout=60)
async def _installation(database: Database) -> str:
    """A cluster's schema is upgraded by its operator, after a backup, never as a side effect."""
    async with database.reading() as sql:
        if database.is_sqlite:
            await migrate.upgrade(database.engine)
        elif not await migrate.is_current(database.engine):
            sys.exit("The database's schema is not this release's. Run `crewdock migrate`.")
        return (await sql.scalars(sa.select(InstallationRow.id))).one()


def main() -> None:
    settings = ApiSettings()
    run_service(API, settings, lambda bus: running(settings, bus))
