"""A server on loopback that keeps what it is sent."""

import queue
from http.server import BaseHTTPRequestHandler

from tests.support.github.server import Loopback


class Receiver(Loopback):
    def __init__(self):
        super().__init__(_Keep)
        self.received = queue.Queue()


class _Keep(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.put((self.headers, body))
        self.send_response(204)
        self.end_headers()

    do_GET = do_POST
