"""Works off the queued notices: each address by itself, and a failed one again later."""

import asyncio
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api import metrics
from crewdock_api.context import Api
from crewdock_api.notices import sending
from crewdock_api.notices.rules import urls
from crewdock_api.record.columns import now
from crewdock_api.record.tables import NoticeAddressRow, NoticeRow

INTERVAL_SECONDS = 1
RETRY_AFTER_SECONDS: tuple[float, ...] = (2, 10, 30, 120, 600, 1800, 7200)
LEASE = timedelta(seconds=sending.TIMEOUT_SECONDS + 25)
"""After this, an attempt whose replica has died is made again."""
_FAREWELL_SECONDS = 3

_IS_DUE = NoticeRow.due_at <= sa.bindparam("now")
_ADDRESSES = sa.select(NoticeRow.address_id).where(_IS_DUE).distinct()
_NEXT = (
    sa.select(NoticeRow, NoticeAddressRow)
    .join_from(NoticeRow, NoticeAddressRow)
    .where(_IS_DUE, NoticeRow.address_id == sa.bindparam("address"))
    .order_by(NoticeRow.due_at)
    .limit(1)
    .with_for_update(of=NoticeRow, skip_locked=True)
)


class Courier:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._serving: set[str] = set()

    async def look(self) -> None:
        async with self._api.read() as reader:
            due = await reader.all(_ADDRESSES, now=now())
        for address_id in set(due) - self._serving:
            self._serving.add(address_id)
            self._api.tasks.spawn(self._serve(address_id))

    async def _serve(self, address_id: str) -> None:
        try:
            more = True
            while more:
                more = await _see_through(asyncio.create_task(self._carry_next(address_id)))
        finally:
            self._serving.discard(address_id)

    async def _carry_next(self, address_id: str) -> bool:
        if claimed := await self._claim(address_id):
            await self._carry(*claimed)
        return claimed is not None

    async def _claim(self, address_id: str) -> tuple[NoticeRow, NoticeAddressRow] | None:
        async with self._api.transaction() as tx:
            if (found := await tx.together(_NEXT, address=address_id, now=now())) is None:
                return None
            notice, address = found
            notice.attempts, notice.due_at = notice.attempts + 1, now() + LEASE
        return notice, address

    async def _carry(self, notice: NoticeRow, address: NoticeAddressRow) -> None:
        failure = await sending.attempt(address, notice.id, notice.content)
        waits_s = RETRY_AFTER_SECONDS[notice.attempts - 1 :] if failure else ()
        if failure and not waits_s:
            metrics.NOTICES.labels(urls.kind_of(address.url), "given_up").inc()
        async with self._api.transaction() as tx:
            await sending.note_outcome(tx, address.id, failure)
            if waits_s:
                later = sa.update(NoticeRow).values(due_at=now() + timedelta(seconds=waits_s[0]))
                await tx.sql.execute(later.filter_by(id=notice.id, attempts=notice.attempts))
            else:
                await tx.sql.execute(sa.delete(NoticeRow).filter_by(id=notice.id))


async def _see_through(carrying: asyncio.Task[bool]) -> bool:
    """A shutdown waits a little, or a notice that has just arrived would be sent again."""
    try:
        return await asyncio.shield(carrying)
    except asyncio.CancelledError:
        await asyncio.wait([carrying], timeout=_FAREWELL_SECONDS)
        carrying.cancel()
        await asyncio.gather(carrying, return_exceptions=True)
        raise
