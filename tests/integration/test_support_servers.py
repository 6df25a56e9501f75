"""The fault tests mean something only if these fixtures do what they promise."""

import asyncio

import asyncpg
import nats
import pytest

from tests.support import images
from tests.support.nats import NatsServer
from tests.support.server import ServerDidNotStart


async def stream_names(url):
    async with await nats.connect(url) as bus:
        return [stream.config.name for stream in await bus.jetstream().streams_info()]


async def test_nats_keeps_its_address_and_loses_its_streams_only_when_asked(private_nats):
    url = private_nats.url
    async with await nats.connect(url) as bus:
        await bus.jetstream().add_stream(name="work")

    private_nats.restart()
    assert await stream_names(url) == ["work"]

    private_nats.restart(keep_storage=False)
    assert await stream_names(url) == []


def test_a_server_that_cannot_start_shows_its_log(docker_client):
    with pytest.raises(ServerDidNotStart, match="no_such_key"), NatsServer("no_such_key: 1"):
        pass


async def test_postgres_keeps_its_rows_through_a_restart_and_is_silent_while_paused(
    private_postgres,
):
    private_postgres.execute("CREATE TABLE kept AS SELECT 7 AS n")
    private_postgres.restart()
    connection = await asyncpg.connect(private_postgres.url)

    private_postgres.pause()
    query = asyncio.create_task(connection.fetchval("SELECT n FROM kept"))
    answered, _ = await asyncio.wait([query], timeout=0.2)
    private_postgres.unpause()

    assert not answered
    assert await query == 7
    await connection.close()


def test_a_published_image_is_absent_until_it_is_pulled(registry, docker_client):
    name = registry.publish()
    assert not docker_client.api.images(name)

    docker_client.images.pull(name)

    assert docker_client.api.images(name)


def test_the_python_image_has_what_a_python_project_needs(docker_client):
    script = "git --version && pytest --version && pip install --user --no-index pytest"

    output = docker_client.containers.run(images.PYTHON, ["sh", "-c", script], remove=True)

    assert b"Requirement already satisfied" in output
