"""Looks at an HTTP answer's body while somebody else's SDK reads it."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import httpx2


def watch_body(response: httpx2.Response, on_bytes: Callable[[int], None]) -> None:
    """`on_bytes` is told how many have come so far, and may end the reading by raising."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Watched(response.stream, on_bytes)


@dataclass
class _Watched(httpx2.AsyncByteStream):
    stream: httpx2.AsyncByteStream
    on_bytes: Callable[[int], None]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            self.on_bytes(size := size + len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
