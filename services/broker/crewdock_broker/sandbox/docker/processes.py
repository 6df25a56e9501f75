"""Starts and kills processes in a container."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from functools import partial

from crewdock_broker.sandbox.common import keeper
from crewdock_broker.sandbox.common.commands import output_of
from crewdock_broker.sandbox.docker.engine import Attached, Docker, translated
from crewdock_broker.sandbox.protocol import Unreachable


async def create_exec(
    docker: Docker,
    container_id: str,
    argv: list[str],
    environment: Mapping[str, str],
    stdin: bool = False,
) -> str:
    body = {
        "Cmd": argv,
        "Env": [f"{name}={value}" for name, value in environment.items()],
        "AttachStdin": stdin,
        "AttachStdout": True,
        "AttachStderr": True,
    }
    return str((await docker.request("POST", f"/containers/{container_id}/exec", body))["Id"])


def attach(docker: Docker, exec_id: str) -> AbstractAsyncContextManager[Attached]:
    return docker.attach(f"/exec/{exec_id}/start", {"Detach": False, "Tty": False})


@contextlib.asynccontextmanager
async def start_exec(
    docker: Docker,
    container_id: str,
    argv: list[str],
    environment: Mapping[str, str],
    input: asyncio.Queue[bytes] | None = None,
) -> AsyncIterator[AsyncIterator[bytes]]:
    exec_id = await create_exec(docker, container_id, argv, environment, stdin=bool(input))
    async with attach(docker, exec_id) as process:
        feeding = asyncio.create_task(_feed(process, input)) if input else None
        try:
            yield process.output()
        finally:
            if feeding:
                feeding.cancel()


async def _feed(process: Attached, input: asyncio.Queue[bytes]) -> None:
    with contextlib.suppress(Unreachable), translated():  # Its reader sees the end too.
        while True:
            await process.write(await input.get())


async def run_briefly(docker: Docker, container_id: str, *argv: str, limit_s: float = 60) -> str:
    """Runs a script of the broker's own, and gives its output. May raise `TimeoutError`."""
    return await output_of(start_exec(docker, container_id, ["sh", "-c", *argv], {}), limit_s)


async def kill_marked(docker: Docker, container_id: str, marked: str) -> None:
    """Asks the container's main process. May raise `TimeoutError`."""
    path = f"/containers/{container_id}/attach?stream=1&stdin=1&stdout=1"
    await keeper.kill_marked(
        docker.attach(path), partial(run_briefly, docker, container_id), marked
    )
