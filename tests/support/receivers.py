"""Real servers on loopback that notices are sent to."""

import asyncio
import contextlib
import email
import email.policy
import json
from typing import NamedTuple

import pytest
from aiosmtpd.smtp import SMTP

from tests.support.waiting import eventually

PATH_SECRET = "s3cr3tT0kenInThePath"


class Received(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Inbox:
    def __init__(self):
        self.got, self.port = [], None

    async def until(self, count=1):
        """The `count`th, whether it has come already or not."""
        await eventually(lambda: len(self.got) >= count, f"notice number {count}")
        return self.got[count - 1]


class Receiver(Inbox):
    """Answers each request with the next of `statuses`, and then with the last. None hangs."""

    def __init__(self, statuses, life):
        super().__init__()
        self.statuses, self.life = list(statuses), life

    def url(self, scheme="http"):
        return f"{scheme}://127.0.0.1:{self.port}/{PATH_SECRET}"

    @property
    def types(self):
        return [each.json["type"] for each in self.got]

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {k.lower(): v for k, v in (line.split(": ", 1) for line in lines)}
            body = await reader.readexactly(int(headers["content-length"]))
            status = self.statuses.pop(0) if len(self.statuses) > 1 else self.statuses[0]
            self.got.append(Received(first.split()[1], headers, body))
            if status is None:
                self.life.callback(writer.close)
                await reader.read()
            else:
                writer.write(b"HTTP/1.1 %d X\r\nLocation: /\r\nContent-Length: 0\r\n\r\n" % status)


class MailServer(Inbox):
    def url(self, options=""):
        return f"mailto://127.0.0.1:{self.port}?from=crew@example.com&to=team@example.com{options}"

    async def handle_DATA(self, _server, _session, envelope):
        self.got.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
async def receivers():
    """`await receivers(500, 200)` starts one."""
    with contextlib.ExitStack() as life:

        async def start(*statuses):
            receiver = Receiver(statuses or [200], life)
            server = await asyncio.start_server(receiver.serve, "127.0.0.1", 0)
            life.callback(server.close)
            receiver.port = server.sockets[0].getsockname()[1]
            return receiver

        yield start


@pytest.fixture
async def mail_server():
    inbox, loop = MailServer(), asyncio.get_running_loop()
    server = await loop.create_server(lambda: SMTP(inbox, hostname="localhost"), "127.0.0.1", 0)
    inbox.port = server.sockets[0].getsockname()[1]
    with contextlib.closing(server):
        yield inbox
