"""The server starts the container at the Infra Lead's kickoff. The model is scripted."""

import pytest

from tests.inprocess.harness.sandbox import MISSING_IMAGE
from tests.support.crew import make_repository, module, ok, refusal
from tests.support.images import BUSYBOX, PYTHON
from tests.support.kickoff import (
    APP,
    CHOOSE,
    TOOL,
    VIA_RUNNER,
    kick_off,
    notices,
    start,
    starts,
    steps,
    tell_infra,
)
from tests.support.model import Call


async def test_routing_order_breaks_a_tie_and_the_tool_has_the_steps_defaults(crew):
    modules = [
        module("a", PYTHON),
        module("b"),
        module("c"),
        module("d", PYTHON),
        module("e", None),
    ]
    session = await crew.session(modules=modules)
    await session.project.put("/permissions", ask=["ContainerStart()"])

    await kick_off(session)
    await tell_infra(crew, session, start(PYTHON))

    payloads = {a["payload"].pop("rationale"): a["payload"] for a in await starts(session)}
    resources = {"cpus": 2, "memory_mib": 4096, "processes": 512}
    assert (
        list(payloads.values())
        == [{"image": PYTHON, "network": "none", "resources": resources}] * 2
    )
    assert "Pending" in crew.model.requests[0].last_user_text
    assert CHOOSE not in crew.model.requests[0].last_user_text


async def test_a_mounted_project_has_the_step_too(crew):
    folder = make_repository(crew.stack.mount_root / crew.model.bare_name, {"a.txt": "a\n"})
    session = await crew.session(routing=APP, mode="mounted", path=str(folder))

    await kick_off(session)

    assert [action["status"] for action in await starts(session)] == ["executed"]


async def test_the_step_is_logged_once_and_is_never_a_tool_message(crew):
    session = await crew.session(routing=APP)
    await kick_off(session)
    await session.do("container_stop")

    await tell_infra(crew, session)
    leaves_root = {"path": "Dockerfile", "content": "RUN no image to start from\n"}
    await tell_infra(
        crew, session, Call("propose_infra_pr", {"title": "T", "files": [leaves_root]})
    )
    await session.until("turn.started", kind="correction")
    await session.until_done("infra", count=4)

    [call] = await steps(session)
    [result] = await session.events("tool.result", call_id=call["payload"]["call_id"])
    assert (result["payload"]["origin"], result["payload"]["status"]) == ("server", "ok")
    assert result["seq"] < (await session.until("model.replied"))["seq"]
    assert len(await starts(session)) == 1
    assert {c.name for asked in crew.model.requests for c in asked.calls} == {"propose_infra_pr"}
    assert len(crew.model.requests[-1].results) == 1


async def test_without_a_candidate_the_model_is_asked_to_choose(crew):
    session = await crew.session(modules=[module("app", None)])

    await kick_off(session)

    assert CHOOSE in crew.model.requests[0].last_user_text
    assert (await steps(session), await starts(session)) == ([], [])


async def test_an_image_that_is_no_current_candidate_is_refused_whoever_asks(crew):
    session = await crew.session(routing={"app": PYTHON})
    await session.project.put("/architecture", modules=[module("app")])

    answer = await session.post("/actions", type="container_start", payload={"image": PYTHON})
    await session.start_container()
    await kick_off(session)
    [told] = await tell_infra(crew, session, start(PYTHON))

    assert refusal(answer) == (422, "image_not_candidate")
    assert f"Candidates: {BUSYBOX}" in told
    assert len(await starts(session)) == 1
    [decided] = await session.events("artifact.project_image")
    assert decided["payload"]["decided_by"] == ok(await crew.http.get("/me"))["id"]


async def test_the_step_and_the_tool_are_refused_alike_and_the_mode_comes_first(crew):
    session = await crew.session(routing=APP)
    await session.start_container()

    await kick_off(session)
    again, wrong_tool = await tell_infra(crew, session, start(), VIA_RUNNER)

    assert again == f"Nothing to do. The container is already running {BUSYBOX}."
    assert again in crew.model.requests[0].last_user_text
    assert wrong_tool == f"Refused: This project is in container mode. Use {TOOL}."
    assert len(await starts(session)) == 1


@pytest.mark.parametrize("cause", ["maintainer", "ContainerStart()"])
async def test_the_seed_lifts_neither_a_low_role_nor_a_deny(crew, cause):
    project = await crew.project(routing=APP)
    await project.put("/permissions", deny=[] if cause == "maintainer" else [cause])
    session = await project.session(await crew.user("developer") if cause == "maintainer" else None)
    session.http = crew.http

    await kick_off(session)

    assert [action["status"] for action in await starts(session)] == ["denied"]
    assert (await project.container())["status"] is None
    assert "Denied by policy" in crew.model.requests[0].last_user_text
    assert cause in crew.model.requests[0].last_user_text
    assert CHOOSE not in crew.model.requests[0].last_user_text
    assert await notices(session) == ["start_refused"]
    assert not await session.events("handoff.offered", to_agent="dev-lead")


async def test_only_a_maintainer_decides_the_image_and_only_from_the_candidates(crew):
    project = await crew.project(mode="runner", routing={"app": BUSYBOX})
    developer, path = await crew.user("developer"), f"{project.path}/image"

    too_low = await developer.put(path, json={"image": BUSYBOX, "rationale": "Small."})
    not_routed = await crew.http.put(path, json={"image": PYTHON, "rationale": "Big."})
    await project.put("/image", image=BUSYBOX, rationale="Small.")

    assert refusal(too_low) == (403, "forbidden")
    assert refusal(not_routed) == (422, "image_not_candidate")
    assert (await project.container())["status"] is None


async def test_starting_again_gives_the_session_the_mended_architecture(crew):
    session = await crew.session(routing={"app": MISSING_IMAGE})
    await kick_off(session)
    await session.project.until_container("failed")

    async def its_images():
        return [
            each["image"] for each in (await session.get("/architecture"))["confirmed"]["modules"]
        ]

    await session.project.put("/architecture", modules=[module("app", BUSYBOX)])
    assert await its_images() == [MISSING_IMAGE]

    ok(await session.project.post("/container/start"))
    assert await its_images() == [BUSYBOX]
