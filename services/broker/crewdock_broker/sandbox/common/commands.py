"""One run of a command: streamed, capped, and killed as a whole tree. An adapter carries it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager

from crewdock_broker.sandbox.common.output import Trailer
from crewdock_broker.sandbox.common.scripts import WRAPPER
from crewdock_broker.sandbox.protocol import KILLED, TIMED_OUT, Command, mark
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import CommandResult
from crewdock_contracts.limits import STORED_OUTPUT_BYTES
from crewdock_runtime.logs import log
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.text import CappedOutput

Carried = AbstractAsyncContextManager[AsyncIterator[bytes]]
"""Entering it starts `Run.argv` with `Run.variables`, and gives the output."""

_NO_TRAILER = (
    b"\n[The shell was killed or could not start. The container may have stopped, or be out of "
    b"memory or processes; stopping and starting it ends all background processes.]\n"
)
_KILL_SECONDS = 20
_LINGER_SECONDS = 0.25


class Run:
    def __init__(self, command: Command, kill_marked: Callable[[str], Awaitable[None]]) -> None:
        self._command, self._kill_in_sandbox = command, kill_marked
        self._id = secrets.token_hex(8)
        self._output = CappedOutput(STORED_OUTPUT_BYTES)
        self._trailer = Trailer(self._id, self._add)
        self._ended = asyncio.Event()
        self._failure: EffectFailed | None = None

    @property
    def argv(self) -> list[str]:
        return ["sh", "-c", 'eval "$CREWDOCK_WRAPPER"', "sh", self._command.folder, self._id]

    @property
    def variables(self) -> dict[str, str]:
        return {
            **self._command.variables,
            "CREWDOCK_MARKS": mark("run", self._id) + self._command.marks,
            "CREWDOCK_COMMAND": self._command.line,
            "CREWDOCK_WRAPPER": WRAPPER,
        }

    async def to_end(self, carried: Carried, background: Tasks) -> CommandResult:
        stop = self._command.stop
        if stop.is_set():
            return self._result(KILLED, interrupted=True)
        reading = background.spawn(self._read(carried))
        try:
            await _first_of([self._ended.wait, stop.wait], self._command.timeout_s)
        finally:
            cut_short, stopped = not self._ended.is_set(), stop.is_set()
            if cut_short:
                await self._kill(reading)
        if cut_short:
            code = KILLED if stopped else TIMED_OUT
            return self._result(code, interrupted=stopped, timed_out=not stopped)
        if self._failure:
            raise self._failure
        if self._trailer.exit_code is None:
            self._add(_NO_TRAILER)
            return self._result(KILLED)
        return self._result(self._trailer.exit_code)

    async def _read(self, carried: Carried) -> None:
        try:
            async with carried as chunks, asyncio.timeout(None) as lingering:
                async for chunk in chunks:
                    self._trailer.feed(chunk)
                    if self._trailer.exit_code is not None and not self._ended.is_set():
                        self._ended.set()
                        lingering.reschedule(asyncio.get_running_loop().time() + _LINGER_SECONDS)
        except TimeoutError:
            # A background process holds the pipe. From now on its output is thrown away.
            await self._kill_marked("relay")
        except EffectFailed as failure:
            self._failure = None if self._ended.is_set() else failure
        finally:
            self._ended.set()

    async def _kill(self, reading: asyncio.Task[None]) -> None:
        """Again and again, because the first attempt may come before the process exists."""
        try:
            async with asyncio.timeout(_KILL_SECONDS):
                while True:
                    await self._kill_marked("run")
                    if (await asyncio.wait([reading], timeout=0.2))[0]:
                        return
        except TimeoutError:
            self._add(b"\n[The command could not be killed. Stop the container to end it.]\n")
        finally:
            reading.cancel()

    async def _kill_marked(self, kind: str) -> None:
        try:
            await self._kill_in_sandbox(mark(kind, self._id))
        except (EffectFailed, TimeoutError) as error:
            log.debug("a kill did not go through", cause=repr(error))

    def _add(self, chunk: bytes) -> None:
        self._output.add(chunk)
        self._command.on_output(chunk)

    def _result(self, exit_code: int, **why: bool) -> CommandResult:
        self._trailer.close()
        text, dropped = self._output.text(), self._output.dropped_bytes
        return CommandResult(exit_code=exit_code, output=text, dropped_bytes=dropped, **why)


async def output_of(carried: Carried, limit_s: float = 60) -> str:
    """Of a short script of the broker's own. May raise `TimeoutError`."""
    output = CappedOutput(2000)
    async with asyncio.timeout(limit_s), carried as chunks:
        async for chunk in chunks:
            output.add(chunk)
    return output.text().strip()


async def _first_of(waits: Sequence[Callable[[], Awaitable[object]]], timeout_s: float) -> None:
    tasks = [asyncio.ensure_future(wait()) for wait in waits]
    try:
        await asyncio.wait(tasks, timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
