"""Carries commands into a container through a shell that stays, since an exec costs far more."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from weakref import WeakSet

from crewdock_broker.sandbox.common.orders import order_of
from crewdock_broker.sandbox.common.output import Trailer
from crewdock_broker.sandbox.common.scripts import CHANNEL, WRAPPER
from crewdock_broker.sandbox.docker import processes
from crewdock_broker.sandbox.docker.engine import Attached, Docker, translated
from crewdock_broker.sandbox.protocol import SandboxId, Unreachable

_ANSWER_SECONDS = 2
_MARKS = "CREWDOCK_MARKS"
_SCRIPTS = {"CREWDOCK_CHANNEL": CHANNEL, "CREWDOCK_WRAPPER": WRAPPER}


class _Channel:
    """One run of `channel.sh`."""

    def __init__(self, sandbox: SandboxId, container_id: str) -> None:
        self.sandbox, self.container_id = sandbox, container_id
        self.is_free = False
        self._id = secrets.token_hex(8)
        self._connection = contextlib.AsyncExitStack()
        self._shell: Attached
        self._output: AsyncIterator[bytes]

    async def open(self, docker: Docker, marks: str) -> None:
        argv = ["sh", "-c", 'eval "$CREWDOCK_CHANNEL"', "sh", self._id]
        variables = {**_SCRIPTS, _MARKS: marks}
        exec_id = await processes.create_exec(docker, self.container_id, argv, variables, True)
        self._shell = await self._connection.enter_async_context(processes.attach(docker, exec_id))
        self._output = self._shell.output()

    async def takes(self, marks: str) -> bool:
        """Until it has answered and been given an order, nothing has run."""
        with contextlib.suppress(Unreachable, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                async for _ in self.ask(f"{marks}\n".encode()):
                    pass
                return self.is_free
        return False

    async def ask(self, line: bytes) -> AsyncIterator[bytes]:
        """What is printed until the shell is free again, or has ended."""
        printed: list[bytes] = []
        trailer, self.is_free = Trailer(self._id, printed.append), False
        with contextlib.suppress(Unreachable), translated():  # The output says why it has ended.
            await self._shell.write(line)
        with translated():
            while (
                trailer.exit_code is None and (chunk := await anext(self._output, None)) is not None
            ):
                trailer.feed(chunk)
                yield printed.pop()
        trailer.close()
        self.is_free = trailer.exit_code is not None
        yield printed.pop()

    async def close(self) -> None:
        """A shell that waits ends with its input."""
        with contextlib.suppress(Unreachable):
            await self._connection.aclose()


class Channels:
    """Each sandbox keeps one. Commands that run at the same time open more."""

    def __init__(self, docker: Docker) -> None:
        self._docker = docker
        self._waiting: dict[SandboxId, _Channel] = {}
        self._worth_keeping = WeakSet[_Channel]()

    @contextlib.asynccontextmanager
    async def start(
        self, sandbox: SandboxId, container_id: str, argv: Sequence[str], env: Mapping[str, str]
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """For a command with no input, which the shell could mistake for an order."""
        channel = await self._take(sandbox, container_id, env.get(_MARKS, ""))
        self._worth_keeping.add(channel)
        own = {name: value for name, value in env.items() if name not in _SCRIPTS}
        try:
            yield channel.ask(order_of(argv, own, has_input=False))
        finally:
            if channel.is_free and channel in self._worth_keeping and sandbox not in self._waiting:
                self._waiting[sandbox] = channel
            else:
                await channel.close()

    async def retire(self, sandbox: SandboxId) -> None:
        """Before a kill, which could else take a shell with it that has just gone on."""
        self._worth_keeping -= {each for each in self._worth_keeping if each.sandbox == sandbox}
        if channel := self._waiting.pop(sandbox, None):
            await channel.close()

    async def close(self) -> None:
        for sandbox in list(self._waiting):
            await self.retire(sandbox)

    async def _take(self, sandbox: SandboxId, container_id: str, marks: str) -> _Channel:
        if channel := self._waiting.pop(sandbox, None):
            async with contextlib.AsyncExitStack() as undo:
                undo.push_async_callback(channel.close)
                if channel.container_id == container_id and await channel.takes(marks):
                    undo.pop_all()
                    return channel
        channel = _Channel(sandbox, container_id)
        await channel.open(self._docker, marks)
        return channel
