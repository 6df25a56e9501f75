"""The relay, between each database and a NATS server that has an installation's permissions."""

import asyncio
import contextlib
import secrets
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from crewdock_contracts.errors import Unavailable
from crewdock_contracts.subjects import CONTAINER_RUNNING, SERVICES, TURN_READY
from crewdock_relay.relay import BATCH_ROWS, KEEP_SENT, Relay
from crewdock_runtime.bus import Bus
from crewdock_runtime.database import open_database
from crewdock_runtime.nats_config import server_config
from crewdock_runtime.outbox import metadata, outbox
from tests.integration.outbox.tap import Tap
from tests.support.nats import NatsServer
from tests.support.waiting import eventually

FIELD = {TURN_READY: "turn_id", CONTAINER_RUNNING: "project_id"}
either_delivery = pytest.mark.parametrize("contract", FIELD, ids=lambda c: c.delivery)


class Bench:
    """An outbox, the relays that a test starts on it, and what an engine receives from them."""

    def __init__(self, nats, database_url, stack):
        self.nats, self.received, self.refuse_once = nats, [], set()
        self._database_url, self._stack = database_url, stack
        self._prefix = f"{secrets.token_hex(4)}/"
        self.database = self._open()

    async def listen(self):
        self.engine = await self._stack.enter_async_context(Bus(self._url("engine"), "engine"))
        self.tap = await self._stack.enter_async_context(Tap(self.nats))
        for contract in FIELD:
            await self.engine.serve(contract, self._receive)
        await self.engine.client.flush()
        async with self.database.begin() as connection:
            await connection.run_sync(metadata.create_all)

    async def relay(self, poll_s=0.05):
        url = self.tap.through(self._url("outbox-relay"))
        bus = await self._stack.enter_async_context(Bus(url, "outbox-relay"))
        relay = Relay(self._open(), bus, poll_s)
        relay.task = asyncio.create_task(relay.run())
        self._stack.push_async_callback(asyncio.wait, [relay.task])
        self._stack.callback(relay.task.cancel)
        return relay

    async def add(self, kind, *names, **columns):
        common = {"contract": kind.name, "headers": {}, "state": "waiting"}
        common |= {"created_at": datetime.now(UTC), **columns}
        rows = [
            {"id": secrets.token_hex(8), "body": {FIELD[kind]: self._prefix + n}} for n in names
        ]
        async with self.database.begin() as connection:
            await connection.execute(outbox.insert(), [common | row for row in rows])

    async def rows(self):
        async with self.database.connect() as connection:
            return (await connection.execute(sa.select(outbox).order_by("position"))).all()

    async def all_before_now(self, contract):
        """What arrives ahead of one more row, which is added after every other has left."""

        async def drained():
            return all(row.state != "waiting" for row in await self.rows())

        await eventually(drained, "the outbox to drain")
        await self.add(contract, "last")
        await eventually(lambda: "last" in self.received, "the last row")
        return [name for name in self.received if name != "last"]

    async def _receive(self, message):
        prefix, _, name = next(iter(dict(message).values())).partition("/")
        if f"{prefix}/" == self._prefix:
            self.received.append(name)
        if name in self.refuse_once:
            self.refuse_once.remove(name)
            raise Unavailable("Not now.")

    def _open(self):
        database = open_database(self._database_url, pool_size=2)
        self._stack.push_async_callback(database.dispose)
        return database

    def _url(self, service):
        return self.nats.url.replace("//", f"//{service}:only-for-tests@")


@pytest.fixture(scope="module")
def nats(docker_client):
    passwords = dict.fromkeys(SERVICES, "only-for-tests")
    with NatsServer(server_config(passwords, "0.0.0.0:4222", "/data")) as server:
        yield server


@pytest.fixture
async def bench(nats, database_url):
    async with contextlib.AsyncExitStack() as stack:
        bench = Bench(nats, database_url, stack)
        await bench.listen()
        yield bench


@either_delivery
async def test_a_backlog_leaves_in_order_without_waiting_for_the_next_poll(bench, contract):
    names = [str(number) for number in range(BATCH_ROWS + 5)]
    await bench.add(contract, *names)

    relay = await bench.relay(poll_s=3600)
    await eventually(lambda: len(bench.received) == len(names), "the backlog")
    await bench.add(contract, "nudged")
    await relay.nudge(None)

    await eventually(lambda: "nudged" in bench.received, "the nudged row")
    assert bench.received == [*names, "nudged"]


async def test_a_backlog_declares_the_stream_once(bench):
    await bench.add(TURN_READY, "a", "b", "c")

    await bench.relay()

    assert await bench.all_before_now(TURN_READY) == ["a", "b", "c"]
    assert bench.tap.passed.count(b"PUB $JS.API.STREAM.CREATE.") == 1


@either_delivery
async def test_two_relays_deliver_each_row_once(bench, contract):
    relays, names = [await bench.relay() for _ in range(2)], [f"{n:03}" for n in range(200)]

    for start in range(0, len(names), 20):
        await bench.add(contract, *names[start : start + 20])
        await asyncio.gather(*(relay.nudge(None) for relay in relays))

    assert sorted(await bench.all_before_now(contract)) == names


@pytest.mark.parametrize(
    ("contract", "arrives", "expected"),
    [
        (TURN_READY, True, ["row"]),
        (TURN_READY, False, ["row"]),
        (CONTAINER_RUNNING, True, ["row"]),
        (CONTAINER_RUNNING, False, []),
    ],
    ids=["at least once, arrived", "at least once, lost", "at most once, arrived", "at most, lost"],
)
async def test_a_relay_that_ends_in_mid_send_keeps_the_contracts_promise(
    bench, contract, arrives, expected
):
    doomed = await bench.relay()
    ended = bench.tap.at(contract, doomed.task.cancel, arrives)
    await bench.add(contract, "row")
    await ended

    await bench.relay()

    assert await bench.all_before_now(contract) == expected


@either_delivery
async def test_only_an_at_least_once_row_comes_again_when_its_receiver_fails(bench, contract):
    bench.refuse_once = {"row", "clock"}
    await bench.relay()
    await bench.add(contract, "row")
    await eventually(lambda: bench.received, "the row")

    await bench.add(TURN_READY, "clock")
    await eventually(lambda: bench.received.count("clock") == 2, "a later row to come again")

    assert bench.received.count("row") == (2 if contract is TURN_READY else 1)


async def test_an_at_least_once_row_waits_for_a_receiver(bench):
    await bench.engine.stop_serving()
    await bench.engine.client.flush()
    await bench.add(TURN_READY, "row")
    await bench.relay()

    async def sent():
        return [row.state for row in await bench.rows()] == ["sent"]

    await eventually(sent, "JetStream to have the row")
    await bench.listen()

    assert await eventually(lambda: bench.received, "the row") == ["row"]


async def test_a_row_that_can_never_be_sent_is_parked_and_blocks_no_other(bench):
    await bench.add(TURN_READY, "unknown", contract="from.a.newer.release")
    await bench.add(TURN_READY, "x" * 2_000_000, "fine")

    await bench.relay()

    assert await bench.all_before_now(TURN_READY) == ["fine"]
    unknown, too_large, *_ = await bench.rows()
    assert (unknown.state, too_large.state) == ("parked", "parked")
    assert "from.a.newer.release" in unknown.error
    assert "larger" in too_large.error


async def test_pruning_removes_only_rows_that_were_sent_long_ago(bench):
    relay = await bench.relay()
    relay.task.cancel()
    long_ago = datetime.now(UTC) - KEEP_SENT - timedelta(minutes=1)
    for state in ("sent", "waiting", "parked"):
        await bench.add(TURN_READY, "old", state=state, created_at=long_ago)
    await bench.add(TURN_READY, "recent", state="sent")

    await relay.prune()

    assert [row.state for row in await bench.rows()] == ["waiting", "parked", "sent"]
