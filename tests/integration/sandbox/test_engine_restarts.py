"""A start that meets a restart of Docker. The refusal is scripted, in Docker 20.10's words."""

import secrets
from types import SimpleNamespace

import pytest
from docker import APIClient
from docker.errors import APIError

from crewdock_broker.main import adapter_for
from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.protocol import SandboxId, Unreachable
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.storage import Storage
from crewdock_contracts.architecture import Resources
from crewdock_contracts.effects import ProjectRef
from tests.support import images


async def test_an_engine_on_its_way_out_is_an_outage_and_what_it_leaves_is_replaced(
    docker_client, tmp_path, monkeypatch
):
    refusals, asked = ["transport is closing: unavailable", "task {}: already exists"], []
    real_start = APIClient.start

    def start(api, container_id):
        asked.append(container_id)
        if refusals:
            said = refusals.pop(0).format(container_id)
            raise APIError(said, SimpleNamespace(status_code=500), said)
        real_start(api, container_id)

    monkeypatch.setattr(APIClient, "start", start)
    project = ProjectRef(installation="tests", project_id=secrets.token_hex(8), mode="container")
    folders = Storage(tmp_path, None).folders_of(project)
    spec.make_container_mounts(folders)
    wanted = spec.of_container(folders, images.BUSYBOX, Resources())
    adapter = adapter_for("tests", tmp_path, BrokerSettings())
    sandbox = adapter.sandbox(SandboxId.of(project))
    try:
        with pytest.raises(Unreachable, match="transport is closing"):
            await sandbox.start(wanted)
        started = await sandbox.start(wanted)

        assert asked == [asked[0], asked[0], started.container_id]
        assert started.container_id != asked[0]
        assert (await sandbox.observe()).state == "running"
    finally:
        await sandbox.remove()
        await adapter.close()
