"""Engines as real processes that are killed, paused and shut down. The model is scripted."""

import asyncio
import json
import re

import pytest

from tests.integration.turns.talk import (
    DONE,
    FILES,
    MAP,
    MODULES,
    PLAN,
    READ,
    assert_settled,
    column,
    dev_session,
    run,
    say,
)
from tests.support.crew import ok
from tests.support.model import Reply
from tests.support.waiting import eventually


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


async def test_a_killed_engines_command_runs_once_and_the_other_engine_goes_on(bare_crew, engines):
    waits = run("echo ran >> log; until [ -e /tmp/go ]; do sleep 0.1; done; cat log")
    bare_crew.model.script("dev-calc", waits, DONE)
    session = await dev_session(bare_crew)
    await session.plan(("Subtract", "calc"))
    await session.until("action.proposed", action_type="terminal")

    await (await holder(engines)).kill()
    await session.until("agent.error", reason="turn_interrupted")
    await session.do("terminal", command="touch /tmp/go")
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


async def test_three_shutdowns_in_one_step_do_not_close_the_turn(bare_crew, engines):
    calls = [bare_crew.model.hold("architect") for _ in range(3)]
    session = await bare_crew.session()
    ok(await session.send("architect"))

    for call in calls:
        await call.reached.wait()
        leaving = await holder(engines)
        await leaving.terminate()
        await leaving.start()

    assert (await session.until_done("architect"))["payload"] == {"outcome": "completed"}
    assert await session.events("agent.error") == []


async def test_a_restart_during_an_approval_changes_no_request(bare_crew, engines):
    async def suspended():
        bare_crew.model.script("dev-lead", Reply("A plan.", [READ, PLAN], reasoning="Hm."))
        session = await bare_crew.session(files=FILES, modules=MODULES)
        await session.accept("dev-lead")
        await session.until("agent.status", status="awaiting_approval")
        return session

    async def request_after_approval(session):
        await session.approve(await session.pending("propose_execution_plan"))
        await session.until_done("dev-lead")
        asked = bare_crew.model.requests[-1]
        sent = json.dumps(asked.body)
        return re.sub("call_[0-9a-f]{24}", "call_id", sent)

    without_restart = await request_after_approval(await suspended())
    session = await suspended()
    await asyncio.gather(*(engine.kill() for engine in engines))
    await engines[0].start()

    assert await request_after_approval(session) == without_restart
    assert await say(session, "Thanks.", "dev-lead") == "completed"
    assert await column(session, "turn.started", "kind", "dev-lead") == ["kickoff", "message"]
    assert len(await session.events("agent.briefed")) == 1
