"""A private NATS server: the program if there is one, else its official image."""

import contextlib
import hashlib
import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from crewdock_cli.errors import CannotContinue
from crewdock_cli.stack.children import Child
from crewdock_cli.stack.environments import environment_of_nats
from crewdock_cli.stack.ports import LOOPBACK, available_port
from crewdock_cli.terminal import say
from crewdock_contracts.subjects import SERVICES, Service

INSTALL_HINT = (
    "Install nats-server (apt install nats-server, or brew install nats-server), "
    "start a Docker engine, or set CREWDOCK_NATS_URL."
)
# On SIGTERM, `docker start` may exit before it has passed the signal on to the container.
_ATTACHED = """trap 'docker stop "$0" >/dev/null' TERM; docker start --attach "$0" & wait"""


def nats_program() -> str | None:
    """Debian puts it in /usr/sbin, which is not on an ordinary user's PATH."""
    folders = os.get_exec_path()
    folders += ["/usr/sbin"] if "/usr/bin" in folders else []
    return shutil.which("nats-server", path=os.pathsep.join(folders))


class PrivateNats:
    def __init__(self, home: Path, image: str, parent: Mapping[str, str]) -> None:
        self._home, self._image = home, image
        self._config = home / "nats.conf"
        self._environment = environment_of_nats(parent)
        self._port = available_port(0)
        self._passwords = {service: secrets.token_hex(24) for service in SERVICES}

    def url_for(self, service: Service) -> str:
        return f"nats://{service}:{self._passwords[service]}@{LOOPBACK}:{self._port}"

    def child(self, log: Path) -> Child:
        if program := nats_program():
            self._configure(f"{LOOPBACK}:{self._port}", str(self._home / "nats"))
            command = [program, "--config", str(self._config)]
            return Child("nats-server", lambda: command, self._environment, log)
        say(f"There is no nats-server program, so NATS runs from the image {self._image}.")
        self._configure("0.0.0.0:4222", "/data")
        return Child("nats-server", self._new_container, self._environment, log)

    def answers(self) -> bool:
        """Docker accepts a connection before the server listens, so only the greeting counts."""
        with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, self._port), 2) as s:
            return s.recv(4) == b"INFO"
        return False

    def _configure(self, listen: str, store_dir: str) -> None:
        from crewdock_runtime.nats_config import server_config

        self._config.unlink(missing_ok=True)
        self._config.touch(mode=0o600)
        self._config.write_text(server_config(self._passwords, listen, store_dir), encoding="utf-8")

    def _new_container(self) -> list[str]:
        """The file is copied in, because Docker in a virtual machine cannot mount every folder."""
        name = f"crewdock-nats-{hashlib.sha256(bytes(self._home)).hexdigest()[:12]}"
        self._docker("rm", "--force", name, check=False)
        self._docker(
            *("create", "--rm", "--name", name, "--publish", f"{LOOPBACK}:{self._port}:4222"),
            *(self._image, "--config", "/crewdock.conf"),
        )
        self._docker("cp", str(self._config), f"{name}:/crewdock.conf")
        return ["/bin/sh", "-c", _ATTACHED, name]

    def _docker(self, *arguments: str, check: bool = True) -> None:
        if not shutil.which("docker"):
            raise CannotContinue(f"There is neither nats-server nor docker. {INSTALL_HINT}")
        ran = subprocess.run(
            ["docker", *arguments], env=self._environment, capture_output=True, text=True
        )
        if check and ran.returncode:
            raise CannotContinue(f"NATS cannot run in Docker: {ran.stderr.strip()}\n{INSTALL_HINT}")
