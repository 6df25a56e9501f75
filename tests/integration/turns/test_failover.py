"""Engines as real processes that are killed, paused and shut down. The model is scripted."""

import asyncio

import pytest

from crewdock_contracts.base import Empty
from crewdock_contracts.errors import NobodyListens, Unavailable
from crewdock_contracts.subjects import API, CHECK_ENGINE
from crewdock_contracts.turns import address_of
from crewdock_runtime.bus import Bus
from tests.support.crew import Crew, ok
from tests.support.model import Reply
from tests.support.stack import Stack
from tests.support.talk import (
    DONE,
    FILES,
    MAP,
    READ,
    assert_settled,
    column,
    dev_session,
    run,
)
from tests.support.waiting import eventually
from tests.support.work import until_it_passes_in


@pytest.fixture(scope="module")
async def started_engines():
    engines = []
    yield engines
    await asyncio.gather(*(engine.terminate() for engine in engines))


@pytest.fixture
async def engines(bare_stack, started_engines):
    """Two live ones. A survivor serves the next test too, because a start takes seconds."""
    missing = 2 - sum(engine.alive for engine in started_engines)
    started_engines += await asyncio.gather(*(bare_stack.add("engine") for _ in range(missing)))
    return [engine for engine in started_engines if engine.alive]


async def holder(engines):
    async def holding():
        return [engine for engine in engines if await engine.metric("crewdock_live_turns")]

    [engine] = await eventually(holding, "an engine to hold the turn")
    return engine


async def test_a_killed_engines_command_runs_once_and_the_other_engine_goes_on(
    bare_crew, engines, docker_client
):
    waits = run("echo ran >> log; until [ -e /tmp/go ]; do sleep 0.1; done; cat log")
    bare_crew.model.script("dev-calc", waits, DONE)
    session = await dev_session(bare_crew)
    [task_id] = await session.plan(("Subtract", "calc"))
    await session.until("action.proposed", action_type="terminal")

    await (await holder(engines)).kill()
    await session.until("agent.error", reason="turn_interrupted")
    await until_it_passes_in(docker_client, task_id, "touch /tmp/go")
    await session.until("agent.done", "dev-calc", outcome="completed")

    assert [result.text for result in bare_crew.model.requests[1].results] == [
        "Exit code 0.\nran\n"
    ]
    await assert_settled(session, "dev-calc")


async def test_an_engine_that_was_paused_past_its_lease_writes_nothing(bare_crew, engines):
    held = bare_crew.model.hold("architect", Reply("From the paused engine.", [MAP]))
    session = await bare_crew.session()
    ok(await session.send("architect"))
    await held.reached.wait()
    paused = await holder(engines)

    paused.pause()
    held.release()
    try:
        await session.until("agent.done", outcome="completed")
    finally:
        paused.resume()

    async def has_let_go():
        return await paused.metric("crewdock_live_turns") == 0

    await eventually(has_let_go)
    assert await column(session, "agent.response", "text") == ["Noted."]
    assert await session.events("artifact.module_map") == []
    await assert_settled(session, "architect")


async def test_an_engine_that_shuts_down_hands_its_turn_over_without_an_error(bare_crew, engines):
    bare_crew.model.script("architect", READ)
    held = bare_crew.model.hold("architect")
    session = await bare_crew.session(files=FILES)
    ok(await session.send("architect"))
    await held.reached.wait()
    leaving = await holder(engines)

    await leaving.terminate()
    await session.until("agent.done", outcome="completed")

    _, before, after = bare_crew.model.requests
    assert after.body == before.body
    assert await session.events("agent.error") == []
    assert leaving.popen.returncode == 0


async def test_nats_tells_an_engine_that_is_paused_from_one_that_is_dead(bare_stack, engines):
    async def listed():
        services = ok(await bare_stack.http.get("/status"))["services"]
        names = [each["instance"] for each in services if each["service"] == "engine"]
        return names if len(names) == len(engines) else None

    async def answers():
        asked = (bus.ask(CHECK_ENGINE, Empty(), address_of(name)) for name in names)
        return {type(each) for each in await asyncio.gather(*asked, return_exceptions=True)}

    async def one_is_gone():
        return NobodyListens in await answers()

    names = await eventually(listed, "only the live engines to be listed")
    async with Bus(bare_stack.nats_url(API), API) as bus:
        engines[0].pause()
        while_paused = await answers()
        await engines[0].kill()
        await eventually(one_is_gone, "NATS to know")

    assert Unavailable in while_paused
    assert NobodyListens not in while_paused


@pytest.fixture(scope="module")
async def bare_stack(docker_client, model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare-stack")
    async with Stack(folder, model_server.environment, engine=0, CREWDOCK_LEASE_SECONDS=6) as stack:
        yield stack


@pytest.fixture
async def bare_crew(bare_stack, model, tmp_path):
    crew, errors_before = Crew(bare_stack, model, tmp_path), bare_stack.errors()
    yield crew
    await crew.tidy()
    assert bare_stack.errors() == errors_before
