"""A TCP proxy on loopback, in front of a test's own server, that can stall or drop connections."""

import asyncio
import contextlib


class Proxy:
    def __init__(self, port, stall_after_bytes=None):
        self._target, self._stall_after_bytes = port, stall_after_bytes
        self._writers = []
        self.release = asyncio.Event()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.release.set()
        self.drop()

    def drop(self):
        while self._writers:
            self._writers.pop().close()

    async def _serve(self, client_reader, client_writer):
        with contextlib.closing(client_writer), contextlib.suppress(OSError):
            reader, writer = await asyncio.open_connection("127.0.0.1", self._target)
            self._writers += [client_writer, writer]
            await asyncio.gather(
                self._copy(client_reader, writer), self._copy(reader, client_writer)
            )

    async def _copy(self, reader, writer):
        copied = 0
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
                await writer.drain()
                copied += len(chunk)
                if self._stall_after_bytes and copied > self._stall_after_bytes:
                    await self.release.wait()
