"""Streams a model's words to whoever is watching, a few at a time."""

import asyncio
import secrets
from typing import Self

from crewdock_contracts.subjects import TEXT_DELTA
from crewdock_contracts.turns import Lease, TextDelta
from crewdock_runtime.link import Link
from crewdock_runtime.text import clean, mask, unfinished_secret

INTERVAL_S = 0.05


def split_sendable(text: str) -> tuple[str, str]:
    """What can go out now, and the end that must wait because a secret may begin in it."""
    masked = mask(clean(text))
    cut = len(masked) - unfinished_secret(masked)
    return masked[:cut], masked[cut:]


class Deltas:
    def __init__(self, link: Link, lease: Lease, agent: str, thread: str) -> None:
        self._link = link
        self._source = {
            "session_id": lease.session_id,
            "turn_id": lease.turn_id,
            "agent": agent,
            "thread": thread,
        }
        self._sending: asyncio.Task[None] | None = None
        self.restart()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        if self._sending:
            self._sending.cancel()
        if failure is None and self._unsent:
            await self._send(mask(clean(self._unsent)))

    def restart(self) -> None:
        """Watchers drop what a failed attempt showed when they see a new stream."""
        self._stream_id, self._offset, self._unsent = secrets.token_hex(8), 0, ""

    def add(self, text: str) -> None:
        self._unsent += text
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._keep_sending())

    async def _keep_sending(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_S)
            text, self._unsent = split_sendable(self._unsent)
            if not text:
                return
            await self._send(text)

    async def _send(self, text: str) -> None:
        delta = TextDelta(**self._source, stream_id=self._stream_id, offset=self._offset, text=text)
        self._offset += len(text)
        await self._link.tell(TEXT_DELTA, delta)
