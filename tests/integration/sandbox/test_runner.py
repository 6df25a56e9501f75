"""`crewdock runner` as a real process, against the real services. The model is scripted."""

import asyncio

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from crewdock_contracts.runner import TAKEN, Frame, Hello
from tests.integration.sandbox.proxy import Proxy
from tests.integration.sandbox.test_lifecycle import APP, FILES, containers_of, deliver_into, press
from tests.support.crew import make_repository, ok
from tests.support.images import BUSYBOX
from tests.support.model import Call
from tests.support.waiting import eventually


@pytest.fixture
def folder(tmp_path):
    return make_repository(tmp_path / "shop", FILES)


async def runner_project(crew):
    session = await crew.session(mode="runner", modules=[APP])
    await session.project.put("/image", image=BUSYBOX, rationale="It is small.")
    return session, ok(await session.project.post("/runner-token"))


async def dial(url, token, folder="/shop"):
    headers = {"Authorization": f"Bearer {token}"}
    socket = await connect(f"ws{url.removeprefix('http')}/v1/runner", additional_headers=headers)
    await socket.send(Hello(folder=folder).model_dump_json())
    return socket


async def test_the_chain_delivers_through_a_runner_once_a_person_approves(
    crew, launch_runner, folder, docker_client
):
    session, token = await runner_project(crew)
    runner = await launch_runner(crew.stack.url, token["token"], folder)
    await runner.says("Connected")
    crew.model.script("infra", Call("container_start_via_runner", {}))

    await session.accept("infra")
    await session.until_done("infra")

    assert not containers_of(docker_client, session.project)
    assert not await session.events("handoff.offered", to_agent="dev-lead")
    await session.approve(await session.pending("container_start_via_runner"))
    await deliver_into(folder, session, crew.model)

    await crew.http.delete(session.project.path)
    await runner.says("refused this runner's token")
    assert not containers_of(docker_client, session.project)


async def test_a_command_runs_once_through_a_dropped_connection_and_an_api_restart(
    private_crew, launch_runner, folder
):
    crew = await private_crew(engine=0, broker=0)
    session, token = await runner_project(crew)
    checkout = folder / ".crewdock" / session.project.id / "workspace/project"
    async with Proxy(int(crew.stack.api.environment["CREWDOCK_PORT"])) as proxy:
        runner = await launch_runner(f"http://{proxy.address}", token["token"], folder)
        await runner.says("Connected")
        await session.project.post("/repository")
        await press(session, "start")
        line = "echo x >>runs; until [ -e go ]; do sleep 0.1; done; cat runs"
        await session.approve(action := await session.propose("terminal", command=line))
        await eventually((checkout / "runs").exists)

        proxy.drop()
        await runner.says("Connected")
        await crew.stack.api.kill()
        (checkout / "go").touch()
        await crew.stack.api.start()

        assert (await session.ended(action))["result"]["output"] == "x\n"
        large = await session.do("write_file", path="large", content="x" * 3_000_000)
        assert large["result"]["bytes"] == 3_000_000
        assert await runner.stop() == 0

    async def shown_absent():
        return "not connected" in (await session.project.container())["unavailable"]["stop"]

    await eventually(shown_absent)
    assert not crew.stack.errors()


async def test_a_wrong_or_revoked_token_ends_the_runner_with_a_reason(crew, launch_runner, folder):
    _, token = await runner_project(crew)
    not_for_runners = await launch_runner(crew.stack.url, crew.stack.token, folder)
    runner = await launch_runner(crew.stack.url, token["token"], folder)
    await runner.says("Connected")

    ok(await crew.http.delete(f"/tokens/{token['id']}"))

    for each in (not_for_runners, runner):
        await each.says("refused this runner's token")
        assert await each.process.wait() == 1


async def test_a_second_runner_waits_for_the_first_and_keeps_to_the_folder(
    crew, launch_runner, folder
):
    session, token = await runner_project(crew)
    first = await launch_runner(crew.stack.url, token["token"], folder)
    await first.says("Connected")
    ok(await session.project.post("/repository"))
    second = await launch_runner(crew.stack.url, token["token"], folder.parent)
    await second.says("Another runner is connected")

    await first.stop()

    await second.says("Start the runner there")
    assert await second.process.wait() == 1
    assert (await session.project.get())["path"] == str(folder)


async def test_two_replicas_end_up_with_one_runner(private_crew):
    crew = await private_crew(api=2, engine=0, broker=0, relay=0)
    _, token = await runner_project(crew)
    sockets = await asyncio.gather(*(dial(api.url, token["token"]) for api in crew.stack.of("api")))

    await eventually(lambda: any(socket.close_code for socket in sockets), "one to be closed")

    assert {socket.close_code for socket in sockets} == {None, TAKEN}
    await asyncio.gather(*(socket.close() for socket in sockets))


async def test_a_runner_is_not_believed_about_another_project(crew):
    other = await crew.session(routing={"app": BUSYBOX})
    await other.start_container()
    _, token = await runner_project(crew)
    theirs = {"project_id": other.project.id}
    claims = {
        "container.observed": {**theirs, "state": "missing"},
        "action.outcome": {**theirs, "action_id": "a", "status": "failed", "result": {}},
        "turn.claim": {},
    }

    async with await dial(crew.stack.url, token["token"]) as socket:
        await socket.recv()
        for contract, body in claims.items():
            await socket.send(Frame(kind="request", contract=contract, body=body).model_dump_json())
            assert Frame.model_validate_json(await socket.recv()).problem.code == "forbidden"
        await socket.send("not a frame")
        with pytest.raises(ConnectionClosed, match="1008"):
            await socket.recv()

    assert (await other.project.container())["status"] == "running"
