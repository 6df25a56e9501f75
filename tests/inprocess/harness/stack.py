"""A whole installation on the test's event loop, with the interface of the real `Stack`."""

import asyncio
import contextlib
import logging
import os
import secrets
from datetime import UTC, datetime, timedelta
from unittest import mock

import httpx
import sqlalchemy as sa
from prometheus_client import REGISTRY

from crewdock_api import main as api_main
from crewdock_api.record.migrate import migrate
from crewdock_api.record.tables import TurnRow
from crewdock_api.settings import ApiSettings
from crewdock_broker import main as broker_main
from crewdock_broker.identity import claim
from crewdock_broker.settings import BrokerSettings
from crewdock_contracts.subjects import API, BROKER, ENGINE, RELAY
from crewdock_engine import main as engine_main
from crewdock_engine.settings import EngineSettings
from crewdock_runtime.database import open_database
from crewdock_runtime.health import serving
from tests.inprocess.harness.bus import Exchange, MemoryBus
from tests.inprocess.harness.logs import collecting_errors
from tests.inprocess.harness.relay import relaying
from tests.inprocess.harness.sandbox import FolderAdapter
from tests.support.environment import inherited_environment
from tests.support.server import free_port
from tests.support.waiting import eventually

# The api waits to hear a broker before it serves, so that one starts first.
START_ORDER = (BROKER, API, RELAY, ENGINE)


class Replica:
    """One service. It keeps its settings across a restart. `bus` is its connection."""

    def __init__(self, service, environment, work):
        self.service, self.environment, self._work = service, environment, work
        self.bus = self._life = None

    @property
    def alive(self):
        return self._life is not None

    async def start(self, **environment):
        self.environment |= {name: str(value) for name, value in environment.items()}
        async with contextlib.AsyncExitStack() as life:
            await self._work(self, life)
            self._life = life.pop_all()

    async def terminate(self):
        life, self._life = self._life, None
        if life:
            await life.aclose()

    async def kill(self):
        """Nobody hears from it again. Unlike a process, it still closes its files in order."""
        self.bus.connected = False
        await self.terminate()

    async def metric(self, name, **labels):
        """Of the whole process: all services and all tests share one registry."""
        samples = (sample for family in REGISTRY.collect() for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def settings(self, kind):
        inherited = inherited_environment()
        with mock.patch.dict(os.environ, inherited | self.environment, clear=True):
            return kind()


class InProcessStack:
    """Lower-case keywords are replica counts, and upper-case ones are settings, as for `Stack`."""

    def __init__(self, folder, engine_environment=None, database_url=None, **options):
        self.folder, self.mount_root = folder, folder / "mounted"
        self.token = f"owner-{secrets.token_hex(16)}"
        self.database_url = database_url or f"sqlite:///{folder / 'data' / 'crewdock.db'}"
        self.exchange, self.sandboxes, self.processes = Exchange(), FolderAdapter(), []
        self._counts = {name: options.pop(name.removeprefix("outbox-"), 1) for name in START_ORDER}
        self._environment = {
            "CREWDOCK_DATABASE_URL": self.database_url,
            "CREWDOCK_OWNER_TOKEN": self.token,
            "CREWDOCK_RATE_PER_SECOND": "100000",
            "CREWDOCK_MOUNT_ROOT": str(self.mount_root),
            **(engine_environment or {}),
            **{name: str(value) for name, value in options.items()},
        }

    async def __aenter__(self):
        self.mount_root.mkdir(parents=True, exist_ok=True)
        async with contextlib.AsyncExitStack() as undo:
            self._errors = undo.enter_context(collecting_errors())
            undo.push_async_callback(self._stop)
            await asyncio.to_thread(migrate, self.database_url)
            for service, count in self._counts.items():
                for _ in range(count):
                    await self.add(service)
            self.http = await undo.enter_async_context(self.client(self.token))
            await eventually(self._all_present, "every service to be heard")
            self._undo = undo.pop_all()
        return self

    async def __aexit__(self, *_):
        await self._undo.aclose()

    def of(self, service):
        return [replica for replica in self.processes if replica.service == service]

    api = property(lambda self: self.of(API)[0])
    engine = property(lambda self: self.of(ENGINE)[0])
    broker = property(lambda self: self.of(BROKER)[0])
    relay = property(lambda self: self.of(RELAY)[0])
    url = property(lambda self: f"http://127.0.0.1:{self.api.environment['CREWDOCK_PORT']}")

    def bus(self, service, broker_id="*"):
        """A connection with which a test speaks, or listens, as that service."""
        return MemoryBus(self.exchange, service, broker_id)

    def client(self, token, url=None):
        """Calls the api through ASGI. Given a `url`, it goes through the socket."""
        return httpx.AsyncClient(
            base_url=f"{url or self.url}/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            transport=None if url else _Transport(self.api),
            timeout=90,
            verify=False,
            trust_env=False,
        )

    async def add(self, service, **environment):
        """Starts one more replica."""
        works = {API: self._api, ENGINE: self._engine, BROKER: self._broker, RELAY: self._relay}
        brokers = len(self.of(BROKER)) if service == BROKER else 0
        own = {
            "CREWDOCK_DATA_DIR": str(self.folder / (f"broker-{brokers}" if brokers else "data")),
            "CREWDOCK_PORT": str(free_port()),
        }
        self.processes.append(replica := Replica(service, own | self._environment, works[service]))
        await replica.start(**environment)
        return replica

    def errors(self):
        """What the services logged as errors."""
        return list(self._errors)

    def take_errors(self, containing):
        """For a test that causes an error: these no longer fail it."""
        taken = [error for error in self._errors if containing in error["exception"]]
        self._errors[:] = [error for error in self._errors if error not in taken]
        return taken

    async def outlast(self, lease):
        """Makes it look as if the lease had run out an hour ago, which saves waiting for that."""
        database = open_database(self.database_url, pool_size=1)
        held = sa.update(TurnRow).filter_by(id=lease.turn_id, state="running")
        async with database.execution_options(isolation_level="AUTOCOMMIT").connect() as sql:
            await sql.execute(held.values(deadline=datetime.now(UTC) - timedelta(hours=1)))
        await database.dispose()

    async def _connect(self, replica, life, broker_id="*"):
        replica.bus = await life.enter_async_context(self.bus(replica.service, broker_id))
        return replica.bus

    async def _api(self, replica, life):
        settings, bus = replica.settings(ApiSettings), await self._connect(replica, life)
        replica.inside, replica.app = await life.enter_async_context(
            api_main.working(settings, bus)
        )
        await life.enter_async_context(serving(replica.app, settings.host, settings.port))

    async def _engine(self, replica, life):
        settings, bus = replica.settings(EngineSettings), await self._connect(replica, life)
        await life.enter_async_context(engine_main.working(settings, bus))

    async def _broker(self, replica, life):
        settings = replica.settings(BrokerSettings)
        directory = settings.data_dir / "broker"
        broker_id = life.enter_context(claim(directory))
        bus = await self._connect(replica, life, broker_id)
        await life.enter_async_context(
            broker_main.brokering(settings, directory, broker_id, bus, self.sandboxes)
        )

    async def _relay(self, replica, life):
        bus = await self._connect(replica, life)
        await life.enter_async_context(relaying(self.database_url, self.exchange, bus))

    async def _all_present(self):
        return len((await self.http.get("/status")).json()["services"]) >= len(self.processes)

    async def _stop(self):
        for service in (ENGINE, BROKER, RELAY, API):
            for replica in self.of(service):
                await replica.terminate()


class _Transport(httpx.AsyncBaseTransport):
    """httpx reads an ASGI answer to its end, so an event stream goes through the socket."""

    def __init__(self, api):
        self._api = api
        self._direct = httpx.ASGITransport(self._call, raise_app_exceptions=False)
        self._socket = httpx.AsyncHTTPTransport(verify=False)

    async def handle_async_request(self, request):
        transport = self._socket if request.url.path.endswith("/stream") else self._direct
        return await transport.handle_async_request(request)

    async def aclose(self):
        await self._socket.aclose()

    async def _call(self, scope, receive, send):
        try:
            await self._api.app(scope, receive, send)
        except Exception:
            logging.exception("a request failed")
            raise
