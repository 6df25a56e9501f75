"""The kickoff's step, on real Docker. The model is scripted."""

import pytest

from crewdock_broker.sandbox.spec import PROJECT
from tests.support.engine import list_containers
from tests.support.images import BUSYBOX, PYTHON
from tests.support.kickoff import (
    APP,
    CHOOSE,
    kick_off,
    notices,
    start,
    starts,
    tell_infra,
)
from tests.support.model import Status
from tests.support.registry import stalled_pull


def container_of(docker, session):
    [container] = list_containers(docker, {"label": f"{PROJECT}={session.project.id}"})
    return container.attrs


async def test_the_most_voted_image_runs_before_the_model_says_anything(crew, docker_client):
    session = await crew.session(routing={"api": PYTHON, "web": BUSYBOX, "docs": BUSYBOX})
    crew.model.hold("infra")

    await session.accept("infra")
    asked = await crew.model.until_request("infra")

    [action] = await starts(session)
    assert (action["status"], action["proposed_by"]) == (
        "executed",
        {"kind": "agent", "id": "infra"},
    )
    assert "server" in action["payload"]["rationale"]
    assert "2 of 3 modules" in action["payload"]["rationale"]
    decided = (await session.until("artifact.project_image"))["payload"]
    assert (decided["image"], decided["decided_by"]) == (BUSYBOX, "infra-lead")
    running = container_of(docker_client, session)
    assert running["Image"] == docker_client.images.get(BUSYBOX).id
    assert running["HostConfig"]["Memory"] == 4096 * 2**20
    assert set(running["NetworkSettings"]["Networks"]) <= {"none"}
    assert f"Executed: the container is running {BUSYBOX}" in asked.last_user_text
    assert CHOOSE not in asked.last_user_text


async def test_stop_works_while_the_start_is_awaited_and_the_start_goes_on(crew, registry):
    async with stalled_pull(registry) as (image, go_on):
        session = await crew.session(routing={"app": image})
        await session.accept("infra")
        await session.until("container.start_attempted")

        await session.stop("infra")

        assert (await session.until_done("infra"))["payload"]["outcome"] == "stopped"
        assert not crew.model.requests
        [told] = await tell_infra(crew, session, start(image))
        assert told == "Nothing to do. The container is already provisioning."
        go_on.set()
        await session.until("handoff.offered", to_agent="dev-lead")
    assert len(await session.events("tool.result", origin="server")) == 1
    assert await notices(session) == []


@pytest.mark.parametrize("asker", ["routing", "tool"])
async def test_a_start_never_grants_the_network_and_the_offer_does_not_wait(
    crew, docker_client, asker
):
    routing = {"a": PYTHON, "b": BUSYBOX} if asker == "tool" else APP
    session = await crew.session(routing=routing, network="none" if asker == "tool" else "egress")
    await session.project.put("/permissions", allow=["ContainerNetwork()"])
    if asker == "tool":
        crew.model.script("infra", start(network="egress"))

    await kick_off(session)

    [asked] = await session.items("/actions", status="pending")
    assert (asked["type"], asked["proposed_by"]["kind"]) == ("container_network", "server")
    assert set(container_of(docker_client, session)["NetworkSettings"]["Networks"]) <= {"none"}
    assert await session.events("handoff.offered", to_agent="dev-lead")


@pytest.fixture
def missing_image(registry):
    return f"{registry.address}/missing:1"


async def test_a_failed_start_is_reported_even_when_the_model_is_down(crew, missing_image):
    session = await crew.session(routing={"app": missing_image})
    crew.model.script("infra", Status(401))

    await kick_off(session)

    [said] = await session.events("agent.response", origin="server", notice="start_failed")
    assert f"Could not pull {missing_image}" in said["payload"]["text"]
    assert f"Could not pull {missing_image}" in crew.model.requests[0].last_user_text
    assert not await session.events("handoff.offered", to_agent="dev-lead")
