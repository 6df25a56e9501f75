"""Real NATS servers with JetStream."""

import socket

import pytest
from testcontainers.core.container import DockerContainer

from tests.support import images
from tests.support.server import Server


class NatsServer(Server):
    """`config` is the text of a nats-server.conf; its address and JetStream are set here."""

    container_port = 4222

    def __init__(self, config=""):
        self.config = config

    @property
    def url(self):
        return f"nats://{self.host}:{self.port}"

    def describe(self):
        options = "--config /nats.conf --addr 0.0.0.0 --port 4222 --jetstream"
        # The server refuses a store that is named both in the file and on the command line.
        store = "" if "store_dir" in self.config else "--store_dir /data"
        container = DockerContainer(images.NATS, command=f"{options} {store}")
        # Newer servers refuse a file with no setting in it.
        return container.with_copy_into_container(
            (self.config or "port: 4222").encode(), "/nats.conf"
        )

    def answers(self):
        with socket.create_connection((self.host, self.port), timeout=5) as connection:
            return connection.recv(4) == b"INFO"


@pytest.fixture(scope="session")
def nats_url(docker_client):
    """A server with no users, which the tests of one worker share."""
    with NatsServer() as server:
        yield server.url


@pytest.fixture
def private_nats(docker_client):
    """A server for one test, which may restart or pause it."""
    with NatsServer() as server:
        yield server
