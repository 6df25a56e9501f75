"""What large things cost each service in memory: a clone, and a turn of 4 MiB tool calls.

A peak is the kernel's own high-water mark of the resident set, so no moment is missed. Linux only.
"""

import asyncio
import contextlib
import os
import random
import re
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL

import asyncpg

from bench.rig import running
from bench.table import Row
from bench.workload import LARGE_CALLS, LARGE_FILE_BYTES, WRITE_LARGE_FILES
from tests.support.crew import Project, git, module, ok
from tests.support.waiting import eventually

LIMIT_MB = 100


def _status_mb(pid, name):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{name}:\s*(\d+)", status)[1]) * 1024 / 1e6


def _peaks(pids):
    """Gives a function for the rows of each process's peak since now, above its size now."""
    for pid in pids.values():
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    idle = {name: _status_mb(pid, "VmRSS") for name, pid in pids.items()}
    return lambda work: [
        Row(
            f"{work}: peak above idle in the {name}",
            max(_status_mb(pid, "VmHWM") - idle[name], 0),
            LIMIT_MB,
            "MB",
            "the limit",
        )
        for name, pid in pids.items()
    ]


def _pids(rig, *services):
    return {service: rig.stack.of(service)[0].popen.pid for service in services}


def _fill(folder, size_mb):
    folder.mkdir()
    noise = random.Random(0)
    for number in range(size_mb // 2):
        (folder / f"{number}.bin").write_bytes(noise.randbytes(2_000_000))
    git(folder, "init", "--initial-branch=main")
    git(folder, "-c", "core.compression=0", "add", "--all")
    git(folder, "commit", "--message=Noise")
    git(folder, "-c", "core.compression=0", "repack", "-ad", "--window=0")


async def _new_project(rig, **settings):
    created = ok(await rig.stack.http.post("/projects", json={"name": "Bulk", **settings}))
    return Project(rig.stack.http, created["id"])


async def _clone(rig, project, source, into):
    url = f"{rig.stack.url}/v1{project.path}/git".replace("//", f"//me:{rig.stack.token}@")
    await asyncio.to_thread(git, into.parent, "clone", "--bare", url, into.name)
    assert git(into, "rev-parse", "main") == git(source, "rev-parse", "main")


@contextlib.asynccontextmanager
async def _runner(rig, project, folder):
    token = ok(await project.post("/runner-token"))["token"]
    settings = {"CREWDOCK_RUNNER_TOKEN": token, "CREWDOCK_DATA_DIR": f"{folder}-runner"}
    command = [sys.executable, "-m", "crewdock_cli", "runner", "--url", rig.stack.url, folder]

    async def imported():
        return (await project.post("/repository")).is_success

    with running(*command, env=os.environ | settings, stdout=DEVNULL, stderr=DEVNULL) as runner:
        await eventually(imported, "the runner to import its folder")
        yield runner


async def clone(rig):
    size_mb = 40 if rig.quick else 200
    with tempfile.TemporaryDirectory(prefix="crewdock-bench-") as folder:
        source = Path(folder, "source")
        await asyncio.to_thread(_fill, source, size_mb)
        project = await _new_project(rig, repository=str(source))
        rows = _peaks(_pids(rig, "api", "broker"))
        ok(await project.post("/repository"))
        await _clone(rig, project, source, Path(folder, "first"))
        found = rows(f"Importing and cloning {size_mb} MB")
        ok(await project.http.delete(project.path))
        project = await _new_project(rig, mode="runner")
        async with _runner(rig, project, source) as runner:
            rows = _peaks(_pids(rig, "api") | {"runner": runner.pid})
            await _clone(rig, project, source, Path(folder, "second"))
            found += rows(f"Cloning {size_mb} MB through a runner")
            ok(await project.http.delete(project.path))
    for row in found:
        yield row


async def _database_mb(rig):
    database = await asyncpg.connect(rig.stack.database_url)
    try:
        return await database.fetchval("SELECT pg_database_size(current_database())") / 1e6
    finally:
        await database.close()


def _cpu_s(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


async def _longest_stall_s(process, done):
    """The most CPU time that its event loop took while a health check waited."""
    reader, writer = await asyncio.open_connection("127.0.0.1", process.health_port)
    longest_s = 0
    with contextlib.closing(writer):
        while not done.is_set():
            began = _cpu_s(process.popen.pid)
            writer.write(b"GET /healthz HTTP/1.1\r\nHost: bench\r\n\r\n")
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            longest_s = max(longest_s, _cpu_s(process.popen.pid) - began)
            await asyncio.sleep(0.01)
    return longest_s


async def _until_written(session, task_id):
    async def written():
        task = ok(await session.http.get(f"/tasks/{task_id}"))
        return task["status"] in ("gating", "merged", "blocked")

    await eventually(written, "the task's turn to end", deadline_s=600)


async def large_calls(rig):
    project = await rig.project()
    await project.put("/architecture", modules=[module("large")])
    session, done = await project.session(), asyncio.Event()
    await session.start_container()
    before_mb, rows = await _database_mb(rig), _peaks(_pids(rig, "api", "engine", "broker"))
    stall = asyncio.create_task(_longest_stall_s(rig.stack.engine, done))
    [task_id] = await session.plan((WRITE_LARGE_FILES, "large"))
    await _until_written(session, task_id)
    done.set()
    stall_s = await stall
    calls = await session.events("tool.call", tool="write_file")
    assert [len(call["payload"]["args"]["content"]) for call in calls] == [
        LARGE_FILE_BYTES
    ] * LARGE_CALLS
    assert len(await session.events("tool.result", tool="write_file", status="ok")) == LARGE_CALLS
    work, written_mb = f"{LARGE_CALLS} calls of 4 MiB", LARGE_CALLS * LARGE_FILE_BYTES / 1e6
    found, grown_mb = rows(f"{work}, and reading their log"), await _database_mb(rig) - before_mb
    ok(await project.http.delete(project.path))
    for row in found:
        yield row
    yield Row(f"{work}: growth of the database", grown_mb, written_mb, "MB", "the files", 1.2)
    yield Row(f"{work}: the engine's longest stall", 1000 * stall_s, 250, "ms", "the limit")
