"""What is measured: the four services beside the peer, or beside those of another checkout.

Both sides have one Postgres and one scripted model.
"""

import asyncio
import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bench.workload import WORK
from tests.support.crew import Project, ok
from tests.support.postgres import PostgresServer
from tests.support.server import free_port
from tests.support.stack import Stack

PEER_PYTHON = Path(".venv-peer/bin/python")
_LOOK_S = 0.4


def python_of(checkout):
    return checkout / ".venv/bin/python"


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def peer_running(name, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return running(PEER_PYTHON, "-m", f"bench.{name}", *arguments, **pipes)


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="crewdock-bench-") as folder:
        yield Path(folder)


class LocalNats(contextlib.ExitStack):
    """The program itself, as `crewdock up` runs it."""

    def __init__(self, folder, configure=lambda address, _: f"listen: {address}"):
        super().__init__()
        folder.mkdir(exist_ok=True)
        address, self._config = f"127.0.0.1:{free_port()}", folder / "nats.conf"
        self._config.write_text(configure(address, str(folder / "nats")))
        self.url = f"nats://{address}"

    def __enter__(self):
        self.enter_context(running("nats-server", "-c", self._config, stderr=subprocess.DEVNULL))
        return self


class DirectPostgres(PostgresServer):
    """With `fsync`, and on the host's loopback: no deployment has Docker's port proxy between."""

    def describe(self):
        options = f"-c listen_addresses={self.host} -c port={self.port}"
        return super().describe().with_command(options).with_kwargs(network_mode="host")

    def expose(self):
        pass


class BenchStack(Stack):
    """Everything comes from `checkout`: the services, the schema and the NATS permissions."""

    def __init__(self, checkout, folder, model_url, database_url=None, **more):
        model = {"CREWDOCK_MODEL": "openai:scripted", "CREWDOCK_MODEL_BASE_URL": model_url}
        settings = {"CREWDOCK_MODEL_STALL_SECONDS": 3600, "PYTHONPATH": checkout, **more}
        super().__init__(folder, model, database_url, **settings)
        self.checkout, self.model_url = checkout, model_url
        # -P keeps this checkout, the working directory, off the other's import path.
        self._python = [python_of(checkout), "-P", "-m"]
        self.nats = LocalNats(folder, self._nats_config)

    def migrate(self):
        self._crewdock("migrate", CREWDOCK_DATABASE_URL=self.database_url)

    def _nats_config(self, address, store):
        passwords = {
            f"CREWDOCK_NATS_{service.upper().replace('-', '_')}_PASSWORD": password
            for service, password in self.passwords.items()
        }
        return self._crewdock("nats-config", "--listen", address, "--store-dir", store, **passwords)

    def _crewdock(self, *arguments, **settings):
        environment = {"CREWDOCK_ENV_FILE": os.devnull, **settings}
        command = [*self._python, "crewdock_cli", *arguments]
        return subprocess.check_output(command, env=environment, text=True)

    def _new(self, service):
        process = super()._new(service)
        program = ["bench.engine"] if service == "engine" else ["crewdock_cli", "serve", service]
        process.command = [*self._python, *program]
        return process

    def memory_mb(self):
        """The resident sets of the four services, added up. Shared pages count each time."""
        pids = ",".join(str(process.popen.pid) for process in self.processes if process.alive)
        sizes_kib = subprocess.check_output(["ps", "-o", "rss=", "-p", pids], text=True).split()
        return sum(map(int, sizes_kib)) * 1024 / 1e6


@dataclass
class Rig:
    stack: BenchStack
    peer: subprocess.Popen | None
    quick: bool
    floor: asyncio.Lock
    """Held by the one side that is being measured."""

    async def give_way(self):
        """Lets the other checkout take a sample, so that drift falls on both."""
        self.floor.release()
        await self.floor.acquire()

    async def rounds(self, count, quick=None):
        for number in range(quick if self.quick and quick else count):
            await self.give_way()
            yield number

    @contextlib.asynccontextmanager
    async def on_sqlite(self):
        """Another installation and another peer, whose step has a real tool."""
        checkout, model_url = self.stack.checkout, self.stack.model_url
        async with contextlib.AsyncExitStack() as held:
            folder = held.enter_context(scratch())
            stack = BenchStack(checkout, folder, model_url, BENCH_REAL_TOOL=1)
            peer = self.peer and held.enter_context(
                peer_running("peer", f"sqlite:///{folder}/peer.db", model_url)
            )
            yield replace(self, stack=await held.enter_async_context(stack), peer=peer)

    async def project(self, **more):
        created = ok(await self.stack.http.post("/projects", json={"name": "Bench", **more}))
        project = Project(self.stack.http, created["id"])
        ok(await project.post("/repository"))
        return project

    async def peer_turns(self, *threads, text=WORK):
        return await timed_by(self.peer, text, *threads)


async def timed_by(peer, *asked):
    if peer is None:
        return math.nan
    print(json.dumps(asked), file=peer.stdin, flush=True)
    return float(await asyncio.to_thread(peer.stdout.readline))


@contextlib.asynccontextmanager
async def following(session):
    """Gives `until(*markers)`, which waits on its stream for an event with such a text."""
    path, after = f"{session.path}/events/stream", (await session.get())["last_seq"]
    async with session.http.stream("GET", path, params={"after": after}) as stream:
        lines = stream.aiter_lines()

        async def until(*markers):
            async for line in lines:
                if any(marker in line for marker in markers):
                    return json.loads(line.removeprefix("data: "))
            raise AssertionError(f"The stream ended before {markers}.")

        yield until


async def turns(*sessions, text=WORK):
    """Seconds from sending a message in every session to the last turn's end in the log.

    Nobody follows the streams meanwhile, as nobody follows the peer's.
    """
    began, ids = datetime.now(UTC), {session.id for session in sessions}
    for response in await asyncio.gather(*(s.send("architect", text) for s in sessions)):
        ok(response)
    while True:
        await asyncio.sleep(_LOOK_S)
        if ids.isdisjoint(
            t["session_id"] for t in ok(await sessions[0].http.get("/status"))["turns"]
        ):
            break
    ends = [(await session.items("/events", before=2**53, limit=2))[0] for session in sessions]
    assert all(end["payload"] == {"outcome": "completed"} for end in ends), ends
    return (max(datetime.fromisoformat(end["at"]) for end in ends) - began).total_seconds()


async def seconds(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


@contextlib.asynccontextmanager
async def rigs(against, quick):
    """This checkout's, and then the other's if there is one. That takes the peer's place."""
    async with contextlib.AsyncExitStack() as held:
        postgres, port = held.enter_context(DirectPostgres()), free_port()
        model_url = f"http://127.0.0.1:{port}"
        held.enter_context(running(sys.executable, "-m", "bench.model", str(port)))
        peer, floor, sides = None, asyncio.Lock(), []
        if not against:
            url = held.enter_context(postgres.fresh_database())
            peer = held.enter_context(peer_running("peer", url, model_url))
        for checkout in filter(None, [Path(__file__).parents[1], against]):
            folder = held.enter_context(scratch())
            url = held.enter_context(postgres.fresh_database())
            stack = await held.enter_async_context(BenchStack(checkout, folder, model_url, url))
            sides.append(Rig(stack, peer, quick, floor))
        yield sides
