"""Connections, and what a database's trouble means to a caller."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import asyncpg  # type: ignore[import-untyped]
import sqlalchemy as sa
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.ext.asyncio import AsyncSession

from crewdock_contracts.errors import Unavailable
from crewdock_runtime import room
from crewdock_runtime.database import QUEUE_SECONDS, open_database

T = TypeVar("T")

_BEGIN_IMMEDIATE = sa.text("BEGIN IMMEDIATE")
_DISK_FULL = "53100"
_FULL_SECONDS = 10
"""Postgres shows that it is full only by refusing a write, and small ones may still fit."""


class Database:
    def __init__(self, url: str, pool_size: int) -> None:
        self.engine = open_database(url, pool_size)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._autocommitting = self.engine if self.is_sqlite else autocommit
        self._one_writer = asyncio.Lock()
        self._folder = Path(self.engine.url.database or "").parent if self.is_sqlite else None
        self._full_until = 0.0

    def shortage(self) -> str | None:
        """Says that its disk is full, if it is."""
        if self._folder:
            return room.shortage(self._folder)
        return room.full("Postgres") if time.monotonic() < self._full_until else None

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[AsyncSession]:
        with self._trouble_is_unavailability():
            async with AsyncSession(self._autocommitting, autoflush=False) as sql:
                yield sql

    async def run(
        self, statement: sa.Executable, values: dict[str, Any]
    ) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        """One statement that is a transaction of its own, in one round trip."""
        with self._trouble_is_unavailability():
            async with self._in_line(), self._autocommitting.connect() as connection:
                return (await connection.execute(statement, values)).all()

    async def run_on_sqlite(self, work: Callable[[sa.Connection], T]) -> T:
        """A transaction without the ORM."""

        def transact(connection: sa.Connection) -> T:
            with connection.begin():
                connection.execute(_BEGIN_IMMEDIATE)
                return work(connection)

        with self._trouble_is_unavailability():
            async with self._in_line(), self.engine.connect() as connection:
                return await connection.run_sync(transact)

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[AsyncSession]:
        with self._trouble_is_unavailability():
            async with self._in_line(), AsyncSession(self.engine, expire_on_commit=False) as sql:
                if self.is_sqlite:
                    await sql.execute(_BEGIN_IMMEDIATE)
                yield sql

    @contextlib.asynccontextmanager
    async def _in_line(self) -> AsyncIterator[None]:
        """SQLite has one writer. Queueing here is fair; its own busy handler sleeps and polls."""
        async with contextlib.AsyncExitStack() as held:
            if self.is_sqlite:
                async with asyncio.timeout(QUEUE_SECONDS):
                    await held.enter_async_context(self._one_writer)
            yield

    @contextlib.contextmanager
    def _trouble_is_unavailability(self) -> Iterator[None]:
        try:
            yield
        except (DataError, IntegrityError, ProgrammingError):
            raise
        except (
            DBAPIError,
            OSError,
            sa.exc.TimeoutError,
            sqlite3.OperationalError,
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
        ) as error:
            cause = getattr(error, "orig", error)
            if getattr(cause, "sqlstate", None) == _DISK_FULL:
                self._full_until = time.monotonic() + _FULL_SECONDS
            detail = self.shortage() or f"The database is not available ({cause!r})."
            raise Unavailable(detail) from error
