"""A server in a container, which a test can stop, restart and freeze."""

import secrets
import socket
import time
from contextlib import suppress

from docker.errors import APIError
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer

HOST = "127.0.0.1"
START_DEADLINE_S = 120
# Below the range that the kernel and Docker hand out, so nothing takes one during a restart.
PORTS = range(12_000, 30_000)

# Ryuk would have to be pulled. Each server removes its own container instead.
testcontainers_config.ryuk_disabled = True


class ServerDidNotStart(Exception):
    pass


def free_port():
    # Not `random`: parallel workers may share its seed, and would all pick the same port.
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, secrets.choice(PORTS)))
            return probe.getsockname()[1]


class Server:
    """Runs while its `with` block does, on a loopback port that never changes.

    Every method blocks. Where the event loop must keep running, use `asyncio.to_thread`.
    """

    host = HOST
    container_port: int

    def describe(self) -> DockerContainer:
        raise NotImplementedError

    def expose(self):
        # `with_bind_ports` cannot name an address, and would publish on every interface.
        self._testcontainer.ports[str(self.container_port)] = (HOST, self.port)

    def answers(self) -> bool:
        raise NotImplementedError

    def __enter__(self):
        try:
            self._create(free_port())
        except APIError:
            # Another test run can take the port between the probe and the container's start.
            self._create(free_port())
        return self

    def __exit__(self, *_):
        self._testcontainer.stop()

    @property
    def container(self):
        return self._testcontainer.get_wrapped_container()

    def stop(self):
        self.container.stop()

    def kill(self):
        self.container.kill()
        self.container.wait()

    def start(self):
        self.container.start()
        self._wait_until_it_answers()

    def restart(self, keep_storage=True):
        if keep_storage:
            self.stop()
            self.start()
        else:
            self._testcontainer.stop()
            self._create(self.port)

    def pause(self):
        self.container.pause()

    def unpause(self):
        self.container.unpause()

    def logs(self):
        return self.container.logs().decode(errors="replace")

    def _create(self, port):
        self.port = port
        self._testcontainer = self.describe()
        self.expose()
        try:
            self._testcontainer.start()
            self._wait_until_it_answers()
        except BaseException:
            self._testcontainer.stop()
            raise

    def _wait_until_it_answers(self):
        deadline = time.monotonic() + START_DEADLINE_S
        while time.monotonic() < deadline and self._is_running():
            with suppress(OSError):
                if self.answers():
                    return
            time.sleep(0.1)
        raise ServerDidNotStart(f"{type(self).__name__} did not start. Its log:\n{self.logs()}")

    def _is_running(self):
        self.container.reload()
        return self.container.status == "running"
