"""Starts and kills processes in a container."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from functools import partial

from crewdock_broker.sandbox.common import keeper
from crewdock_broker.sandbox.docker.engine import Attached, Docker, translated
from crewdock_broker.sandbox.protocol import Unreachable
from crewdock_runtime.text import CappedOutput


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


@contextlib.asynccontextmanager
async def start_exec(
    docker: Docker, exec_id: str, input: asyncio.Queue[bytes] | None = None
) -> AsyncIterator[AsyncIterator[bytes]]:
    async with docker.attach(f"/exec/{exec_id}/start", {"Detach": False, "Tty": False}) as process:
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


async def run_briefly(
    docker: Docker, container_id: str, *argv: str, limit_s: float = 60, until: bytes | None = None
) -> str:
    """Runs a script of the broker's own, and gives its output. May raise `TimeoutError`.

    Once the output `until` has come, it does not wait for Docker to clear the process away.
    """
    output = CappedOutput(2000)
    async with asyncio.timeout(limit_s):
        exec_id = await create_exec(docker, container_id, ["sh", "-c", *argv], {})
        async with start_exec(docker, exec_id) as chunks:
            async for chunk in chunks:
                output.add(chunk)
                if chunk == until:
                    break
    return output.text().strip()


async def kill_marked(docker: Docker, container_id: str, marked: str) -> None:
    """Asks the container's main process. May raise `TimeoutError`."""
    path = f"/containers/{container_id}/attach?stream=1&stdin=1&stdout=1"
    await keeper.kill_marked(
        docker.attach(path), partial(run_briefly, docker, container_id), marked
    )
