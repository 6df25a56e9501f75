"""The health check. It runs every few seconds, so it imports next to nothing."""

import os
import socket
import sys

with socket.create_connection(("127.0.0.1", int(os.environ["CREWDOCK_HEALTH_PORT"])), 5) as service:
    service.sendall(b"GET /readyz HTTP/1.0\r\n\r\n")
    status_line = service.makefile().readline()
sys.exit(0 if " 200 " in status_line else status_line)
