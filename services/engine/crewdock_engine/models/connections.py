"""The connection pool that all providers share."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar

import httpx2

from crewdock_runtime.responses import watch_body

MAX_CONNECTIONS = 1000
MAX_IDLE_CONNECTIONS = 100
CONNECT_TIMEOUT_S = 30

_watcher: ContextVar[tuple[AsyncExitStack, Callable[[], None]]] = ContextVar("watcher")


def connection_pool() -> httpx2.AsyncClient:
    """Reads have no timeout here: `watching_responses` tells the caller of each."""
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S),
        limits=httpx2.Limits(
            max_connections=MAX_CONNECTIONS, max_keepalive_connections=MAX_IDLE_CONNECTIONS
        ),
        event_hooks={"response": [_watch]},
    )


@asynccontextmanager
async def watching_responses(on_bytes: Callable[[], None]) -> AsyncIterator[None]:
    """Tells of all that arrives, pings too, and closes every response that began inside.

    Google's SDK leaves a stream open, and billed, when it is cancelled between two chunks.
    """
    async with AsyncExitStack() as stack:
        stack.callback(_watcher.reset, _watcher.set((stack, on_bytes)))
        yield


async def _watch(response: httpx2.Response) -> None:
    if watcher := _watcher.get(None):
        stack, on_bytes = watcher
        watch_body(response, lambda _: on_bytes())
        stack.push_async_callback(response.aclose)
