"""What may take long leaves the event loop free, on a real SQLite file."""

import asyncio
import contextlib
import sqlite3
import threading

import pytest
import sqlalchemy as sa

from crewdock_runtime.database import open_database

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :most)"
NUMBERS = sa.text(f"SELECT i FROM ({COUNTING} SELECT i FROM n)")
SUM = sa.text(f"SELECT sum(i), thread() FROM ({COUNTING} SELECT i FROM n)")


@pytest.fixture
async def engine(tmp_path):
    engine = open_database(f"sqlite:///{tmp_path}/test.db", pool_size=1)
    async with engine.connect() as connection:
        await connection.exec_driver_sql("CREATE TABLE notes (text)")
    yield engine
    await engine.dispose()


async def test_a_long_read_gives_way_and_does_its_transaction_no_harm(engine):
    async def gave_way(most):
        total, thread = (await connection.execute(SUM, {"most": most})).one()
        assert total == most * (most + 1) // 2
        return thread != threading.get_native_id()

    async with engine.begin() as connection:
        driver = (await connection.get_raw_connection()).driver_connection
        driver.create_function("thread", 0, threading.get_native_id)
        await connection.exec_driver_sql("BEGIN IMMEDIATE")
        await connection.exec_driver_sql("INSERT INTO notes VALUES ('kept')")
        assert (await gave_way(10), await gave_way(100_000)) == (False, True)

    async with engine.connect() as connection:
        assert await connection.scalar(sa.text("SELECT text FROM notes")) == "kept"


async def test_a_result_is_whole_after_its_connection_has_gone_and_in_batches(engine):
    def in_batches(connection):
        return connection.execute(NUMBERS.execution_options(yield_per=7), {"most": 2500}).all()

    async with engine.connect() as connection:
        result = await connection.execute(NUMBERS, {"most": 2500})
        batched = await connection.run_sync(in_batches)
    await engine.dispose()

    assert result.all() == batched == [(number,) for number in range(1, 2501)]


async def test_one_that_is_cancelled_while_it_waits_for_the_lock_does_not_keep_it(engine):
    async def write(text):
        async with engine.begin() as connection:
            driver = (await connection.get_raw_connection()).driver_connection
            driver.set_trace_callback(lambda _: loop.call_soon_threadsafe(waiting.set))
            await connection.exec_driver_sql("BEGIN IMMEDIATE")
            await connection.exec_driver_sql("INSERT INTO notes VALUES (?)", (text,))

    waiting, loop = asyncio.Event(), asyncio.get_running_loop()
    with contextlib.closing(sqlite3.connect(engine.url.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        cancelled = asyncio.create_task(write("cancelled"))
        await waiting.wait()
        cancelled.cancel()
        await asyncio.sleep(0)
        other.rollback()
        await asyncio.wait([cancelled])
        await write("next")

        assert cancelled.cancelled()
        assert other.execute("SELECT text FROM notes").fetchall() == [("next",)]
