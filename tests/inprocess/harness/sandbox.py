"""Stands in for Docker: a sandbox is `sh` on this machine, in the folders that it would mount.

It isolates nothing. Paths under a mount are rewritten in commands and variables; images, limits,
services and the network are only recorded, and a background process ends with its command.
"""

import asyncio
import contextlib
import os
import re
import secrets
import signal
import subprocess
import tarfile
from dataclasses import replace

from crewdock_broker.sandbox.protocol import (
    DOCKERFILE,
    KILLED,
    TIMED_OUT,
    Condition,
    NotRunning,
    Observation,
    Reach,
)
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import CommandResult
from crewdock_contracts.limits import STORED_OUTPUT_BYTES
from crewdock_runtime.text import CappedOutput

MISSING_IMAGE = "crewdock-local/missing:1"
_SHELL = """
{ [ -d "$HOME" ] || mkdir -p "$HOME"; } && cd "$1" && (eval "set --; $2")
code=$?; trap '' TERM; kill -TERM 0; exit $code
"""
_GONE = Observation("missing", cause="It was removed.")


def outside(path):
    """Spelt so that a command reaches it on this machine, even if it is under `/tmp`."""
    return f"/.{path}"


class FolderAdapter:
    """`all` maps each id to its sandbox, and `pulled` lists the images that were asked for."""

    def __init__(self):
        self.in_condition = Condition()
        self.all, self.pulled = {}, []
        self.builder = NotingBuilder()
        self._stalled, self._deaths = {}, asyncio.Queue()

    def condition(self):
        return self.in_condition

    def sandbox(self, sandbox_id):
        return self.all.setdefault(sandbox_id, FolderSandbox())

    def of(self, project_id):
        """A project's sandboxes by checkout, removed ones too. None is its container."""
        return {id.checkout: each for id, each in self.all.items() if id.project_id == project_id}

    async def existing(self):
        return {id for id, each in self.all.items() if id.checkout and each.seen is not _GONE}

    async def pull(self, image, on_pull):
        self.pulled.append(image)
        if image == MISSING_IMAGE:
            raise EffectFailed(f"Could not pull {image}: there is no such image.")
        if image in self._stalled:
            await on_pull(f"Pulling {image}.", None)
            await self._stalled[image].wait()
        return f"id-of-{image}"

    @contextlib.contextmanager
    def stalled_pull(self):
        """A new image, and the event that lets its pull go on."""
        image = f"crewdock-local/slow-{secrets.token_hex(4)}:1"
        go_on = self._stalled[image] = asyncio.Event()
        try:
            yield image, go_on
        finally:
            go_on.set()

    async def take_away(self, project_id):
        """Removes a project's container behind the broker's back."""
        [sandbox_id] = [i for i in self.all if (i.project_id, i.checkout) == (project_id, None)]
        await self.all[sandbox_id].remove()
        self._deaths.put_nowait(sandbox_id)

    @contextlib.asynccontextmanager
    async def deaths(self):
        async def each():
            while True:
                yield await self._deaths.get()

        async with contextlib.aclosing(each()) as deaths:
            yield deaths

    async def close(self):
        """As containers do, the sandboxes outlive their broker."""


class NotingBuilder:
    """Runs no step: `RUN false` fails, and so does `RUN download` with no network.

    `built` has each tag's Dockerfile, and whether it had the network.
    """

    def __init__(self):
        self.built = {}

    async def image_id(self, image):
        return f"id-of-{image}" if image in self.built else None

    def ignoring(self, patterns):
        return lambda path: False

    async def build(self, archive, tag, network, say):
        with tarfile.open(fileobj=archive) as files:
            dockerfile = files.extractfile(DOCKERFILE).read().decode()
        if "RUN false" in dockerfile or ("RUN download" in dockerfile and network is None):
            say("Step 2/2 : RUN false")
            return "Exit code 1"
        self.built[tag] = (dockerfile, network is not None)
        return None

    async def tags_in(self, repository):
        return [tag for tag in self.built if tag.startswith(f"{repository}:")]

    async def remove_image(self, tag):
        self.built.pop(tag, None)


class FolderSandbox:
    """`spec`, `reach` and `commands` show what the broker asked of it."""

    def __init__(self):
        self.spec, self.reach, self.commands, self.seen = None, Reach(), [], _GONE
        self._marks = {}

    async def start(self, spec, on_wait=None):
        if self.seen.fingerprint != spec.fingerprint:
            await self.remove()
            self.reach = Reach()
            self.seen = Observation(
                "running",
                secrets.token_hex(32),
                spec.image,
                f"id-of-{spec.image}",
                spec.fingerprint,
            )
        self.spec, self.seen = spec, replace(self.seen, state="running", cause=None)
        return self.seen

    async def run(self, command):
        if self.seen.state != "running":
            raise NotRunning("The sandbox is not running.")
        self.commands.append(command)
        if command.stop.is_set():
            return CommandResult(exit_code=KILLED, output="", interrupted=True)
        process = await self._launch(command)
        self._marks[process] = command.marks
        try:
            return await _result_of(process, command)
        finally:
            del self._marks[process]

    async def kill(self, marked):
        for process, marks in self._marks.items():
            if marked in marks:
                _kill_group(process)

    async def set_reach(self, reach):
        if self.seen is not _GONE:
            self.reach, self.seen = reach, replace(self.seen, network=reach.everything)

    async def stop(self):
        await self.kill("")
        if self.seen is not _GONE:
            self.seen = replace(self.seen, state="exited", cause="It exited with code 137.")

    async def remove(self):
        await self.kill("")
        self.seen = _GONE

    async def observe(self):
        return self.seen

    async def _launch(self, command):
        variables = {"HOME": self.spec.home, "TMPDIR": "/tmp", **command.variables}
        variables = {name: self._outside(value) for name, value in variables.items()}
        variables["PATH"] = f"{variables['HOME']}/.local/bin:{os.environ['PATH']}"
        return await asyncio.create_subprocess_exec(
            *("sh", "-c", _SHELL, "sh", self._outside(command.folder), self._outside(command.line)),
            env=variables,
            stdin=subprocess.PIPE if command.input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def _outside(self, text):
        sources = {mount.target: str(mount.source) for mount in self.spec.mounts}
        targets = "|".join(map(re.escape, sorted(sources, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./])({targets})(?![\w.-])", lambda found: sources[found[1]], text)


async def _result_of(process, command):
    output = CappedOutput(STORED_OUTPUT_BYTES)

    async def read():
        while chunk := await process.stdout.read(256 * 1024):
            output.add(chunk)
            command.on_output(chunk)
        return await process.wait()

    async def feed():
        while command.input:
            process.stdin.write(await command.input.get())

    feeding = asyncio.create_task(feed())
    reading, stopping = asyncio.create_task(read()), asyncio.create_task(command.stop.wait())
    try:
        done, _ = await asyncio.wait(
            [reading, stopping], timeout=command.timeout_s, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        stopping.cancel()
        feeding.cancel()
        _kill_group(process)
        code = await reading
    return CommandResult(
        exit_code=TIMED_OUT if not done else KILLED if code < 0 else code,
        output=output.text(),
        dropped_bytes=output.dropped_bytes,
        timed_out=not done,
        interrupted=bool(done) and reading not in done,
    )


def _kill_group(process):
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
