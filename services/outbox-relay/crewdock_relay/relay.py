"""Takes batches of waiting rows, and marks each before or after sending, as its contract says."""

import asyncio
import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from prometheus_client import Counter
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from crewdock_relay.sender import RELAYED, Sender
from crewdock_runtime.bus import Bus
from crewdock_runtime.logs import log
from crewdock_runtime.outbox import outbox
from crewdock_runtime.tasks import heeding_cancellation

BATCH_ROWS = 200
KEEP_SENT = timedelta(minutes=10)

ROWS = Counter("crewdock_outbox_rows", "Rows that left the queue.", ["contract", "state"])

Rows = Sequence[sa.Row[Any]]

_WAITING = (
    sa.select(outbox)
    .where(outbox.c.state == "waiting")
    .order_by(outbox.c.position)
    .limit(BATCH_ROWS)
)


class Relay:
    def __init__(self, database: AsyncEngine, bus: Bus, poll_s: float) -> None:
        self._database = database.execution_options(isolation_level="AUTOCOMMIT")
        self._bus = bus
        self._poll_s = poll_s
        self.sender = Sender(bus)
        self._nudged = asyncio.Event()
        self.problem: str | None = None

    async def nudge(self, _: object) -> None:
        self._nudged.set()

    async def run(self) -> None:
        while True:
            self._nudged.clear()
            try:
                with heeding_cancellation():
                    while self._bus.connected and await self._relay_batch() == BATCH_ROWS:
                        pass
                self.problem = None
            except Exception as error:
                self.problem = f"The outbox could not be relayed: {error!r}"
                log.warning("the outbox could not be relayed", cause=repr(error))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._poll_s):
                    await self._nudged.wait()

    async def prune(self) -> None:
        old = outbox.c.created_at < datetime.now(UTC) - KEEP_SENT
        try:
            async with self._database.connect() as connection:
                await connection.execute(outbox.delete().where(outbox.c.state == "sent", old))
        except Exception as error:
            log.warning("the outbox could not be pruned", cause=repr(error))

    async def _relay_batch(self) -> int:
        async with self._database.connect() as connection:
            rows = (await connection.execute(_WAITING)).all()
            sendable = [row for row in rows if not await self._parked(connection, row)]
            await self._at_most_once(connection, _delivered(sendable, "at_most_once"))
            await self._at_least_once(connection, _delivered(sendable, "at_least_once"))
        return len(rows)

    async def _parked(self, connection: AsyncConnection, row: sa.Row[Any]) -> bool:
        if obstacle := self.sender.obstacle(row):
            log.error("an outbox row was parked", id=row.id, cause=obstacle)
            await _mark(connection, [row], "parked", obstacle)
        return obstacle is not None

    async def _at_most_once(self, connection: AsyncConnection, rows: Rows) -> None:
        """Only the relay whose mark took effect sends: a crash can lose a row, never repeat it."""
        if rows and self._bus.connected:
            for row in await _mark(connection, rows, "sent"):
                await self.sender.publish(row)

    async def _at_least_once(self, connection: AsyncConnection, rows: Rows) -> None:
        if rows:
            await self.sender.store(rows)
            await _mark(connection, rows, "sent")


def _delivered(rows: Rows, delivery: str) -> Rows:
    return [row for row in rows if RELAYED[row.contract].delivery == delivery]


async def _mark(
    connection: AsyncConnection, rows: Rows, state: str, error: str | None = None
) -> Rows:
    """Returns the rows that were still waiting."""
    positions = await connection.scalars(
        outbox.update()
        .where(outbox.c.position.in_([row.position for row in rows]), outbox.c.state == "waiting")
        .values(state=state, error=error)
        .returning(outbox.c.position)
    )
    marked = set(positions)
    ours = [row for row in rows if row.position in marked]
    for row in ours:
        ROWS.labels(row.contract, state).inc()
    return ours
