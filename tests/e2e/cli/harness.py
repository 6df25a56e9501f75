"""The `crewdock` command as a person runs it, on real services. Only the model is scripted."""

import asyncio
import contextlib
import os
import pty
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from crewdock_broker.sandbox import spec
from tests.support import images
from tests.support.engine import list_containers
from tests.support.model import Call

DEADLINE_S = 180
COMMAND = str(Path(sys.executable).with_name("crewdock"))
INHERITED = ("PATH", "HOME", "PYTHONDONTWRITEBYTECODE", "DOCKER_HOST")

ARCHITECTURE = f"""
modules:
  - name: app
    stack: sh
    responsibility: Greets
    image: {images.BUSYBOX}
    test_command: sh test.sh
"""
PLAN = Call(
    "propose_execution_plan",
    {"tasks": [{"title": "Greet in French", "module": "app", "description": "Say bonjour."}]},
)
DONE = Call("report_done", {"summary": "Greets in French"})
GOOD_WORK = (Call("write_file", {"path": "greeting", "content": "bonjour\n"}), DONE)


@dataclass
class Ended:
    code: int
    output: str


class Running:
    """A command that has not ended yet. Both of its streams are read as one."""

    def __init__(self, process, reader, keyboard=None):
        self.process, self._reader, self._keyboard = process, reader, keyboard
        self.output, self._matched = "", 0

    async def until(self, pattern):
        """The first match after the last one."""
        while not (found := re.compile(pattern).search(self.output, self._matched)):
            if not await self._read():
                pytest.fail(f"It ended without printing {pattern!r}:\n{self.output}")
        self._matched = found.end()
        return found

    async def answer(self, prompt, text):
        await self.until(prompt)
        os.write(self._keyboard, f"{text}\n".encode())

    async def ended(self):
        while await self._read():
            pass
        assert "Traceback (most recent call last):\n  File" not in self.output
        return Ended(await self.process.wait(), self.output)

    async def _read(self):
        try:
            chunk = await asyncio.wait_for(self._reader.read(65536), DEADLINE_S)
        except TimeoutError:
            pytest.fail(f"It went silent:\n{self.output}")
        except OSError:  # How a terminal says that its other end has closed.
            chunk = b""
        self.output += chunk.decode(errors="replace")
        return chunk


class Cli:
    def __init__(self, home, docker_client, **settings):
        self.home, self._docker, self._processes = home, docker_client, []
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment = {**inherited, "CREWDOCK_DATA_DIR": str(home), **settings}

    async def __call__(self, *arguments, **settings):
        return await (await self.start(*arguments, **settings)).ended()

    async def ok(self, *arguments, **settings):
        ended = await self(*arguments, **settings)
        assert ended.code == 0, ended.output
        return ended.output

    async def start(self, *arguments, **settings):
        process = await self._spawn(arguments, settings, subprocess.DEVNULL, subprocess.PIPE)
        return Running(process, process.stdout)

    async def in_terminal(self, *arguments):
        ours, theirs = pty.openpty()
        process = await self._spawn(arguments, {"NO_COLOR": "1"}, theirs, theirs)
        os.close(theirs)
        reader = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(ours, "rb")
        )
        return Running(process, reader, ours)

    def http(self):
        token = (self.home / "owner-token").read_text().strip()
        url = (self.home / "url").read_text().strip()
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.AsyncClient(base_url=f"{url}/v1", headers=headers, timeout=DEADLINE_S)

    def sandboxes(self):
        return [c for f in self._filters() for c in list_containers(self._docker, f, all=True)]

    async def aclose(self):
        for process in reversed(self._processes):
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
        for container in self.sandboxes():
            container.remove(force=True, v=True)
        for filters in self._filters():
            for network in self._docker.networks.list(filters=filters):
                network.remove()

    def _filters(self):
        projects = self.home.glob("broker/projects/*")
        return [{"label": f"{spec.PROJECT}={project.name}"} for project in projects]

    async def _spawn(self, arguments, settings, stdin, stdout):
        process = await asyncio.create_subprocess_exec(
            *(COMMAND, *map(str, arguments)),
            cwd=settings.pop("cwd", None),
            env={**self.environment, **settings},
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.STDOUT,
        )
        self._processes.append(process)
        return process


def git(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    command = ["git", "-C", str(repository), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def fetch_as_told(repository, output):
    """Runs the line that the command printed, and answers with the branch."""
    source, branch = re.search(r"git fetch (\S+) (\S+):\2", output).groups()
    git(repository, "fetch", source, f"{branch}:{branch}")
    return branch


def session_in(output):
    return re.search(r"ses_\w+", output)[0]
