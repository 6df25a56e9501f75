"""Migrations, on SQLite and on Postgres."""

import asyncio
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crewdock_api.record.migrate import is_current, upgrade
from crewdock_api.record.tables import InstallationRow, Table
from crewdock_runtime.database import open_database
from crewdock_runtime.outbox import metadata as outbox_metadata

ON_A_SIGNAL = """
import sys, alembic.command
from crewdock_api.record.migrate import migrate
print("ready", flush=True)
sys.stdin.read()
migrate(sys.argv[1])
"""


@pytest.fixture
async def engine(database_url):
    engine = open_database(database_url)
    yield engine
    await engine.dispose()


async def installations(engine):
    async with engine.connect() as connection:
        return (await connection.scalars(sa.select(InstallationRow.id))).all()


def differences(connection):
    context = MigrationContext.configure(connection, opts={"compare_type": True})
    return compare_metadata(context, list(dict.fromkeys([Table.metadata, outbox_metadata])))


async def test_migrating_an_empty_database_gives_the_declared_tables(engine):
    assert not await is_current(engine)

    await upgrade(engine)

    assert await is_current(engine)
    async with engine.connect() as connection:
        assert await connection.run_sync(differences) == []


async def test_migrating_again_changes_nothing(engine):
    await upgrade(engine)
    [installation] = await installations(engine)

    await upgrade(engine)

    assert await installations(engine) == [installation]


async def test_a_migration_that_fails_halfway_leaves_nothing_behind(engine):
    async with engine.begin() as connection:
        await connection.exec_driver_sql("CREATE TABLE events (in_the_way integer)")

    with pytest.raises(sa.exc.DBAPIError, match="already exists"):
        await upgrade(engine)

    async with engine.connect() as connection:
        assert await connection.run_sync(lambda c: sa.inspect(c).get_table_names()) == ["events"]


async def test_two_processes_that_migrate_at_once_both_succeed(database_url, engine):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    command = sys.executable, "-c", ON_A_SIGNAL, database_url
    processes = [await asyncio.create_subprocess_exec(*command, **pipes) for _ in range(2)]
    for process in processes:
        await process.stdout.readline()

    outputs = await asyncio.gather(*(process.communicate(b"go") for process in processes))

    assert [process.returncode for process in processes] == [0, 0], outputs
    assert len(await installations(engine)) == 1
