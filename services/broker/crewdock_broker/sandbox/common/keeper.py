"""Has a sandbox's main process, `keeper.sh`, kill the processes that carry a mark."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

_KEEPER_SECONDS, _STAND_IN_SECONDS = 5, 10
_ONCE = 'sleep() { false; }; echo "$1" | { eval "$CREWDOCK_KEEPER"; }'


class Streams(Protocol):
    async def write(self, data: bytes) -> None: ...

    def output(self) -> AsyncIterator[bytes]: ...


async def kill_marked(
    attached: AbstractAsyncContextManager[Streams],
    run_briefly: Callable[..., Awaitable[str]],
    marked: str,
) -> None:
    """May raise `TimeoutError`."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_KEEPER_SECONDS), attached as keeper:
            if await _has_killed(keeper, marked):
                return
    # Something in the sandbox has suspended it, so a new process does the same job.
    await run_briefly(_ONCE, "sh", marked, limit_s=_STAND_IN_SECONDS)


async def _has_killed(keeper: Streams, marked: str) -> bool:
    await keeper.write(f"{marked}\n".encode())
    async for chunk in keeper.output():
        if marked.encode() in chunk:
            return True
    return False
