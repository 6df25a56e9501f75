"""On a person's own machine the server starts nothing by itself. The model is scripted."""

from crewdock_contracts.runner import runner_id
from tests.support.crew import make_repository, module, ok
from tests.support.images import BUSYBOX, PYTHON
from tests.support.kickoff import (
    VIA_RUNNER,
    kick_off,
    notices,
    start,
    starts,
    steps,
    tell_infra,
)
from tests.support.model import Call
from tests.support.waiting import eventually


async def until_runner(crew, project, present):
    async def reached():
        services = ok(await crew.http.get("/status"))["services"]
        return present == any(each["instance"] == runner_id(project.id) for each in services)

    await eventually(reached, "the runner to come or go")


async def test_each_obstacle_is_named_in_turn_and_then_a_person_decides(
    crew, launch_runner, tmp_path
):
    session = await crew.session(mode="runner", routing={"a": PYTHON, "b": PYTHON, "c": BUSYBOX})
    project = session.project
    await kick_off(session)
    assert "Call container_start_via_runner" in crew.model.requests[0].last_user_text
    assert await steps(session) == []

    wrong_tool, no_image = await tell_infra(crew, session, start(), VIA_RUNNER)
    assert "runner mode. Use container_start_via_runner" in wrong_tool
    assert "No image is decided" in no_image

    crew.model.script(
        "architect", Call("record_project_image", {"image": BUSYBOX, "rationale": "."})
    )
    await session.send("architect")
    await session.until("artifact.project_image", decided_by="architect")
    await session.until_done("architect")
    assert "never confirmed" in (await tell_infra(crew, session, VIA_RUNNER))[0]

    token = ok(await project.post("/runner-token"))["token"]
    runner = await launch_runner(
        crew.stack.url, token, make_repository(tmp_path / "own", {"a": "a\n"})
    )
    await until_runner(crew, project, present=True)
    assert await starts(session) == []
    assert "Pending" in (await tell_infra(crew, session, VIA_RUNNER))[0]
    [action] = await starts(session)
    assert (action["status"], action["payload"]["image"]) == ("pending", BUSYBOX)
    assert (await project.container())["status"] is None

    await session.reject(action)
    await runner.stop()
    await until_runner(crew, project, present=False)
    assert "No runner is connected" in (await tell_infra(crew, session, VIA_RUNNER))[0]
    assert await notices(session) == ["start_not_proposed", *["start_refused"] * 3]


async def test_an_architecture_from_a_file_decides_the_image_where_none_fits(
    crew, launch_runner, tmp_path
):
    project = await crew.project(mode="runner")
    token = ok(await project.post("/runner-token"))["token"]
    await launch_runner(crew.stack.url, token, make_repository(tmp_path / "own", {"a": "a\n"}))
    await until_runner(crew, project, present=True)

    async def decided_after(*images):
        modules = [module(f"part-{n}", image) for n, image in enumerate(images)]
        await project.session(architecture={"modules": modules})
        decided = (await project.get("/architecture"))["image"]
        return decided and decided["image"]

    assert await decided_after(BUSYBOX, PYTHON) == BUSYBOX
    assert await decided_after(PYTHON, BUSYBOX) == BUSYBOX
    assert await decided_after(PYTHON) == PYTHON
    assert (await project.container())["status"] is None
