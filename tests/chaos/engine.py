"""A Docker engine that only the run's sandboxes use, so that the run may restart it."""

import contextlib
import fcntl
import os
import signal
import subprocess
from pathlib import Path

from tests.support.waiting import until

NAME = "chaos-sandboxes"
_RUN = Path("/run/crewdock-dev") / NAME
_TOOLS = Path(__file__).parents[2] / "tools"


class OwnEngine:
    """It is addressed by its name alone, never by what DOCKER_HOST says."""

    host = f"unix://{_RUN}/docker.sock"

    def __enter__(self):
        _RUN.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as undo:
            lock = undo.enter_context((_RUN / "chaos.lock").open("w"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SystemExit("Another chaos run is using this machine.") from None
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
        daemon = int((_RUN / "docker.pid").read_text())
        assert _is_ours(daemon)
        os.kill(daemon, signal.SIGKILL)
        until(lambda: not _is_ours(daemon), "dockerd to die")

    def _tool(self, name, *arguments):
        own = os.environ | {"CREWDOCK_DEV_ENGINE": NAME, "DOCKER_HOST": self.host}
        done = subprocess.run([_TOOLS / name, *arguments], env=own, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def _is_ours(process_id):
    with contextlib.suppress(OSError):
        return f"{_RUN}/" in Path(f"/proc/{process_id}/cmdline").read_text()
    return False
