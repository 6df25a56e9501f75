"""Stands between a relay and a test's own NATS server, to see what it sends or end it mid-send."""

import asyncio
import contextlib


class Tap:
    def __init__(self, nats):
        self._nats = nats
        self._trap = None
        self.passed = bytearray()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()

    def through(self, url):
        return url.replace(f":{self._nats.port}", f":{self.port}")

    def at(self, contract, end_relay, arrives):
        """Calls `end_relay` when the next such message leaves it. Gives a future for that."""
        sprung = asyncio.get_running_loop().create_future()
        self._trap = f"PUB {contract.subject()} ".encode(), end_relay, arrives, sprung
        return sprung

    async def _serve(self, relay_reader, relay_writer):
        reader, writer = await asyncio.open_connection(self._nats.host, self._nats.port)
        await asyncio.gather(self._copy(relay_reader, writer), self._copy(reader, relay_writer))

    async def _copy(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while chunk := await reader.read(2**20):
                self.passed += chunk
                writer.write(self._what_arrives(chunk))
                await writer.drain()

    def _what_arrives(self, chunk):
        if not self._trap or self._trap[0] not in chunk:
            return chunk
        (_, end_relay, arrives, sprung), self._trap = self._trap, None
        end_relay()
        sprung.set_result(None)
        return chunk if arrives else b""
