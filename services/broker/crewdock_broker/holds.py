"""How a backup, which is another process, keeps a running broker from beginning anything.

What is under way goes on. The record knows of it already, so to a restored copy it looks as it
does after a crash. The backup locks one file, and lists there the projects that it is done with.
"""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from typing import TypeVar

from crewdock_contracts.queries import About

Asked = TypeVar("Asked", bound=About)
T = TypeVar("T")
Tell = Callable[[str | None], Awaitable[bool]]
"""Is told why something waits, and None once it no longer does. Says whether that was heard."""

FILE = "backup.flock"
WAITING = "Waits for a backup to copy the project's files."
_LOOK_AGAIN_SECONDS = 0.1


@contextlib.contextmanager
def holding(directory: Path) -> Iterator[Callable[[str], None]]:
    """For the backup. Gives the function that lets one project go on."""

    def release(project_id: str) -> None:
        with contextlib.suppress(OSError):  # On a full disk it goes on with the others.
            lock.write(os.fsencode(f"{project_id}\n"))

    with (directory / FILE).open("r+b", buffering=0) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.truncate(0)
        yield release


class Holds:
    """The broker's side. With no backup, passing costs three system calls."""

    def __init__(self, directory: Path) -> None:
        self._file = directory / FILE
        os.close(self._open())

    @contextlib.asynccontextmanager
    async def passing(
        self, project_id: str, stop: asyncio.Event | None = None, tell: Tell | None = None
    ) -> AsyncIterator[None]:
        """Waits while the project is held, or until `stop`. No backup begins inside the block."""
        lock, told = self._open(), False
        try:
            while not (self._is_free(lock, project_id) or (stop and stop.is_set())):
                told = told or bool(tell and await tell(WAITING))
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)
            yield
        finally:
            os.close(lock)
        if tell and told:
            await tell(None)

    def before(self, handler: Callable[[Asked], Awaitable[T]]) -> Callable[[Asked], Awaitable[T]]:
        """For a request that changes a project's files."""

        async def handle(asked: Asked) -> T:
            async with self.passing(asked.site.project_id):
                pass
            return await handler(asked)

        return handle

    def _open(self) -> int:
        return os.open(self._file, os.O_RDONLY | os.O_CREAT, 0o600)

    def _is_free(self, lock: int, project_id: str) -> bool:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return os.fsencode(project_id) in self._file.read_bytes().split()
        return True
