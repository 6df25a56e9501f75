"""Connects to the api, again and again, until it says that this runner may not."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from pydantic import ValidationError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from crewdock_contracts.runner import FRAME_BYTES, TAKEN, UNAUTHORIZED, WRONG_FOLDER, Hello, Welcome

Say = Callable[[str], None]
Use = Callable[[ClientConnection, Welcome], Awaitable[None]]

# Longer than the api takes to notice that this runner's own last connection is dead.
TAKEN_PATIENCE_SECONDS = 60
_LONGEST_WAIT_SECONDS = 3
_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_BAD_TOKEN = (
    "The api refused this runner's token: it is wrong or revoked, or its project is not in runner "
    "mode or is gone. "
    "A maintainer of the project can make a new one."
)
_TAKEN = "Another runner is connected for this project."


class RunnerRefused(Exception):
    """Trying again would not help. The message is for the person who started the runner."""


def endpoint_of(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in _SCHEMES or not parts.netloc:
        raise RunnerRefused(f"{url} is not the api's address, such as https://crewdock.example.")
    path = parts.path.rstrip("/").removesuffix("/v1/runner")
    return f"{_SCHEMES[parts.scheme]}://{parts.netloc}{path}/v1/runner"


class Dialer:
    def __init__(self, url: str, token: str, folder: Path, say: Say) -> None:
        self._endpoint, self._token, self._folder, self._say = endpoint_of(url), token, folder, say
        self._trouble = ""
        self._failures = 0
        self._taken_since: float | None = None

    async def keep_connected(self, use: Use) -> NoReturn:
        while True:
            try:
                await self._connect(use)
                trouble = "The api closed the connection."
            except (OSError, WebSocketException, ValidationError) as error:
                trouble = self._explain(error)
            if trouble != self._trouble:
                self._say(f"{trouble} Trying again.")
            self._trouble, self._failures = trouble, self._failures + 1
            await asyncio.sleep(min(0.25 * self._failures, _LONGEST_WAIT_SECONDS))

    async def _connect(self, use: Use) -> None:
        headers = {"Authorization": f"Bearer {self._token}"}
        dial = connect(self._endpoint, additional_headers=headers, max_size=FRAME_BYTES)
        async with dial as connection:
            with contextlib.suppress(ConnectionClosed):  # Receiving gives the reason.
                await connection.send(Hello(folder=str(self._folder)).model_dump_json())
            welcome = Welcome.model_validate_json(await asyncio.wait_for(connection.recv(), 30))
            self._trouble, self._failures, self._taken_since = "", 0, None
            await use(connection, welcome)

    def _explain(self, error: Exception) -> str:
        status = error.response.status_code if isinstance(error, InvalidStatus) else None
        close = error.rcvd if isinstance(error, ConnectionClosed) else None
        code, reason = (close.code, close.reason) if close else (None, "")
        if status in (401, 403) or code == UNAUTHORIZED:
            raise RunnerRefused(_BAD_TOKEN) from None
        if code == WRONG_FOLDER:
            raise RunnerRefused(f"This project's folder is {reason}. Start the runner there.")
        if code == TAKEN:
            self._taken_since = self._taken_since or time.monotonic()
            if time.monotonic() - self._taken_since > TAKEN_PATIENCE_SECONDS:
                raise RunnerRefused(f"{_TAKEN} Stop it first.") from None
            return _TAKEN
        if isinstance(error, ConnectionClosed):
            return "The connection to the api was lost."
        return f"Could not connect to {self._endpoint} ({str(error) or 'timed out'})."
