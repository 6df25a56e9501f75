"""Live news of an action, a few times a second however fast it comes."""

import asyncio
import codecs
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Literal

from crewdock_contracts.effects import Execute
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import KIB
from crewdock_contracts.queries import Progress, Waiting
from crewdock_contracts.subjects import PROGRESS, REPORT_WAITING
from crewdock_runtime.link import Link
from crewdock_runtime.text import clean

INTERVAL_S = 0.2
_MESSAGE_BYTES = 16 * KIB


class Live:
    def __init__(self, link: Link, order: Execute) -> None:
        self._link, self._order = link, order
        self._unsent = bytearray()
        self._skipped = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add_output(self, chunk: bytes) -> None:
        self._unsent += chunk
        if len(self._unsent) > _MESSAGE_BYTES:
            del self._unsent[:-_MESSAGE_BYTES]
            self._skipped = True

    async def stream_output(self) -> None:
        """Until cancelled. What is unsent by then arrives with the result."""
        while True:
            await asyncio.sleep(INTERVAL_S)
            if self._unsent:
                text = ("\n[…]\n" if self._skipped else "") + self._decoder.decode(self._unsent)
                self._unsent, self._skipped = bytearray(), False
                await self.tell("output", clean(text))

    async def pulling(self, text: str, percent: float | None) -> None:
        await self.tell("pull", text, percent)

    async def waiting(self, detail: str | None) -> bool:
        """Says whether the api has heard."""
        order = self._order
        news = Waiting(action_id=order.action_id, project_id=order.site.project_id, detail=detail)
        try:
            await self._link.ask(REPORT_WAITING, news)
        except Refusal:
            return False
        return True

    async def tell(
        self, kind: Literal["output", "pull"], text: str, percent: float | None = None
    ) -> None:
        progress = Progress(
            project_id=self._order.site.project_id,
            session_id=self._order.session_id,
            action_id=self._order.action_id,
            kind=kind,
            text=text,
            percent=percent,
        )
        await self._link.tell(PROGRESS, progress)


@dataclass(frozen=True)
class Caller:
    """The action that commands run for. Once `stop` is set, they end and no further one starts."""

    action_id: str = ""
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    live: Live | None = None
    has_sent: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while a command may have started in a sandbox."""

    def add_output(self, chunk: bytes) -> None:
        if self.live:
            self.live.add_output(chunk)

    async def pulling(self, text: str, percent: float | None) -> None:
        if self.live:
            await self.live.pulling(text, percent)

    async def waiting(self, detail: str | None) -> bool:
        return await self.live.waiting(detail) if self.live else True

    @contextlib.asynccontextmanager
    async def following(self, stop: asyncio.Event) -> AsyncIterator[None]:
        """Streams one command's output, and passes a stop on to it."""

        async def pass_on() -> None:
            await self.stop.wait()
            stop.set()

        if self.stop.is_set():
            stop.set()
        work = [pass_on(), *([self.live.stream_output()] if self.live else [])]
        tasks = [asyncio.create_task(each) for each in work]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
