"""The program behind `Fork`: it imports one service, and forks for each request on its stdin."""

import gc
import json
import os
import signal
import socket
import sys
from importlib import import_module
from pathlib import Path

_MODULES = {
    "api": ["crewdock_api.main"],
    "engine": ["crewdock_engine.main", "crewdock_engine.models.openai_sdk"],
    "broker": ["crewdock_broker.main"],
    "outbox-relay": ["crewdock_relay.main"],
}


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
