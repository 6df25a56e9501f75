"""Loopback ports."""

import os
import socket

from crewdock_cli.errors import CannotContinue

LOOPBACK = "127.0.0.1"


def available_port(port: int) -> int:
    """That port if nothing listens on it, and for 0 any free one."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CannotContinue(
            f"Cannot use port {port}: {cause}. Pick another with --port."
        ) from None
