"""Starts a service as a fork of a process that has imported it, and nothing of the other three.

The imports cost seconds, and the tests start services hundreds of times. The fork has its own
environment and log, and runs `crewdock serve` from there. The CLI's tests start services afresh.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from functools import cache, cached_property

from tests.support import preloaded
from tests.support.environment import inherited_environment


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
    with theirs:
        command = [sys.executable, "-P", preloaded.__file__, service]
        return subprocess.Popen(command, stdin=theirs, env=inherited_environment()), ours
