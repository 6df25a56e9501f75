"""Queries on the log."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeVar

import sqlalchemy as sa

from crewdock_api.record import long_texts
from crewdock_api.record.tables import EventRow, Table, TurnRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_contracts import events
from crewdock_contracts.events import Entry, Event
from crewdock_contracts.limits import KIB, PAGE_BYTES
from crewdock_contracts.resources import Page
from crewdock_contracts.turns import History, ReadHistory

Row = TypeVar("Row")

_HISTORY_PAGE = 1000
_HISTORY = [
    payload.TYPE
    for payload in (
        events.AgentBriefed,
        events.AgentNote,
        events.CorrectionStarted,
        events.DelegationEnded,
        events.DelegationStarted,
        events.HistoryCompacted,
        events.ModelReplied,
        events.StartAttempted,
        events.TaskReported,
        events.ToolCall,
        events.ToolResult,
        events.TurnStarted,
        events.UserMessage,
    )
]
_SMALL_BYTES = 8 * KIB
_columns = Table.metadata.tables["events"].c
_EVENTS = sa.select(*_columns[tuple(Event.model_fields)])
_size = sa.func.length(sa.cast(_columns.payload, sa.Text))
# A page's rows come without their large payloads, which are read once it is known where it ends.
_SIZED = sa.select(
    *_columns[tuple(name for name in Event.model_fields if name != "payload")],
    sa.case((_size <= _SMALL_BYTES, _columns.payload)).label("payload"),
    _size.label("size"),
).where(EventRow.session_id == sa.bindparam("session"))
# Building a statement costs about as much as running it, so those of every turn are built once.
_OF_SESSION = _EVENTS.where(EventRow.session_id == sa.bindparam("session"))
_AFTER = (
    _SIZED.where(EventRow.seq > sa.bindparam("after"))
    .order_by(EventRow.seq)
    .limit(sa.bindparam("most"))
)
_BEFORE = (
    _SIZED.where(EventRow.seq < sa.bindparam("before"))
    .order_by(EventRow.seq.desc())
    .limit(sa.bindparam("most"))
)
_PAYLOADS = sa.select(EventRow.seq, EventRow.payload).where(
    EventRow.session_id == sa.bindparam("session"), EventRow.seq.in_(sa.bindparam("seqs"))
)
_HISTORY_AFTER = _AFTER.where(EventRow.thread == sa.bindparam("of"), EventRow.type.in_(_HISTORY))
_NEWEST = (
    _OF_SESSION.where(EventRow.thread.in_(sa.bindparam("threads")))
    .where(EventRow.type == sa.bindparam("kind"))
    .order_by(EventRow.seq.desc())
    .limit(sa.bindparam("most"))
)

_Query = sa.Select[*tuple[Any, ...]]


async def _whole(reader: Reader, session_id: str, row: Mapping[Any, Any]) -> Event:
    payload = await long_texts.made_whole(reader.sql, session_id, row["payload"])
    return Event(**{**row, "payload": payload})


async def _fetch(reader: Reader, query: _Query, session: str, **values: object) -> list[Event]:
    rows = await reader.sql.execute(query, {"session": session, **values})
    return [await _whole(reader, session, row) for row in rows.mappings()]


async def _page(
    reader: Reader, query: _Query, session: str, limit: int, **values: object
) -> Page[Event]:
    found = await reader.sql.execute(query, {"session": session, "most": limit + 1, **values})
    rows = [dict(row) for row in found.mappings()]
    page = _one_page(rows[:limit], lambda row: row["size"])
    if large := {row["seq"]: row for row in page if row["payload"] is None}:
        payloads = await reader.sql.execute(_PAYLOADS, {"session": session, "seqs": [*large]})
        for seq, payload in payloads:
            large[seq]["payload"] = payload
    page = _one_page(page, lambda row: row["size"] + long_texts.size_apart(row["payload"]))
    items = [await _whole(reader, session, row) for row in page]
    return Page(items=items, more=len(rows) > len(page))


def _one_page(rows: Sequence[Row], size_of: Callable[[Row], int]) -> Sequence[Row]:
    """Up to the row that fills a page, so never none."""
    for count, size in enumerate(accumulate(map(size_of, rows)), 1):
        if size >= PAGE_BYTES:
            return rows[:count]
    return rows


async def page_after(reader: Reader, session_id: str, seq: int, limit: int) -> Page[Event]:
    return await _page(reader, _AFTER, session_id, limit, after=seq)


async def page_before(reader: Reader, session_id: str, seq: int, limit: int) -> Page[Event]:
    page = await _page(reader, _BEFORE, session_id, limit, before=seq)
    return Page(items=page.items[::-1], more=page.more)


async def history(reader: Reader, session_id: str, wanted: ReadHistory) -> History:
    """What a model's messages are rebuilt from."""
    thread, after_seq = wanted.thread, wanted.after_seq

    async def newest(type: str) -> list[Event]:
        return await _fetch(
            reader, _NEWEST, session=session_id, threads=[thread], kind=type, most=1
        )

    briefing = []
    skips_ahead = after_seq == 0 and not wanted.whole
    if skips_ahead and (compactions := await newest(events.HistoryCompacted.TYPE)):
        after_seq = compactions[0].payload["through_seq"]
        briefing = [e for e in await newest(events.AgentBriefed.TYPE) if e.seq <= after_seq]
    page = await _page(
        reader, _HISTORY_AFTER, session_id, _HISTORY_PAGE, of=thread, after=after_seq
    )
    return History(events=briefing + page.items, more=page.more)


async def entries_of(tx: Tx, turn: TurnRow, types: Collection[str]) -> list[Entry]:
    """In order, with those that this transaction is about to store.

    A stored tool call comes without its long arguments, of which a turn may have any number.
    """
    query = _EVENTS.where(EventRow.turn_id == turn.id, EventRow.type.in_(types))
    rows = (await tx.sql.execute(query.order_by(EventRow.seq))).mappings()
    stored = [
        Event(**row)
        if row["type"] == events.ToolCall.TYPE
        else await _whole(tx, turn.session_id, row)
        for row in rows
    ]
    unstored = tx.entries.get(turn.session_id, [])
    return [
        *stored,
        *(entry for entry, turn_id in unstored if turn_id == turn.id and entry.type in types),
    ]


async def messages_to(reader: Reader, session_id: str, agents: Collection[str]) -> list[str]:
    kind = events.UserMessage.TYPE
    found = await _fetch(
        reader, _NEWEST, session=session_id, threads=[*agents], kind=kind, most=_HISTORY_PAGE
    )
    return [event.payload["text"] for event in reversed(found)]
