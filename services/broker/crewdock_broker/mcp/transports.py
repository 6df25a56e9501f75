"""The two ways to a server, in the shape that the SDK's client takes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from crewdock_broker.shell import EffectFailed, Shell, Streams
from crewdock_contracts.limits import MIB, REQUEST_BODY_BYTES
from crewdock_runtime.responses import watch_body

_UNREAD_MESSAGES = 1000
_KEEPING_ERRORS_APART = '2>"$HOME/.mcp-$$"; set -- $?; echo; tail -n 5 "$HOME/.mcp-$$"; exit $1'
TransportStreams = tuple[Any, Any]


@contextlib.asynccontextmanager
async def over_http(url: str, headers: Mapping[str, str]) -> AsyncIterator[TransportStreams]:
    """The SDK follows a redirect only within the origin, so the token goes nowhere else."""
    http = httpx2.AsyncClient(
        headers={**headers, "Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(30, read=None),
        event_hooks={"response": [_bound]},
    )
    async with http, streamable_http_client(url, http_client=http) as streams:
        yield streams


async def _bound(response: httpx2.Response) -> None:
    """The SDK limits each event of a stream, and reads any other answer whole."""
    if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
        watch_body(response, _require_within_limit)


def _require_within_limit(size: int) -> None:
    if size > REQUEST_BODY_BYTES:
        raise EffectFailed(f"Its answer is over {REQUEST_BODY_BYTES // MIB} MiB.")


@contextlib.asynccontextmanager
async def in_sandbox(shell: Shell, command: str) -> AsyncIterator[TransportStreams]:
    """Its standard error is kept apart, and its end is printed when the server exits."""
    to_client, read = anyio.create_memory_object_stream[SessionMessage | Exception](
        _UNREAD_MESSAGES
    )
    write, from_client = anyio.create_memory_object_stream[SessionMessage]()
    lines, input = _Lines(), asyncio.Queue[bytes]()

    def on_output(chunk: bytes) -> None:
        for message in lines.feed(chunk):
            with contextlib.suppress(anyio.WouldBlock, anyio.BrokenResourceError):
                to_client.send_nowait(message)

    async def send() -> None:
        async for each in from_client:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            input.put_nowait(f"{text}\n".encode())

    async def serve() -> None:
        line = f"(\n{command}\n) {_KEEPING_ERRORS_APART}"
        ended = await shell.run_aside(line, Streams(on_output, input))
        raise EffectFailed(f"It exited with code {ended.exit_code}. {lines.other.strip()}".strip())

    with to_client, read, write, from_client:
        async with anyio.create_task_group() as group:
            group.start_soon(send)
            group.start_soon(serve)
            yield read, write
            group.cancel_scope.cancel()


class _Lines:
    def __init__(self) -> None:
        self._rest = b""
        self.other = ""
        """The end of what was not a message."""

    def feed(self, chunk: bytes) -> list[SessionMessage]:
        *whole, rest = (self._rest + chunk).split(b"\n")
        self._rest = rest if len(rest) <= REQUEST_BODY_BYTES else b""
        messages = []
        for line in whole:
            try:
                message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                messages.append(SessionMessage(message))
            except ValueError:
                self.other = f"{self.other}\n{line[-1000:].decode(errors='replace')}"[-1000:]
        return messages
