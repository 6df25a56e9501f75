"""The Docker engine that tests run on."""

from contextlib import closing

import docker
import pytest
from docker.errors import DockerException

from tests.support import images
from tests.support.missing import missing

HINT = "run the tests with `make test` or `tools/with-docker .venv/bin/pytest`"


def list_containers(client, filters, *, all=False):
    """The SDK lists, then inspects each, and Crewdock may remove one between the two."""
    return client.containers.list(all=all, filters=filters, ignore_removed=True)


@pytest.fixture(scope="session")
def docker_client():
    """A client of an engine that has every image in `tests.support.images`."""
    try:
        client = docker.from_env(timeout=120)
    except DockerException as error:
        missing(f"no Docker engine answers ({error}); {HINT}")
    with closing(client):
        for image in images.ALL:
            if not client.api.images(image):
                missing(f"the Docker engine lacks {image}; {HINT}")
        yield client
