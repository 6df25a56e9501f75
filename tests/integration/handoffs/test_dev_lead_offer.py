"""The server starts a real container and offers the Dev Lead, whatever the scripted model does."""

import pytest

from crewdock_broker.sandbox.spec import PROJECT
from tests.support.engine import list_containers
from tests.support.images import BUSYBOX
from tests.support.model import Status

APP = {"app": BUSYBOX}


async def dev_lead_offers(session):
    return await session.events("handoff.offered", to_agent="dev-lead")


@pytest.mark.parametrize("outcome", ["failed", "completed"], ids=["is down", "only talks"])
async def test_a_container_runs_and_the_dev_lead_is_offered_once_when_the_model(
    crew_on_both, docker_client, outcome
):
    crew = crew_on_both
    crew.model.answers(lambda _: Status(503) if outcome == "failed" else "I would rather talk.")
    session = await crew.session(routing=APP)

    await session.accept("infra")

    assert (await session.until_done("infra"))["payload"]["outcome"] == outcome
    [container] = list_containers(docker_client, {"label": f"{PROJECT}={session.project.id}"})
    assert container.exec_run(["echo", "up"]).output == b"up\n"
    assert container.image.id == docker_client.images.get(BUSYBOX).id
    await session.send("infra")
    await session.until_done("infra", count=2)
    [offer] = await dev_lead_offers(session)
    assert (offer["payload"]["from_agent"], offer["actor"]["id"]) == ("infra", "infra")
