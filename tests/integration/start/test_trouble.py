"""The kickoff's step when a service is missing, slow or dies. The model is scripted."""

import contextlib
import sqlite3

import pytest

from tests.integration.start.kickoff import (
    APP,
    CHOOSE,
    kick_off,
    notices,
    stalled_pull,
    starts,
    steps,
)
from tests.integration.turns.talk import dev_session, run
from tests.support.crew import Crew, module, refusal
from tests.support.images import BUSYBOX, PYTHON
from tests.support.stack import Stack
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
async def stack(docker_client, model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    async with Stack(folder, model_server.environment, broker=0, CREWDOCK_LEASE_SECONDS=5) as stack:
        yield stack


@contextlib.asynccontextmanager
async def broker(stack, **settings):
    async def is_heard(wanted):
        return ("broker" not in (await stack.http.get("/status")).json()["missing"]) == wanted

    process = await stack.add("broker", CREWDOCK_DATA_DIR=str(stack.folder / "data"), **settings)
    await eventually(lambda: is_heard(True), "the broker to be heard")
    try:
        yield
    finally:
        await process.terminate()
        await eventually(lambda: is_heard(False), "the broker to have left")


async def test_without_a_broker_a_start_is_refused_before_any_row_exists(crew):
    session = await crew.session(routing=APP)

    answer = await session.post("/actions", type="container_start", payload={"image": BUSYBOX})
    await kick_off(session)

    assert refusal(answer) == (409, "no_broker")
    assert await starts(session) == []
    assert (await session.project.container())["status"] is None
    assert "No broker is running" in crew.model.requests[0].last_user_text
    assert await notices(session) == ["start_refused"]


async def test_a_context_that_cannot_be_read_starts_nothing_and_asks_the_model(
    stack, model, tmp_path
):
    session = await Crew(stack, model, tmp_path).session(routing=APP)
    damage = "UPDATE artifacts SET content = '{}' WHERE kind = 'module_routing' AND project_id = ?"
    with contextlib.closing(sqlite3.connect(stack.folder / "data/crewdock.db", 30)) as db, db:
        assert db.execute(damage, [session.project.id]).rowcount == 1

    await kick_off(session)

    assert (await steps(session), await starts(session)) == ([], [])
    assert CHOOSE in model.requests[0].last_user_text
    assert await notices(session) == ["start_not_proposed"]


async def test_a_slow_pull_fails_the_start_and_the_model_is_told(crew, registry):
    async with broker(crew.stack, CREWDOCK_PULL_SECONDS="1"), stalled_pull(registry) as (image, _):
        session = await crew.session(routing={"app": image})

        await kick_off(session)

    assert "CREWDOCK_PULL_SECONDS" in crew.model.requests[0].last_user_text
    assert await notices(session) == ["start_failed"]


async def test_a_start_that_fails_after_stop_is_told_with_the_next_message(crew, registry):
    async with broker(crew.stack, CREWDOCK_PULL_SECONDS="3"), stalled_pull(registry) as (image, _):
        session = await crew.session(routing={"app": image})
        await session.accept("infra")
        await session.until("container.start_attempted")

        await session.stop("infra")
        await session.project.until_container("failed")
        await session.send("infra")
        await session.until_done("infra", 2)

    assert "CREWDOCK_PULL_SECONDS" in crew.model.requests[-1].user_texts[-2]


async def test_an_action_whose_broker_never_returns_is_told_as_unknown(private_crew):
    crew = await private_crew(CREWDOCK_BROKER_PATIENCE_SECONDS=4)
    crew.model.script("dev-calc", run("sleep 600"))
    session = await dev_session(crew)
    await session.plan(("Subtract", "calc"))
    await session.until("action.proposed", action_type="terminal")

    await crew.stack.broker.kill()

    assert (await session.until("tool.result"))["payload"]["status"] == "unknown"
    assert "is unknown" in (await crew.model.until_request("dev-calc", 2)).last_results[0].text


async def test_one_snapshot_serves_the_step_and_the_text_and_a_resumed_kickoff_reuses_the_step(
    crew, registry
):
    engine = crew.stack.engine
    async with broker(crew.stack), stalled_pull(registry) as (image, go_on):
        steady, resumed = [await crew.session(routing={"elected": image}) for _ in range(2)]

        async def reroute_during_the_step(session):
            await session.accept("infra")
            await session.until("container.start_attempted")
            await session.project.put("/architecture", modules=[module("latecomer", PYTHON)])

        await reroute_during_the_step(resumed)
        await engine.kill()
        await engine.start()
        await reroute_during_the_step(steady)
        go_on.set()
        await steady.until_done("infra")
        await resumed.until_done("infra")

    assert "latecomer" not in (await steady.until("agent.briefed"))["payload"]["text"]
    assert await resumed.events("agent.error", reason="turn_interrupted")
    for session in (steady, resumed):
        [action] = await starts(session)
        assert (action["status"], action["payload"]["image"]) == ("executed", image)
        assert len(await steps(session)) == len(await session.events("tool.result")) == 1
    assert not [asked for asked in crew.model.requests if asked.calls or asked.results]


async def test_the_wait_has_a_limit_and_the_start_outlives_it(crew, registry):
    await crew.stack.engine.terminate()
    await crew.stack.engine.start(CREWDOCK_CONTAINER_WAIT_SECONDS="0.5")
    async with broker(crew.stack), stalled_pull(registry) as (image, go_on):
        session = await crew.session(routing={"app": image})

        await kick_off(session)

        assert "Still executing when the wait ran out" in crew.model.requests[0].last_user_text
        assert await notices(session) == []
        go_on.set()
        await session.until("handoff.offered", to_agent="dev-lead")
