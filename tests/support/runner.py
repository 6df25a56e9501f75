"""`crewdock runner` as a real process."""

import asyncio
import os
import sys

import pytest


class Runner:
    def __init__(self, process):
        self.process = process

    async def says(self, text):
        said = ""
        async with asyncio.timeout(90):
            while text not in " ".join(said.split()):
                line = await self.process.stdout.readline()
                assert line, f"The runner ended before saying {text!r}:\n{said}"
                said += line.decode()

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        return await self.process.wait()


@pytest.fixture
async def launch_runner(tmp_path, docker_client):
    runners = []

    async def launch(url, token, folder):
        settings = {"CREWDOCK_RUNNER_TOKEN": token, "CREWDOCK_DATA_DIR": str(tmp_path / "runner")}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-um", "crewdock_cli", "runner", "--url", url, folder),
            env=os.environ | settings,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        runners.append(Runner(process))
        return runners[-1]

    yield launch
    for runner in runners:
        await runner.stop()
    for container in docker_client.api.containers(all=True):
        if any(mount.get("Source", "").startswith(f"{tmp_path}/") for mount in container["Mounts"]):
            docker_client.api.remove_container(container["Id"], force=True)
