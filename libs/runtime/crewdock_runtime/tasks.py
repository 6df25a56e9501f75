"""Background work that is kept alive, logged when it fails, and ended with its owner."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any

from crewdock_contracts.errors import Unavailable
from crewdock_runtime.logs import log


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def every(self, interval_s: float, work: Callable[[], Awaitable[object]]) -> None:
        """Runs `work` now and after each interval. One failure does not end the series."""

        async def repeat() -> None:
            while True:
                try:
                    with heeding_cancellation():
                        await work()
                except Exception as error:
                    _report(error)
                await asyncio.sleep(interval_s)

        self.spawn(repeat())

    async def close(self, grace_s: float = 0) -> None:
        if grace_s and self._running:
            await asyncio.wait(self._running, timeout=grace_s)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _report(error)


@contextlib.contextmanager
def heeding_cancellation() -> Iterator[None]:
    """Raises a cancellation that was lost inside. The NATS client swallows some, for one."""
    task = asyncio.current_task()
    assert task is not None
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


def _report(error: BaseException) -> None:
    if isinstance(error, Unavailable):
        log.warning("background work has to wait", cause=error.detail)
    else:
        log.error("background work failed", exc_info=error)
