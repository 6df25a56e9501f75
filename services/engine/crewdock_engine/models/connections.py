"""The connection pool that all providers share."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar

import httpx2

MAX_CONNECTIONS = 1000
MAX_IDLE_CONNECTIONS = 100
CONNECT_TIMEOUT_S = 30

_to_close: ContextVar[AsyncExitStack] = ContextVar("responses_to_close")


def connection_pool() -> httpx2.AsyncClient:
    """Reads have no timeout here, because keep-alive pings would reset it on a stalled reply."""
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S),
        limits=httpx2.Limits(
            max_connections=MAX_CONNECTIONS, max_keepalive_connections=MAX_IDLE_CONNECTIONS
        ),
        event_hooks={"response": [_close_later]},
    )


@asynccontextmanager
async def closing_responses() -> AsyncIterator[None]:
    """Closes every response that began inside.

    Google's SDK leaves a stream open, and billed, when it is cancelled between two chunks.
    """
    async with AsyncExitStack() as stack:
        stack.callback(_to_close.reset, _to_close.set(stack))
        yield


async def _close_later(response: httpx2.Response) -> None:
    _to_close.get().push_async_callback(response.aclose)
