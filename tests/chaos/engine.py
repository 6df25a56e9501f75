"""A Docker engine that only the run's sandboxes use, so that the run may restart it."""

import contextlib
import fcntl
import os
import signal
import subprocess
from pathlib import Path

from tests.support.waiting import until

_MOST = 16
_TOOLS = Path(__file__).parents[2] / "tools"


class OwnEngine:
    """It is addressed by its name alone, never by what DOCKER_HOST says."""

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            self._folder = _first_free(undo)
            self.host = f"unix://{self._folder}/docker.sock"
            self.start()
            undo.callback(self.stop)
            self._tool("images", "busybox")
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def start(self):
        self._tool("engine", "start")

    def stop(self):
        self._tool("engine", "stop")

    def kill(self):
        daemon = int((self._folder / "docker.pid").read_text())
        assert self._is_ours(daemon)
        os.kill(daemon, signal.SIGKILL)
        until(lambda: not self._is_ours(daemon), "dockerd to die")

    def _tool(self, name, *arguments):
        own = os.environ | {"CREWDOCK_DEV_ENGINE": self._folder.name, "DOCKER_HOST": self.host}
        done = subprocess.run([_TOOLS / name, *arguments], env=own, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def _is_ours(self, process_id):
        with contextlib.suppress(OSError):
            return f"{self._folder}/" in Path(f"/proc/{process_id}/cmdline").read_text()
        return False


def _first_free(held):
    """The folder of an engine that no other run has. `held` keeps it ours."""
    for number in range(1, _MOST + 1):
        (folder := Path(f"/run/crewdock-dev/chaos-{number}")).mkdir(parents=True, exist_ok=True)
        lock = held.enter_context((folder / "chaos.lock").open("w"))
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return folder
    raise SystemExit(f"{_MOST} parts of chaos runs are using this machine already.")
