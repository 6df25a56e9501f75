"""Numbers entries and stores them. On Postgres that is one statement, and so one round trip."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from crewdock_api.record.columns import now
from crewdock_api.record.tables import EventRow, LogRow, Table
from crewdock_contracts.events import Entry
from crewdock_runtime.text import mask

Entries = Sequence[tuple[Entry, str | None]]
"""Each with the id of its turn."""


def appending(session_id: str) -> str:
    """Two clauses of a Postgres `WITH`, for the parameters from `arrays_of`. `log` is the first."""
    return f"""
    log AS (
        UPDATE logs SET last_seq = last_seq + :count WHERE session_id = {session_id}
        RETURNING session_id, last_seq
    ), stored AS (
        INSERT INTO events (session_id, seq, type, actor, payload, thread, turn_id, at)
        SELECT session_id, last_seq - :count + place, type, actor::json, payload::json,
            thread, turn_id, :at
        FROM log, unnest(
            (:types)::text[], (:actors)::text[], (:payloads)::text[],
            (:threads)::text[], (:turn_ids)::text[]
        ) WITH ORDINALITY AS entry (type, actor, payload, thread, turn_id, place)
    )"""


def arrays_of(entries: Entries) -> dict[str, Any]:
    return {
        "count": len(entries),
        "types": [entry.type for entry, _ in entries],
        "actors": [entry.actor.model_dump_json() for entry, _ in entries],
        "payloads": [mask(to_json(entry.payload).decode()) for entry, _ in entries],
        "threads": [entry.thread for entry, _ in entries],
        "turn_ids": [turn_id for _, turn_id in entries],
        "at": now(),
    }


_APPEND = sa.text(f"WITH {appending(':session')} SELECT last_seq FROM log")
_logs = Table.metadata.tables[LogRow.__tablename__]
_INSERT_EVENTS = Table.metadata.tables[EventRow.__tablename__].insert()
_RESERVE_SEQS = (
    _logs.update()
    .where(_logs.c.session_id == sa.bindparam("session"))
    .values(last_seq=_logs.c.last_seq + sa.bindparam("count"))
    .returning(_logs.c.last_seq)
)


def append(connection: sa.Connection, session_id: str, entries: Entries) -> int:
    """Returns the last number. The log stays locked until the commit."""
    if connection.dialect.name == "postgresql":
        values = {"session": session_id, **arrays_of(entries)}
        return int(connection.execute(_APPEND, values).scalar_one())
    reserve = {"session": session_id, "count": len(entries)}
    last = int(connection.execute(_RESERVE_SEQS, reserve).scalar_one())
    at = now()
    rows = [
        {**vars(entry), "session_id": session_id, "at": at, "seq": seq, "turn_id": turn_id}
        for seq, (entry, turn_id) in enumerate(entries, last - len(entries) + 1)
    ]
    connection.execute(_INSERT_EVENTS, rows)
    return last
