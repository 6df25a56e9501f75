import contextlib
import io
import secrets

import pytest

from tests.integration.sandbox.harness import BrokerProcess, Listener
from tests.support import images
from tests.support.engine import list_containers
from tests.support.nats import NatsServer


@pytest.fixture(scope="package")
async def listener(docker_client):
    with NatsServer() as nats:
        listener = Listener(nats.url)
        async with listener.bus:
            await listener.listen()
            yield listener


@pytest.fixture(scope="package")
async def broker(listener, docker_client, tmp_path_factory):
    directory = tmp_path_factory.mktemp("broker")
    secret = {"CREWDOCK_GITHUB_TOKEN": "forge-token-of-the-broker"}
    async with BrokerProcess(listener, directory, docker_client, **secret) as broker:
        yield broker


@pytest.fixture
async def own_broker(listener, docker_client, tmp_path):
    """Starts a broker that the test may kill."""
    async with contextlib.AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(
            BrokerProcess(listener, tmp_path, docker_client, **settings)
        )


@pytest.fixture(scope="package")
async def busybox(broker):
    return await broker.running(images.BUSYBOX)


@pytest.fixture(scope="package")
async def python(broker):
    return await broker.running(images.PYTHON)


@pytest.fixture(params=["busybox", "python"])
def sandbox(request, busybox, python):
    """Runs a test on ash with busybox, and on dash and bash with GNU's commands."""
    return {"busybox": busybox, "python": python}[request.param]


@pytest.fixture
def build_image(docker_client):
    built = []

    def build(*instructions, name="crewdock-test", base=images.BUSYBOX):
        tag = f"{name}-{secrets.token_hex(4)}:1"
        dockerfile = "\n".join([f"FROM {base}", *instructions, f"LABEL test={tag}"])
        docker_client.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=tag, rm=True)
        built.append(tag)
        return tag

    yield build
    for tag in built:
        for container in list_containers(docker_client, {"label": f"test={tag}"}, all=True):
            container.remove(force=True, v=True)
        if docker_client.api.images(tag):
            docker_client.images.remove(tag, force=True)
