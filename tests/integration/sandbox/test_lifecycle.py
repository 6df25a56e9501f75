"""Containers through the real services. The model is scripted."""

import asyncio

import pytest

from crewdock_broker.sandbox import spec
from tests.support.crew import git, make_repository, module, ok, refusal
from tests.support.engine import list_containers
from tests.support.images import BUSYBOX, PYTHON
from tests.support.model import Call
from tests.support.waiting import eventually

FILES = {"greet.sh": "echo hi\n", "check.sh": 'test "$(sh greet.sh)" = hello\n'}
APP = module("app", test_command="sh check.sh")


def containers_of(docker, project):
    filters = {"label": f"{spec.PROJECT}={project.id}"}
    return list_containers(docker, filters, all=True)


async def press(session, control):
    action = ok(await session.project.post(f"/container/{control}"))
    if action["status"] == "pending":
        await session.approve(action)
    return await session.ended(action)


async def statuses(session):
    return [event["payload"]["status"] for event in await session.events("container.status")]


async def deliver_into(folder, session, model):
    """From the Dev Lead's offer to a branch in the user's folder, whose own work is untouched."""
    task = {"title": "Say hello", "module": "app", "description": "Make greet.sh say hello."}
    model.script("dev-lead", Call("propose_execution_plan", {"tasks": [task]}))
    model.script(
        "dev-app",
        Call("edit_file", {"path": "greet.sh", "old": "hi", "new": "hello"}),
        Call("report_done", {"summary": "It says hello."}),
    )
    (folder / "greet.sh").write_text("uncommitted\n")
    await session.until("handoff.offered", to_agent="dev-lead")
    await session.accept("dev-lead")

    async def approved_until_open():
        for action in await session.items("/actions", status="pending"):
            await session.approve(action)
        return await session.events("pull_request.status", kind="code", status="open")

    await eventually(approved_until_open, "the pull request")
    assert git(folder, "show", f"crewdock/{session.id}:greet.sh") == "echo hello"
    assert git(folder, "status", "--porcelain", "--branch") == "## main\n M greet.sh"


async def test_the_buttons_move_the_record_and_say_why_they_cannot(crew_on_both, docker_client):
    session = await crew_on_both.session(routing={"app": BUSYBOX})
    project = session.project
    assert (await project.container())["unavailable"]["stop"] == "It is not running."
    assert refusal(await project.post("/container/stop")) == (409, "wrong_state")

    for control in ("start", "stop", "start"):
        assert (await press(session, control))["proposed_by"]["kind"] == "user"

    listed = ok(await crew_on_both.http.get("/containers", params={"limit": 1000}))["items"]
    [shown] = [each for each in listed if each["project_id"] == project.id]
    assert shown["observed"]["container_id"] == shown["container_id"]
    assert shown["image_id"] == docker_client.images.get(BUSYBOX).id
    await press(session, "remove")
    assert await statuses(session) == ["provisioning", "running", "stopped", "running", "removed"]
    assert not containers_of(docker_client, project)


@pytest.mark.parametrize(("fate", "cause"), [("kill", "code 137"), ("remove", "removed")])
async def test_a_container_lost_behind_our_back_is_recorded_and_starts_again(
    crew, docker_client, fate, cause
):
    session = await crew.session(routing={"app": BUSYBOX})
    await session.start_container()
    [container] = containers_of(docker_client, session.project)

    container.kill() if fate == "kill" else container.remove(force=True)

    assert cause in (await session.project.until_container("failed"))["failure_reason"]
    await session.start_container()
    assert (await session.do("terminal", command="echo back"))["result"]["output"] == "back\n"


async def test_a_new_image_keeps_the_files_and_deleting_removes_the_container(crew, docker_client):
    session = await crew.session(files=FILES, routing={"app": BUSYBOX, "api": PYTHON})
    await session.start_container(BUSYBOX)
    assert (await session.do("terminal", command="sh greet.sh"))["result"]["output"] == "hi\n"
    await session.do("write_file", path="note", content="kept")

    await session.start_container(PYTHON)

    ran = await session.do("terminal", command="python3 -c pass && cat note")
    assert ran["result"]["output"] == "kept"
    assert len(containers_of(docker_client, session.project)) == 1
    ok(await crew.http.delete(session.project.path))
    assert not containers_of(docker_client, session.project)


async def test_a_new_image_that_cannot_be_pulled_leaves_nothing_running(
    crew, docker_client, registry
):
    mistyped = f"{registry.address}/nothing:1"
    session = await crew.session(routing={"app": BUSYBOX, "api": mistyped})
    await session.start_container(BUSYBOX)

    assert (await session.do("container_start", image=mistyped))["status"] == "failed"

    assert not containers_of(docker_client, session.project)


@pytest.mark.parametrize("state", ["stopped", "failed"])
async def test_the_network_is_revoked_from_a_container_that_is_down(crew, docker_client, state):
    session = await crew.session(routing={"app": BUSYBOX})
    for control in ("start", "grant"):
        await press(session, control)
    [container] = containers_of(docker_client, session.project)
    await press(session, "stop") if state == "stopped" else container.kill()
    await session.project.until_container(state)

    for control in ("revoke", "start"):
        assert (await press(session, control))["status"] == "executed"

    assert (await session.project.container())["network"] == "none"
    assert (await session.do("terminal", command="ls /sys/class/net"))["result"]["output"] == "lo\n"


async def test_twenty_simultaneous_starts_make_one_container(crew_on_both, docker_client):
    session = await crew_on_both.session(routing={"app": BUSYBOX})
    await session.project.put("/permissions", allow=["ContainerStart()"])
    start = {"type": "container_start", "payload": {"image": BUSYBOX}}

    await asyncio.gather(*(session.post("/actions", **start) for _ in range(20)))

    await session.project.until_container("running")
    assert await statuses(session) == ["provisioning", "running"]
    assert len(containers_of(docker_client, session.project)) == 1


async def test_killing_the_broker_or_the_api_in_mid_start_strands_nothing(
    private_crew, docker_client
):
    crew = await private_crew(engine=0)
    for victim in (crew.stack.broker, crew.stack.api):
        sessions = [await crew.session(routing={"app": BUSYBOX}) for _ in range(5)]
        starts = [await each.propose("container_start", image=BUSYBOX) for each in sessions]
        # Staggered, so that the kill finds each start at another point.
        for session, start in zip(sessions, starts, strict=True):
            await asyncio.sleep(0.08)
            await session.approve(start)

        await victim.kill()
        await victim.start()

        for session in sessions:
            recorded = await session.project.until_container("running")
            found = containers_of(docker_client, session.project)
            assert [container.id for container in found] == [recorded["container_id"]]


async def test_the_chain_delivers_into_a_mounted_folder(crew):
    folder = make_repository(crew.stack.mount_root / crew.model.bare_name, FILES)
    session = await crew.session(mode="mounted", path=str(folder), modules=[APP])

    await session.accept("infra")

    await deliver_into(folder, session, crew.model)
