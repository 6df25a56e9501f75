"""The `crewdock` command as a process, against the services in the test's own."""

import asyncio
import json
import os
import sys
from subprocess import DEVNULL, PIPE
from typing import NamedTuple


class Ended(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class CommandLine:
    def __init__(self, crew, home):
        self._settings = {
            "PATH": os.environ["PATH"],
            "CREWDOCK_URL": crew.stack.url,
            "CREWDOCK_TOKEN": crew.stack.token,
            "CREWDOCK_DATA_DIR": str(home),
        }

    async def start(self, *arguments, cwd=None):
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "crewdock_cli", *map(str, arguments)),
            **{"env": self._settings, "cwd": cwd, "stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE},
        )

    async def __call__(self, *arguments, code=0, cwd=None):
        process = await self.start(*arguments, cwd=cwd)
        ended = Ended(*(stream.decode() for stream in await process.communicate()))
        assert process.returncode == code, ended.out + ended.err
        return ended
