"""What the api asks of a task's and a gate's sandbox. The model is scripted, and so is Docker."""

import pytest

from tests.support.crew import module, ok
from tests.support.images import BUSYBOX, PYTHON
from tests.support.model import Call
from tests.support.waiting import eventually
from tests.support.work import DONE, pull_request, ready, writes

DATABASE = {"name": "db", "image": "postgres:16"}
BLOCKED = Call("report_blocked", {"reason": "I need a person."})
TRUE = Call("terminal", {"command": "true"})


def alive(crew, session):
    sandboxes = crew.stack.sandboxes.of(session.project.id)
    return {name for name, each in sandboxes.items() if name and each.seen.state != "missing"}


async def blocked_task(crew, session, name="app"):
    crew.model.script(f"dev-{name}", TRUE, BLOCKED)
    await session.plan(("Stay", name))
    return (await session.until("task.status", status="blocked"))["payload"]["task_id"]


async def test_setup_commands_and_gates_get_the_modules_environment_whatever_the_change_says(crew):
    says = 'test "$WORD" = confirmed'
    app = module(
        "app",
        PYTHON,
        env={"WORD": "confirmed"},
        services=[DATABASE],
        resources={"memory_mib": 256},
        setup_command=says,
        test_command=says,
    )
    session = await ready(crew, modules=[app, module("other")])
    changed = "modules: [{name: app, image: 'other:1', env: {WORD: changed}}]\n"
    edit = Call("write_file", {"path": "crewdock.yaml", "content": changed})
    crew.model.script("dev-app", edit, Call("terminal", {"command": says}), DONE)

    await session.plan(("Change the environment", "app"))
    await pull_request(session)

    [task] = await session.items("/tasks")
    [terminal] = [each for each in await session.items("/actions") if each["type"] == "terminal"]
    assert (terminal["result"]["exit_code"], task["corrections"]) == (0, 0)
    sandboxes = crew.stack.sandboxes.of(session.project.id)
    assert says not in [command.line for command in sandboxes[None].commands]
    for made in (sandboxes[task["id"]].spec, sandboxes["gate-1"].spec):
        assert (made.image, made.resources.memory_mib) == (PYTHON, 256)
        assert [service.name for service in made.services] == ["db"]
    await eventually(lambda: not alive(crew, session), "the sandboxes to end")


async def test_a_module_without_an_image_takes_the_projects_and_a_grant_reaches_its_task(crew):
    session = await ready(crew, modules=[module("app", None), module("other")])
    task_id = await blocked_task(crew, session)
    sandbox = crew.stack.sandboxes.of(session.project.id)[task_id]

    grant = await session.propose("container_network", network="egress")
    await session.approve(grant)
    await session.ended(grant)

    assert (sandbox.spec.image, sandbox.reach.everything) == (BUSYBOX, True)

    await session.close()

    await eventually(lambda: not alive(crew, session), "the sandbox to end with its session")


@pytest.mark.slow
async def test_a_task_past_the_cap_says_that_it_waits_and_goes_on_when_there_is_room(private_crew):
    crew = await private_crew(CREWDOCK_MAX_SANDBOXES=2)
    first, second = await ready(crew), await ready(crew)
    task_id = await blocked_task(crew, first)
    crew.model.script("dev-app", TRUE, writes({"new": "new\n"}))
    await second.plan(("Queue", "app"))

    async def detail():
        return (await second.items("/tasks"))[0]["detail"]

    assert "CREWDOCK_MAX_SANDBOXES" in await eventually(detail, "the task to wait")

    ok(await crew.http.post(f"/tasks/{task_id}/cancel"))

    await pull_request(second)
    assert await detail() is None


@pytest.mark.slow
async def test_a_sandbox_whose_task_ended_while_the_broker_was_down_is_removed(private_crew):
    crew = await private_crew(CREWDOCK_CONTAINER_SWEEP_SECONDS=0.5)
    ended, kept = await ready(crew), await ready(crew)
    await blocked_task(crew, ended)
    task_id = await blocked_task(crew, kept)

    await crew.stack.broker.kill()
    await ended.close()
    await crew.stack.broker.start()

    await eventually(lambda: not alive(crew, ended), "the sandbox to be removed")
    assert alive(crew, kept) == {task_id}


async def test_a_stopped_container_that_is_taken_away_is_recorded_as_failed(crew):
    session = await ready(crew)
    await session.do("container_stop")

    await crew.stack.sandboxes.take_away(session.project.id)

    assert "removed" in (await session.project.until_container("failed"))["failure_reason"]
