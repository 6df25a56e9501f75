"""NATS and Postgres, each on a small disk that the test fills."""

import asyncio
import contextlib

import pytest
import sqlalchemy as sa

from crewdock_api.record.database import Database
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.subjects import SERVICES, TURN_READY
from crewdock_runtime.nats_config import server_config
from tests.chaos.cluster import NatsOnADisk, PostgresOnADisk
from tests.integration.outbox.test_relay import Bench
from tests.support.waiting import eventually


async def test_turns_are_announced_while_nats_is_full_and_the_relay_says_so(
    docker_client, small_disk, sqlite_url
):
    nats = NatsOnADisk(server_config(dict.fromkeys(SERVICES, "only-for-tests"), ":4222", "/data"))
    nats.disk = small_disk
    async with contextlib.AsyncExitStack() as stack:
        bench = Bench(await asyncio.to_thread(stack.enter_context, nats), sqlite_url, stack)
        await bench.listen()
        relay = await bench.relay()
        await bench.all_before_now(TURN_READY)
        small_disk.fill()

        await bench.add(TURN_READY, large := "x" * 9000)

        await eventually(lambda: large in bench.received)
        assert "its disk is full" in relay.sender.warnings[0]
        small_disk.free()
        await bench.add(TURN_READY, "after")
        await eventually(lambda: "after" in bench.received and not relay.sender.warnings)


async def test_a_full_postgres_is_named_and_takes_writes_again_once_there_is_room(
    docker_client, small_disk
):
    postgres = PostgresOnADisk()
    postgres.disk = small_disk
    write = sa.text("INSERT INTO numbers SELECT generate_series(1, 9000) RETURNING 1")
    with postgres:
        postgres.execute("CREATE TABLE numbers (n int)")
        database = Database(postgres.url, 2)
        await database.run(write, {})
        small_disk.fill()

        with pytest.raises(Unavailable, match="The disk is full: Postgres"):
            await database.run(write, {})

        assert database.shortage()
        small_disk.free()
        assert len(await database.run(write, {})) == 9000
        await database.engine.dispose()
