"""Proxies on loopback, which stand for the network between two parts of the run."""

import asyncio
import contextlib
import re
from collections import Counter, deque

from tests.support.server import HOST, free_port

_CHUNK_BYTES = 256 * 1024
_WRITE = re.compile(rb"(POST|PUT|PATCH) (?!\S+(git-upload-pack|graphql) )")
_BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Proxy:
    """Passes each connection to the first of `ports` that takes it."""

    def __init__(self, *ports):
        self.port, self.ports = free_port(), ports
        self._asking, self._answering = asyncio.Event(), asyncio.Event()
        self._connections = set()

    async def __aenter__(self):
        self._mend()
        self._server = await asyncio.start_server(self._serve, HOST, self.port)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self._reset()
        await asyncio.gather(*self._connections, return_exceptions=True)

    @contextlib.asynccontextmanager
    async def partition(self):
        """Nothing passes and nobody is told. Afterwards it arrives late, as TCP sends it again."""
        self._asking.clear()
        self._answering.clear()
        try:
            yield
        finally:
            self._mend()

    @contextlib.asynccontextmanager
    async def sever(self):
        """Requests arrive and take effect. Their answers never do, and the connections break."""
        self._answering.clear()
        try:
            yield
        finally:
            self._reset()
            self._mend()

    def _mend(self):
        self._asking.set()
        self._answering.set()

    def _reset(self):
        for connection in self._connections:
            connection.cancel()

    async def _serve(self, from_client, to_client):
        self._connections.add(connection := asyncio.current_task())
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.ExitStack() as ends:
            ends.callback(self._connections.discard, connection)
            ends.callback(to_client.close)
            await self._asking.wait()
            from_server, to_server = await self._connect()
            ends.callback(to_server.close)
            asking, answering = self._filters()
            both = [
                asyncio.create_task(_pump(from_client, to_server, self._asking, asking)),
                asyncio.create_task(_pump(from_server, to_client, self._answering, answering)),
            ]
            for pump in both:
                ends.callback(pump.cancel)
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)

    async def _connect(self):
        for port in self.ports[:-1]:
            with contextlib.suppress(OSError):
                return await asyncio.open_connection(HOST, port)
        return await asyncio.open_connection(HOST, self.ports[-1])

    def _filters(self):
        """For one connection: what becomes of a chunk in each direction."""
        return bytes, bytes


async def _pump(reader, writer, passable, changed):
    with contextlib.suppress(OSError):
        while True:
            chunk = await reader.read(_CHUNK_BYTES)
            await passable.wait()
            if not chunk:
                return
            writer.write(changed(chunk))
            await writer.drain()


class ForgeProxy(Proxy):
    """Writes are rare, so a cut waits for the next one, however long that takes.

    Cuts that have piled up take only three writes in a row: more would outlast a push's 30 s.
    """

    def __init__(self):
        super().__init__()
        self.url = f"http://{HOST}:{self.port}"
        self.due, self.made = deque(), Counter()
        self._is_down, self._in_a_row = False, 0

    @contextlib.asynccontextmanager
    async def down(self):
        self._is_down = True
        self._reset()
        try:
            yield
        finally:
            self._is_down = False

    @contextlib.asynccontextmanager
    async def cut(self, how):
        """`before` or `after` the write takes effect, or with a `502` in place of its answer."""
        self.due.append(how)
        yield

    def _filters(self):
        how = None

        def asking(chunk):
            nonlocal how
            if how is None and _WRITE.match(chunk):
                self._in_a_row = (self._in_a_row + 1) % 4 if self.due else 0
                if self._in_a_row:
                    how = self.due.popleft()
                    self.made[how] += 1
            if self._is_down or how == "before":
                raise ConnectionResetError
            return chunk

        def answering(chunk):
            nonlocal how
            if how == "502":
                how = "after"
                return _BAD_GATEWAY
            if how == "after":
                raise ConnectionResetError
            return chunk

        return asking, answering
