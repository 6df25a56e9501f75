"""SQLite for SQLAlchemy's asyncio, which goes to a thread only for what may take long.

A trip to a thread costs more than most statements do, and aiosqlite makes four for each. Here a
short read, and an insert or update under the write lock, run in place. What can wait for a lock
or the disk, or may touch any number of rows, goes to the connection's thread.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, Self

from sqlalchemy import URL, AsyncAdaptedQueuePool, Pool
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.util import await_

from crewdock_runtime.threads import in_thread

DRIVER = "sqlite+crewdock"
_SHORT_STEPS = 100_000
"""Of SQLite's virtual machine: a few milliseconds."""
_ROWS_AT_ONCE = 1000


class _Connection(sqlite3.Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._thread = ThreadPoolExecutor(1, "sqlite")

    def cursor(self, factory: Any = None) -> Any:
        return super().cursor(_Cursor)

    def commit(self) -> None:
        if self.in_transaction:
            self.aside(super().commit)

    def close(self) -> None:
        self._thread.shutdown()
        super().close()

    def aside(self, work: Callable[[], object]) -> None:
        await_(in_thread(work, self._thread))

    def briefly(self, read: Callable[[], object]) -> bool:
        """False if it was broken off, which does a transaction no harm."""
        self.set_progress_handler(lambda: 1, _SHORT_STEPS)
        try:
            read()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
                raise
            return False
        finally:
            self.set_progress_handler(None, 0)
        return True


class _Cursor(sqlite3.Cursor):
    connection: _Connection
    _rows: Iterator[Any]
    _is_detached = False

    def execute(self, sql: str, parameters: Any = ()) -> Self:
        return self._run(sql, partial(super().execute, sql, parameters))

    def executemany(self, sql: str, parameters: Any) -> Self:
        return self._run(sql, partial(super().executemany, sql, parameters))

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int | None = 1) -> list[Any]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def close(self) -> None:
        if not self._is_detached:
            super().close()

    async def _async_soft_close(self) -> None:
        """SQLAlchemy's word that the result may be read after its connection has been let go."""
        self._rows = iter(self.fetchall())
        self.close()
        self._is_detached = True

    def _run(self, sql: str, begin: Callable[[], object]) -> Self:
        def run() -> None:
            begin()
            first = list(islice(self, _ROWS_AT_ONCE))
            self._rows = chain(first, self) if len(first) == _ROWS_AT_ONCE else iter(first)

        await_(asyncio.sleep(0))  # Or many short statements would add up to a long stall.
        verb = sql.lstrip()[:6]
        if verb in ("INSERT", "UPDATE") and self.connection.in_transaction:
            run()
        elif not (verb == "SELECT" and self.connection.briefly(run)):
            self.connection.aside(run)
        return self


class Dialect(SQLiteDialect_pysqlite):
    driver = "crewdock"
    is_async = True
    supports_statement_cache = True

    @classmethod
    def get_pool_class(cls, url: URL) -> type[Pool]:
        return AsyncAdaptedQueuePool

    def connect(self, *arguments: Any, **options: Any) -> Any:
        return super().connect(*arguments, **options, factory=_Connection)


registry.register("sqlite.crewdock", __name__, Dialect.__name__)
