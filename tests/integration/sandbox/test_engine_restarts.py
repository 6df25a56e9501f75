"""A sandbox that meets a restart of Docker. Scripted refusals are in Docker 20.10's words."""

import secrets
from types import SimpleNamespace

import pytest
from docker import APIClient
from docker.errors import APIError

from crewdock_broker.main import adapter_for
from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.protocol import Reach, SandboxId, Unreachable
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.storage import Storage
from crewdock_contracts.architecture import Resources
from crewdock_contracts.effects import ProjectRef
from tests.support import images

SHUTTING_DOWN = [
    "transport is closing: unavailable",
    "failed to update store for object type *libnetwork.endpoint: open : no such file or directory",
]


@pytest.fixture
async def own(docker_client, tmp_path):
    project = ProjectRef(installation="tests", project_id=secrets.token_hex(8), mode="container")
    folders = Storage(tmp_path, None).folders_of(project)
    spec.make_container_mounts(folders)
    wanted = spec.of_container(folders, images.BUSYBOX, Resources())
    adapter = adapter_for("tests", tmp_path, BrokerSettings())
    sandbox = adapter.sandbox(SandboxId.of(project))
    yield SimpleNamespace(sandbox=sandbox, start=lambda: sandbox.start(wanted))
    await sandbox.remove()
    await adapter.close()


@pytest.mark.parametrize("going", SHUTTING_DOWN)
async def test_an_engine_on_its_way_out_is_an_outage_and_what_it_leaves_is_replaced(
    own, monkeypatch, going
):
    refusals, asked, real_start = [going, "task {}: already exists"], [], APIClient.start

    def start(api, container_id):
        asked.append(container_id)
        if refusals:
            said = refusals.pop(0).format(container_id)
            raise APIError(said, SimpleNamespace(status_code=500), said)
        real_start(api, container_id)

    monkeypatch.setattr(APIClient, "start", start)

    with pytest.raises(Unreachable):
        await own.start()
    started = await own.start()

    assert asked == [asked[0], asked[0], started.container_id]
    assert started.container_id != asked[0]
    assert (await own.sandbox.observe()).state == "running"


async def test_a_stopped_sandbox_whose_network_has_gone_is_replaced(own, docker_client):
    first = await own.start()
    await own.sandbox.set_reach(Reach(everything=True))
    await own.sandbox.stop()
    (network,) = docker_client.containers.get(first.container_id).attrs["NetworkSettings"][
        "Networks"
    ]
    docker_client.api.remove_network(network)

    second = await own.start()

    assert second.container_id != first.container_id
    assert (await own.sandbox.observe()).state == "running"


async def test_an_engine_that_takes_no_new_connection_has_gone(
    docker_client, tmp_path, monkeypatch
):
    """As one that is shutting down, it still answers on the connections that it has."""
    socket = tmp_path / "docker.sock"
    socket.symlink_to(docker_client.api._custom_adapter.socket_path)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{socket}")
    adapter = adapter_for(secrets.token_hex(8), tmp_path, BrokerSettings())
    try:
        assert await adapter.existing() == set()
        socket.unlink()
        with pytest.raises(Unreachable):
            await adapter.existing()
    finally:
        await adapter.close()
