"""An installation in which each part, each link and each disk can be made to fail."""

import asyncio
import contextlib
import os
import shutil
import sys
from dataclasses import dataclass, field

import docker

from crewdock_broker.sandbox.spec import INSTALLATION, PROJECT
from crewdock_cli.scripted.server import ScriptedServer
from tests.chaos.engine import OwnEngine
from tests.chaos.proxies import ForgeProxy, Proxy
from tests.chaos.script import FILES, Script
from tests.support.crew import make_repository
from tests.support.disk import Disk
from tests.support.forges import open_forge
from tests.support.nats import NatsServer
from tests.support.postgres import PostgresServer
from tests.support.stack import Process, Stack

_DISKS_MIB = {"postgres": 384, "sqlite": 128, "nats": 64, "broker": 192}
_SETTINGS = {"CREWDOCK_FORGE_POLL_SECONDS": 2, "CREWDOCK_CONTAINER_SWEEP_SECONDS": 10}


@dataclass(frozen=True)
class Layout:
    database: str = "postgres"
    forge: str | None = None
    runner: bool = False
    as_root: bool = False
    """With small disks and a Docker engine of its own, which only root on Linux can make."""

    @property
    def replicas(self):
        """SQLite is for one machine, which has one api and one relay."""
        several = 2 if self.database == "postgres" else 1
        return {"api": several, "engine": 2, "relay": several, "broker": 1}


@dataclass
class Cluster:
    layout: Layout
    folder: object
    stack: Stack = None
    model: ScriptedServer = None
    docker: object = None
    """A client of the engine that runs the sandboxes."""
    repository: object = None
    forge: object = None
    targets: dict = field(default_factory=dict)
    disks: dict = field(default_factory=dict)
    installations: set = field(default_factory=set)

    def sandboxes(self):
        """Docker's own word on this installation's containers, services included."""
        listed = self.docker.api.containers(all=True, filters={"label": PROJECT})
        self.installations |= {
            container["Labels"][INSTALLATION]
            for container in listed
            if any(m["Source"].startswith(f"{self.folder}/") for m in container["Mounts"])
        }
        return self._own(listed)

    def networks(self):
        return self._own(self.docker.api.networks(filters={"label": PROJECT}))

    def project_folders(self, project_id="*"):
        """The broker's, the runner's, and those in the folder that the runner serves."""
        roots = ("data/broker/projects", "runner/runners/*/projects", "own/.crewdock")
        found = (path for root in roots for path in self.folder.glob(f"stack/{root}/{project_id}"))
        return [path for path in found if path.is_dir()]

    def caches(self, project_id="*"):
        """Where a broker keeps what a task sees as its download cache."""
        return [c for own in self.project_folders(project_id) for c in own.glob("caches/tasks")]

    def new_runner(self, token):
        """Not yet started."""
        link, home = self.targets["runner to api"], self.stack.folder
        own = {"CREWDOCK_RUNNER_TOKEN": token, "CREWDOCK_DATA_DIR": str(home / "runner")}
        runner = _Runner("runner", self.stack.broker.environment | own, home / "runner.log")
        folder, url = make_repository(home / "own", FILES), f"http://127.0.0.1:{link.port}"
        runner.command = [sys.executable, "-um", "crewdock_cli", "runner", "--url", url, folder]
        self.targets["runner"] = runner
        return runner

    def _own(self, listed):
        return [each for each in listed if each["Labels"][INSTALLATION] in self.installations]

    def _clear_docker(self):
        for container in self.sandboxes():
            with contextlib.suppress(docker.errors.APIError):
                self.docker.api.remove_container(container["Id"], force=True, v=True)
        for network in self.networks():
            with contextlib.suppress(docker.errors.APIError):
                self.docker.api.remove_network(network["Id"])


class _Runner(Process):
    async def until_ready(self):
        """It has no port to ask."""


class NatsOnADisk(NatsServer):
    disk = None

    def describe(self):
        return _on(self.disk, super().describe(), "/data")

    def restart(self, keep_storage=True):
        if self.disk and not keep_storage:
            shutil.rmtree(self.disk.path / "jetstream", ignore_errors=True)
        super().restart(keep_storage)


class PostgresOnADisk(PostgresServer):
    disk = None

    def describe(self):
        return _on(self.disk, super().describe(), "/var/lib/postgresql/data")


def _on(disk, container, path):
    return container.with_volume_mapping(disk.path, path, "rw") if disk else container


class _LinkedStack(Stack):
    """Each process reaches NATS and Postgres through a proxy of its own."""

    def __init__(self, cluster, engine_environment, database_url, **settings):
        folder = cluster.folder / "stack"
        super().__init__(folder, engine_environment, database_url, **settings)
        self._targets = cluster.targets
        self.nats = self._targets["nats"] = NatsOnADisk(self.nats.config)
        self.nats.disk = cluster.disks.get("nats")

    def _new(self, service):
        process = super()._new(service)
        # The time that a restart really takes is part of the fault.
        process.command = [sys.executable, "-m", "crewdock_cli", "serve", service]
        name = process.log_file.stem.removeprefix("outbox-")
        self._targets[name] = process
        for server, setting in (("nats", "NATS_URL"), ("postgres", "DATABASE_URL")):
            if link := self._targets.get(f"{name} to {server}"):
                link.ports = [port := self._targets[server].port]
                direct = process.environment[f"CREWDOCK_{setting}"]
                process.environment[f"CREWDOCK_{setting}"] = direct.replace(
                    f".1:{port}", f".1:{link.port}"
                )
        return process


def processes(layout):
    return [f"{name}-{n + 1}" for name, count in layout.replicas.items() for n in range(count)]


def links(layout):
    names = processes(layout)
    recording = [name for name in names if name.startswith(("api", "relay"))]
    return [
        *(f"{name} to nats" for name in names),
        *(f"{name} to postgres" for name in recording if layout.database == "postgres"),
        *(["runner to api"] if layout.runner else []),
    ]


@contextlib.asynccontextmanager
async def running_cluster(folder, layout):
    cluster = Cluster(layout, folder)
    async with contextlib.AsyncExitStack() as parts:

        async def entered(part):
            return await asyncio.to_thread(parts.enter_context, part)

        settings = dict(_SETTINGS)
        if layout.as_root:
            settings["DOCKER_HOST"] = await _as_root(cluster, entered)
        client = docker.from_env(timeout=120, environment={**os.environ, **settings})
        cluster.docker = parts.enter_context(contextlib.closing(client))
        parts.push_async_callback(asyncio.to_thread, cluster._clear_docker)
        for name in links(layout):
            cluster.targets[name] = await parts.enter_async_context(Proxy())
        if layout.forge:
            cluster.targets["forge"] = proxy = await parts.enter_async_context(ForgeProxy())
            cluster.forge = await entered(_forge_behind(proxy, layout.forge))
            settings |= cluster.forge.environment
        database_url = await _database(cluster, entered)
        cluster.model = model = await parts.enter_async_context(ScriptedServer(Script()))
        engine = {"CREWDOCK_MODEL": "openai:scripted", "CREWDOCK_MODEL_BASE_URL": model.url}
        stack = _LinkedStack(cluster, engine, database_url, **layout.replicas, **settings)
        cluster.stack = await parts.enter_async_context(stack)
        if layout.runner:
            apis = [int(api.environment["CREWDOCK_PORT"]) for api in stack.of("api")]
            cluster.targets["runner to api"].ports = apis
        cluster.repository = make_repository(folder / "project", FILES)
        yield cluster


async def _as_root(cluster, entered):
    """Gives the address of the engine."""
    for name in (cluster.layout.database, "nats", "broker"):
        cluster.disks[name] = await entered(Disk(cluster.folder / "disks" / name, _DISKS_MIB[name]))
    (data := cluster.folder / "stack" / "data").mkdir(parents=True)
    (data / "broker").symlink_to(cluster.disks["broker"].path)
    cluster.targets["broker's disk"] = cluster.disks["broker"]
    cluster.targets["docker"] = engine = await entered(OwnEngine())
    return engine.host


async def _database(cluster, entered):
    disk = cluster.disks.get(cluster.layout.database)
    if cluster.layout.database == "postgres":
        cluster.targets["postgres"] = postgres = PostgresOnADisk()
        postgres.disk = disk
        return (await entered(postgres)).url
    if disk:
        cluster.targets["sqlite"] = disk
    return disk and f"sqlite:///{disk.path / 'crewdock.db'}"


@contextlib.contextmanager
def _forge_behind(proxy, kind):
    with open_forge(kind, **({"behind": proxy.url} if kind == "gitea" else {})) as forge:
        proxy.ports = [int(forge.url.rpartition(":")[2])]
        forge.url = forge.environment["CREWDOCK_FORGE_URL"] = proxy.url
        if kind == "github":
            forge.server.url = proxy.url
        yield forge
