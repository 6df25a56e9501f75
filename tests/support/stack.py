"""A whole installation: the four services as real processes, on real NATS with a user for each."""

import asyncio
import contextlib
import json
import os
import secrets
import signal
import subprocess

import docker
import httpx

from crewdock_api.record.migrate import migrate
from crewdock_contracts.subjects import SERVICES
from crewdock_runtime.nats_config import server_config
from tests.support import images
from tests.support.environment import inherited_environment
from tests.support.fork import Fork
from tests.support.nats import NatsServer
from tests.support.server import free_port
from tests.support.waiting import eventually


class Process:
    """One service's process. It keeps its ports and settings across a restart.

    It is a `Fork`, unless it is given a `command`.
    """

    def __init__(self, service, environment, log_file):
        self.service = service
        self.command = None
        self.health_port = free_port()
        self.environment = {**environment, "CREWDOCK_HEALTH_PORT": str(self.health_port)}
        self.log_file = log_file
        self.popen = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.environment['CREWDOCK_PORT']}"

    @property
    def alive(self):
        return self.popen is not None and self.popen.poll() is None

    def launch(self):
        with self.log_file.open("ab") as log:
            if self.command is None:
                self.popen = Fork(self.service, self.environment, log)
                return
            self.popen = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def start(self, **environment):
        self.environment |= environment
        self.launch()
        await self.until_ready()

    async def until_ready(self):
        await asyncio.to_thread(lambda: self.popen.pid)  # A fork has none until it is loaded.

        async def ready():
            assert self.alive, f"{self.service} exited:\n{self.log()[-4000:]}"
            with contextlib.suppress(httpx.TransportError):
                return (await self._get("/readyz")).is_success

        await eventually(ready, f"{self.service} to be ready", deadline_s=300)

    async def kill(self):
        await self._end(signal.SIGKILL)

    async def terminate(self):
        await self._end(signal.SIGTERM)

    def pause(self):
        self.popen.send_signal(signal.SIGSTOP)

    def resume(self):
        self.popen.send_signal(signal.SIGCONT)

    def log(self):
        return self.log_file.read_text()

    async def metric(self, name, **labels):
        """The sum of the samples of that name which have those labels."""
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        samples = [line.rsplit(" ", 1) for line in (await self._get("/metrics")).text.splitlines()]
        return sum(
            float(value)
            for series, value in samples
            if series.partition("{")[0] == name and all(label in series for label in wanted)
        )

    async def _get(self, path):
        async with httpx.AsyncClient(verify=False, trust_env=False) as client:
            return await client.get(f"http://127.0.0.1:{self.health_port}{path}")

    async def _end(self, number):
        if self.alive:
            self.popen.send_signal(number)
            self.resume()
            await asyncio.to_thread(self.popen.wait, 60)


class Stack:
    """`async with Stack(folder, model_server.environment, engine=2, broker=0) as stack:`

    Lower-case keywords are replica counts (`api`, `engine`, `broker`, `relay`). Upper-case ones are
    settings for every service.
    """

    def __init__(self, folder, engine_environment=None, database_url=None, **options):
        self.folder = folder
        self.mount_root = folder / "mounted"
        self.token = f"owner-{secrets.token_hex(16)}"
        self.database_url = database_url or f"sqlite:///{folder / 'data' / 'crewdock.db'}"
        self.passwords = {service: secrets.token_hex(12) for service in SERVICES}
        self.nats = NatsServer(server_config(self.passwords, "0.0.0.0:4222", "/data"))
        self.processes = []
        self._counts = {name: options.pop(name.removeprefix("outbox-"), 1) for name in SERVICES}
        self._settings = options
        self._engine_environment = engine_environment or {}

    async def __aenter__(self):
        self.mount_root.mkdir(parents=True, exist_ok=True)
        async with contextlib.AsyncExitStack() as undo:
            await asyncio.to_thread(undo.enter_context, self.nats)
            undo.push_async_callback(self._stop)
            await asyncio.to_thread(self.migrate)
            for service, count in self._counts.items():
                for _ in range(count):
                    self._new(service).launch()
            await asyncio.gather(*(process.until_ready() for process in self.processes))
            self.http = await undo.enter_async_context(self.client(self.token))
            await eventually(self._all_present, "every service to be heard")
            self._undo = undo.pop_all()
        return self

    async def __aexit__(self, *_):
        await self._undo.aclose()

    def migrate(self):
        migrate(self.database_url)

    def of(self, service):
        return [process for process in self.processes if process.service == service]

    api = property(lambda self: self.of("api")[0])
    engine = property(lambda self: self.of("engine")[0])
    broker = property(lambda self: self.of("broker")[0])
    relay = property(lambda self: self.of("outbox-relay")[0])
    url = property(lambda self: self.api.url)

    def nats_url(self, service):
        return self.nats.url.replace("//", f"//{service}:{self.passwords[service]}@")

    def client(self, token, url=None):
        return httpx.AsyncClient(
            base_url=f"{url or self.url}/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=90,
            verify=False,
            trust_env=False,
        )

    async def add(self, service, **environment):
        """Starts one more replica."""
        process = self._new(service)
        await process.start(**environment)
        return process

    def errors(self):
        """What the services logged as errors."""
        lines = [line for process in self.processes for line in process.log().splitlines()]
        return [json.loads(line) for line in lines if '"level": "error"' in line]

    def _new(self, service):
        name = f"{service}-{len(self.of(service)) + 1}"
        inherited = inherited_environment()
        shared_data = service != "broker" or not self.of("broker")
        environment = {
            **inherited,
            "CREWDOCK_ENV_FILE": os.devnull,
            "CREWDOCK_DATA_DIR": str(self.folder / ("data" if shared_data else name)),
            "CREWDOCK_NATS_URL": self.nats_url(service),
            **self._own_settings(service),
            **{key: str(value) for key, value in self._settings.items()},
        }
        self.processes.append(Process(service, environment, self.folder / f"{name}.log"))
        return self.processes[-1]

    def _own_settings(self, service):
        database = {"CREWDOCK_DATABASE_URL": self.database_url}
        api = {
            "CREWDOCK_OWNER_TOKEN": self.token,
            "CREWDOCK_PORT": str(free_port()),
            "CREWDOCK_RATE_PER_SECOND": "100000",
        }
        return {
            "api": database | api,
            "engine": self._engine_environment,
            "broker": {"CREWDOCK_MOUNT_ROOT": str(self.mount_root), **images.PROXY_SETTINGS},
            "outbox-relay": database,
        }[service]

    async def _all_present(self):
        return len((await self.http.get("/status")).json()["services"]) >= len(self.processes)

    async def _stop(self):
        await asyncio.gather(*(process.kill() for process in self.processes))
        await asyncio.to_thread(self._remove_sandboxes)

    def _remove_sandboxes(self):
        """Those that mount something of this stack's folder, and so are its own."""
        with contextlib.closing(docker.from_env()) as client:
            for container in client.api.containers(all=True):
                if any(
                    m.get("Source", "").startswith(f"{self.folder}/") for m in container["Mounts"]
                ):
                    with contextlib.suppress(docker.errors.APIError):
                        client.api.remove_container(container["Id"], force=True, v=True)
                        for network in container["NetworkSettings"]["Networks"].keys() - {"none"}:
                            client.api.remove_network(network)
