"""How a command is carried into a pod: an exec each, through the API server.

An exec has no variables, and its arguments are in the URL, which audit logs keep. So each one
starts the same small shell, which says that it is there and then reads its order from its input.
Until that order is sent, nothing has run.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType

from crewdock_broker.sandbox.common import keeper
from crewdock_broker.sandbox.common.commands import output_of
from crewdock_broker.sandbox.common.orders import order_of
from crewdock_broker.sandbox.kubernetes.cluster import Cluster, ClusterRefused
from crewdock_broker.sandbox.kubernetes.names import MAIN
from crewdock_broker.shell import EffectFailed, SandboxLost

_INPUT, _STATUS = 0, 3
_HELLO = b"crewdock"
TAKE_ORDER = f'printf {_HELLO.decode()}; IFS= read -r order && eval "$(printf %b "$order")"'
_HELLO_SECONDS = 60


class NotStarted(EffectFailed):
    """The order was not sent."""


class CutOff(SandboxLost):
    def __init__(self) -> None:
        super().__init__(
            "The connection to the sandbox broke while this ran, so it may have taken effect in "
            "full or in part. It was not run again: check before you repeat it."
        )


class _Streams:
    """Each message starts with the number of its stream. The last says how the process ended."""

    def __init__(self, socket: ClientWebSocketResponse) -> None:
        self._socket = socket
        self.ending = ""

    async def write(self, data: bytes) -> None:
        with contextlib.suppress(ClientError, ConnectionError):  # Its reader sees the end too.
            await self._socket.send_bytes(bytes([_INPUT]) + data)

    async def output(self) -> AsyncIterator[bytes]:
        async for message in self._socket:
            if message.type != WSMsgType.BINARY or len(message.data) < 2:
                continue
            if message.data[0] == _STATUS:
                self.ending = json.loads(message.data[1:]).get("message", "It ended.")
                return
            yield message.data[1:]
            # A read that finds data waiting does not give other tasks a turn.
            await asyncio.sleep(0)
        raise CutOff


@dataclass(frozen=True)
class Channel:
    cluster: Cluster
    pod: str
    container: str = MAIN

    @contextlib.asynccontextmanager
    async def start(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str],
        input: asyncio.Queue[bytes] | None = None,
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        async with await self._connect(command=["sh", "-c", TAKE_ORDER]) as socket:
            streams = _Streams(socket)
            output = streams.output()
            await _until_hello(streams, output)
            order = order_of(argv, variables, has_input=input is not None)
            feeding = asyncio.create_task(_feed(streams, order, input))
            try:
                yield output
            finally:
                feeding.cancel()

    async def run_briefly(self, *argv: str, limit_s: float = 60) -> str:
        """Runs a script of the broker's own, and gives its output. May raise `TimeoutError`."""
        return await output_of(self.start(["sh", "-c", *argv], {}), limit_s)

    async def kill_marked(self, marked: str) -> None:
        await keeper.kill_marked(self._attached(), self.run_briefly, marked)

    @contextlib.asynccontextmanager
    async def _attached(self) -> AsyncIterator[_Streams]:
        async with await self._connect() as socket:
            yield _Streams(socket)

    async def _connect(self, **command: list[str]) -> ClientWebSocketResponse:
        """With no command, to the container's main process."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), "true")
        try:
            return await self.cluster.connect(
                self.pod,
                "exec" if command else "attach",
                container=self.container,
                **streams,
                **command,
            )
        except ClusterRefused as refusal:
            if refusal.status in (401, 403):
                raise
            raise NotStarted(str(refusal)) from None


async def _until_hello(streams: _Streams, output: AsyncIterator[bytes]) -> None:
    said = b""
    with contextlib.suppress(CutOff, TimeoutError):
        async with asyncio.timeout(_HELLO_SECONDS):
            async for chunk in output:
                if _HELLO in (said := (said + chunk)[-2000:]):
                    return
    why = f"{said.decode(errors='replace')} {streams.ending}".strip()
    raise NotStarted(why or "The pod did not answer.")


async def _feed(streams: _Streams, order: bytes, input: asyncio.Queue[bytes] | None) -> None:
    await streams.write(order)
    while input:
        await streams.write(await input.get())
