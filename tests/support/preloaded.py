"""Starts a service as a fork of a process that has imported it, and nothing of the other three.

The imports cost seconds, and the tests start services hundreds of times. The fork has its own
environment and log, and runs `crewdock serve` from there. The CLI's tests start services afresh.
"""

import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

_MODULES = {
    "api": ["crewdock_api.main"],
    "engine": ["crewdock_engine.main", "crewdock_engine.models.openai_sdk"],
    "broker": ["crewdock_broker.main"],
    "outbox-relay": ["crewdock_relay.main"],
}


class Fork:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, service, environment, log):
        self.returncode = None
        self._line, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_loader(service)[1], [b"!"], [theirs.fileno(), log.fileno()])
        self._line.sendall(json.dumps(environment).encode() + b"\n")

    @cached_property
    def pid(self):
        return _read_number(self._line)

    def poll(self):
        return self._status(0)

    def wait(self, timeout=None):
        if self._status(timeout) is None:
            raise TimeoutError(f"Process {self.pid} has not ended.")
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _status(self, timeout):
        # The status is only peeked at, so that a thread may wait while another polls.
        if self.returncode is None and self.pid:
            ended = select.poll()
            ended.register(self._line, select.POLLIN)
            if ended.poll(None if timeout is None else timeout * 1000):
                self.returncode = _read_number(self._line, socket.MSG_PEEK)
        return self.returncode


def _read_number(line, flags=0):
    number = line.recv(4, flags)
    assert number, "The service could not be loaded. The captured stderr says why."
    return int.from_bytes(number, signed=True)


@cache
def _loader(service):
    """It ends with this process, which holds the other end of its stdin."""
    ours, theirs = socket.socketpair()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("CREWDOCK_")}
    with theirs:
        command = [sys.executable, "-P", __file__, service]
        return subprocess.Popen(command, stdin=theirs, env=inherited), ours


def _next_request():
    """Returns in a new process each time."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 2)[1]:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return descriptors
            for each in descriptors:
                os.close(each)
    os._exit(0)


def _become_service(line, log):
    """Returns in the service's process. Its parent stays to tell the test how it ended."""
    with line, line.makefile("rb") as text:
        environment = json.loads(text.readline())
        if pid := os.fork():
            try:
                line.sendall(pid.to_bytes(4, signed=True))
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                line.sendall(status.to_bytes(4, signed=True))
            finally:
                os._exit(0)
    os.environ.clear()
    os.environ.update(environment)
    with Path(os.devnull).open() as nothing:
        for source, target in ((nothing.fileno(), 0), (log, 1), (log, 2)):
            os.dup2(source, target)
    os.close(log)


if __name__ == "__main__":
    from crewdock_cli.main import main

    for module in _MODULES[sys.argv[1]]:
        import_module(module)
    gc.freeze()
    line, log = _next_request()
    _become_service(socket.socket(fileno=line), log)
    sys.argv.insert(1, "serve")
    main()
