"""The notice that a container runs reaches each consumer at most once. The model is scripted."""

import asyncio
import contextlib

import pytest

from crewdock_contracts.subjects import CONTAINER_RUNNING
from crewdock_contracts.turns import Checked, ContainerRunning
from crewdock_engine.notices import CONSUMERS, consume_notices
from crewdock_runtime.bus import Bus
from tests.integration.outbox.tap import Tap
from tests.support.images import BUSYBOX
from tests.support.stack import Stack
from tests.support.waiting import eventually

NEITHER, BOTH = {"offered": 0, "woken": 0}, {"offered": 1, "woken": 1}


@pytest.fixture(scope="module")
async def stack(docker_client, model_server, tmp_path_factory):
    """Two engines that never sweep, and a relay behind `stack.tap`."""
    folder, options = tmp_path_factory.mktemp("notices"), {"CREWDOCK_SWEEP_SECONDS": 0}
    async with (
        Stack(folder, model_server.environment, engine=2, relay=0, **options) as stack,
        Tap(stack.nats) as stack.tap,
    ):
        url = stack.tap.through(stack.nats_url("outbox-relay"))
        await stack.add("outbox-relay", CREWDOCK_NATS_URL=url)
        yield stack
        await stack.relay.kill()


@contextlib.asynccontextmanager
async def one_more_engine(stack, sweep_s):
    engine = await stack.add("engine", CREWDOCK_SWEEP_SECONDS=str(sweep_s))
    try:
        yield
    finally:
        await engine.terminate()


async def both_waiting(crew):
    """A session in which Infra is idle, a task waits, and the start awaits a person."""
    session = await crew.session(routing={"app": BUSYBOX})
    await session.project.put("/permissions", ask=["ContainerStart()"])
    await session.accept("infra")
    await session.until_done("infra")
    await session.until("repository.ready")
    await session.plan(("Work", "app"))
    await session.until("dev.blocked_by_container")
    crew.model.hold("dev-app")
    return session


async def effects(session):
    return {
        "offered": len(await session.events("handoff.offered", to_agent="dev-lead")),
        "woken": len(await session.events("task.status", status="preparing")),
    }


async def until_both(session):
    await session.until("handoff.offered", to_agent="dev-lead")
    await session.until("task.status", status="preparing")


async def received(stack):
    """How many notices each consumer has had, on all engines together."""
    name, engines = "crewdock_container_notices_total", [e for e in stack.of("engine") if e.alive]
    return [sum([await e.metric(name, consumer=c) for e in engines]) for c in CONSUMERS]


async def pass_a_later_notice(crew):
    """Once this has been acted on, whatever was sent or is sent again before it has arrived."""
    later = await both_waiting(crew)
    await later.approve(await later.pending("container_start"))
    await until_both(later)


async def start_and_kill_the_relay(crew, session, arrives):
    relay = crew.stack.relay
    killed = crew.stack.tap.at(CONTAINER_RUNNING, relay.popen.kill, arrives)
    await session.approve(await session.pending("container_start"))
    await killed
    await asyncio.to_thread(relay.popen.wait)
    await relay.start()


async def test_two_engines_get_one_notice_a_consumer_though_the_relay_dies_as_it_sends(crew):
    session, before = await both_waiting(crew), await received(crew.stack)

    await start_and_kill_the_relay(crew, session, arrives=True)

    await until_both(session)
    await pass_a_later_notice(crew)
    assert await received(crew.stack) == [count + 2 for count in before]
    assert await effects(session) == BOTH


async def test_a_lost_notice_waits_for_infras_next_turn_or_for_an_engine_that_sweeps(crew):
    session, before = await both_waiting(crew), await received(crew.stack)

    await start_and_kill_the_relay(crew, session, arrives=False)

    await pass_a_later_notice(crew)
    assert await received(crew.stack) == [count + 1 for count in before]
    assert (await session.project.container())["status"] == "running"
    assert await effects(session) == NEITHER

    await session.send("infra")
    await session.until_done("infra", count=2)
    assert await effects(session) == {"offered": 1, "woken": 0}

    untouched = await both_waiting(crew)
    await start_and_kill_the_relay(crew, untouched, arrives=False)
    async with one_more_engine(crew.stack, sweep_s=86400):
        await until_both(session)
        await until_both(untouched)
        assert [await effects(session), await effects(untouched)] == [BOTH, BOTH]
        assert await received(crew.stack) == [count + 1 for count in before]


async def test_the_sweep_makes_up_for_a_lost_notice_for_both_consumers(crew):
    session = await both_waiting(crew)
    async with one_more_engine(crew.stack, sweep_s=2):
        before = await received(crew.stack)

        await start_and_kill_the_relay(crew, session, arrives=False)

        await until_both(session)
        assert await effects(session) == BOTH
        assert await received(crew.stack) == before


async def test_an_interval_of_0_turns_off_the_check_at_start_too(crew):
    """Every check that the api has made can be counted to a notice."""
    name, contracts = "crewdock_bus_handled_seconds_count", CONSUMERS.values()

    async def checks():
        return [await crew.stack.api.metric(name, contract=c.name) for c in contracts]

    before = await checks()
    await crew.stack.engine.terminate()
    await crew.stack.engine.start()
    await pass_a_later_notice(crew)

    assert await checks() == [count + 1 for count in before]


@pytest.mark.parametrize("stuck", CONSUMERS)
async def test_one_consumer_cannot_hold_up_the_other(nats_url, stuck):
    """The engine's own consumers, and in the api's place one that never answers one of them."""
    asked = {consumer: [] for consumer in CONSUMERS}
    projects, over = [f"prj_{n}" for n in range(20)], asyncio.Event()

    def answering(consumer):
        async def answer(check):
            asked[consumer].append(check.project_id)
            if consumer == stuck:
                await over.wait()
            return Checked(changed=0)

        return answer

    async with Bus(nats_url, "api") as api, Bus(nats_url, "engine") as engine:
        for consumer, contract in CONSUMERS.items():
            await api.serve(contract, answering(consumer))
        await consume_notices(engine)
        await asyncio.gather(api.client.flush(), engine.client.flush())

        for project_id in projects:
            await api.tell(CONTAINER_RUNNING, ContainerRunning(project_id=project_id))

        await eventually(lambda: all(set(got) == set(projects) for got in asked.values()))
        over.set()
    assert [len(got) for got in asked.values()] == [20, 20]
