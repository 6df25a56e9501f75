"""Every subject, from its real sender to its real receiver over NATS. The model is scripted."""

import asyncio
from datetime import UTC, datetime

import sqlalchemy as sa

from crewdock_api.record.tables import ProjectRow
from crewdock_contracts.subjects import CONTRACTS
from crewdock_runtime.database import open_database
from tests.support.crew import git, module, ok
from tests.support.model import Call
from tests.support.waiting import eventually
from tests.support.work import until_it_passes_in

HANDLED = "crewdock_bus_handled_seconds_count"
FILES = {"greet.sh": "echo hi\n"}
TASK = {"title": "Say hello", "module": "app", "description": "Make greet.sh say hello."}
# This project has none. The forges' own tests send these.
NEED_A_FORGE = {"forge.find", "forge.triggers", "forge.issue", "forge.pull", "repository.additions"}


async def deliver_a_task(crew):
    crew.model.script(
        "architect",
        Call("read_file", {"path": "greet.sh"}),
        Call("record_project_image", {"image": module("app")["image"], "rationale": "Small."}),
    )
    dockerfile = {"path": "Dockerfile", "content": "FROM busybox:1\n"}
    crew.model.script("infra", Call("validate_infra_file", dockerfile))
    crew.model.script("dev-lead", Call("propose_execution_plan", {"tasks": [TASK]}))
    crew.model.script(
        "dev-app",
        Call("terminal", {"command": "echo 'echo hello' | tee greet.sh; sleep 1"}),
        Call("report_done", {"summary": "It says hello."}),
    )
    session = await crew.session(files=FILES, modules=[module("app", test_command="sh greet.sh")])
    await session.accept("architect")
    await session.until_done("architect")
    await session.accept("infra")
    await session.until("handoff.offered", to_agent="dev-lead")
    await session.accept("dev-lead")
    await session.until("agent.status", "dev-lead", status="awaiting_approval")
    await session.approve(await session.pending("propose_execution_plan"))
    await session.until("pull_request.status", kind="code", status="open")
    return session


async def look_at_the_result(crew, session, folder):
    [pull_request] = await session.project.items("/pull-requests")
    ok(await crew.http.get(f"/pull-requests/{pull_request['id']}/diff"))
    await session.project.get("/architecture/draft")
    url = f"{crew.stack.url}/v1{session.project.path}/git".replace(
        "//", f"//me:{crew.stack.token}@"
    )
    await asyncio.to_thread(git, folder, "clone", url, "clone")


async def stop_a_command(crew, session, docker):
    crew.model.script("dev-app", Call("terminal", {"command": "touch /tmp/began; sleep 600"}))
    [task_id] = await session.plan(("Wait", "app"))
    await until_it_passes_in(docker, task_id, "ls /tmp/began")
    await session.stop("dev-app")
    await session.until("action.ended", action_type="terminal", count=2)


async def wait_for_its_sandbox(crew, session):
    """The stopped task is blocked, and holds the one place that there is for tasks."""
    blocked = await session.until("task.status", status="blocked")
    crew.model.script(
        "dev-app", Call("terminal", {"command": "true"}), Call("ask_user", {"question": "So?"})
    )
    await session.plan(("Queue", "app"))

    async def waits():
        return any("Waiting" in (task["detail"] or "") for task in await session.items("/tasks"))

    await eventually(waits, "a task that waits for a sandbox")
    ok(await crew.http.post(f"/tasks/{blocked['payload']['task_id']}/cancel"))
    await session.until("agent.status", status="awaiting_answer")


async def retry_on_the_newest_base(crew, session):
    task = (await session.items("/tasks"))[-1]
    await session.stop("dev-app")
    await session.until("task.status", task_id=task["id"], status="blocked")
    ok(await crew.http.post(f"/tasks/{task['id']}/retry", json={"newest_base": True}))
    await session.project.session(base="main")


async def lose_the_container(session, docker):
    container_id = (await session.project.container())["container_id"]
    await asyncio.to_thread(docker.api.kill, container_id)
    await session.project.until_container("failed")


async def fall_silent(crew):
    async def is_missed():
        return "engine" in ok(await crew.http.get("/status"))["missing"]

    crew.stack.engine.pause()
    await eventually(is_missed, "the api to miss the engine")
    crew.stack.engine.resume()


async def grow_old(stack, project):
    """A new replica looks for what to prune at once."""
    ok(await project.post("/repository"))
    database = open_database(stack.database_url)
    ageing = sa.update(ProjectRow).values(created_at=datetime(2000, 1, 1, tzinfo=UTC))
    async with database.begin() as connection:
        await connection.execute(ageing.filter_by(id=project.id))
    await database.dispose()
    await stack.add("api")


async def accepted(stack, outcome="ok"):
    return {
        name
        for name, contract in CONTRACTS.items()
        for receiver in stack.of(contract.receiver)
        if await receiver.metric(HANDLED, contract=name, outcome=outcome)
    }


async def test_each_subjects_receiver_accepts_what_its_sender_sends(
    private_crew, docker_client, tmp_path
):
    crew = await private_crew(CREWDOCK_MAX_SANDBOXES=2, CREWDOCK_CONTAINER_SWEEP_SECONDS=0.5)
    stack, other = crew.stack, await crew.session()
    await asyncio.gather(fall_silent(crew), grow_old(stack, other.project))
    crew.model.hold("creative")
    await other.send("creative")

    session = await deliver_a_task(crew)
    await look_at_the_result(crew, session, tmp_path)
    await stop_a_command(crew, session, docker_client)
    await wait_for_its_sandbox(crew, session)
    await retry_on_the_newest_base(crew, session)
    await lose_the_container(session, docker_client)
    ok(await crew.http.delete(session.project.path))

    missing = set(CONTRACTS) - {"turn.release"} - NEED_A_FORGE

    async def all_accepted():
        missing.difference_update(await accepted(stack))
        return not missing

    await eventually(all_accepted, missing)
    assert not await accepted(stack, "invalid")
    heard = {each["service"] for each in ok(await crew.http.get("/status"))["services"]}
    assert heard == set(CONTRACTS["presence"].senders)
    await stack.engine.terminate()
    releases = [
        api.metric(HANDLED, contract="turn.release", outcome="ok") for api in stack.of("api")
    ]
    assert sum(await asyncio.gather(*releases))
    assert stack.errors() == []
    assert not [p.service for p in stack.processes if "ermissions violation" in p.log().lower()]
