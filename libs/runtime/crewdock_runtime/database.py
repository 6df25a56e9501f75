"""Opens SQLite or Postgres, for the api and the relay."""

from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Dialect, Engine, event, make_url
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from crewdock_runtime import sqlite_driver
from crewdock_runtime.postgres_urls import for_asyncpg
from crewdock_runtime.text import mask

QUEUE_SECONDS = 10
"""By then a sender has asked again, and serving both copies would only lengthen the queue."""

_DRIVERS = {
    "sqlite": sqlite_driver.DRIVER,
    "postgres": "postgresql+asyncpg",
    "postgresql": "postgresql+asyncpg",
}
# A process that is paused inside a transaction must not hold its locks for long.
_IDLE_SETTING, _IDLE_MILLISECONDS = "idle_in_transaction_session_timeout", 10_000
_POOLED = "pooled"
_UNNAMED_STATEMENTS = {
    "statement_cache_size": 0,
    "prepared_statement_cache_size": 0,
    "prepared_statement_name_func": lambda: "",
}


def open_database(url: str, pool_size: int = 10) -> AsyncEngine:
    address = make_url(url)
    backend = address.get_backend_name()
    if backend not in _DRIVERS:
        raise ValueError("CREWDOCK_DATABASE_URL must start with sqlite:// or postgresql://")
    arguments: dict[str, Any] = {"timeout": 30}
    if backend != "sqlite":
        address, arguments = for_asyncpg(address)
    engine = create_async_engine(
        address.set(drivername=_DRIVERS[backend]),
        json_serializer=lambda value: mask(to_json(value).decode()),
        json_deserializer=from_json,
        pool_size=pool_size,
        max_overflow=0,
        pool_timeout=QUEUE_SECONDS,
        hide_parameters=True,
        connect_args=arguments,
    )
    if backend == "sqlite":
        Path(address.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        event.listen(engine.sync_engine, "connect", _configure_sqlite)
    else:
        event.listen(engine.sync_engine, "do_connect", partial(_connect, engine.sync_engine))
    return engine


def _connect(
    engine: Engine, dialect: Dialect, record: Any, _: object, arguments: dict[str, Any]
) -> Any:
    """Behind a pooler each transaction may get another server, so nothing may outlast one."""
    connection: Any = dialect.connect(**arguments)
    try:
        record.info[_POOLED] = not connection.run_async(_configure_if_direct)
    except BaseException:
        connection.terminate()
        raise
    if not record.info[_POOLED]:
        return connection
    connection.close()
    # Only now, since any listener slows every statement of the engine.
    if not event.contains(engine, "begin", _configure_pooled_transaction):
        event.listen(engine, "begin", _configure_pooled_transaction)
    return dialect.connect(**arguments | _UNNAMED_STATEMENTS)


async def _configure_if_direct(connection: Any) -> bool:
    """A pooler makes up the process id that it tells a client."""
    setting = f"set_config('{_IDLE_SETTING}', '{_IDLE_MILLISECONDS}', false)"
    same = f"pg_backend_pid() = {connection.get_server_pid():d}"
    return bool(await connection.execute(f"SELECT {setting} WHERE {same}") == "SELECT 1")


def _configure_pooled_transaction(connection: Connection) -> None:
    autocommits = connection.get_execution_options().get("isolation_level") == "AUTOCOMMIT"
    if connection.info[_POOLED] and not autocommits:
        connection.exec_driver_sql(f"SET LOCAL {_IDLE_SETTING} = {_IDLE_MILLISECONDS}")


def _configure_sqlite(connection: Any, _record: object) -> None:
    # The driver's own BEGIN comes too late to guard a read, so writers issue BEGIN IMMEDIATE.
    connection.isolation_level = None
    cursor = connection.cursor()
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
