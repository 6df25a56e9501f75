"""Opens SQLite or Postgres, for the api and the relay."""

from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import event, make_url
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from crewdock_runtime.text import mask

QUEUE_SECONDS = 10
"""By then a sender has asked again, and serving both copies would only lengthen the queue."""

_DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgres": "postgresql+asyncpg",
    "postgresql": "postgresql+asyncpg",
}


def open_database(url: str, pool_size: int = 10) -> AsyncEngine:
    address = make_url(url)
    backend = address.get_backend_name()
    if backend not in _DRIVERS:
        raise ValueError("CREWDOCK_DATABASE_URL must start with sqlite:// or postgresql://")
    # A process that is paused inside a transaction must not hold its locks for long.
    postgres = {"server_settings": {"idle_in_transaction_session_timeout": "10000"}, "timeout": 10}
    engine = create_async_engine(
        address.set(drivername=_DRIVERS[backend]),
        json_serializer=lambda value: mask(to_json(value).decode()),
        json_deserializer=from_json,
        pool_size=pool_size,
        max_overflow=0,
        pool_timeout=QUEUE_SECONDS,
        hide_parameters=True,
        connect_args={"timeout": 30} if backend == "sqlite" else postgres,
    )
    if backend == "sqlite":
        Path(address.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        event.listen(engine.sync_engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: Any, _record: object) -> None:
    # The driver's own BEGIN comes too late to guard a read, so writers issue BEGIN IMMEDIATE.
    connection.isolation_level = None
    cursor = connection.cursor()
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
